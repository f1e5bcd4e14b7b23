"""Scores of a 2x2 table: ``a`` has the term and the label, ``b`` the term only, ``c`` the label only.

Each takes float64 arrays that broadcast together. Logarithms are base 2, 0 log 0 is 0, and a table with
an empty row or column scores 0.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any, NamedTuple

import numpy as np

from streamfs.arrays import Floats
from streamfs.errors import InvalidOption

Score = Callable[[Any, Any, Any, Any], Any]


def guarded(formula: Score) -> Callable[[Any, Any, Any, Any], Floats]:
    """The formula on float64 arrays, with 0 for a table that has an empty row or column."""

    @wraps(formula)
    def score(*table: Any) -> Floats:
        a, b, c, d = (np.asarray(cell, np.float64) for cell in table)
        with np.errstate(all="ignore"):
            scores = formula(a, b, c, d)
            return np.where(
                ((a + b) * (c + d) > 0) & ((a + c) * (b + d) > 0) & (scores == scores), scores, 0.0
            )

    return score


def df(a: Any, b: Any, c: Any, d: Any) -> Floats:
    """The label's documents that have the term."""
    return np.array(np.broadcast_arrays(a, b, c, d)[0], np.float64)


@guarded
def chi2(a: Any, b: Any, c: Any, d: Any) -> Any:
    """Pearson's N(AD - BC)² / ((A+B)(C+D)(A+C)(B+D)), with no continuity correction.

    >>> float(chi2(2, 0, 0, 2))
    4.0
    """
    excess = a * d - b * c
    return (a + b + c + d) * (excess / ((a + b) * (c + d))) * (excess / ((a + c) * (b + d)))


def _information(cell: Any, excess: Any, expected: Any) -> Any:
    # cell * log(observed / expected), in a form that keeps its digits when the two are nearly equal.
    return cell * np.log1p(np.maximum(excess / expected, -1 + 2**-53))


@guarded
def ig_share(a: Any, b: Any, c: Any, d: Any) -> Any:
    """One label's part of information gain: P(t,c) log(P(t,c) / P(t)P(c)), plus the same for "not t"."""
    return _column(a, b, c, d, a * d - b * c)


def _column(a: Any, b: Any, c: Any, d: Any, excess: Any) -> Any:
    present, absent, size = a + b, c + d, a + c
    nats = _information(a, excess, present * size) + _information(c, -excess, absent * size)
    return nats / ((present + absent) * np.log(2))


@guarded
def mi(a: Any, b: Any, c: Any, d: Any) -> Any:
    """Expected mutual information between term and label, in bits.

    >>> float(mi(2, 0, 0, 2))
    1.0
    """
    excess = a * d - b * c
    return _column(a, b, c, d, excess) + _column(b, a, d, c, -excess)


@guarded
def pmi(a: Any, b: Any, c: Any, d: Any) -> Any:
    """Pointwise mutual information, log(AN / ((A+B)(A+C))). It is not defined, and given as 0, for A = 0."""
    return np.where(a > 0, np.log2(a * (a + b + c + d) / ((a + b) * (a + c))), 0.0)


@guarded
def bns(a: Any, b: Any, c: Any, d: Any) -> Any:
    """Bi-normal separation: the distance between the probits of the two rates, clipped to 0.0005..0.9995."""
    from scipy.special import ndtri

    inside, outside = (ndtri(np.clip(rate, 0.0005, 0.9995)) for rate in (a / (a + c), b / (b + d)))
    return np.abs(inside - outside)


@guarded
def odds(a: Any, b: Any, c: Any, d: Any) -> Any:
    """The log odds ratio, with 0.5 added to each cell."""
    return np.log2((a + 0.5) * (d + 0.5) / ((b + 0.5) * (c + 0.5)))


def term_entropy(present: Any, absent: Any) -> Floats:
    """The entropy of having the term or not, in bits."""
    return mi(present, 0, 0, absent)


@guarded
def gain_ratio(a: Any, b: Any, c: Any, d: Any) -> Any:
    """Mutual information over the entropy of the term."""
    return mi(a, b, c, d) / term_entropy(a + b, c + d)


@guarded
def jlh(a: Any, b: Any, c: Any, d: Any) -> Any:
    """(p - q) p / q, for the term's rate p in the label and q overall; 0 unless p is the greater."""
    total = a + b + c + d
    gain = np.maximum(a * d - b * c, 0) / ((a + c) * total)
    return gain * a * total / ((a + c) * (a + b))


class Metric(NamedTuple):
    name: str
    score: Score
    overall: bool = False
    """It has a form over all labels at once, which is used unless a label or a combiner is named."""
    bounded: bool = False
    """With the margins fixed, it grows with the association in either direction. Top-k can then prune."""
    present_only: bool = False
    """It counts only the labels that a term occurs with."""


METRICS = {
    metric.name: metric
    for metric in (
        Metric("df", df, overall=True),
        Metric("ig", mi, overall=True, bounded=True),
        Metric("chi2", chi2, bounded=True),
        Metric("mi", mi, bounded=True),
        Metric("pmi", pmi, present_only=True),
        Metric("bns", bns, bounded=True),
        Metric("odds", odds),
        Metric("gain-ratio", gain_ratio, overall=True),
        Metric("jlh", jlh, bounded=True),
    )
}


def resolve(metric: str | Score) -> Metric:
    if callable(metric):
        return Metric(getattr(metric, "__name__", "custom"), guarded(metric))
    if metric not in METRICS:
        raise InvalidOption(f"there is no metric {metric!r}: choose from {', '.join(METRICS)}")
    return METRICS[metric]
