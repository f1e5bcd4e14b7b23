"""The id of each row."""

import hashlib
import os
from array import array
from base64 import urlsafe_b64encode
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgpack

from streamfs.errors import InvalidDocument
from streamfs.sources.files.opening import Input


def digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()[:15]


def short(hashed: bytes) -> str:
    return urlsafe_b64encode(hashed).decode()


def location(path: Path) -> bytes:
    return os.fsencode(path.resolve())


def of_file(path: Path) -> str:
    """The id of a file that is one document. It is its place, so an edited file replaces its old text."""
    return short(digest(location(path)))


class Occurrences:
    """Counts how often each hash has been seen, in 16 to 32 bytes a row where a dict would take 100."""

    def __init__(self) -> None:
        self._slots = array("Q", bytes(8 << 10))
        self._size = 0
        self._repeats: Counter[int] = Counter()

    def before(self, hashed: bytes) -> int:
        """Count one more, and return how many came earlier."""
        key = int.from_bytes(hashed[:8]) or 1
        if not self._insert(key):
            self._repeats[key] += 1
            return self._repeats[key]
        self._size += 1
        if 2 * self._size > len(self._slots):
            old, self._slots = self._slots, array("Q", [0]) * (2 * len(self._slots))
            for one in filter(None, old):
                self._insert(one)
        return 0

    def _insert(self, key: int) -> bool:
        slots = self._slots
        mask = len(slots) - 1
        place = key & mask
        while found := slots[place]:
            if found == key:
                return False
            place = (place + 1) & mask
        slots[place] = key
        return True


def id_maker(source: Input) -> Callable[[dict[str, Any], int], str]:
    """A function that names a row with no id, from its fields and its position in the run."""
    if source.path is None or source.live:
        run = short(os.urandom(9))
        return lambda fields, position: f"{run}:{position}"
    place, seen, pack = digest(location(source.path)), Occurrences(), msgpack.Packer(datetime=True).pack

    def make(fields: dict[str, Any], position: int) -> str:
        get = fields.get
        try:
            hashed = digest(
                place + pack((get("text"), get("html"), get("tokens"), get("labels"), get("time")))
            )
        except (ValueError, TypeError) as error:
            raise InvalidDocument(f"the row cannot be encoded: {error}") from error
        earlier = seen.before(hashed)
        return f"{short(hashed)}#{earlier + 1}" if earlier else short(hashed)

    return make


def id_text(value: object) -> object:
    """An id as ``document.parse`` would spell it, so that a prefix can go before it. NaN is no id."""
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, float):
        return None if value != value else str(int(value)) if value.is_integer() else repr(value)
    return str(value).lower() if isinstance(value, int) else value
