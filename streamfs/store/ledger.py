"""The ledger: for each id, the version that is counted and what it added.

A stored entry is the 8-byte nonce of the commit that wrote it, then the entry proper: a header of
little-endian integers (time, arrival, position, bucket, length of the labels), the labels as a msgpack
array, and the packed terms. A tombstone has no labels.
"""

import struct
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any

import msgpack

from streamfs.counts import taxonomy
from streamfs.store.catalog import Store
from streamfs.store.keys import ShardKeys

NONCE = 8
HEADER = struct.Struct("<qqqqI")
VERSION_BYTES = 24
_VERSION = struct.Struct("<qqq")
_PLACE = struct.Struct(f"<{VERSION_BYTES}xqI")
_BUCKET = struct.Struct(f"<{VERSION_BYTES}xq")


def order(entry: bytes) -> tuple[tuple[int, ...], bytes]:
    """Newer entries sort later. The content settles a tie, so that arrival order never matters."""
    return _VERSION.unpack_from(entry), entry


def bucket(entry: bytes) -> int:
    return int(_BUCKET.unpack_from(entry)[0])


def is_tombstone(entry: bytes) -> bool:
    return len(entry) == HEADER.size


def contents(entry: bytes) -> tuple[int, tuple[str, ...], bytes]:
    """The bucket, the labels and the packed terms."""
    number, size = _PLACE.unpack_from(entry)
    end = HEADER.size + size
    return number, _unpack_labels(entry[HEADER.size : end]), entry[end:]


def place(entry: bytes, hierarchy: str | None) -> tuple[tuple[int, tuple[str, ...]], bytes]:
    """Where a document is counted, and its packed terms."""
    number, labels, terms = contents(entry)
    return (number, taxonomy.expand(labels, hierarchy)), terms


@lru_cache(maxsize=16_384)
def pack_labels(labels: tuple[str, ...]) -> bytes:
    return bytes(msgpack.packb(labels)) if labels else b""


@lru_cache(maxsize=16_384)
def _unpack_labels(data: bytes) -> tuple[str, ...]:
    return tuple(msgpack.unpackb(data)) if data else ()


def read(store: Store, shard: ShardKeys, ids: Sequence[bytes]) -> list[bytes]:
    """Stored entries, nonce included, with ``b""`` for an id that has none."""
    found: list[bytes] = []
    while len(found) < len(ids):
        part = ids[len(found) : len(found) + 2000]
        found += store.server.script("read_ledger", (shard.state, shard.ledger), *part)
    return found


def scan(store: Store, shard: ShardKeys, headers_only: bool = False) -> Iterator[list[tuple[bytes, bytes]]]:
    """Pages of (id, entry), tombstones included. While it is being written, an id may come twice.

    With ``headers_only``, entries end after their labels.
    """
    keys = shard.state, shard.ledger
    return pages(lambda *page: store.server.script("scan_ledger", keys, *page, int(headers_only)))


def pages(fetch: Callable[[bytes, int], Any]) -> Iterator[list[tuple[bytes, bytes]]]:
    """Follow ``fetch(cursor, count)`` through a hash of stored entries, about a megabyte at a time."""
    cursor, count = b"0", 16
    while True:
        cursor, flat = fetch(cursor, count)
        yield [(identity, entry[NONCE:]) for identity, entry in zip(flat[::2], flat[1::2], strict=True)]
        if cursor == b"0":
            return
        count = max(2, min(2 * count, 1000, count * (1 << 20) // (sum(map(len, flat)) + 1)))
