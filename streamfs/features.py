"""Texts as weighted columns of a vocabulary."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain, islice, repeat
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from streamfs.arrays import Array, Floats, Ints
from streamfs.document import parse_tokens
from streamfs.errors import InvalidDocument, InvalidOption
from streamfs.text.analyser import Analyser, Content

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

    from streamfs.text.bags import Bags

WEIGHTINGS = ("counts", "binary", "tfidf")
_BATCH = 2000
_MOST = 10**12

Document = Content | Mapping[Any, float]
"""A text, its tokens, or its terms with their counts."""
Item = Content | dict[str, int]
"""A document that has been checked."""


def check_weighting(weighting: str, choices: Sequence[str] = WEIGHTINGS) -> None:
    if weighting not in choices:
        raise InvalidOption(f"weighting is {weighting!r}: choose from {', '.join(choices)}")


def batches(documents: Iterable[Document]) -> Iterator[list[Item]]:
    """Checked documents, a few thousand at a time. There is always at least one batch."""
    if isinstance(documents, str | bytes | Mapping) or not isinstance(documents, Iterable):
        raise InvalidDocument(f"give a list of texts, not {type(documents).__name__}")
    if hasattr(documents, "columns"):  # Iterating over it would give the names of its columns.
        raise InvalidDocument("give the column that holds the texts, not the whole data frame")
    rest = iter(documents)
    while True:
        yield (batch := [one if type(one) is str else checked(one) for one in islice(rest, _BATCH)])
        if len(batch) < _BATCH:
            return


def checked(document: object) -> Item:
    """A document that can be counted, and that shares nothing with the caller's."""
    if isinstance(document, str):
        return document
    if isinstance(document, Mapping):
        return _counted(document)
    if not isinstance(document, list | tuple | set | frozenset | np.ndarray):
        raise InvalidDocument(
            f"a document must be a string, a list of tokens or a dict of counts, not {document!r:.60}"
        )
    return parse_tokens(document)


def term_of(key: object) -> str:
    """The term that a feature's name stands for. river writes an n-gram as a tuple."""
    return " ".join(map(str, key)) if isinstance(key, tuple) else str(key)


def _counted(bag: Mapping[Any, Any]) -> dict[str, int]:
    """Counters hold whole numbers, so sizes are rounded up. 0, None and NaN mean that a term is absent."""
    values = bag.values()
    try:
        words, total = "".join(bag), sum(values)
        is_plain = type(total) is int and total < _MOST and min(values, default=1) > 0
    except TypeError:
        is_plain = False
    counts: dict[str, int] = dict(bag) if is_plain else {}
    if not is_plain:
        for key, value in bag.items():
            if value is not None and (not isinstance(value, Real | np.bool_) or math.fabs(value) >= _MOST):
                raise InvalidDocument(
                    f"{key!r:.60} is {value!r:.60}, which is not a count: if it is the text, name it with on"
                )
            if value and value == value:
                term = term_of(key)
                counts[term] = counts.get(term, 0) + math.ceil(abs(float(value)))
        words = "".join(counts)
    if "\0" in words or not (words.isascii() or words.encode(errors="ignore").decode() == words):
        raise InvalidDocument("a term holds a NUL character or is not valid Unicode")
    counts.pop("", None)
    return counts


