"""Naive Bayes that starts from counters and takes further documents one by one, until its terms change."""

from collections.abc import Iterable, Sequence

import numpy as np

from streamfs.arrays import Array, Floats, Ints
from streamfs.counts.counts import Counts
from streamfs.features import Document
from streamfs.naive_bayes import Multinomial
from streamfs.serving.classifier import read_counters
from streamfs.vocabulary import Vocabulary


class Running:
    """Holds the counts themselves, terms x labels, and takes logarithms only of those that a text needs.

    With a half-life in documents, each new document weighs more than the last, so that old counts stay put.
    """

    def __init__(
        self, counts: Counts, vocabulary: Vocabulary, alpha: float, weighting: str, half_life: float | None
    ) -> None:
        labels, table, self._sizes = read_counters(counts, vocabulary, weighting)
        self.vocabulary, self.labels, self.added = vocabulary, list(labels), 0
        self._numbers = {label: number for number, label in enumerate(labels)}
        self._table: Floats = table.T.toarray(order="C")
        self._totals: Floats = self._table.sum(axis=0)
        self._alpha, self._weighting = alpha, weighting
        self._weight, self._growth = 1.0, 1.0 if half_life is None else 2 ** (1 / half_life)
        self._last: tuple[object, tuple[Ints, Array]] | None = None

    def add(self, documents: Sequence[tuple[Document, tuple[str, ...]]]) -> None:
        for document, labels in documents:
            self._weight *= self._growth
            if self._weight > 1e50:
                for array in (self._table, self._totals, self._sizes):
                    array /= self._weight
                self._weight = 1.0
            columns, values = self._vector(document)
            values = values * self._weight
            for label in labels:
                number = self._number(label)
                self._table[:, number][columns] += values
                self._totals[number] += values.sum()
                self._sizes[number] += self._weight
        self.added += len(documents)

    def log_joint(self, text: Document) -> Floats:
        """For each label, log P(label) + log P(text | label), less a constant."""
        (columns, values), alpha, size = self._vector(text), self._alpha * self._weight, len(self.labels)
        joint: Floats = np.log(self._sizes[:size] + 1e-300)
        if len(columns):
            shares = (self._table[columns, :size] + alpha) / (self._totals[:size] + alpha * len(self._table))
            joint += values @ np.log(shares)
        return joint

    def predict_proba_many(self, texts: Iterable[Document]) -> Floats:
        size = len(self.labels)
        model = Multinomial(self._table[:, :size].T / self._weight, self._sizes[:size], self._alpha)
        return model.predict_proba(self.vocabulary.features.many(texts, self._weighting))

    def _vector(self, document: Document) -> tuple[Ints, Array]:
        if type(document) is not str:
            return self.vocabulary.features.vector(document, self._weighting)
        last = self._last
        if last is None or last[0] is not document:  # A text is often learnt just after it is predicted.
            last = self._last = document, self.vocabulary.features.vector(document, self._weighting)
        return last[1]

    def _number(self, label: str) -> int:
        if label not in self._numbers:
            if len(self.labels) == len(self._sizes):
                more = (0, len(self.labels) // 4 + 1)
                self._table = np.pad(self._table, ((0, 0), more))
                self._totals, self._sizes = np.pad(self._totals, more), np.pad(self._sizes, more)
            self._numbers[label] = len(self.labels)
            self.labels.append(label)
        return self._numbers[label]
