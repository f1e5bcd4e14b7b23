"""Summing documents into a table, and tables into fewer tables."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np

from streamfs import kernels
from streamfs.arrays import Array, Ints
from streamfs.counts.table import Table, joined
from streamfs.text import bags as bagging
from streamfs.text.bags import Bags

Place = tuple[int, tuple[str, ...]]
"""A document's time bucket, and its labels as ``taxonomy.expand`` gives them."""

_ONES = np.empty(0, np.int64)


def tally(bags: Bags, places: Iterable[Place], signs: Sequence[int] | None = None) -> Table:
    """The counts of some documents. A sign of -1 subtracts a document."""
    alike: defaultdict[Place, list[int]] = defaultdict(list)
    for row, place in enumerate(places):
        alike[place].append(row)
    groups: defaultdict[tuple[int, str], list[int]] = defaultdict(list)
    for (bucket, labels), rows in alike.items():
        for label in labels:
            groups[bucket, label] += rows
    signs = signs or [1] * (len(bags.rows) - 1)
    return _sum((*bags[:4], _ONES, bags.frequencies), groups, signs, signs, _scratch(bags))


class Fold:
    """Sums of the columns of many tables."""

    def __init__(self, tables: list[Table]) -> None:
        lexicon = bagging.from_packed([table.words for table in tables], distinct=False)
        self.columns, terms, documents, occurrences = joined(tables, lexicon.terms)
        rows = np.cumsum([0, *(column[4] for column in self.columns)])
        self._arrays = lexicon.words, lexicon.starts, rows, terms, documents, occurrences
        self._sizes = [column[2] for column in self.columns]
        self._signs, self._scratch = np.ones(len(self.columns), np.int64), _scratch(lexicon)

    def sum(self, columns: Iterable[int], bucket: int | None) -> Table:
        """Columns, by their position in ``columns``, summed for each label into a bucket, or their own."""
        groups: defaultdict[tuple[int, str], list[int]] = defaultdict(list)
        for column in columns:
            own, label = self.columns[column][:2]
            groups[own if bucket is None else bucket, label].append(column)
        return _sum(self._arrays, groups, self._signs, self._sizes, self._scratch)

    def total(self) -> Table:
        return self.sum(range(len(self.columns)), 0)

    def merged(self) -> Table:
        return self.sum(range(len(self.columns)), None)

    def buckets(self, first: int = 0) -> dict[int, list[int]]:
        """The positions of the columns from ``first`` on, by bucket."""
        found: defaultdict[int, list[int]] = defaultdict(list)
        for column in range(first, len(self.columns)):
            found[self.columns[column][0]].append(column)
        return found

    def by_bucket(self) -> list[Table]:
        return [self.sum(columns, bucket) for bucket, columns in self.buckets().items()]


def _scratch(bags: Bags) -> Array:
    return np.zeros((2, len(bags.starts)), np.int32)


def _sum(
    arrays: tuple[Array, Array, Array, Array, Array, Array],
    groups: dict[tuple[int, str], list[int]],
    signs: Sequence[int] | Ints,
    sizes: Sequence[int],
    scratch: Array,
) -> Table:
    members = np.array(list(chain.from_iterable(groups.values())), np.int64)
    lengths = np.array([len(rows) for rows in groups.values()], np.int64)
    words, cells, tokens, *values = kernels.tally(
        *arrays, members, np.asarray(signs, np.int64), lengths, scratch
    )
    columns = [
        (bucket, label, documents, total, count)
        for ((bucket, label), rows), total, count in zip(
            groups.items(), tokens.tolist(), cells.tolist(), strict=True
        )
        if (documents := sum(map(sizes.__getitem__, rows))) or count or total
    ]
    return Table(words.tobytes(), columns, *values)
