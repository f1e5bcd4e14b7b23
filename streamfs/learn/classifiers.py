"""The classifiers that judge a vocabulary. Each gives documents a score for every class."""

from collections.abc import Iterator
from copy import deepcopy
from inspect import signature
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from streamfs.arrays import Floats, Ints
from streamfs.counts.counts import DOCUMENTS, WEIGHTED
from streamfs.errors import InvalidOption
from streamfs.naive_bayes import Multinomial
from streamfs.select.documents import Documents, Matrix, inverse_frequencies, presence, unit_vectors
from streamfs.select.evidence import Evidence
from streamfs.select.query import Query

NAMES = ("nb", "nb-presence", "knn")
NEIGHBOURS = 45
_BLOCK = 1 << 21

Classifier = Any
"""One of ``NAMES``, or an object with ``fit(X, y)`` and ``predict(X)``, as in scikit-learn."""


class Columns(NamedTuple):
    """Features: the numbers of terms, and, if terms are grouped, the group of each."""

    terms: Ints
    groups: Ints | None = None

    def of(self, matrix: Matrix) -> Matrix:
        return self.merged(matrix[:, self.terms])

    def merged(self, matrix: Matrix) -> Matrix:
        if self.groups is None or not len(self.groups):
            return matrix
        return matrix @ sparse.csr_array(
            (np.ones(len(self.groups)), (np.arange(len(self.groups)), self.groups))
        )


class Classes:
    """What is predicted: the labels that a query separates, or its one label and the rest."""

    def __init__(self, documents: Documents, query: Query) -> None:
        evidence = Evidence(documents.counts, "binary", query.under, query.label)
        self._root, self._with_rest = evidence.root, query.label is not None
        self.labels = evidence.labels[np.argsort(documents.counts.label_order()[evidence.labels])]

    def __len__(self) -> int:
        return len(self.labels) + self._with_rest

    def truth(self, documents: Documents) -> Matrix:
        """Documents x classes, with 1 for each of a document's own."""
        marks = documents.labels[:, self.labels]
        if self._with_rest:
            marks = sparse.hstack([marks, documents.labels[:, [self._root]] - marks], format="csr")
        return marks

    def first(self, documents: Documents) -> Ints:
        """The first class of each document, to stratify by. Every document must have one."""
        truth = self.truth(documents)
        found: Ints = np.minimum.reduceat(truth.indices, truth.indptr[:-1])
        return found

    def known(self, documents: Documents) -> Documents:
        """The documents that are in some class."""
        inside = self.truth(documents).sum(1) > 0
        return documents if inside.all() else documents.take(inside)

    def counted(self, documents: Documents, terms: Ints, channel: int) -> tuple[Matrix, Floats]:
        """From the counts: classes x terms in a channel, and the documents of each class."""
        counts = documents.counts
        shift = WEIGHTED * counts.weighted
        owners, cells = counts.cells.of_terms(terms)
        values = np.maximum(cells.values[channel + shift], 0).astype(float)
        table = sparse.csr_array((values, (cells.labels, owners)), (len(counts.labels), len(terms)))
        sizes = np.maximum(counts.by_label[DOCUMENTS + shift], 0)
        if not self._with_rest:
            return table[self.labels], sizes[self.labels]
        own, size = table[self.labels].toarray()[0], sizes[self.labels[0]]
        whole = table[[self._root]].toarray()[0] if self._root else counts.by_term[channel + shift][terms]
        rest = np.maximum(whole - own, 0)
        return sparse.csr_array([own, rest]), np.array([size, max(sizes[self._root] - size, 0)])


def check(classifier: Classifier) -> None:
    usable = (
        hasattr(classifier, "fit") and hasattr(classifier, "predict") and not isinstance(classifier, type)
    )
    if not (classifier in NAMES if isinstance(classifier, str) else usable):
        raise InvalidOption(
            f"the classifier is {classifier!r}: choose from {', '.join(NAMES)}, "
            "or in Python pass an object with fit and predict"
        )


def scores(
    classifier: Classifier, classes: Classes, train: Documents, columns: Columns, test: Matrix
) -> Iterator[Floats]:
    """Blocks of documents x classes for the term frequencies in ``test``. Higher is likelier."""
    if classifier in ("nb", "nb-presence") or not len(columns.terms):
        by_presence = classifier == "nb-presence"
        table, sizes = classes.counted(train, columns.terms, int(not by_presence))
        chosen = test[:, columns.terms]
        model = Multinomial(columns.merged(table), sizes)
        return model.log_joints(columns.merged(presence(chosen) if by_presence else chosen))
    train = classes.known(train)
    method = _nearest if classifier == "knn" else _fitted
    return method(
        classifier, columns.of(train.terms), classes.truth(train), train.importance, columns.of(test)
    )


def _nearest(_: str, train: Matrix, truth: Matrix, weights: Floats, test: Matrix) -> Iterator[Floats]:
    """The nearest training documents by the cosine of log tf-idf vote with that cosine (Yang 1994)."""
    idf = inverse_frequencies(train)
    known, asked = unit_vectors(train, idf).T.tocsr(), unit_vectors(test, idf)
    count, step = min(NEIGHBOURS, train.shape[0]), max(_BLOCK // max(*truth.shape, 1), 1)
    prior = 1e-9 * (weights @ truth) / max(weights.sum(), 1e-300)  # for a document with no neighbour
    for start in range(0, test.shape[0], step):
        cosines = (asked[start : start + step] @ known).toarray()
        near = np.argpartition(-cosines, count - 1, axis=1)[:, :count]
        votes = (np.take_along_axis(cosines, near, 1) * weights[near]).ravel()
        ballots = sparse.csr_array((votes, near.ravel(), np.arange(len(near) + 1) * count), cosines.shape)
        yield (ballots @ truth).toarray() + prior


def _fitted(classifier: Any, train: Matrix, truth: Matrix, weights: Floats, test: Matrix) -> Iterator[Floats]:
    """A copy of the user's classifier, which is shown a document once for each of its labels."""
    rows, targets = truth.nonzero()
    weighs = (weights != 1).any() and "sample_weight" in signature(classifier.fit).parameters
    model, seen = deepcopy(classifier), np.unique(targets)
    if len(seen) > 1:
        model.fit(_narrow(train[rows]), targets, **({"sample_weight": weights[rows]} if weighs else {}))
    step = max(_BLOCK // truth.shape[1], 1)
    for start in range(0, test.shape[0], step):
        part = _narrow(test[start : start + step])
        block = np.full((part.shape[0], truth.shape[1]), -np.inf)
        graded = getattr(model, "decision_function", None) or getattr(model, "predict_proba", None)
        if graded and len(seen) > 2:
            block[:, seen] = graded(part)
        block[np.arange(len(block)), model.predict(part) if len(seen) > 1 else seen] = np.inf
        yield block


def _narrow(matrix: Matrix) -> Matrix:
    """Several of scikit-learn's classifiers take only 32-bit indices."""
    parts = matrix.data, matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)
    return sparse.csr_matrix(parts, matrix.shape).sorted_indices()
