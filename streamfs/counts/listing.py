"""Counts as rows of names and numbers."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from streamfs.counts.cells import LABEL_BITS, Run, concatenate, nonzero
from streamfs.counts.counts import WEIGHTED, Counts


class CountRow(NamedTuple):
    """The row with no term has a label's totals, and the row with no label has a term's."""

    term: str
    label: str
    documents: float
    occurrences: float


def rows(counts: Counts) -> Iterator[CountRow]:
    """Every nonzero counter, by term and then label. Later changes to the counts do not affect the rows."""
    labels, terms = (np.flatnonzero(margin[0]) for margin in (counts.by_label, counts.by_term))
    margins = [
        Run(labels, [channel[labels] for channel in counts.by_label]),
        Run(terms << LABEL_BITS, [channel[terms] for channel in counts.by_term]),
    ]
    cells = nonzero(concatenate([*margins, *counts.cells.runs]))
    terms = terms[np.lexsort(counts.lexicon.sort_keys(terms))]
    places = np.zeros(len(counts.lexicon), np.int64)
    places[terms] = np.arange(1, len(terms) + 1)
    order = np.argsort(places[cells.terms] << LABEL_BITS | counts.label_order()[cells.labels])
    names, label_names = ["", *counts.lexicon.names(terms)], list(counts.labels)

    def generate() -> Iterator[CountRow]:
        for start in range(0, len(order), 65_536):
            part = cells.take(order[start : start + 65_536])
            yield from map(
                CountRow,
                map(names.__getitem__, places[part.terms].tolist()),
                map(label_names.__getitem__, part.labels.tolist()),
                *(channel.tolist() for channel in part.values[-WEIGHTED:]),
            )

    return generate()
