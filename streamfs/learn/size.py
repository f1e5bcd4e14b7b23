"""The wrapper method for k: train at several sizes, and keep the best on held-out documents."""

import math
from itertools import count, pairwise, takewhile
from typing import NamedTuple

import numpy as np

from streamfs.arrays import Floats, Ints, Mask
from streamfs.errors import InvalidOption
from streamfs.learn.classifiers import Classes, Classifier, Columns, scores
from streamfs.learn.measures import Marks
from streamfs.learn.method import Method
from streamfs.select.documents import Documents
from streamfs.select.evidence import Evidence
from streamfs.select.query import Query
from streamfs.select.rank import eligible_terms, size_of

SEARCHES = ("grow", "shrink")
FOLDS = 5
_ENOUGH_HELD_OUT = 6000
_FEWEST_DOCUMENTS = 10
_SMALLEST = 10
_PATIENCE = 3
_CLEARLY_WORSE = 0.01


class Size(NamedTuple):
    k: int
    macro_f1: dict[int, float]
    """On the held-out documents, for each size that was tried."""
    held_out: int


class _Fold:
    """Sizes are those for all the documents. A fold has fewer terms, and takes the same share of them."""

    def __init__(self, documents: Documents, held: Mask, method: Method, terms: int) -> None:
        self.train, self.test, self._method = documents.without(held), documents.take(held), method
        self._share = _eligible(self.train, method.query).sum() / max(terms, 1)
        self._terms: Ints = np.empty(0, np.int64)
        self._asked = 0

    def columns(self, k: int) -> Columns:
        k = math.ceil(k * self._share)
        if k > self._asked:  # One ranking serves many sizes.
            self._asked = max(32 * k, 1000) if self._method.neighbours is None else 2**40
            self._terms = self._method.sized(self._asked).columns(self.train).terms
        return Columns(self._terms[:k])


def choose_size(
    documents: Documents, method: Method, classifier: Classifier = "nb", search: str = "grow"
) -> Size:
    """Double k from 10, or halve it from everything, until three sizes running are clearly below the best.

    Then try half a step to either side of the best.
    """
    classes = Classes(documents, method.query)
    documents = classes.known(documents)
    if len(documents) < _FEWEST_DOCUMENTS or len(classes) < 2:
        raise InvalidOption(
            f"k auto needs at least {_FEWEST_DOCUMENTS} documents and two labels to test on, and there are "
            f"{len(documents)} and {len(classes)}: give k as a number"
        )
    query = method.sized("all").query
    eligible = _eligible(documents, query)
    terms = int(eligible.sum())
    most = min(size_of(query, eligible), terms + len(query.keep))

    labels = classes.first(documents)
    places = _fifths(labels, documents.importance)
    if (places == places[0]).all() or (query.label is not None and (labels == 0).sum() < 2):
        raise InvalidOption("k auto needs a label with two or more documents: give k as a number")
    folds = [
        _Fold(documents, places == place, method, terms)
        for place in np.unique(places)
        if np.count_nonzero(places < place) < _ENOUGH_HELD_OUT
    ]

    def score(k: int) -> float:
        marks = Marks(len(classes))
        for fold in folds:
            predicted = scores(classifier, classes, fold.train, fold.columns(k), fold.test.terms)
            marks.add(predicted, classes.truth(fold.test), fold.test.importance)
        return marks.measures().macro_f1

    found: dict[int, float] = {}
    worse = 0
    for k in [*_ladder(most), most][:: 1 if search == "grow" else -1]:
        found[k] = score(k)
        worse = worse + 1 if found[k] < max(found.values()) - _CLEARLY_WORSE else 0
        if worse == _PATIENCE:
            break
    best = _best(found)
    between = {round(math.sqrt(low * high)) for low, high in pairwise(sorted(found)) if best in (low, high)}
    found.update({k: score(k) for k in sorted(between - found.keys())})
    return Size(_best(found), dict(sorted(found.items())), sum(len(fold.test) for fold in folds))


def _best(found: dict[int, float]) -> int:
    return max(sorted(found), key=found.__getitem__)


def _eligible(documents: Documents, query: Query) -> Mask:
    return eligible_terms(Evidence(documents.counts, query.model, query.under, query.label), query)


def _fifths(labels: Ints, weights: Floats) -> Ints:
    """Which fifth of its label's weight each document is in, newest first.

    Random folds would put a story's near copies on both sides, which rewards a vocabulary that memorises.
    """
    order, weights = np.argsort(labels, kind="stable"), np.maximum(weights, 1e-150)
    shares = (weights / np.bincount(labels, weights)[labels])[order]
    middles = np.cumsum(shares) - shares / 2 - np.unique(labels[order], return_inverse=True)[1]
    fifths: Ints = np.clip((1 - middles) * FOLDS, 0, FOLDS - 1).astype(np.int64)[np.argsort(order)]
    return fifths


def _ladder(most: int) -> list[int]:
    return list(takewhile(lambda size: size < most, (_SMALLEST << step for step in count())))
