"""Accuracy, F1 and average precision, summed over batches of predictions."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from streamfs.arrays import Array, Floats
from streamfs.select.documents import Matrix

_SURE = 1e300


class Measures(NamedTuple):
    accuracy: float
    """How often the best label is one of the document's own."""
    micro_f1: float
    macro_f1: float
    """The mean over the labels that the documents have or were given."""
    precision: float
    """11-point average precision of each document's ranking of the labels."""


class Marks:
    """The marks of a classifier so far. A document with n labels is given its n best."""

    def __init__(self, classes: int) -> None:
        self._hits, self._true, self._given = np.zeros((3, classes))
        self.documents = self.right = self._precision = 0.0
        self.errors = 0.0
        """Expected from the margins, so a close call is about half an error. It is steadier than a count."""

    def add(self, scores: Iterable[Floats], truth: Matrix, weights: Floats) -> "Marks":
        start = 0
        for block in scores:
            rows = slice(start, start + len(block))
            self._add(block, truth[rows].toarray() > 0, weights[rows])
            start = rows.stop
        return self

    def merge(self, other: "Marks") -> None:
        for name, value in vars(other).items():
            setattr(self, name, getattr(self, name) + value)

    def measures(self) -> Measures:
        both, total = self._true + self._given, self.documents or 1
        macro = np.mean(2 * self._hits[both > 0] / both[both > 0]) if both.any() else 0
        micro = 2 * self._hits.sum() / (both.sum() or 1)
        return Measures(*map(float, (self.right / total, micro, macro, self._precision / total)))

    def _add(self, scores: Floats, truth: Array, weights: Floats) -> None:
        order = np.argsort(-scores, axis=1, kind="stable")
        ranked, wanted = np.take_along_axis(truth, order, 1), truth.sum(1)
        places, size = np.arange(truth.shape[1]), truth.shape[1]
        rows, ranks = np.nonzero(places < wanted[:, None])
        self._given += np.bincount(order[rows, ranks], weights[rows], size)
        self._hits += np.bincount(order[rows, ranks], weights[rows] * ranked[rows, ranks], size)
        self._true += weights @ truth
        self.documents += float(weights.sum())
        self.right += float(weights @ ranked[:, 0])
        finite = np.clip(scores, -_SURE, _SURE)
        margins = np.where(truth, finite, -_SURE).max(1) - np.where(truth, -_SURE, finite).max(1)
        self.errors += float(weights @ expit(-margins))

        # At each of a document's labels: the best precision from there on, for the recalls that it reaches.
        found = ranked.cumsum(1)
        best = np.maximum.accumulate((found / (places + 1))[:, ::-1], axis=1)[:, ::-1]
        rows, ranks = np.nonzero(ranked)
        found, wanted = found[rows, ranks], wanted[rows]
        points = 10 * found // wanted - 10 * (found - 1) // wanted + (found == 1)
        self._precision += float((weights[rows] * points) @ best[rows, ranks]) / 11
