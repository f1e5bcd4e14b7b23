"""Worker processes that can be made to fail at a chosen step.

They run the real consumer with two settings changed, so that more happens in less time: they compact after a
few batches, and claim the collection's own stream after two seconds.

A trap is a file named after a moment, such as ``after-commit``, that holds an action. The first worker to
reach that moment renames the file to its process id, which only one can do, and acts.
"""

import logging
import multiprocessing
import os
import signal
import threading
from contextlib import suppress

import redis

from streamfs import Collection, Unavailable
from streamfs.cli.consume import stop_on_signals
from streamfs.sources.redis_stream import RedisStream
from streamfs.store import compactor
from streamfs.store.batch import warm_up
from streamfs.store.server import Server, lua
from tests.servers import wait_until

PATIENCE = 180
_processes = multiprocessing.get_context("forkserver")
_processes.set_forkserver_preload([__name__, "streamfs.worker"])
warm_up()  # Once, in the process that the workers are forked from.


class Workers:
    def __init__(self, collection, source, folder, count=2):
        self._arguments, self._folder = (collection.name, collection.server.url, source, folder), folder
        self._running = {}
        for _ in range(count):
            self._start()

    def trap(self, moment, action):
        """The id of the worker that acts. An action is a signal's name, ``lose-reply`` or ``nothing``."""
        assert lua(moment.partition("-")[2]), "a moment names a Lua script"
        (self._folder / "draft").write_text(action)
        (self._folder / "draft").rename(self._folder / moment)
        sprung = wait_until(lambda: self.check() or next(self._folder.glob("*.sprung"), None), PATIENCE)
        sprung.unlink()
        return int(sprung.stem)

    def pause(self, moment):
        """Stop a worker at a moment, and return a function that resumes it and sees it past that moment."""
        pid = self.trap(moment, "SIGSTOP")
        resumed = self._folder / f"{pid}.resumed"

        def resume():  # Repeated, in case the first comes before the worker has stopped.
            wait_until(lambda: os.kill(pid, signal.SIGCONT) or resumed.exists(), PATIENCE)
            resumed.unlink()

        return resume

    def pids(self):
        return list(self._running)

    def replace(self, pid):
        process = self._running.pop(pid)
        process.join(PATIENCE)
        assert process.exitcode == -signal.SIGKILL, f"a killed worker ended with {process.exitcode}"
        self._start()

    def check(self):
        for process in self._running.values():
            assert process.exitcode in (None, -signal.SIGKILL), f"a worker ended with {process.exitcode}"

    def log(self):
        return (self._folder / "log").read_text()

    def stop(self):
        for process in self._running.values():
            process.terminate()
        for process in self._running.values():
            process.join(PATIENCE)
            assert process.exitcode == 0, f"on SIGTERM a worker ended with {process.exitcode}"
        self._running.clear()

    def close(self):
        for process in self._running.values():
            process.kill()
            process.join()

    def _start(self):
        process = _processes.Process(target=_work, args=self._arguments)
        process.start()
        self._running[process.pid] = process
        wait_until(lambda: self.check() or (self._folder / f"{process.pid}.ready").exists(), PATIENCE)


def _work(name, url, source, folder):
    logging.basicConfig(filename=folder / "log", format="%(asctime)s %(process)d %(message)s")
    compactor.LEAST_WEIGHT = 8000
    _obey_traps(folder)
    stop = stop_on_signals()
    (folder / f"{os.getpid()}.ready").touch()
    with Collection(name, url) as collection:
        while not stop.wait(0.05):
            try:
                stream = collection.store().keys.stream
                own = RedisStream(collection.server, stream, trim=True, claim_seconds=2)
                collection.consume(source or own, stop=stop)
            except Unavailable as error:  # It has started in the middle of the next fault.
                logging.warning("could not start: %s", error)


def _obey_traps(folder):
    script, parse_response, current = Server.script, redis.Redis.parse_response, threading.local()

    def spring(moment):
        with suppress(FileNotFoundError):
            action = (folder / moment).read_text()
            (folder / moment).rename(folder / f"{os.getpid()}.sprung")
            if action.startswith("SIG"):
                signal.raise_signal(signal.Signals[action])
            return action

    def trapped_script(self, name, *arguments, **options):
        current.script, current.action = name, spring(f"before-{name}")
        try:
            return script(self, name, *arguments, **options)
        finally:
            current.script = None
            if current.action == "SIGSTOP":
                (folder / f"{os.getpid()}.resumed").touch()

    def trapped_response(self, connection, command, **options):
        reply = parse_response(self, connection, command, **options)
        name = command.startswith("EVAL") and getattr(current, "script", None)
        if name and not current.action and (name != "commit" or reply[0]):  # A conflict commits nothing.
            current.action = spring(f"after-{name}")
            if current.action == "lose-reply":
                connection.disconnect()
                raise redis.ConnectionError("the reply was lost")
        return reply

    Server.script, redis.Redis.parse_response = trapped_script, trapped_response
