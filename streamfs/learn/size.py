"""The wrapper method for k: train at several sizes, and keep the best on held-out documents."""

import math
from itertools import count
from typing import NamedTuple

import numpy as np

from streamfs.arrays import Ints, Mask
from streamfs.errors import InvalidOption
from streamfs.learn.classifiers import Classes, Classifier, Columns, scores
from streamfs.learn.measures import Marks
from streamfs.learn.method import Method
from streamfs.select.documents import Documents
from streamfs.select.evidence import Evidence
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
    def __init__(self, documents: Documents, held: Mask, method: Method) -> None:
        self.train, self.test, self._method = documents.without(held), documents.take(held), method
        self._terms: Ints = np.empty(0, np.int64)
        self._asked = 0

    def columns(self, k: int) -> Columns:
        if k > self._asked:  # One ranking serves many sizes.
            self._asked = max(32 * k, 1000) if self._method.neighbours is None else 2**40
            self._terms = self._method.sized(self._asked).columns(self.train).terms
        return Columns(self._terms[:k])


def choose_size(
    documents: Documents, method: Method, classifier: Classifier = "nb", search: str = "grow", seed: int = 0
) -> Size:
    """Double k from 10, or halve it from everything, until three sizes running are clearly below the best."""
    classes = Classes(documents, method.query)
    documents = classes.known(documents)
    if len(documents) < _FEWEST_DOCUMENTS or len(classes) < 2:
        raise InvalidOption(
            f"k auto needs at least {_FEWEST_DOCUMENTS} documents and two labels to test on, and there are "
            f"{len(documents)} and {len(classes)}: give k as a number"
        )
    places = deal(documents, classes, seed) % FOLDS
    wanted = min(FOLDS, math.ceil(FOLDS * _ENOUGH_HELD_OUT / len(documents)))
    folds = [_Fold(documents, held, method) for fold in range(wanted) if (held := places == fold).any()]
    if not folds:
        raise InvalidOption("k auto needs a label with two or more documents: give k as a number")

    query = method.sized("all").query
    eligible = eligible_terms(Evidence(documents.counts, query.model, query.under, query.label), query)
    most = min(size_of(query, eligible), int(eligible.sum()) + len(query.keep))
    sizes = [*_ladder(most), most][:: 1 if search == "grow" else -1]
    found: dict[int, float] = {}
    worse = 0
    for k in sizes:
        marks = Marks(len(classes))
        for fold in folds:
            predicted = scores(classifier, classes, fold.train, fold.columns(k), fold.test.terms)
            marks.add(predicted, classes.truth(fold.test), fold.test.importance)
        found[k] = marks.measures().macro_f1
        worse = worse + 1 if found[k] < max(found.values()) - _CLEARLY_WORSE else 0
        if worse == _PATIENCE:
            break
    found = dict(sorted(found.items()))
    return Size(max(found, key=found.__getitem__), found, sum(len(fold.test) for fold in folds))


def deal(documents: Documents, classes: Classes, seed: int) -> Ints:
    """Each document's place in a shuffle that keeps like labels together, to deal stratified folds."""
    truth = classes.truth(documents)
    first = truth.indices[truth.indptr[:-1]]
    return np.argsort(np.lexsort([np.random.default_rng(seed).random(len(documents)), first]))


def _ladder(most: int) -> list[int]:
    sizes = []
    for step in count():
        if (size := _SMALLEST << step) >= most:
            break
        sizes.append(size)
    return sizes
