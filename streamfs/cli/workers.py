"""``consume --workers N``: a parent that starts the worker processes and adds up their reports.

A worker writes each report to its standard output, and stops when its standard input ends. The parent closes
that to stop it, and the system does if the parent is killed. URLs travel in the environment, which other
users cannot read.
"""

import logging
import os
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import orjson

from streamfs.errors import StreamfsError, Unavailable
from streamfs.report import Report

log = logging.getLogger("streamfs")
Progress = Callable[[Report], object]
_GRACE_SECONDS = 25


def supervise(
    count: int, arguments: Sequence[str], urls: dict[str, str], stop: threading.Event, progress: Progress
) -> Report:
    """Run workers until all have ended. One that is killed is replaced; an error in one stops them all."""
    command = [sys.executable, "-P", "-m", "streamfs", "consume", "--supervised", *arguments]
    environment = {**os.environ, **urls, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    events: queue.SimpleQueue[tuple[subprocess.Popen[bytes], Any]] = queue.SimpleQueue()
    running: dict[subprocess.Popen[bytes], Any] = {}
    total, failure = Report(), ""

    def listen(process: subprocess.Popen[bytes]) -> None:
        assert process.stdout is not None
        with process.stdout as lines:
            for line in lines:
                with suppress(ValueError):  # A kill may cut the last line short.
                    events.put((process, orjson.loads(line)))
        events.put((process, process.wait()))

    def start() -> None:
        pipe = subprocess.PIPE
        # In a session of its own, so that Ctrl-C reaches only the parent, even while a worker is starting.
        process = subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment, start_new_session=True)
        running[process] = process.stdin
        threading.Thread(target=listen, args=(process,), daemon=True).start()

    try:
        for _ in range(count):
            start()
        while running:
            if stop.is_set() or failure:
                for lifeline in running.values():
                    lifeline.close()
            try:
                process, event = events.get(timeout=0.1)
            except queue.Empty:
                continue
            if isinstance(event, dict):
                total.merge(report := Report(**event))
                progress(report)
            elif isinstance(event, str):
                failure = failure or event
            else:
                running.pop(process).close()
                if event > 0:
                    failure = failure or f"worker {process.pid} ended with status {event}"
                elif event < 0 and not failure and not stop.wait(1):
                    log.warning("worker %d was killed by signal %d: starting another", process.pid, -event)
                    start()
    finally:
        for process, lifeline in running.items():
            lifeline.close()
            process.wait()
    if failure:
        raise StreamfsError(failure)
    return total


def obey(work: Callable[[Progress], object], stop: threading.Event) -> int:
    """Be one of the workers, and return the exit status."""

    def watch() -> None:
        os.read(0, 1)
        stop.set()
        time.sleep(_GRACE_SECONDS)
        os._exit(1)  # A server is not answering. Nothing unacknowledged is lost.

    def tell(event: object) -> None:
        with suppress(BrokenPipeError):
            os.write(1, orjson.dumps(event) + b"\n")

    threading.Thread(target=watch, daemon=True).start()
    waiting = False
    while True:
        try:
            work(lambda report: tell(report.to_dict()))
            return 0
        except Unavailable as error:  # The parent has reached the servers, so this is an outage.
            if not waiting:
                log.warning("%s; waiting", error)
            waiting = True
            if stop.wait(1):
                return 0
        except StreamfsError as error:
            tell(str(error))
            return 1
