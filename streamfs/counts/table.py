"""A table of counts as it is stored: a delta in the log, or a block."""

from typing import Any, NamedTuple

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
        arrays = self.terms, self.documents, self.occurrences
        if not compress:
            return bytes(msgpack.packb([self.words, self.columns, *map(_narrow, arrays)]))
        # Small numbers, with like bytes side by side, compress to a third of the plain form.
        arrays = np.diff(self.terms, prepend=0), self.documents, self.occurrences - self.documents
        planes = [
            (width, np.frombuffer(data, np.uint8).reshape(-1, width).T.tobytes())
            for width, data in map(_narrow, arrays)
        ]
        return zstandard.compress(msgpack.packb([self.words, self.columns, *planes]), 1)

    @classmethod
    def decode(cls, data: bytes) -> "Table":
        if not data.startswith(_ZSTD):
            words, columns, *plain = msgpack.unpackb(data)
            return cls(words, columns, *(np.frombuffer(values, f"<i{width}") for width, values in plain))
        words, columns, *planes = msgpack.unpackb(zstandard.decompress(data))
        steps, documents, more = (
            np.stack(list(np.frombuffer(values, np.uint8).reshape(width, -1)), 1).view(f"<i{width}").ravel()
            for width, values in planes
        )
        return cls(
            words, columns, np.cumsum(steps, dtype=np.int32), documents, more.astype(np.int64) + documents
        )


def joined(tables: list[Table], numbers: Ints) -> tuple[list[Column], Ints, Ints, Ints]:
    """The columns and cells of tables end to end. ``numbers`` renumbers their terms, taken end to end."""
    offsets = np.cumsum([0, *(table.words.count(0) for table in tables[:-1])])
    terms, documents, occurrences = (
        np.concatenate([table[field] for table in tables], dtype=np.int64) for field in (2, 3, 4)
    )
    if len(tables) > 1:
        terms += np.repeat(offsets, [len(table.terms) for table in tables])
    return [column for table in tables for column in table.columns], numbers[terms], documents, occurrences


def _narrow(values: Array) -> tuple[int, Any]:
    if len(values) < _SMALL and values.itemsize == 4:
        return 4, values.astype("<i4", copy=False).tobytes()
    largest = int(np.abs(values).max(initial=0))
    width = 1 if largest < 1 << 7 else 2 if largest < 1 << 15 else 4 if largest < 1 << 31 else 8
    return width, values.astype(f"<i{width}", copy=False).tobytes()
