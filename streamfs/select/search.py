"""Finding the best terms without scoring them all.

A cell with count A scores at most what it would if the term occurred nowhere else, and a term scores
against a label at most what it would if the two never met. So a threshold on scores gives a floor on
counts, and comparing counts is far cheaper than scoring them. A search starts from the threshold that
served last time, and lowers it until enough terms reach it, so the result is that of scoring everything.
"""

from collections.abc import Hashable

import numpy as np

from streamfs.arrays import Floats, Ints, Mask
from streamfs.select import metrics
from streamfs.select.evidence import Evidence, is_positive
from streamfs.select.metrics import Metric
from streamfs.select.order import Scored, best_first, best_per_term, join
from streamfs.select.scores import score_terms

_SHARES = 0.5 ** (np.arange(64) / 3)  # bounds are tabulated at these shares of the largest possible count
_SAFELY = 1 - 1e-9
_HINTS = 64


class Search:
    """Searches among the eligible terms. Thresholds are arrays over ``evidence.labels``; 0 is none."""

    def __init__(self, evidence: Evidence, metric: Metric, eligible: Mask, name: Hashable) -> None:
        self.evidence, self.metric, self.eligible, self._name = evidence, metric, eligible, name
        self._sizes = evidence.sizes[evidence.labels].astype(float)
        if metric.bounded:
            sizes, self._kinds = np.unique(self._sizes, return_inverse=True)
            self._size, self._rest = sizes[:, None], np.maximum(evidence.total - sizes[:, None], 0)
            counts = self._size * _SHARES
            self._bounds = metric.score(counts, 0, self._size - counts, self._rest)[self._kinds]

    def first_thresholds(self) -> Floats:
        labels = self.evidence.labels
        if not self.metric.bounded:
            return np.zeros(len(labels))
        # A guess. It is higher for a small label, where a low one would rule out nothing.
        thresholds: Floats = self._bounds[:, 0] * np.clip(4 / np.maximum(self._sizes, 1), 1 / 32, 1 / 2)
        hint = self.evidence.counts.hints.get(self._name)
        if hint is not None:
            known = np.flatnonzero(labels < len(hint))
            known = known[hint[labels[known]] >= 0]
            thresholds[known] = hint[labels[known]] * self._bounds[known, 0]
        return thresholds

    def remember(self, thresholds: Floats | float) -> None:
        """Keep thresholds as shares of the best possible score, which change little as documents arrive."""
        if self.metric.bounded:
            hints, hint = self.evidence.counts.hints, np.full(len(self.evidence.sizes), -1.0)
            if len(hints) > _HINTS:
                hints.clear()
            hint[self.evidence.labels] = 0.9 * thresholds / np.maximum(self._bounds[:, 0], 1e-300)
            hints[self._name] = hint

    def lowered(self, thresholds: Floats, attempt: int) -> Floats:
        """Lower thresholds, in growing steps, and none once they no longer rule out a single count."""
        lower = thresholds / 2.0 ** (attempt + 1)
        return np.where(self._floors(lower) > (0 if self.evidence.counts.weighted else 1), lower, 0.0)

    def positive(self, thresholds: Floats) -> Scored:
        """Every pair in which the term is more common in the label, and which reaches its threshold."""
        evidence = self.evidence
        floors, least = np.full(len(evidence.sizes), np.inf), np.zeros(len(evidence.sizes))
        floors[evidence.labels] = self._floors(thresholds) if self.metric.bounded else 0
        least[evidence.labels] = np.where(thresholds > 0, thresholds, -np.inf)
        cells = evidence.counts.cells.above(evidence.channel, floors)
        terms, labels = cells.terms, cells.labels
        tables = evidence.tables(terms, labels, cells.values)
        wanted = is_positive(tables)
        if self.metric.score is metrics.mi:  # χ² / N bounds it in nats, and takes no logarithms
            a, b, c, d = tables
            margins = (a + b) * (c + d) * (a + c) * (b + d)
            wanted &= (a * d - b * c) ** 2 >= np.maximum(least[labels], 0) * (np.log(2) * _SAFELY) * margins
        at = np.flatnonzero(wanted & self.eligible[terms])
        pairs = Scored(terms[at], self.metric.score(*(cell[at] for cell in tables)), labels[at])
        return pairs.take(np.flatnonzero(pairs.scores >= least[pairs.labels]))

    def top(self, k: int, combine: str | None, positive_only: bool = False) -> Scored:
        """The best k terms by ``max``, ``avg`` or the overall form, or by positive association alone."""
        evidence, lexicon = self.evidence, self.evidence.counts.lexicon
        threshold, attempt = float(self.first_thresholds().max()), 0
        while True:
            found = self._reaching(threshold, combine, positive_only)
            best = best_first(found, lexicon, k)
            if not threshold or (len(best.terms) == k and best.scores[-1] * _SAFELY >= threshold):
                self.remember(max(best.scores[-1], 0) if len(best.terms) == k else 0.0)
                return best
            if len(best.terms) == k and best.scores[-1] > 0:
                threshold = best.scores[-1] * _SAFELY**2  # the k-th score is at least this
            else:
                threshold = float(self.lowered(np.full(len(evidence.labels), threshold), attempt).max())
                attempt += 1

    def _reaching(self, threshold: float, combine: str | None, positive_only: bool) -> Scored:
        """Terms with their scores, among them all that reach the threshold."""
        evidence = self.evidence
        thresholds = np.full(len(evidence.labels), threshold)
        if positive_only:
            return self.positive(thresholds)
        if not threshold:
            return score_terms(evidence, np.flatnonzero(self.eligible), self.metric, combine)
        if combine != "max":
            return score_terms(
                evidence, self._common(self._sum_floor(threshold, combine)), self.metric, combine
            )
        counts = self._rest * _SHARES
        bounds = self.metric.score(0, counts, self._size, self._rest - counts)
        floors = _floor(bounds, np.full(len(bounds), threshold), self._rest[:, 0])
        common = self._common(float(floors.min()))
        found = join(self.positive(thresholds), score_terms(evidence, common, self.metric, "max"))
        return best_per_term(found, evidence.counts.label_order())

    def _sum_floor(self, threshold: float, combine: str | None) -> float:
        """A floor on DF for a sum over labels, each at the better of its two extremes."""
        evidence = self.evidence
        mass = evidence.total * _SHARES
        if combine is None:
            if evidence.counts.hierarchy is not None or self._sizes.sum() > evidence.total * (1 + 1e-12):
                return 0.0
            mass = np.minimum(mass, evidence.total / 2)  # With one label a document, IG <= H(term).
            bounds = metrics.term_entropy(mass, evidence.total - mass)
        else:
            inside, outside = np.minimum(mass, self._size), np.minimum(mass, self._rest)
            extremes = np.maximum(
                self.metric.score(inside, 0, self._size - inside, self._rest),
                self.metric.score(0, outside, self._size, self._rest - outside),
            )
            bounds = np.bincount(self._kinds, self._sizes / evidence.total) @ extremes
        return float(_floor(bounds[None, :], np.array([threshold]), np.array([evidence.total]))[0])

    def _common(self, floor: float) -> Ints:
        mass = self.evidence.mass
        terms = np.flatnonzero(mass >= (floor if mass.dtype.kind == "f" else int(floor)))
        return terms[self.eligible[terms]]

    def _floors(self, thresholds: Floats) -> Floats:
        return _floor(self._bounds, thresholds, self._sizes)


def _floor(bounds: Floats, thresholds: Floats, largest: Floats) -> Floats:
    """For each row of tabulated bounds, a count below which the threshold is out of reach."""
    short = bounds < thresholds[:, None] * _SAFELY
    return np.where(short.any(1), largest * _SHARES[short.argmax(1)] * _SAFELY, 0.0)
