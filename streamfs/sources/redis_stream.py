"""A Redis stream, read through a consumer group, and written to."""

import logging
import os
import socket
import time
from collections.abc import Container, Iterable
from contextlib import suppress
from itertools import chain
from typing import Any

import orjson

from streamfs.errors import StreamfsError, Unavailable
from streamfs.message import Fields, Message
from streamfs.sources.source import BATCH_BYTES, BATCH_MESSAGES, Delivery
from streamfs.store.keys import GROUP
from streamfs.store.server import Server

log = logging.getLogger("streamfs")
CLAIM_SECONDS = 10.0
"""A message that has been pending this long is taken from its worker. If that one lives, it counts once."""


class RedisStream:
    """With ``trim``, entries that every group has acknowledged are deleted: only for a stream of our own."""

    def __init__(
        self,
        server: Server,
        key: str,
        group: str = GROUP,
        trim: bool = False,
        claim_seconds: float = CLAIM_SECONDS,
    ) -> None:
        self.server, self.key, self.group, self._trim = server, key, group, trim
        self._claim_seconds = claim_seconds
        self._consumer = f"{socket.gethostname()}:{os.getpid()}:{os.urandom(3).hex()}"
        self._count = 128
        self._unread: list[Any] = []
        self._cursor, self._claim_at = b"0-0", 0.0
        self._joined = False
        self._prefix, self._field, self._page = key, b"doc", "html"
        self._lists: Container[str | None] = ("labels", "tokens")

    def read(self, wait: float) -> Delivery:
        entries, more = self._unread, True
        if not entries:
            try:
                if not self._joined:
                    self._join()
                entries = self._claim() or self._fetch(wait)
            except StreamfsError as error:
                if "NOGROUP" not in str(error):
                    raise
                # Joining would create the stream, so the caller first gets to see if its collection is gone.
                self._joined = False
                raise Unavailable(f"the stream {self.key} or its group has been deleted") from error
            more = len(entries) >= self._count
        messages, ids, size = [], [], 0
        for identity, fields in entries:
            millisecond, _, position = identity.partition(b"-")
            payload, stamp = fields.get(self._field), fields.get(b"stamp")
            size += sum(map(len, fields.values())) if payload is None else len(payload)
            # Clamped, because a producer may choose any entry id.
            arrival, order = min(int(millisecond) * 1000, 1 << 62), min(int(position), 1 << 62)
            stamp = int(stamp) if stamp and stamp.isdigit() and len(stamp) < 19 else None
            origin = f"{self._prefix}/{identity.decode()}"
            if payload is None:
                payload = _plain(fields, self._lists, self._page)
            messages.append(Message(payload, origin, arrival, order, stamp))
            ids.append(identity)
            if size > 2 * BATCH_BYTES:
                break
        self._unread = entries[len(ids) :]
        if ids:
            self._count = max(
                1, min(BATCH_MESSAGES, 4 * max(len(ids), 32), BATCH_BYTES * len(ids) // (size + 1))
            )
        return Delivery(messages, ids, more or bool(self._unread))

    def acknowledge(self, delivery: Delivery) -> None:
        self.acknowledge_behind(delivery, "", {})

    def acknowledge_behind(self, delivery: Delivery, fence: str, turns: dict[str, int]) -> bool:
        """Acknowledge only if the fence, under each of these keys on this server, has reached its turn."""
        arguments = self.group, int(self._trim), fence, *turns.values(), *delivery.receipt
        return bool(self.server.script("acknowledge", (self.key, *turns), *arguments) >= 0)

    def idle(self) -> bool:
        return not any(backlog(self.server, self.key, self.group).values())

    def close(self) -> None:
        with suppress(StreamfsError):
            self.server.script("forget_consumers", (self.key,), self.group, self._consumer)

    def _join(self) -> None:
        try:
            # A full server refuses even to say that a group exists, but can still be read.
            if not _group(self.server, self.key, self.group):
                self.server.call("XGROUP CREATE", self.key, self.group, 0, "MKSTREAM")
        except StreamfsError as error:
            if isinstance(error, Unavailable) or "BUSYGROUP" not in str(error):
                raise
        self._joined = True

    def _fetch(self, wait: float) -> list[Any]:
        client, block = self.server.client, max(1, round(wait * 1000)) if wait else None
        with self.server.translated():
            reply = client.xreadgroup(self.group, self._consumer, {self.key: ">"}, self._count, block)
        return reply[0][1] if reply else []

    def _claim(self) -> list[Any]:
        """Look for abandoned messages every so often, and to the end of the list once some are found."""
        entries: list[Any] = []
        while not entries and time.monotonic() >= self._claim_at:
            client, idle = self.server.client, round(self._claim_seconds * 1000)
            with self.server.translated():
                reply = client.xautoclaim(
                    self.key, self.group, self._consumer, idle, self._cursor, self._count
                )
            self._cursor, entries, lost = reply
            if lost:
                log.warning(
                    "%d messages were trimmed from %s before they were acknowledged", len(lost), self.key
                )
            if self._cursor == b"0-0":
                self._claim_at = time.monotonic() + self._claim_seconds / 10
        return entries


def backlog(server: Server, key: str, group: str = GROUP) -> dict[str, int]:
    """How many messages are ``waiting`` to be read, and how many are ``pending`` with a worker."""
    if not (length := server.call("XLEN", key)):
        return {"waiting": 0, "pending": 0}
    if not (info := _group(server, key, group)):
        return {"waiting": length, "pending": 0}
    waiting = info["lag"]
    # Redis loses count when entries are deleted, so the stream itself says whether any wait.
    if not server.call("XRANGE", key, b"(" + info["last-delivered-id"], "+", "COUNT", 1):
        waiting = 0
    elif not waiting or not 0 < waiting <= length:
        waiting = max(length - info["pending"], 1)
    return {"waiting": waiting, "pending": info["pending"]}


def _group(server: Server, key: str, group: str) -> dict[str, Any] | None:
    groups = server.call("XINFO GROUPS", key) if server.call("EXISTS", key) else []
    return next((info for info in groups if info["name"] == group.encode()), None)


def append(server: Server, key: str, entries: Iterable[tuple[bytes, int | None]]) -> None:
    """Add encoded documents, each with its stamp if it has one. All are added, or none."""
    pairs = ((payload, b"" if stamp is None else stamp) for payload, stamp in entries)
    server.script("append", (key,), *chain.from_iterable(pairs))


def _plain(entry: dict[bytes, bytes], lists: Container[str | None], page: str) -> Fields:
    """The fields of an entry that has no ``doc``. A list of labels or tokens is written as a JSON array."""
    fields: dict[str, Any] = {}
    for key, value in entry.items():
        name = key.decode(errors="replace")
        fields[name] = value
        with suppress(ValueError):  # What stays bytes is refused with its reason, and kept as a dead letter.
            if name in lists and value.startswith(b"["):
                fields[name] = orjson.loads(value)
            elif name != page:
                fields[name] = value.decode()
    return fields
