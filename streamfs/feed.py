"""Feeding documents that come from a file or a Python iterable to the store, or to its stream."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from functools import partial
from typing import Any, Generic, TypeVar

import msgpack

from streamfs import clock, document, limits
from streamfs.errors import InvalidDocument
from streamfs.message import Fields, Message, decode
from streamfs.report import Report
from streamfs.sources import redis_stream
from streamfs.sources.source import BATCH_BYTES, BATCH_MESSAGES
from streamfs.store.batch import prepare
from streamfs.store.catalog import Store
from streamfs.store.fence import Fence
from streamfs.store.writer import Writer

Progress = Callable[[Report], object]
_Prepared = TypeVar("_Prepared")
_LINGER = 0.25


def as_messages(documents: Iterable[Fields | Message]) -> Iterator[Message]:
    """Messages pass through. Fields arrive now, and those with no id get one that nothing else has."""
    if isinstance(documents, Mapping | str | bytes):
        raise InvalidDocument(f"give a list of documents, not one {type(documents).__name__}")
    run = os.urandom(8).hex()
    for position, one in enumerate(documents):
        yield one if isinstance(one, Message) else Message(one, f"{run}:{position}", clock.now())


class Feed(Generic[_Prepared]):
    """Batches messages, and sends each batch on a second thread while the next is read and prepared.

    The iterable is read on the caller's thread. If it stalls, what it has given so far is sent anyway.
    """

    def __init__(
        self,
        prepare: Callable[[list[Message]], _Prepared],
        send: Callable[[_Prepared], Report],
        progress: Progress | None = None,
    ) -> None:
        self._prepare, self._send, self._progress = prepare, send, progress
        self._waiting: deque[Message] = deque()
        self._lock, self._over = threading.Lock(), threading.Event()
        self._threads = ThreadPoolExecutor(2, "streamfs")
        self._sending: Future[None] | None = None
        self._report, self._flushes = Report(), 0

    def run(self, messages: Iterable[Message]) -> Report:
        waiting, size = self._waiting, 0
        with self._threads:
            watcher = self._threads.submit(self._flush_when_stalled)
            try:
                for message in messages:
                    waiting.append(message)
                    size += _size(message.payload)
                    if size > BATCH_BYTES or len(waiting) >= BATCH_MESSAGES or self._over.is_set():
                        self._flush()
                        size = 0
            finally:  # Even after an error, what was read before it is counted.
                self._over.set()
                watcher.result()
                self._flush(last=True)
        return self._report

    def _flush(self, last: bool = False) -> None:
        with self._lock:
            self._flushes += 1
            messages = [self._waiting.popleft() for _ in range(len(self._waiting))]
            prepared = self._prepare(messages)
            if self._sending:
                self._sending.result()
            if messages and last:
                self._finish(prepared)
            elif messages:
                self._sending = self._threads.submit(self._finish, prepared)

    def _finish(self, prepared: _Prepared) -> None:
        report = self._send(prepared)
        self._report.merge(report)
        if self._progress:
            self._progress(report)

    def _flush_when_stalled(self) -> None:
        flushes = 0
        try:
            while not self._over.wait(_LINGER):
                if self._waiting and flushes == self._flushes:
                    self._flush()
                flushes = self._flushes
        finally:
            self._over.set()  # After a failure here, the next message meets it too.


def count(writer: Writer, messages: Iterable[Message], progress: Progress | None, confirm: bool) -> Report:
    """Commit messages and, if asked, wait until the commits would survive a crash or a failover."""
    store, analyse = writer.store, partial(prepare, writer.store.settings)
    if not confirm or store.server.embedded:
        report = Feed(analyse, writer.commit, progress).run(messages)
    else:
        with closing(Fence(store)) as fence:
            report = Feed(analyse, writer.fenced(fence).commit, progress).run(messages)
            fence.confirm(fence.marks())
    writer.settle()
    return report


def publish(store: Store, messages: Iterable[Message], progress: Progress | None = None) -> Report:
    """Put messages on the collection's stream. ``added`` counts those sent; bad ones are refused here."""

    def send(prepared: tuple[list[tuple[bytes, int | None]], Report]) -> Report:
        redis_stream.append(store.server, store.keys.stream, prepared[0])
        return prepared[1]

    return Feed(_entries, send, progress).run(messages)


def _entries(messages: list[Message]) -> tuple[list[tuple[bytes, int | None]], Report]:
    entries, report = [], Report()
    for message in messages:
        try:
            payload = _encode(document.parse(decode(message.payload)), message.origin)
        except InvalidDocument as error:
            report.refused += 1
            report.errors.append((message.origin, str(error)))
            continue
        entries.append((payload, message.stamp))
    report.added = len(entries)
    return entries, report


def _encode(parsed: document.Document, origin: str) -> bytes:
    fields = {name: value for name, value in zip(parsed._fields, parsed, strict=True) if value is not None}
    fields["id"] = parsed.id or origin
    if parsed.time is not None:
        fields["time"] = clock.format_time(parsed.time)
    if not parsed.delete:
        del fields["delete"]
    payload: bytes = msgpack.packb(fields, unicode_errors="replace")
    if len(payload) > limits.MESSAGE_BYTES:
        raise InvalidDocument(f"the message is larger than the limit of {limits.MESSAGE_BYTES >> 20} MiB")
    return payload


def _size(payload: Any) -> int:
    try:
        if isinstance(payload, bytes):
            return len(payload)
        return len(payload.get("text") or payload.get("html") or "") or 8 * len(payload["tokens"])
    except (AttributeError, KeyError, TypeError, ValueError):
        return 0
