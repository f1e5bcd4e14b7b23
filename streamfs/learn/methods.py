"""``rank`` for the methods that read documents, choose their own settings, or group terms."""

from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from streamfs import clock
from streamfs.clock import Duration, Moment
from streamfs.counts.counts import Counts
from streamfs.errors import InvalidOption
from streamfs.learn import classifiers
from streamfs.learn import half_life as lives
from streamfs.learn.method import Method, check_sample
from streamfs.learn.size import SEARCHES, choose_size
from streamfs.select.clusters import MOST_CLUSTERS, cluster
from streamfs.select.evidence import Evidence
from streamfs.select.query import Query, check_choice, check_number
from streamfs.select.rank import rank as rank_counts
from streamfs.store import sample as sampling
from streamfs.store.handle import Handle
from streamfs.vocabulary import Vocabulary

SAMPLE = 20_000


def rank(
    collection: Handle,
    metric: Any = None,
    k: Any = None,
    *,
    window: Duration | None = None,
    half_life: Duration | None = None,
    until: Moment | None = None,
    clusters: int | None = None,
    classifier: classifiers.Classifier | None = None,
    search: str | None = None,
    sample: int | None = None,
    seed: int | None = None,
    **options: Any,
) -> Vocabulary:
    """``Collection.rank``, with these further options.

    Parameters
    ----------
    clusters
        Merge the selected terms, by default all that are eligible, into this many groups.
    classifier
        What judges ``"auto"``: ``nb``, ``nb-presence``, ``knn``, or an object with ``fit`` and ``predict``.
    search
        For ``k="auto"``: ``grow`` from nothing, or ``shrink`` from everything.
    sample, seed
        The most documents to read from the ledger, by default 20,000, and which.
    neighbours
        For ``ts``: the mean number of documents that one is similar to.
    """
    method = Method.create(metric, None if k == "auto" else k, **options)
    _check(method, k, half_life, clusters, classifier, search)
    if (sample, seed) != (None, None) and not method.reads_documents and "auto" not in (k, half_life):
        raise InvalidOption(
            "sample and seed are for the methods that read documents: ts, coverage, k auto and half-life auto"
        )
    sample, seed = SAMPLE if sample is None else sample, 0 if seed is None else seed
    check_sample(sample, seed)
    if clusters is not None and not method.query.has_cut:
        method = method.sized("all")
    with collection.view(window, None if half_life == "auto" else half_life, until) as view:
        settings, method = view.store.settings, replace(method, query=method.query.spelled(view.spell))
    details: dict[str, Any] = {}

    if half_life == "auto":
        stream, _ = sampling.sample(collection, sample, seed, window, None, until)
        buckets, errors = lives.choose(stream, method, classifier or lives.CLASSIFIER, whole=True)
        half_life = _duration(buckets, settings.bucket)
        details["half_life"] = half_life
        details["errors"] = {_duration(one, settings.bucket) or "none": rate for one, rate in errors.items()}

    if k != "auto" and not method.reads_documents:
        with collection.view(window, half_life, until) as view:
            selection = rank_counts(view.counts, method.query)
            vocabulary = Vocabulary.of(selection, method.query, settings.analyser, view.period)
            return _grouped(replace(vocabulary, details=details), view.counts, method.query, clusters)

    documents, period = sampling.sample(collection, sample, seed, window, half_life, until)
    details.update(sample=len(documents), seed=seed)
    if k == "auto":
        size = choose_size(documents, method, classifier or "nb", search or SEARCHES[0])
        method = method.sized(max(size.k, 1))  # With nothing to choose from, the result says why.
        tried = {str(one): score for one, score in size.macro_f1.items()}
        details.update(k=size.k, held_out=size.held_out, macro_f1=tried)
    vocabulary = Vocabulary.of(method.select(documents), method.query, settings.analyser, period)
    name, combine = method.names
    vocabulary = replace(vocabulary, metric=name, combine=combine, details=details)
    return _grouped(vocabulary, documents.counts, method.query, clusters)


def _check(method: Method, k: Any, half_life: Any, clusters: Any, classifier: Any, search: Any) -> None:
    check_number(
        "clusters", clusters, 1, MOST_CLUSTERS, f"a number of groups from 1 to {MOST_CLUSTERS:,}", Integral
    )
    if classifier is not None:
        classifiers.check(classifier)
        if "auto" not in (k, half_life):
            raise InvalidOption("a classifier judges k auto and half-life auto, and neither was asked for")
    if search is not None:
        check_choice("search", search, SEARCHES)
        if k != "auto":
            raise InvalidOption("search is an option of k auto")
    if k == "auto" and clusters is not None:
        raise InvalidOption(
            "k auto sizes a list of terms, not groups: compare numbers of groups with evaluate"
        )
    if half_life == "auto" and method.query.tested:
        raise InvalidOption(
            "a significance cut cannot be used with a half-life, which changes the scale of chi2"
        )


def _duration(buckets: float | None, width: int) -> str | None:
    return None if buckets is None else clock.format_duration(round(buckets * width))


def _grouped(vocabulary: Vocabulary, counts: Counts, query: Query, clusters: int | None) -> Vocabulary:
    """Each group takes the name, score, DF and label of its best term."""
    if clusters is None:
        return vocabulary
    evidence = Evidence(counts, query.model, query.under, query.label)
    numbers = cluster(evidence, counts.lexicon.find(vocabulary.terms), clusters)
    firsts = np.unique(numbers, return_index=True)[1].tolist()
    groups: list[list[str]] = [[] for _ in firsts]
    for term, number in zip(vocabulary.terms, numbers.tolist(), strict=True):
        groups[number].append(term)
    details = {**vocabulary.details, "clusters": len(groups), "grouped_terms": len(vocabulary)}
    return replace(vocabulary.take(firsts), groups=tuple(map(tuple, groups)), details=details)
