"""The term x label table in memory, which every score is computed from."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from streamfs.arrays import Array, Ints, Mask
from streamfs.counts.cells import LABEL_BITS, LABEL_MASK, Cells, Run, summed
from streamfs.counts.lexicon import Lexicon, grown
from streamfs.counts.table import Table, joined
from streamfs.counts.taxonomy import ROOT

DOCUMENTS, OCCURRENCES, WEIGHTED = 0, 1, 2
"""Channels. Weighted counts have two more, at ``WEIGHTED + DOCUMENTS`` and ``WEIGHTED + OCCURRENCES``."""


class Counts:
    """Counts by term and label.

    Term 0 stands for any term and label 0 for any label, so their cells are the margins: ``by_label`` and
    ``by_term``, each one array a channel, perhaps with spare zeros at the end. ``cells`` holds the rest.
    """

    def __init__(self, hierarchy: str | None = None, weighted: bool = False) -> None:
        self.hierarchy, self.weighted = hierarchy, weighted
        self.lexicon = Lexicon()
        self.labels = [ROOT]
        self.label_numbers = {ROOT: 0}
        self._label_order: Ints = np.zeros(1, np.int64)
        self._types: list[type] = [np.int64, np.int64, *[np.float64] * (2 * weighted)]
        self.by_label: list[Array] = [np.zeros(1, kind) for kind in self._types]
        self.by_term: list[Array] = [np.zeros(1, kind) for kind in self._types]
        self.cells = Cells([np.int32, np.int32, *self._types[WEIGHTED:]])
        self.hints: dict[Hashable, Any] = {}
        """Where recent rankings found their cut. They speed up the next, and never change its result."""

    @property
    def documents(self) -> int:
        return int(self.by_label[DOCUMENTS][0])

    @property
    def terms(self) -> int:
        return int(np.count_nonzero(self.by_term[DOCUMENTS]))

    def label_sizes(self) -> dict[str, int]:
        """The documents of each label that has any, by name."""
        sizes = zip(self.labels[1:], self.by_label[DOCUMENTS][1:].tolist(), strict=False)
        return {label: size for label, size in sorted(sizes) if size}

    def label_order(self) -> Ints:
        """For each label, its place when labels are sorted by name."""
        if len(self._label_order) != len(self.labels):
            self._label_order = np.argsort(sorted(range(len(self.labels)), key=self.labels.__getitem__))
        return self._label_order

    def number_labels(self, labels: Iterable[str]) -> Ints:
        """The numbers of labels. New labels get new numbers."""
        numbers = []
        for label in labels:
            if label not in self.label_numbers:
                self.label_numbers[label] = len(self.labels)
                self.labels.append(label)
            numbers.append(self.label_numbers[label])
        return np.array(numbers, np.int64)

    def translate(self, tables: list[Table]) -> Run:
        """Under this table's numbers: the label totals of the tables' columns, and then their cells."""
        numbers = self.lexicon.intern(b"".join(table.words for table in tables))
        columns, terms, documents, occurrences = joined(tables, numbers)
        labels = self.number_labels(column[1] for column in columns)
        sizes, tokens, cells = (np.array([column[i] for column in columns], np.int64) for i in (2, 3, 4))
        keys = np.concatenate([labels, terms], dtype=np.int64)
        keys[len(labels) :] <<= LABEL_BITS
        keys[len(labels) :] |= np.repeat(labels.astype(np.int32), cells)
        kind = documents.dtype if _fit(sizes) and _fit(tokens) else np.int64
        pairs = [sizes, documents], [tokens, occurrences]
        return Run(keys, [np.concatenate(pair, dtype=kind) for pair in pairs])

    def add_tables(self, tables: list[Table]) -> None:
        """Add tables to unweighted counts."""
        if tables:
            self.add(summed([self.translate(tables)]))

    def add(self, run: Run) -> None:
        """Add a sorted run of distinct keys, margins included, with a value in every channel."""
        self.by_label = [grown(channel, len(self.labels)) for channel in self.by_label]
        self.by_term = [grown(channel, len(self.lexicon)) for channel in self.by_term]
        margins, inner = self._split(run.keys)
        for margin, at, numbers in margins:
            for channel, values in zip(margin, run.values, strict=True):
                channel[numbers] += values[at]
        # No cell exceeds its label's totals.
        if not (_fit(self.by_label[DOCUMENTS]) and _fit(self.by_label[OCCURRENCES])):
            self.cells.widen(self._types)
        self.cells.add(run.take(inner))

    def get(self, keys: Ints) -> list[Array]:
        """The values of cells, margins included, in every channel."""
        values: list[Array] = [np.zeros(len(keys), kind) for kind in self._types]
        for margin, at, numbers in self._split(keys)[0]:
            for result, channel in zip(values, margin, strict=True):
                result[at] = channel[numbers]
        for run in self.cells.runs:
            run.read_into(keys, values)
        return values

    def scale(self, factor: float) -> None:
        """Multiply every weight."""
        for channels in (self.by_label, self.by_term, *(run.values for run in self.cells.runs)):
            for channel in channels[WEIGHTED:]:
                channel *= factor

    def _split(self, keys: Ints) -> tuple[list[tuple[list[Array], Ints, Ints]], Mask]:
        of_term, of_label = keys > LABEL_MASK, keys.astype(np.uint32) != 0
        totals, roots = np.flatnonzero(~of_term), np.flatnonzero(of_term & ~of_label)
        margins: list[tuple[list[Array], Ints, Ints]] = [
            (self.by_label, totals, keys[totals]),
            (self.by_term, roots, keys[roots] >> LABEL_BITS),
        ]
        return margins, of_term & of_label


def _fit(values: Ints) -> bool:
    return bool(np.abs(values).max(initial=0) < 1 << 31)
