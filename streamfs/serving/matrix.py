"""Counts of a documents x terms matrix, whose terms are known only by their columns."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy import sparse

from streamfs.arrays import Array, Floats, Ints
from streamfs.counts.cells import LABEL_BITS, Run
from streamfs.counts.counts import Counts
from streamfs.counts.lexicon import Lexicon
from streamfs.select.evidence import Evidence
from streamfs.select.query import Query
from streamfs.select.rank import rank
from streamfs.select.scores import score_terms


class _Columns(Lexicon):
    """Term i + 1 is column i, so of equal scores the leftmost wins."""

    def __init__(self, width: int) -> None:
        self._size = width + 1

    def find(self, terms: Iterable[str]) -> Ints:
        return np.array([int(term) + 1 for term in terms], np.int64)

    def names(self, numbers: Ints) -> list[str]:
        return list(map(str, (numbers - 1).tolist()))

    def sort_keys(self, numbers: Ints) -> list[Array]:
        return [numbers]


class MatrixCounts:
    """Counts in one document model, which is all that a query reads."""

    def __init__(self, width: int, query: Query) -> None:
        self.query, self.counts, self._width = query, Counts(), width
        self.counts.lexicon = _Columns(width)
        self._ranking: Ints | None = None

    def add(self, terms: Any, marks: Any, labels: list[str]) -> None:
        """Count a CSR matrix with no zeros or repeats. ``marks`` is documents x ``labels``, of 0 and 1."""
        numbers = self.counts.number_labels(labels)
        own = sparse.csr_matrix(marks)
        members = sparse.csr_matrix(
            (np.ones(own.nnz, np.int32), numbers[own.indices], own.indptr),
            (own.shape[0], len(self.counts.labels)),
        )
        run = self._sums(members, terms, np.ones(terms.nnz, np.int32))
        if self.query.model != "binary":
            run.values[1] = self._sums(members, terms, np.ceil(terms.data).astype(np.int64)).values[0]
        self.counts.add(run)
        self._ranking = None

    def _sums(self, members: Any, terms: Any, values: Ints) -> Run:
        terms = sparse.csr_matrix((values, terms.indices, terms.indptr), terms.shape)
        table = (members.T.tocsr() @ terms).tocsc()
        is_binary = values.dtype == np.int32
        lengths = np.ones(terms.shape[0], np.int64) if is_binary else np.asarray(terms.sum(axis=1)).ravel()
        sizes = members.T @ lengths
        sizes[0] = lengths.sum()
        margin = np.bincount(terms.indices, None if is_binary else values, self._width).astype(np.int64)
        numbers = np.arange(1, self._width + 1, dtype=np.int64) << LABEL_BITS
        keys = np.concatenate(
            [np.arange(len(sizes)), numbers, np.repeat(numbers, np.diff(table.indptr)) | table.indices]
        )
        counted = np.concatenate([sizes, margin, table.data])
        return Run(keys, [counted, counted])

    @property
    def ranking(self) -> Ints:
        """The selected columns, best first."""
        if self._ranking is None:
            self._ranking = np.array(rank(self.counts, self.query).terms, np.int64)
        return self._ranking

    def scores(self) -> Floats:
        """Each column's score: for the one label, by the combiner, or else by its best label."""
        query, (metric, combine) = self.query, self.query.method
        evidence = Evidence(self.counts, query.model, None, query.label)
        combine = "max" if query.label or combine == "round-robin" else combine
        scored = score_terms(evidence, np.flatnonzero(evidence.df), metric, combine)
        scores = np.zeros(self._width)
        scores[scored.terms - 1] = scored.scores
        return scores
