"""Groups of terms that are distributed alike over the labels (Baker and McCallum 1998)."""

import numpy as np
from scipy import sparse
from scipy.special import xlogy

from streamfs.arrays import Floats, Ints
from streamfs.select.documents import Matrix
from streamfs.select.evidence import Evidence

MOST_CLUSTERS = 2000
_MERGED = 1000
_BLOCK = 1 << 20


def cluster(evidence: Evidence, terms: Ints, count: int) -> Ints:
    """Each term's group, numbered in the order of their first terms. ``terms`` come best first.

    The best terms start one group each. Then, for each next term, the two groups whose merging loses the
    least information about the label are merged. After 1,000 merges the groups have their shape, and each
    remaining term joins the one from which it diverges least.
    """
    if len(terms) <= count:
        return np.arange(len(terms))
    table = _by_label(evidence, terms)
    head = count + _MERGED
    groups, sums = _agglomerate(table[:head].toarray(), count)
    prior = sums.sum(0) + 1e-300
    smoothed = sums + prior / prior.sum() * max(sums.sum(1).min(), 1e-300) / 100
    logs = np.log(np.maximum(smoothed / smoothed.sum(1, keepdims=True), 1e-300)).T
    step = max(_BLOCK // count, 1)
    rest = [(table[start : start + step] @ logs).argmax(1) for start in range(head, len(terms), step)]
    _, firsts, places = np.unique(np.concatenate([groups, *rest]), return_index=True, return_inverse=True)
    return np.argsort(np.argsort(firsts))[places]


def _by_label(evidence: Evidence, terms: Ints) -> Matrix:
    """Terms x labels. For a single label, the second column is the rest."""
    if len(evidence.labels) == 1:
        return sparse.csr_array(np.hstack(evidence.grid(terms)[:2]))
    owners, cells = evidence.cells(terms)
    places = owners, np.searchsorted(evidence.labels, cells.labels)
    return sparse.csr_array((evidence.tables_of(cells)[0], places), (len(terms), len(evidence.labels)))


def _agglomerate(rows: Floats, count: int) -> tuple[Ints, Floats]:
    """The group of each row, and the sum of each group."""
    sums, groups = rows[: count + 1].copy(), np.arange(len(rows))
    own = _uncertainty(sums)
    losses = np.empty((count + 1, count + 1))

    def measure(slot: int) -> None:
        own[slot] = _uncertainty(sums[slot])
        losses[slot] = losses[:, slot] = _uncertainty(sums + sums[slot]) - own - own[slot]
        losses[slot, slot] = np.inf

    for slot in range(count + 1):
        measure(slot)
    for following in range(count + 1, len(rows) + 1):
        kept, freed = divmod(int(losses.argmin()), count + 1)
        sums[kept] += sums[freed]
        groups[:following][groups[:following] == freed] = kept
        if following < len(rows):
            sums[freed], groups[following] = rows[following], freed
            measure(kept)
            measure(freed)
    return groups - (groups > freed), np.delete(sums, freed, 0)


def _uncertainty(counts: Floats) -> Floats:
    """A group's count times the entropy of its labels. A merge adds the weighted divergences to the mean."""
    total = counts.sum(-1)
    result: Floats = xlogy(total, total) - xlogy(counts, counts).sum(-1)
    return result
