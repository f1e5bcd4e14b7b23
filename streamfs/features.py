"""Texts as weighted columns of a vocabulary."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import repeat
from typing import TYPE_CHECKING, Any

import numpy as np

from streamfs.arrays import Floats
from streamfs.document import parse_tokens
from streamfs.errors import InvalidDocument, InvalidOption
from streamfs.text.analyser import Analyser, Content

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

WEIGHTINGS = ("counts", "binary", "tfidf")
_BATCH = 2000


def check_weighting(weighting: str, choices: Sequence[str] = WEIGHTINGS) -> None:
    if weighting not in choices:
        raise InvalidOption(f"weighting is {weighting!r}: choose from {', '.join(choices)}")


def batches(contents: Iterable[Content]) -> Iterator[list[Content]]:
    """Checked texts and token lists, a few thousand at a time. There is always at least one batch."""
    if isinstance(contents, str | bytes | Mapping) or not isinstance(contents, Iterable):
        raise InvalidDocument(f"give a list of texts, not {type(contents).__name__}")
    if hasattr(contents, "columns"):  # Iterating over it would give the names of its columns.
        raise InvalidDocument("give the column that holds the texts, not the whole data frame")
    batch: list[Content] = []
    for content in contents:
        if len(batch) == _BATCH:
            yield batch
            batch = []
        batch.append(checked(content))
    yield batch


def checked(content: object) -> Content:
    if isinstance(content, str):
        return content
    if not isinstance(content, list | tuple | set | frozenset | np.ndarray):
        raise InvalidDocument(f"a document must be a string or a list of tokens, not {content!r:.60}")
    return parse_tokens(content)


class Features:
    """The columns of a vocabulary. Column i is ``names[i]``, and sums ``groups[i]`` if there are groups."""

    def __init__(
        self,
        analyser: Analyser,
        names: Sequence[str],
        groups: Sequence[Sequence[str]] | None,
        dfs: Sequence[int],
        documents: int,
    ) -> None:
        self.analyser, self.names, self._grouped = analyser, names, groups is not None
        self._dfs, self._documents = dfs, documents
        self.columns = (
            dict(zip(names, range(len(names)), strict=True))
            if groups is None
            else {term: column for column, group in enumerate(groups) for term in group}
        )
        """Term -> the column that counts it."""

    def one(self, content: Content, weighting: str = "counts") -> dict[str, float]:
        return self.of_bag(self.analyser.terms(checked(content)), weighting)

    def of_bag(self, bag: Mapping[Any, float], weighting: str = "counts") -> dict[str, float]:
        """The features of a document whose terms have been counted already."""
        columns = self.columns
        found = {term: count for term, count in bag.items() if term in columns and count}
        if self._grouped:
            terms, found = found, {}
            for term, count in terms.items():
                name = self.names[columns[term]]
                found[name] = found.get(name, 0) + count
        if weighting == "counts":
            return found
        check_weighting(weighting)
        if weighting == "binary":
            return dict.fromkeys(found, 1)
        idfs = self._idf_by_name
        found = {name: count * idfs[name] for name, count in found.items()}
        length = math.hypot(*found.values())
        return {name: value / length for name, value in found.items()}

    def many(self, contents: Iterable[Content], weighting: str = "counts") -> "csr_matrix":
        from scipy import sparse

        check_weighting(weighting)
        matrix = sparse.vstack([self._counts(batch) for batch in batches(contents)], "csr")
        if weighting == "binary":
            matrix.data[:] = 1
        elif weighting == "tfidf":
            values = matrix.data * self._idfs[matrix.indices]
            rows = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
            matrix.data = values / np.sqrt(np.bincount(rows, values**2))[rows]
        return matrix

    def _counts(self, contents: Sequence[Content]) -> "csr_matrix":
        from scipy import sparse

        bags = self.analyser.bags(contents)
        columns = np.fromiter(map(self.columns.get, bags.names(), repeat(-1)), np.int32)[bags.terms]
        kept = np.flatnonzero(columns >= 0)
        arrays = bags.frequencies[kept], columns[kept], np.searchsorted(kept, bags.rows)
        matrix = sparse.csr_matrix(arrays, shape=(len(contents), len(self.names)))
        matrix.sum_duplicates()
        return matrix

    @cached_property
    def _idfs(self) -> Floats:
        # A group's DF may be a sum that counts a document twice.
        dfs = np.minimum(np.array(self._dfs, float), self._documents)
        idfs: Floats = np.log((1 + self._documents) / (1 + dfs)) + 1
        return idfs

    @cached_property
    def _idf_by_name(self) -> dict[str, float]:
        return dict(zip(self.names, self._idfs.tolist(), strict=True))
