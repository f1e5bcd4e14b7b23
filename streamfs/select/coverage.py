"""Round-robin that is aware of redundancy: a label's next term must cover documents that its others missed."""

import heapq
from dataclasses import replace

import numpy as np

from streamfs.arrays import Floats, Ints, Mask
from streamfs.select.documents import Documents, Matrix, presence
from streamfs.select.evidence import Evidence, is_positive
from streamfs.select.metrics import Metric
from streamfs.select.order import Scored, best_first, rounded
from streamfs.select.round_robin import shares

DEPTH = 5000
"""The most terms that are chosen by coverage. By then the documents are covered many times over."""

_CANDIDATES = 2000
_DISCOUNT = 0.5


class _Label:
    """One label's candidates, and how far each of its documents is still uncovered."""

    def __init__(self, evidence: Evidence, candidates: Scored, number: int, terms: Matrix, weights: Floats) -> None:
        self.terms = candidates.terms
        counts = evidence.counts.get(self.terms.astype(np.int64) << 32 | number)
        self._a, self._b, c, self._d = evidence.tables(self.terms, np.array([number]), counts)
        self._size = self._a + c
        self._frequencies = terms[:, self.terms].T.tocsr()
        by_occurrence = evidence.exact != 0
        self._units = self._frequencies if by_occurrence else presence(self._frequencies)
        self._lengths = terms.sum(1) if by_occurrence else np.ones(len(weights))
        self._weights = weights.copy()
        self._whole, self._total = self._units @ weights, self._lengths @ weights

    def scores(self, metric: Metric) -> Floats:
        """The counters' tables, with the label's side cut to the share that the sample has left uncovered."""
        left = self._lengths @ self._weights / self._total if self._total else 1.0
        seen = self._whole > 0
        a = self._a * np.divide(self._units @ self._weights, self._whole, np.full(len(seen), left), where=seen)
        tables = a, self._b, np.maximum(self._size * left - a, 0), self._d
        return np.where(is_positive(tables), metric.score(*tables), -np.inf)

    def cover(self, index: int) -> None:
        """Discount the documents that have a term: more if it is a sure sign of the label, or is repeated."""
        entries = slice(*self._frequencies.indptr[index : index + 2])
        factor = 1 - _DISCOUNT * self._a[index] / (self._a[index] + self._b[index])
        self._weights[self._frequencies.indices[entries]] *= factor ** (
            1 + np.log(self._frequencies.data[entries])
        )


def cover(documents: Documents, evidence: Evidence, metric: Metric, eligible: Mask, k: int) -> Scored:
    """Up to k terms in the order they were chosen, each with the score that it had then."""
    return NotImplemented
