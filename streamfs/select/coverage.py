"""Round-robin that is aware of redundancy: a label's next term must cover documents that others missed."""

import heapq
import math

import numpy as np

from streamfs.arrays import Floats, Ints, Mask
from streamfs.counts.cells import LABEL_BITS
from streamfs.counts.counts import OCCURRENCES
from streamfs.select.documents import Documents, presence
from streamfs.select.evidence import Evidence, is_positive
from streamfs.select.metrics import Metric
from streamfs.select.order import Scored, best_first, rounded
from streamfs.select.round_robin import shares
from streamfs.select.search import Search

DEPTH = 5000
"""The most terms that are chosen by coverage. By then the documents are covered many times over."""

_CANDIDATES = 1000
_DISCOUNT = 0.5
_LIKENESS_POWER = 4


def cover(documents: Documents, evidence: Evidence, metric: Metric, eligible: Mask, k: int) -> Scored:
    """Up to k terms in the order they were chosen, each with the score that it had then.

    The result for a smaller k is the first part of that for a larger.
    """
    counts, numbers = evidence.counts, evidence.labels.tolist()
    pairs = Search(evidence, metric, eligible, None).positive(np.zeros(len(numbers)))
    pairs = pairs.take(np.argsort(pairs.labels, kind="stable"))
    starts, ends = (np.searchsorted(pairs.labels, numbers, side) for side in ("left", "right"))
    members, most = documents.labels.T.tocsr(), max(_CANDIDATES, DEPTH // len(numbers))
    labels = [
        _Label(
            evidence,
            metric,
            number,
            best_first(pairs.take(slice(start, end)), counts.lexicon, most).terms,
            documents.take(members.indices[slice(*members.indptr[number : number + 2])]),
        )
        for number, start, end in zip(numbers, starts, ends, strict=True)
    ]
    rates, names = shares(evidence).tolist(), counts.label_order()[evidence.labels].tolist()
    taken = np.zeros(len(eligible), bool)
    waiting: list[tuple[int, float, int, int]] = []

    def wait(place: int) -> None:
        if offer := labels[place].offer(taken):
            due = math.ceil((labels[place].turns + 1) / rates[place] - 1e-6)
            heapq.heappush(waiting, (due, -float(rounded(np.array(offer[1]))), names[place], place))

    for place in range(len(labels)):
        wait(place)
    picks: list[tuple[int, float, int]] = []
    while waiting and len(picks) < min(k, DEPTH):
        place = heapq.heappop(waiting)[-1]
        if offer := labels[place].offer(taken):
            term = labels[place].cover(offer[0])
            taken[term] = True
            picks.append((term, offer[1], numbers[place]))
            wait(place)
    terms, scores, owners = np.array(picks).reshape(-1, 3).T
    return Scored(terms.astype(np.int64), scores, owners.astype(np.int64))


class _Label:
    """One label's candidates, and how far each of its documents is still uncovered."""

    def __init__(self, evidence: Evidence, metric: Metric, number: int, terms: Ints, own: Documents) -> None:
        self.turns, self._metric, self._terms = 0, metric, terms
        cells = evidence.counts.get(terms.astype(np.int64) << LABEL_BITS | number)
        self._a, self._b, c, self._d = evidence.tables(terms, np.array([number]), cells)
        self._size, self._df = self._a + c, evidence.df[terms]
        self._frequencies = own.terms[:, terms].T.tocsr()
        self._present = presence(self._frequencies)
        self._by_document, self._found = self._present.T.tocsr(), np.diff(self._present.indptr)
        by_occurrence = evidence.exact == OCCURRENCES
        self._units = self._frequencies if by_occurrence else self._present
        self._lengths = own.terms.sum(1) if by_occurrence else np.ones(len(own))
        self._weights = own.importance
        self._whole, self._total = self._units @ self._weights, self._lengths @ self._weights
        self._likeness = np.zeros(len(terms))
        self._scores = self._score()

    def offer(self, taken: Mask) -> tuple[int, float] | None:
        """The place and the score of the best candidate that is left."""
        self._scores[taken[self._terms]] = -np.inf
        best = float(self._scores.max(initial=-np.inf))
        if best == -np.inf:
            return None
        return int(np.argmax(self._scores >= min(best * (1 - 1e-12), best * (1 + 1e-12)))), best

    def cover(self, index: int) -> int:
        """Take a term and discount its documents: more if it is a sure sign of the label, or is repeated."""
        entries = slice(*self._frequencies.indptr[index : index + 2])
        rows, repeats = self._frequencies.indices[entries], self._frequencies.data[entries]
        factor = 1 - _DISCOUNT * self._a[index] / (self._a[index] + self._b[index])
        self._weights[rows] *= factor ** (1 + np.log(repeats))
        both = np.bincount(self._by_document[rows].indices, minlength=len(self._terms))
        jaccard = both / np.maximum(self._found + len(rows) - both, 1)
        alike = jaccard * np.minimum(self._df, self._df[index]) / np.maximum(self._df, self._df[index])
        self._likeness = np.maximum(self._likeness, alike)
        self.turns += 1
        self._scores = self._score()
        return int(self._terms[index])

    def _score(self) -> Floats:
        """The counters' tables, with the label's side cut to the share that the sample has left uncovered."""
        left = self._lengths @ self._weights / self._total if self._total else 1.0
        uncovered = np.full(len(self._terms), left)
        np.divide(self._units @ self._weights, self._whole, uncovered, where=self._whole > 0)
        a = self._a * uncovered
        tables = a, self._b, np.maximum(self._size * left - a, 0), self._d
        scores = self._metric.score(*tables) * (1 - self._likeness**_LIKENESS_POWER)
        return np.where(is_positive(tables) & (self._likeness < 1), scores, -np.inf)
