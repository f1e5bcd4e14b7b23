"""The 2x2 tables that counts give, for one document model and one taxonomy node."""

import numpy as np

from streamfs.arrays import Array, Floats, Ints, Mask
from streamfs.counts import taxonomy
from streamfs.counts.cells import Run
from streamfs.counts.counts import DOCUMENTS, OCCURRENCES, WEIGHTED, Counts
from streamfs.errors import InvalidOption, NoSuchLabel

Tables = tuple[Floats, Floats, Floats, Floats]


class Evidence:
    """The margins of the tables. It is valid until the counts change.

    ``labels`` are those in play: the leaves, the children of ``under``, or the one ``label``.
    """

    def __init__(
        self, counts: Counts, model: str = "binary", under: str | None = None, label: str | None = None
    ) -> None:
        self.counts = counts
        self.exact = DOCUMENTS if model == "binary" else OCCURRENCES
        self.channel = self.exact + WEIGHTED * counts.weighted
        self.sizes = counts.by_label[self.channel]
        self.root = 0
        self.by_term = counts.by_term
        if under is not None:
            if counts.hierarchy is None:
                raise InvalidOption(
                    "ranking under a node needs a collection that was created with a hierarchy"
                )
            self.root = self._number(under)
            cells = counts.cells.of_label(self.root)
            self.by_term = [np.zeros_like(channel) for channel in counts.by_term]
            for channel, values in zip(self.by_term, cells.values, strict=True):
                channel[cells.terms] = values
        self.documents = int(counts.by_label[DOCUMENTS][self.root])
        self.total = float(self.sizes[self.root])
        self.df = self.by_term[DOCUMENTS]
        self.mass = self.by_term[self.channel]
        """Each term's A + B."""
        self.labels = self._in_play(under, label)
        self.in_play = np.zeros(len(self.sizes), bool)
        self.in_play[self.labels] = True

    def tables(self, terms: Ints, labels: Ints, values: list[Array] | None = None) -> Tables:
        """The tables of terms and labels, which broadcast. With no cell values, the cells are empty."""
        tables = self._tables(self.channel, terms, labels, values)
        if not self.counts.weighted:
            return tables
        # Sums of weights carry rounding errors, so whole counts decide which cells are empty.
        whole = self._tables(self.exact, terms, labels, values)
        a, b, c, d = (np.maximum(cell, 0) * (count > 0) for cell, count in zip(tables, whole, strict=True))
        return a, b, c, d

    def tables_of(self, cells: Run) -> Tables:
        return self.tables(cells.terms, cells.labels, cells.values)

    def cells(self, terms: Ints) -> tuple[Ints, Run]:
        """The nonzero cells of these terms in the labels in play, and the position of each cell's term."""
        owners, cells = self.counts.cells.of_terms(terms)
        playing = self.in_play[cells.labels]
        return (owners, cells) if playing.all() else (owners[playing], cells.take(playing))

    def grid(self, terms: Ints) -> Tables:
        """The tables of these terms (rows) with every label in play (columns)."""
        owners, cells = self.cells(terms)
        columns = np.searchsorted(self.labels, cells.labels)
        values = [np.zeros((len(terms), len(self.labels)), channel.dtype) for channel in cells.values]
        for dense, channel in zip(values, cells.values, strict=True):
            dense[owners, columns] = channel
        return self.tables(terms[:, None], self.labels, values)

    def _tables(self, channel: int, terms: Ints, labels: Ints, values: list[Array] | None) -> Tables:
        sizes = self.counts.by_label[channel]
        present, size = self.by_term[channel][terms].astype(float), sizes[labels].astype(float)
        if values is None:
            a = np.zeros(np.broadcast_shapes(present.shape, size.shape))
        else:
            a = values[channel].astype(float)
        b = present - a
        return a, b, size - a, (float(sizes[self.root]) - size) - b

    def _in_play(self, under: str | None, label: str | None) -> Ints:
        counts, separator = self.counts, self.counts.hierarchy
        node = counts.labels[self.root]
        if label is not None:
            number = self._number(label)
            if under is not None and not counts.labels[number].startswith(f"{node}{separator}"):
                raise InvalidOption(f"the label {label!r} is not under {under!r}")
            return np.array([number])
        numbers = np.flatnonzero(counts.by_label[DOCUMENTS][1:]) + 1
        if separator is None:
            return numbers
        names = [counts.labels[number] for number in numbers.tolist()]
        if under is None:
            chosen = taxonomy.leaves(names, separator)
        elif not (chosen := {name for name in names if taxonomy.parent(name, separator) == node}):
            raise InvalidOption(f"{under!r} has no children to separate: rank it as a label instead")
        return numbers.compress([name in chosen for name in names])

    def _number(self, label: str) -> int:
        counts = self.counts
        number = counts.label_numbers.get(taxonomy.canonical(label, counts.hierarchy), 0)
        if not 0 < number < len(counts.by_label[DOCUMENTS]) or not counts.by_label[DOCUMENTS][number]:
            known = list(counts.label_sizes())
            listed = ", ".join(known[:30]) + (", ..." if len(known) > 30 else "")
            raise NoSuchLabel(f"no document here has the label {label!r}; the labels are: {listed or 'none'}")
        return number


def is_positive(tables: Tables) -> Mask:
    """Whether the term is more common in the label than outside it, by more than a rounding error."""
    a, b, c, d = tables
    return a * d > b * c * (1 + 1e-13)
