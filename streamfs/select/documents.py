"""Documents beside the counts that they are part of, for the methods that counts alone cannot serve."""

from collections.abc import Iterable, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from streamfs.arrays import Floats, Ints, Mask
from streamfs.counts import taxonomy
from streamfs.counts.cells import LABEL_BITS, Run
from streamfs.counts.counts import WEIGHTED, Counts

if TYPE_CHECKING:
    from streamfs.text.bags import Bags

Matrix = Any
"""A SciPy sparse array in CSR form."""

_LIGHTEST = 1e-150


@dataclass(frozen=True)
class Documents:
    """The documents of some counts, or a sample of them, oldest first. Columns are the counts' numbers."""

    counts: Counts
    terms: Matrix
    """Frequencies."""
    labels: Matrix
    """1 for each label of a document, for their ancestors, and for the root."""
    times: Floats
    """Buckets, or places in the stream: the unit of a half-life."""
    weights: Floats
    """The weight that each has in the counts."""
    scale: Floats
    """How many documents of the counts each stands for."""

    @classmethod
    def of(cls, bags: "Bags", labels: Iterable[tuple[str, ...]], counts: Counts) -> "Documents":
        """Number documents as ``counts`` does, which takes in new names but counts nothing."""
        numbers = counts.lexicon.intern(bags.words.tobytes())
        paths = [taxonomy.expand(own, counts.hierarchy) for own in labels]
        columns = counts.number_labels(chain.from_iterable(paths))
        counts.add(Run(columns[:0], [channel[:0] for channel in counts.by_label]))
        size, ones = len(paths), np.ones(len(paths))
        entries = bags.frequencies.astype(float), numbers[bags.terms], bags.rows.astype(np.int32)
        marks = np.ones(len(columns)), columns, np.cumsum([0, *map(len, paths)])
        return cls(
            counts,
            sparse.csr_array(entries, (size, len(counts.lexicon))),
            sparse.csr_array(marks, (size, len(counts.labels))),
            np.arange(size, dtype=float),
            ones,
            ones,
        )

    def __len__(self) -> int:
        return len(self.times)

    @property
    def importance(self) -> Floats:
        return self.weights * self.scale

    def take(self, rows: Ints | Mask | slice) -> "Documents":
        """Some of the documents, beside the same counts."""
        fields = self.terms, self.labels, self.times, self.weights, self.scale
        return Documents(self.counts, *(field[rows] for field in fields))

    def having(self, labels: Ints | Sequence[int]) -> Mask:
        """Which documents have any of these labels."""
        found: Mask = self.labels[:, labels].sum(1) > 0
        return found

    def decayed(self, half_life: float | None, now: float) -> "Documents":
        """The documents with the weights of their ages. Count them again to bring the counts into line."""
        if half_life is None:
            return self
        return replace(self, weights=self.weights * 0.5 ** ((now - self.times) / half_life))

    def recounted(self, weighted: bool = False) -> "Documents":
        """The documents, with counts of their own."""
        alone = replace(self, weights=self.importance, scale=np.ones(len(self)))
        counts = Counts(self.counts.hierarchy, weighted or bool((alone.weights != 1).any()))
        counts.lexicon = self.counts.lexicon
        counts.number_labels(self.counts.labels)
        counts.add(alone.cells(counts.weighted))
        return replace(alone, counts=counts)

    def without(self, held: Mask) -> "Documents":
        """The other documents, beside a copy of the counts from which these are subtracted."""
        counts = deepcopy(self.counts, {id(self.counts.lexicon): self.counts.lexicon})
        gone = self.take(held).cells(counts.weighted)
        # A document may have been replaced between the reading of the ledger and that of the counts.
        there = counts.get(gone.keys)
        counts.add(Run(gone.keys, [-np.minimum(*pair) for pair in zip(gone.values, there, strict=True)]))
        return replace(self.take(~held), counts=counts)

    def cells(self, weighted: bool) -> Run:
        """What these documents add to counts."""
        # One product sums both channels: presence is the real part, and frequency the imaginary.
        terms, columns = self.terms, self.labels.T.tocsr()
        both = with_values(terms, 1 + 1j * terms.data)
        lengths = 1 + 1j * terms.sum(1)
        sums = []
        for weights in (np.ones(len(self)), np.maximum(self.weights, _LIGHTEST))[: 1 + weighted]:
            members = with_values(columns, weights[columns.indices])
            table, totals = (members @ both).tocsc().tocoo(), members @ lengths
            labels = np.flatnonzero(totals)
            keys = np.concatenate([labels, table.col.astype(np.int64) << LABEL_BITS | table.row])
            values = np.concatenate([totals[labels], table.data])
            sums += [values.real, values.imag]
        return Run(keys, [*(whole.astype(np.int64) for whole in sums[:WEIGHTED]), *sums[WEIGHTED:]])


def with_values(matrix: Matrix, values: Any) -> Matrix:
    return sparse.csr_array((values, matrix.indices.copy(), matrix.indptr), matrix.shape)


def presence(matrix: Matrix) -> Matrix:
    return with_values(matrix, np.ones(len(matrix.data)))


def inverse_frequencies(matrix: Matrix) -> Floats:
    dfs = np.bincount(matrix.indices, minlength=matrix.shape[1])
    found: Floats = np.log((matrix.shape[0] + 1) / np.maximum(dfs, 1)) * (dfs > 0)
    return found


def unit_vectors(matrix: Matrix, idf: Floats) -> Matrix:
    """Rows of (1 + ln tf) idf with length 1, so that their products are cosines."""
    values = (1 + np.log(matrix.data)) * idf[matrix.indices]
    lengths = np.sqrt(with_values(matrix, values**2).sum(1))
    values /= np.repeat(np.maximum(lengths, 1e-300), np.diff(matrix.indptr))
    return with_values(matrix, values.astype(np.float32))
