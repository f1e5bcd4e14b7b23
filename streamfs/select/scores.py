"""Exact scores of given terms over all labels, without a dense terms x labels array.

The score of an empty cell depends only on the term's DF and the label's size, so it is computed once for
each distinct pair of them.
"""

from collections.abc import Callable, Iterator

import numpy as np

from streamfs.arrays import Array, Floats, Ints
from streamfs.select import metrics
from streamfs.select.evidence import Evidence
from streamfs.select.metrics import Metric, Score
from streamfs.select.order import NOTHING, Scored, best_per_term, join

_GRID = 1 << 18  # cells scored at once
_FEW = 4096  # Scoring so few cells costs less than ruling some out.
_TERMS = 1 << 17


def score_terms(evidence: Evidence, terms: Ints, metric: Metric, combine: str | None) -> Scored:
    """Scores by ``max`` or ``avg``, or with no combiner by the metric's overall form, in the given order."""
    if not len(evidence.labels):
        return NOTHING
    method: Callable[[Evidence, Ints, Metric], Scored] = {"max": _max, "avg": _avg, None: _overall}[combine]
    return join(NOTHING, *(method(evidence, terms[part], metric) for part in _slices(len(terms), _TERMS)))


def _overall(evidence: Evidence, terms: Ints, metric: Metric) -> Scored:
    mass = evidence.mass[terms].astype(float)
    if metric.name == "df":
        return _unlabelled(terms, mass)
    gain = _sum(evidence, terms, metrics.ig_share, np.ones(len(evidence.sizes)))
    if metric.name == "gain-ratio":
        entropy = metrics.term_entropy(mass, np.maximum(evidence.total - mass, 0))
        gain = np.divide(gain, entropy, out=np.zeros(len(terms)), where=entropy > 0)
    return _unlabelled(terms, gain)


def _avg(evidence: Evidence, terms: Ints, metric: Metric) -> Scored:
    weights = evidence.sizes.astype(float)
    if not metric.present_only:
        return _unlabelled(terms, _sum(evidence, terms, metric.score, weights / (evidence.total or 1)))
    owners, cells = evidence.cells(terms)
    shares = weights[cells.labels] / (evidence.total or 1)
    return _unlabelled(
        terms, np.bincount(owners, shares * metric.score(*evidence.tables_of(cells)), len(terms))
    )


def _sum(evidence: Evidence, terms: Ints, score: Score, weights: Floats) -> Floats:
    """The weighted sum over labels: as if every cell were empty, then corrected for those that are not."""
    labels, label_kinds = _kinds(evidence.labels, evidence.sizes)
    kind_weights = np.bincount(label_kinds, weights[evidence.labels])
    samples, kinds = _kinds(terms, evidence.mass)
    empty = np.concatenate(
        [
            _if_empty(evidence, score, samples[part, None], labels, 0) @ kind_weights
            for part in _slices(len(samples), _GRID // len(labels))
        ]
    )
    owners, cells = evidence.cells(terms)
    change = score(*evidence.tables_of(cells)) - _if_empty(evidence, score, cells.terms, cells.labels, 0)
    total: Floats = empty[kinds] + np.bincount(owners, weights[cells.labels] * change, len(terms))
    return total


def _max(evidence: Evidence, terms: Ints, metric: Metric) -> Scored:
    if not metric.present_only and len(terms) * len(evidence.labels) <= _FEW:
        return _max_of_grid(evidence, terms, metric)
    order = evidence.counts.label_order()
    owners, cells = evidence.cells(terms)
    present = best_per_term(Scored(owners, metric.score(*evidence.tables_of(cells)), cells.labels), order)
    best = Scored(terms, np.full(len(terms), -np.inf), np.zeros(len(terms), np.int64))
    best.scores[present.terms], best.labels[present.terms] = present.scores, present.labels
    if metric.present_only:
        best.scores[best.labels == 0] = 0
        return best

    # Where an empty cell might score as much, look at every label.
    labels, _ = _kinds(evidence.labels, evidence.sizes)
    samples, kinds = _kinds(terms, evidence.mass)
    empty = np.concatenate(
        [
            _if_empty(evidence, metric.score, samples[part, None], labels, -np.inf).max(1)
            for part in _slices(len(samples), _GRID // len(labels))
        ]
    )
    unsure = np.flatnonzero(
        empty[kinds] >= best.scores - np.abs(np.nan_to_num(best.scores)) * 1e-12 * (best.labels > 0)
    )
    for part in _slices(len(unsure), _GRID // len(evidence.labels)):
        rows = unsure[part]
        _, best.scores[rows], best.labels[rows] = _max_of_grid(evidence, terms[rows], metric)
    return best


def _max_of_grid(evidence: Evidence, terms: Ints, metric: Metric) -> Scored:
    labels, scores = evidence.labels, metric.score(*evidence.grid(terms)).ravel()
    pairs = Scored(np.repeat(np.arange(len(terms)), len(labels)), scores, np.tile(labels, len(terms)))
    return best_per_term(pairs, evidence.counts.label_order())._replace(terms=terms)


def _if_empty(evidence: Evidence, score: Score, terms: Ints, labels: Ints, impossible: float) -> Floats:
    """The score if the cell were empty, which it cannot be when term and label together exceed N."""
    a, b = np.zeros(np.broadcast_shapes(terms.shape, labels.shape)), evidence.mass[terms] + 0.0
    c = evidence.sizes[labels] + a
    d = evidence.total - c - b
    slack = evidence.total * 1e-13
    return np.where(d >= -slack, score(a, b + a, c, np.where(d > slack, d, 0.0)), impossible)


def _kinds(members: Ints, values: Floats) -> tuple[Ints, Ints]:
    """One member for each distinct value, and each member's place among those."""
    distinct, kinds = np.unique(values[members], return_inverse=True)
    samples = np.empty(len(distinct), members.dtype)
    samples[kinds] = members
    return samples, kinds


def _unlabelled(terms: Ints, scores: Array) -> Scored:
    return Scored(terms, scores, np.zeros(len(terms), np.int64))


def _slices(size: int, step: int) -> Iterator[slice]:
    return (slice(start, start + max(step, 1)) for start in range(0, size, max(step, 1)))
