"""Messages that could not be counted, with their reasons. The newest are kept, within fixed limits."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import msgpack
import orjson

from streamfs import clock, limits
from streamfs.errors import InvalidDocument
from streamfs.message import Message, decode
from streamfs.report import Report
from streamfs.store.catalog import Store
from streamfs.store.fence import Fence

log = logging.getLogger("streamfs")
_EXCERPT_BYTES = 64 << 10


class DeadLetter(NamedTuple):
    origin: str
    reason: str
    payload: bytes
    arrival: int
    position: int
    stamp: int | None
    truncated: bool
    """The payload was past the size limit, and only its start is kept."""

    @classmethod
    def of(cls, message: Message, reason: str) -> "DeadLetter":
        payload = message.payload
        if not isinstance(payload, bytes):
            fields = dict(payload) if isinstance(payload, Mapping) else None
            payload = msgpack.packb(fields, default=str, unicode_errors="backslashreplace") if fields else b""
        assert isinstance(payload, bytes)
        truncated = len(payload) > limits.MESSAGE_BYTES
        kept = payload[:_EXCERPT_BYTES] if truncated else payload
        return cls(message.origin, reason, kept, message.arrival, message.position, message.stamp, truncated)

    @property
    def message(self) -> Message:
        return Message(self.payload, self.origin, self.arrival, self.position, self.stamp)

    def to_dict(self, characters: int | None = None) -> dict[str, Any]:
        """With the payload as text: JSON where it can be decoded, and cut to a length if one is given."""
        try:
            text = orjson.dumps(decode(self.payload), default=repr).decode()
        except (InvalidDocument, TypeError):
            text = self.payload.decode(errors="backslashreplace")
        time = clock.format_time(self.arrival)
        return {"origin": self.origin, "time": time, "reason": self.reason, "payload": text[:characters]}


class DeadLetters:
    """A collection's dead letters. Iterating gives the oldest first."""

    def __init__(self, store: Store) -> None:
        self._store, self._server = store, store.server
        self._keys = self._letters, self._order, self._totals = (
            store.keys.letters,
            store.keys.letter_order,
            store.keys.letter_totals,
        )

    def __len__(self) -> int:
        return int(self._server.call("ZCARD", self._order))

    def __iter__(self) -> Iterator[DeadLetter]:
        return self.newest(limits.DEAD_LETTERS)

    def newest(self, count: int) -> Iterator[DeadLetter]:
        for origin in self._origins(count):
            if stored := self._server.call("HGET", self._letters, origin):
                yield DeadLetter(*msgpack.unpackb(stored))

    def add(self, refusals: Sequence[tuple[Message, str]]) -> None:
        """Store messages with their reasons. One that is delivered again replaces itself."""
        self.put([DeadLetter.of(*refusal) for refusal in refusals])

    def put(self, letters: Sequence[DeadLetter]) -> None:
        pairs = (
            part for one in letters for part in (one.origin, msgpack.packb(one, unicode_errors="replace"))
        )
        keys, bounds = (self._store.keys.meta, *self._keys), (limits.DEAD_LETTERS, limits.DEAD_LETTER_BYTES)
        if dropped := self._server.script("store_letters", keys, *bounds, *pairs):
            log.warning("the dead letters are at their limit: dropped the oldest %d", dropped)

    def replay(self) -> Report:
        """Try each again, with its first arrival time. Those that are refused again stay."""
        from streamfs.store.batch import prepare
        from streamfs.store.writer import Writer

        fence = Fence(self._store)
        writer, report, counted = Writer(self._store, fence), Report(), []
        try:
            for letter in self:
                message = letter.message
                if letter.truncated or not letter.payload:
                    message = message._replace(payload=InvalidDocument(letter.reason))
                outcome = writer.commit(prepare(self._store.settings, [message]))
                if not outcome.refused:
                    counted.append(letter.origin)
                report.merge(outcome)
            fence.confirm(fence.marks())  # In a cluster, the letters are on another node than the counts.
            self._server.script("remove_letters", self._keys, *counted)
        finally:
            fence.close()
            writer.finish()
        return report

    def clear(self) -> int:
        """Delete them all, and say how many there were."""
        return int(self._server.script("remove_letters", self._keys, *self._origins(limits.DEAD_LETTERS)))

    def totals(self) -> dict[str, int]:
        stored, dropped = self._server.call("HMGET", self._totals, "stored", "dropped")
        return {
            "dead_letters": len(self),
            "dead_letters_total": int(stored or 0),
            "dead_letters_dropped": int(dropped or 0),
        }

    def _origins(self, newest: int) -> list[bytes]:
        return list(self._server.call("ZRANGE", self._order, -newest, -1)) if newest > 0 else []
