"""The consumer: read, analyse, commit, and only then acknowledge."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple, cast

from streamfs.errors import StreamfsError, Unavailable
from streamfs.message import decode
from streamfs.report import Report
from streamfs.sources.redis_stream import RedisStream
from streamfs.sources.source import Delivery, Source
from streamfs.store import status
from streamfs.store.batch import Batch, prepare, warm_up
from streamfs.store.catalog import Store
from streamfs.store.dead_letters import DeadLetters
from streamfs.store.fence import CommitsLost, Fence, Marks
from streamfs.store.writer import Writer

log = logging.getLogger("streamfs")
_WAIT = 0.25
_HEARTBEAT = 2.0
_MOST_UNCONFIRMED = 256 << 20  # bytes, roughly, that are kept in case they must be committed again


class _Work(NamedTuple):
    delivery: Delivery
    batch: Batch
    marks: Marks | None = None
    """Once it has been committed: the fence's turns at that time."""
    size: int = 0


class Worker:
    """Counts what a source delivers.

    Under load, one batch is committed on a second thread while the next is analysed. Work passes from
    ``_ready`` to ``_committed`` and leaves when it is acknowledged, so after any error the same step is
    simply tried again.
    """

    def __init__(
        self, store: Store, source: Source, progress: Callable[[Report], object] | None = None
    ) -> None:
        self.store, self.source, self.report, self._progress = store, source, Report(), progress
        self._fence = Fence(store)
        self._writer = Writer(store, self._fence)
        self._ready: deque[_Work] = deque()
        self._committed: deque[_Work] = deque()
        self._threads = ThreadPoolExecutor(2, "streamfs")
        self._committing: Future[tuple[Report, Marks]] | None = None
        self._confirming: tuple[Future[None], int] | None = None
        self._confirmed = 0  # how many of the oldest committed are safe to acknowledge
        self._beat_at = 0.0
        self._in_doubt = False  # A commit failed, and may or may not have been applied.
        # An acknowledgement on the node that took the commit cannot outlive it, and needs no wait.
        beside = (
            isinstance(source, RedisStream) and source.server is store.server and not store.server.is_cluster
        )
        self._own_stream = cast(RedisStream, source) if beside else None

    def run(self, until_idle: bool = False, stop: threading.Event | None = None) -> Report:
        """Work until ``stop`` is set or, with ``until_idle``, until nothing is waiting or pending."""
        stop, pause = stop or threading.Event(), 0.0
        warm_up()
        try:
            while True:
                stopping = stop.is_set()
                try:
                    took = self._step(stopping)
                    done = not self._ready and not self._committed
                    if done and (stopping or (until_idle and not took and self.source.idle())):
                        return self.report
                    if done and not took:
                        self._take(_WAIT)
                    if pause:
                        log.warning("resumed")
                    pause = 0.0
                except CommitsLost as error:
                    log.warning("%s: committing them again", error)
                    self._start_over()
                except Unavailable as error:
                    if stopping:
                        log.warning(
                            "%s; stopping, and what was not acknowledged will be delivered again", error
                        )
                        return self.report
                    if not pause:
                        log.warning("%s; waiting", error)
                    self._beat_at = 0.0  # The cause may be that the collection has been dropped.
                    pause = min(2 * pause + 0.05, 1.0)
                    stop.wait(pause)
        finally:
            self._threads.shutdown()
            self._fence.close()
            with suppress(StreamfsError):
                status.leave(self.store, self._fence.name)
            self.source.close()

    def _step(self, stopping: bool) -> bool:
        """Move work on by one stage, and say whether any new work was taken."""
        if time.monotonic() >= self._beat_at:
            self.store.check_alive()
            if not self._committing:  # One thread at a time may commit behind a fence.
                self._writer.expire()
            with suppress(Unavailable):
                status.beat(self.store, self._fence.name, self.report)
            self._beat_at = time.monotonic() + _HEARTBEAT
        held = sum(work.size for work in self._committed)
        took = False
        # Reading ahead is for when a commit is under way, or there is nothing to commit.
        if not stopping and len(self._ready) <= bool(self._committing) and held < _MOST_UNCONFIRMED:
            took = self._take(0.02 if self._confirming and not self._ready else 0)
        elif self._confirming and not self._ready:
            self._confirming[0].exception()  # Nothing else can move until it is done.
        if self._committing:
            future, self._committing = self._committing, None
            self._note_commit(*future.result())
        if self._ready and self._ready[0].delivery.more:
            self._committing = self._threads.submit(self._commit, self._ready[0].batch)
        elif self._ready:
            self._note_commit(*self._commit(self._ready[0].batch))
        self._acknowledge()
        return took

    def _take(self, wait: float) -> bool:
        delivery = self.source.read(wait)
        if delivery.messages or delivery.receipt:
            batch = prepare(self.store.settings, delivery.messages)
            self._ready.append(_Work(delivery, batch, size=0 if self._own_stream else _size(delivery, batch)))
        return bool(delivery.messages)

    def _commit(self, batch: Batch) -> tuple[Report, Marks]:
        if batch.refused:
            self._fence.before_dead_letters()
            DeadLetters(self.store).add(batch.refused)
        again, self._in_doubt = self._in_doubt, True
        report = self._writer.commit(batch)
        if again:  # A failed attempt may have moved the fence, so only a later turn vouches for this one.
            self._writer.commit(batch)
        self._in_doubt = False
        return report, self._fence.marks()

    def _note_commit(self, report: Report, marks: Marks) -> None:
        work = self._ready.popleft()
        self._committed.append(work._replace(marks=marks))
        if work.marks is not None:  # It was reported the first time.
            return
        if report.unlabelled and report.unlabelled == report.total and not self.report.total:
            names = ", ".join(map(str, decode(work.delivery.messages[0].payload)))
            log.warning("the first messages have no label, and are skipped; their fields are: %.200s", names)
        self.report.merge(report)
        if report.errors:
            origin, reason = report.errors[0]
            log.warning("%d sent to the dead letters, first %s: %s", report.refused, origin, reason)
        if self._progress:
            self._progress(report)

    def _acknowledge(self) -> None:
        if self._own_stream:
            while self._committed:
                delivery, batch, marks, _ = self._committed[0]
                if batch.refused:
                    self._fence.check_dead_letters()
                turns = {shard.fences: turn for shard, turn in (marks or {}).items()}
                if not self._own_stream.acknowledge_behind(delivery, self._fence.name, turns):
                    raise CommitsLost(f"{self.store.server.name} has lost commits in a restart or failover")
                self._committed.popleft()
            return
        if self._confirming and self._confirming[0].done():
            (future, count), self._confirming = self._confirming, None
            future.result()
            self._confirmed = count
        while self._confirmed:
            self.source.acknowledge(self._committed[0].delivery)
            self._committed.popleft()
            self._confirmed -= 1
        if self._committed and not self._confirming:
            letters = any(work.batch.refused for work in self._committed)
            future = self._threads.submit(self._fence.confirm, self._committed[-1].marks or {}, letters)
            self._confirming = future, len(self._committed)

    def _start_over(self) -> None:
        """Commit everything that is not acknowledged again, behind a new fence."""
        if self._committing:
            self._committing.exception()
        self._ready.extendleft(reversed(self._committed))
        self._committed.clear()
        self._committing, self._confirming, self._confirmed = None, None, 0
        with suppress(StreamfsError):
            status.leave(self.store, self._fence.name)
        self._fence.close()
        self._fence = self._writer.fence = Fence(self.store)


def _size(delivery: Delivery, batch: Batch) -> int:
    """About how much memory some work holds. Fields that are already decoded are judged by their terms."""
    encoded = sum(len(one.payload) for one in delivery.messages if isinstance(one.payload, bytes))
    return 50_000 + 1000 * len(delivery.messages) + encoded + 3 * sum(map(len, batch.entries))