def bags_of(analyser: Analyser, items: Sequence[Item]) -> "Bags":
    """The terms of checked documents."""
    bags = analyser.bags([list(item) if isinstance(item, dict) else item for item in items])
    if counted := [item.values() for item in items if isinstance(item, dict)]:
        given = np.repeat([isinstance(item, dict) for item in items], np.diff(bags.rows))
        bags.frequencies[given] = np.fromiter(chain.from_iterable(counted), np.int64)
    return bags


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
        self._places = dict(zip(names, range(len(names)), strict=True))
        self.columns = (
            self._places
            if groups is None
            else {term: column for column, group in enumerate(groups) for term in group}
        )
        """Term -> the column that counts it."""

    def one(self, document: Document, weighting: str = "counts") -> dict[str, float]:
        item = document if type(document) is str else checked(document)
        if isinstance(item, dict):
            return self.of_bag(item, weighting)
        if isinstance(item, str) and item.isascii() and "'" not in item and (plain := self._plain):
            # Such a text needs only splitting, which takes less time than a call to the scanner.
            fold, words = plain
            found: dict[str, float] = {}
            for word in filter(words.__contains__, item.encode().translate(fold).decode().split()):
                found[word] = found.get(word, 0) + 1
        else:
            bags, columns = self.analyser.bags([item]), self.columns
            pairs = zip(bags.names(), bags.frequencies.tolist(), strict=True)
            found = {term: count for term, count in pairs if term in columns}
        return self._weighted_one(found, weighting)

    def vector(self, document: Document, weighting: str = "counts") -> tuple[Ints, Floats]:
        """One document's columns and their values."""
        found, places = self.one(document, weighting), self._places
        return np.array([places[name] for name in found], np.intp), np.array(list(found.values()), float)

    def of_bag(self, bag: Mapping[Any, float], weighting: str = "counts") -> dict[str, float]:
        """The features of a document whose terms have been counted already."""
        columns = self.columns
        found = {term: count for term, count in bag.items() if term in columns and count}
        return self._weighted_one(found, weighting)

    def _weighted_one(self, found: dict[str, float], weighting: str) -> dict[str, float]:
        if self._grouped:
            terms, found = found, {}
            for term, count in terms.items():
                name = self.names[self.columns[term]]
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

    def many(self, documents: Iterable[Document], weighting: str = "counts") -> "csr_matrix":
        from scipy import sparse

        check_weighting(weighting)
        parts = []
        for batch in batches(documents):
            bags = bags_of(self.analyser, batch)
            parts.append(self._counts(bags.names(), bags.frequencies, bags.terms, bags.rows))
        return self._weighted(parts[0] if len(parts) == 1 else sparse.vstack(parts, "csr"), weighting)

    def of_matrix(self, matrix: "csr_matrix", terms: list[str], weighting: str = "counts") -> "csr_matrix":
        """The features of documents that have been counted already, in a column for each of ``terms``."""
        return self._weighted(self._counts(terms, matrix.data, matrix.indices, matrix.indptr), weighting)

    def _weighted(self, matrix: "csr_matrix", weighting: str) -> "csr_matrix":
        if weighting == "binary":
            matrix.data[:] = 1
        elif weighting == "tfidf":
            values = matrix.data * self._idfs[matrix.indices]
            rows = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
            matrix.data = values / np.sqrt(np.bincount(rows, values**2))[rows]
        return matrix

    def _counts(self, names: list[str], values: Array, terms: Ints, rows: Ints) -> "csr_matrix":
        from scipy import sparse

        columns = np.fromiter(map(self.columns.get, names, repeat(-1)), np.int32)[terms]
        kept = np.flatnonzero(columns >= 0)
        arrays = values[kept], columns[kept], np.searchsorted(kept, rows)
        matrix = sparse.csr_matrix(arrays, shape=(len(rows) - 1, len(self.names)))
        matrix.sum_duplicates()
        return matrix

    @cached_property
    def _plain(self) -> tuple[bytes, frozenset[str]] | None:
        """If terms are single unstemmed words: the scanner's table of bytes, and the terms it can give."""
        from streamfs.text.bags import TEXT_BYTES

        if self.analyser.stem is not None or self.analyser.ngrams > 1:
            return None
        words = self.analyser.bags([" ".join(filter(str.isascii, self.columns))]).names()
        return TEXT_BYTES.tobytes().replace(b"\0", b" "), frozenset(self.columns.keys() & words)

    @cached_property
    def _idfs(self) -> Floats:
        # A group's DF may be a sum that counts a document twice.
        dfs = np.minimum(np.array(self._dfs, float), self._documents)
        idfs: Floats = np.log((1 + self._documents) / (1 + dfs)) + 1
        return idfs

    @cached_property
    def _idf_by_name(self) -> dict[str, float]:
        return dict(zip(self.names, self._idfs.tolist(), strict=True))
