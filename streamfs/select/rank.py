"""From counts and a query to the selected terms."""

import math
from numbers import Integral
from typing import NamedTuple

import numpy as np

from streamfs.arrays import Ints, Mask
from streamfs.counts.counts import Counts
from streamfs.errors import InvalidOption
from streamfs.select.evidence import Evidence
from streamfs.select.metrics import METRICS, Metric
from streamfs.select.order import NOTHING, Scored, best_first, join
from streamfs.select.query import DEFAULT_K, Query
from streamfs.select.round_robin import round_robin
from streamfs.select.scores import score_terms
from streamfs.select.search import Search


class Selection(NamedTuple):
    """The selected terms, best first, as parallel lists."""

    terms: list[str]
    scores: list[float]
    dfs: list[int]
    labels: list[str | None]
    """The label that chose each term, or that it scored best for."""
    documents: int
    note: str | None = None
    """Why the result is empty, if it is."""


def rank(counts: Counts, query: Query, prune: bool = True) -> Selection:
    """Select terms. ``prune=False`` scores every term, which gives the same result more slowly."""
    metric, combine = query.method
    evidence = Evidence(counts, query.model, query.under, query.label)
    eligible = eligible_terms(evidence, query)
    k = size_of(query, eligible)
    if query.tested:
        eligible &= _significant(evidence, query, eligible)
    best = NOTHING
    if k and len(evidence.labels):
        hint = (metric.name, combine, k, query.label, query.under, query.model, query.min_df, query.negative)
        search = Search(evidence, metric if prune else metric._replace(bounded=False), eligible, hint)
        if combine == "round-robin":
            best = _in_turns(search, k, query.min_score)
        elif query.label is not None:
            has_outside = evidence.sizes[evidence.labels[0]] < evidence.total
            best = search.top(k, "max", positive_only=has_outside and not query.negative)
        else:
            best = search.top(k, combine)
    if query.min_score is not None:
        best = best.take(best.scores >= query.min_score - abs(query.min_score) * 1e-12)
    if metric.present_only and query.label is not None:
        best = best.take(best.labels > 0)
    return finish(
        evidence, query, best, k, metric, "max" if query.label or combine == "round-robin" else combine
    )


def eligible_terms(evidence: Evidence, query: Query) -> Mask:
    """Which terms pass ``min_df``, ``max_df`` and ``drop``, by number."""
    eligible: Mask = evidence.df >= max(query.min_df, 1)
    if query.max_df is not None:
        is_count = isinstance(query.max_df, Integral)
        eligible &= evidence.df <= (query.max_df if is_count else query.max_df * evidence.documents + 1e-9)
    if query.drop:
        eligible[_known(evidence, list(query.drop))] = False
    return eligible


def size_of(query: Query, eligible: Mask) -> int:
    """The most terms that the query wants."""
    k = query.k if query.has_cut else DEFAULT_K
    size = len(eligible) + len(query.keep) if k is None or k == "all" else int(k)
    if query.percentile is not None:
        size = min(size, math.ceil(round(np.count_nonzero(eligible) * query.percentile / 100, 6)))
    return size


def finish(
    evidence: Evidence, query: Query, best: Scored, k: int, metric: Metric, combine: str | None
) -> Selection:
    """Name the terms, and make room at the end for the kept terms that did not earn a place."""
    counts = evidence.counts
    terms = counts.lexicon.names(best.terms)
    if missing := sorted(set(query.keep) - set(terms) if query.keep else ()):
        spare = [index for index, term in enumerate(terms) if term not in query.keep]
        stay = np.setdiff1d(np.arange(len(terms)), spare[max(k - len(query.keep), 0) :]).astype(np.int64)
        numbers = _known(evidence, missing)
        seen = np.flatnonzero(evidence.df[numbers])
        added = Scored(numbers, np.zeros(len(missing)), np.zeros(len(missing), np.int64))
        if len(evidence.labels):
            _, added.scores[seen], _ = score_terms(evidence, numbers[seen], metric, combine)
        best, terms = join(best.take(stay), added), [terms[index] for index in stay.tolist()] + missing
    labels = [counts.labels[label] or None for label in best.labels.tolist()]
    note = None if terms or not k else _why_empty(evidence, query)
    dfs = evidence.df[best.terms].tolist()
    return Selection(terms, best.scores.tolist(), dfs, labels, evidence.documents, note)


def _in_turns(search: Search, k: int, min_score: float | None) -> Scored:
    evidence = search.evidence
    chosen = round_robin(search, k, None if min_score is None else min_score - abs(min_score) * 1e-12)
    if len(chosen.terms) == k:
        return chosen
    rest = search.eligible.copy()
    rest[chosen.terms] = False
    others = score_terms(evidence, np.flatnonzero(rest), search.metric, "max")
    others = best_first(others, evidence.counts.lexicon, k - len(chosen.terms))
    return join(chosen, others._replace(labels=np.zeros_like(others.labels)))


def _significant(evidence: Evidence, query: Query, eligible: Mask) -> Mask:
    from scipy.special import erfc

    if evidence.counts.weighted:
        raise InvalidOption(
            "a significance cut cannot be used with a half-life, which changes the scale of chi2"
        )
    scored = score_terms(evidence, np.flatnonzero(eligible), METRICS["chi2"], "max")
    # The best of several labels is several tests. Two labels that exclude each other are one.
    sizes = evidence.sizes[evidence.labels]
    tests = 1 if len(sizes) == 2 and sizes.sum() == evidence.total else len(sizes)
    p = np.minimum(erfc(np.sqrt(scored.scores / 2)) * tests, 1)  # the tail of χ² with one degree of freedom
    level = min(query.fpr or 1, query.fwe / max(len(p), 1) if query.fwe else 1)
    if query.fdr is not None:
        ordered = np.sort(p)
        level = min(level, ordered[ordered * len(p) <= query.fdr * np.arange(1, len(p) + 1)].max(initial=-1))
    significant = np.zeros_like(eligible)
    significant[scored.terms[p <= level]] = True
    return significant


def _known(evidence: Evidence, terms: list[str]) -> Ints:
    numbers = evidence.counts.lexicon.find(terms)
    return np.where(numbers < len(evidence.df), numbers, 0).astype(np.int64)


def _why_empty(evidence: Evidence, query: Query) -> str:
    if not evidence.documents:
        return "there are no documents to rank"
    if not evidence.df.any():
        return "the documents have no terms"
    if evidence.df.max() < query.min_df:
        return f"no term is in {query.min_df} or more documents: lower min_df (--min-df)"
    return f"no term passes the cuts, among them min_df {query.min_df} (--min-df)"
