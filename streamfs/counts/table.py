"""A table of counts as it is stored: a delta in the log, or a block."""

from typing import NamedTuple

import msgpack
import numpy as np
import zstandard

from streamfs.arrays import Array, Ints

_ZSTD = b"\x28\xb5\x2f\xfd"
_SMALL = 512

Column = tuple[int, str, int, int, int]
"""A time bucket, a label, its documents, its tokens, and its number of cells."""


class Table(NamedTuple):
    """Cells in the order of their columns. In a delta, counts may be negative."""

    words: bytes
    """The terms in UTF-8, each followed by NUL."""
    columns: list[Column]
    terms: Ints
    documents: Ints
    occurrences: Ints

    @property
    def weight(self) -> int:
        """What it costs to read, in cells."""
        return len(self.terms) + 8 * len(self.columns) + 100

    def negated(self) -> "Table":
        columns = [
            (bucket, label, -size, -tokens, cells) for bucket, label, size, tokens, cells in self.columns
        ]
        return Table(self.words, columns, self.terms, -self.documents, -self.occurrences)

    def encode(self, compress: bool = False) -> bytes:
        if not compress:
            arrays = self.terms, self.documents, self.occurrences
            return bytes(msgpack.packb([self.words, self.columns, *map(_plain, arrays)]))
        # Small numbers, with like bytes side by side, compress to a third of the plain form.
        steps = np.diff(self.terms, prepend=np.int32(0))
        planes = [_planes(steps), _planes(self.documents), _planes(self.occurrences - self.documents)]
        return zstandard.compress(msgpack.packb([self.words, self.columns, *planes]), 1)

    @classmethod
    def decode(cls, data: bytes) -> "Table":
        if not data.startswith(_ZSTD):
            words, columns, *plain = msgpack.unpackb(data)
            return cls(words, columns, *(np.frombuffer(values, f"<i{width}") for width, values in plain))
        words, columns, *planes = msgpack.unpackb(zstandard.decompress(data))
        steps, documents, more = (_from_planes(*plane) for plane in planes)
        small = more.itemsize + documents.itemsize <= 4
        kind = np.int32 if small else _enough(_largest(more) + _largest(documents))
        occurrences = np.add(more, documents, dtype=kind)
        return cls(words, columns, np.cumsum(steps, dtype=np.int32), documents, occurrences)


def joined(tables: list[Table], numbers: Ints) -> tuple[list[Column], Ints, Ints, Ints]:
    """The columns and cells of tables end to end. ``numbers`` renumbers their terms, taken end to end."""
    kind = np.result_type(np.int32, *{values.dtype for table in tables for values in table[3:]})
    documents, occurrences = (np.concatenate([table[i] for table in tables], dtype=kind) for i in (3, 4))
    terms = np.concatenate([table.terms for table in tables], dtype=np.int32)
    if len(tables) > 1:
        offsets = np.cumsum([0, *(table.words.count(0) for table in tables[:-1])], dtype=np.int32)
        terms += np.repeat(offsets, [len(table.terms) for table in tables])
    return [column for table in tables for column in table.columns], numbers[terms], documents, occurrences


def _plain(values: Array) -> tuple[int, bytes]:
    kind = "<i4" if len(values) < _SMALL and values.itemsize == 4 else _enough(_largest(values))
    narrow = values.astype(kind, copy=False)
    return narrow.itemsize, narrow.tobytes()


def _planes(values: Array) -> tuple[int, memoryview]:
    narrow = np.ascontiguousarray(values, _enough(_largest(values)))
    planes = np.ascontiguousarray(narrow.view(np.uint8).reshape(-1, narrow.itemsize).T)
    return narrow.itemsize, planes.ravel().data


def _from_planes(width: int, data: bytes) -> Array:
    values = np.frombuffer(data, np.uint8)
    if width > 1:
        planes, values = values.reshape(width, -1), np.empty(len(data), np.uint8)
        for place in range(width):
            values[place::width] = planes[place]
    return values.view(f"<i{width}")


def _largest(values: Array) -> int:
    return max(int(values.max()), -int(values.min())) if len(values) else 0


def _enough(largest: int) -> str:
    return (
        "<i1" if largest < 1 << 7 else "<i2" if largest < 1 << 15 else "<i4" if largest < 1 << 31 else "<i8"
    )
