"""The consumer: read, analyse, commit, and only then acknowledge."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from typing import Any, NamedTuple, cast

from streamfs.errors import InvalidOption, StreamfsError, Unavailable
from streamfs.message import decode
from streamfs.report import Report
from streamfs.sources import open_source
from streamfs.sources.redis_stream import RedisStream
from streamfs.sources.source import Delivery, Source
from streamfs.store import status
from streamfs.store.batch import Batch, prepare, warm_up
from streamfs.store.catalog import Store
from streamfs.store.dead_letters import DeadLetters
from streamfs.store.fence import CommitsLost, Fence, Marks
from streamfs.store.handle import Handle
from streamfs.store.writer import Writer

log = logging.getLogger("streamfs")
_WAIT = 0.25
_HEARTBEAT = 2.0
_MOST_UNCONFIRMED = 256 << 20  # bytes, roughly, that are kept in case they must be committed again


def consume(
    collection: Handle,
    source: str | Source | None,
    fields: dict[str, Any],
    until_idle: bool,
    stop: threading.Event | None,
    progress: Callable[[Report], object] | None,
) -> Report:
    """Run a worker. The source is opened first, so that a mistake in it creates no collection."""
    if isinstance(source, str):
        source = open_source(source, collection.name, **fields)
    elif fields:
        raise InvalidOption(f"the {min(fields)} field can be mapped only with the URL of a source")
    source = source or RedisStream(
        collection.server, collection.fresh_store(create=True).keys.stream, trim=True
    )
    with closing(source):
        return Worker(collection.fresh_store(create=True), source, progress).run(until_idle, stop)


class _Work(NamedTuple):
    delivery: Delivery
    analysis: Future[Batch]
    marks: Marks | None = None
    """Once it has been committed: the fence's turns at that time."""
    size: int = 0

    @property
    def batch(self) -> Batch:
        return self.analysis.result()


class Worker:
    """Counts what a source delivers.

    Under load, a second thread analyses the next batch while this one reads, commits and acknowledges.
    Work passes from ``_ready`` to ``_committed`` and leaves when it is acknowledged, so after any error the
    same step is simply tried again.
    """

    def __init__(
        self, store: Store, source: Source, progress: Callable[[Report], object] | None = None
    ) -> None:
        self.store, self.source, self.report, self._progress = store, source, Report(), progress
        self._fence = Fence(store)
        self._writer = Writer(store, self._fence)
        self._ready: deque[_Work] = deque()
        self._committed: deque[_Work] = deque()
        self._analyst = ThreadPoolExecutor(1, "streamfs-analyst")
        self._confirmer = ThreadPoolExecutor(1, "streamfs-confirmer")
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
                        self._writer.settle()
                        return self.report
                    if done and not took and not self._take(_WAIT):
                        self._writer.settle()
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
            self._analyst.shutdown(cancel_futures=True)
            self._confirmer.shutdown()
            self._fence.close()
            with suppress(StreamfsError):
                status.leave(self.store, self._fence.name)
            self._writer.finish()

    def _step(self, stopping: bool) -> bool:
        """Move work on by one stage, and say whether any new work was taken."""
        if time.monotonic() >= self._beat_at:
            self.store.check_alive()
            self._writer.expire()
            with suppress(Unavailable):
                status.beat(self.store, self._fence.name, self.report)
            self._beat_at = time.monotonic() + _HEARTBEAT
        took = False
        room = not stopping and sum(work.size for work in self._committed) < _MOST_UNCONFIRMED
        if room and not self._ready:
            took = self._take(0.02 if self._confirming else 0)
        if room and len(self._ready) == 1 and self._ready[0].delivery.more:
            took |= self._take(0)
        if self._ready:
            self._commit()
        elif self._confirming and not room:
            self._confirming[0].exception()  # Nothing else can move until it is done.
        self._acknowledge()
        return took

    def _take(self, wait: float) -> bool:
        delivery = self.source.read(wait)
        if delivery.messages or delivery.receipt:
            analysis: Future[Batch] = Future()
            if delivery.more or self._ready:
                analysis = self._analyst.submit(prepare, self.store.settings, delivery.messages)
            else:  # With nothing to do meanwhile, another thread would only add delay.
                analysis.set_result(prepare(self.store.settings, delivery.messages))
            self._ready.append(_Work(delivery, analysis))
        return bool(delivery.messages)

    def _commit(self) -> None:
        work = self._ready[0]
        if work.batch.refused:
            self._fence.before_dead_letters()
            DeadLetters(self.store).add(work.batch.refused)
        again, self._in_doubt = self._in_doubt, True
        report = self._writer.commit(work.batch)
        if again:  # A failed attempt may have moved the fence, so only a later turn vouches for this one.
            self._writer.commit(work.batch)
        self._in_doubt = False
        size = 0 if self._own_stream else _size(work.delivery, work.batch)
        self._committed.append(self._ready.popleft()._replace(marks=self._fence.marks(), size=size))
        if work.marks is None:  # Otherwise it was reported the first time.
            self._tell(work, report)

    def _tell(self, work: _Work, report: Report) -> None:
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
                work = self._committed[0]
                if work.batch.refused:
                    self._fence.check_dead_letters()
                turns = {shard.fences: turn for shard, turn in (work.marks or {}).items()}
                if not self._own_stream.acknowledge_behind(work.delivery, self._fence.name, turns):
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
            future = self._confirmer.submit(self._fence.confirm, self._committed[-1].marks or {}, letters)
            self._confirming = future, len(self._committed)

    def _start_over(self) -> None:
        """Commit everything that is not acknowledged again, behind a new fence."""
        self._ready.extendleft(reversed(self._committed))
        self._committed.clear()
        self._confirming, self._confirmed = None, 0
        with suppress(StreamfsError):
            status.leave(self.store, self._fence.name)
        self._fence.close()
        self._fence = self._writer.fence = Fence(self.store)


def _size(delivery: Delivery, batch: Batch) -> int:
    """About how much memory some work holds. Fields that are already decoded are judged by their terms."""
    encoded = sum(len(one.payload) for one in delivery.messages if isinstance(one.payload, bytes))
    return 50_000 + 1000 * len(delivery.messages) + encoded + 3 * sum(map(len, batch.entries))
