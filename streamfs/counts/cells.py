"""Sparse cells in sorted arrays. A cell's key is its term's number times 2**32, plus its label's."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from streamfs.arrays import Array, Ints, Mask, run_starts, spans

LABEL_BITS = 32
LABEL_MASK = (1 << LABEL_BITS) - 1


class Run(NamedTuple):
    """Keys, and for each channel their values: documents, occurrences, and perhaps both again, weighted."""

    keys: Ints
    values: list[Array]

    @property
    def terms(self) -> Ints:
        return self.keys >> LABEL_BITS

    @property
    def labels(self) -> Ints:
        return self.keys & LABEL_MASK

    def take(self, which: Ints | Mask | slice) -> "Run":
        return Run(self.keys[which], [channel[which] for channel in self.values])

    def locate(self, keys: Ints) -> tuple[Ints, Mask]:
        """In a sorted run: where each key is or belongs, and whether it is there."""
        at = np.searchsorted(self.keys, keys)
        return at, self.keys.take(at, mode="clip") == keys if len(self.keys) else np.zeros(len(keys), bool)

    def read_into(self, keys: Ints, totals: list[Array], weight: float = 1) -> None:
        """In a sorted run: add the values of those keys that are here to ``totals``."""
        at, hit = self.locate(keys)
        for total, channel in zip(totals, self.values, strict=True):
            total[hit] += channel[at[hit]] * weight


def concatenate(runs: list[Run]) -> Run:
    if len(runs) == 1:
        return runs[0]
    channels = zip(*(run.values for run in runs), strict=True)
    return Run(np.concatenate([run.keys for run in runs]), [np.concatenate(parts) for parts in channels])


def summed(runs: list[Run]) -> Run:
    """One sorted run in which each key stands once."""
    run = concatenate(runs)
    run = run.take(_sorting(run.keys))
    if (run.keys[1:] != run.keys[:-1]).all():
        return run
    first = run_starts(run.keys)
    return Run(run.keys[first], [np.add.reduceat(channel, first) for channel in run.values])


def _sorting(keys: Ints) -> Ints:
    """``np.argsort``. Sorting values is several times faster, so each key's position joins it if it fits."""
    if len(keys) < 1000:
        return np.argsort(keys)
    labels = keys.astype(np.uint32)
    label_bits, position_bits = int(labels.max()).bit_length(), len(keys).bit_length()
    if (int(keys.max()) >> LABEL_BITS).bit_length() + label_bits + position_bits > 63:
        return np.argsort(keys)
    packed = keys >> LABEL_BITS
    packed <<= label_bits
    packed |= labels
    packed <<= position_bits
    packed |= np.arange(len(keys), dtype=np.min_scalar_type(-len(keys)))
    packed.sort()
    packed &= (1 << position_bits) - 1
    return packed


def nonzero(run: Run) -> Run:
    live = (run.values[0] != 0) | (run.values[1] != 0)
    return run if live.all() else run.take(live)


class Cells:
    """A large sorted run, and a small one for new cells, so that an update costs about its own size."""

    def __init__(self, types: list[type]) -> None:
        self._empty = Run(np.empty(0, np.int64), [np.empty(0, kind) for kind in types])
        self.runs = [self._empty, self._empty]

    def widen(self, types: list[type]) -> None:
        """Hold the channels in these types from now on."""
        self._empty, *self.runs = (_cast(run, types) for run in (self._empty, *self.runs))

    def add(self, new: Run) -> None:
        """Add a sorted run of distinct keys."""
        new = _cast(new, [channel.dtype for channel in self._empty.values])
        for run in self.runs:
            if len(run.keys) and len(new.keys):
                at, hit = run.locate(new.keys)
                found = np.flatnonzero(hit)
                at = at[found]
                for channel, values in zip(run.values, new.values, strict=True):
                    channel[at] += values[found]
                new = new.take(np.flatnonzero(~hit))
        large, small = self.runs[0], _merged(self.runs[1], new)
        if len(small.keys) > 4096 + len(large.keys) // 16:
            large, small = nonzero(_merged(large, small)), self._empty
        self.runs = [large, small]

    def of_terms(self, terms: Ints) -> tuple[Ints, Run]:
        """The nonzero cells of these terms, and for each cell the position of its term in ``terms``."""
        low = terms.astype(np.int64) << LABEL_BITS
        owners, parts = [], []
        for run in self.runs:
            starts = np.searchsorted(run.keys, low)
            lengths = np.searchsorted(run.keys, low + LABEL_MASK) - starts
            owners.append(np.repeat(np.arange(len(terms)), lengths))
            parts.append(run.take(spans(starts, lengths)))
        owner, cells = np.concatenate(owners), concatenate(parts)
        live = cells.values[0] > 0
        return (owner, cells) if live.all() else (owner[live], cells.take(live))

    def of_label(self, label: int) -> Run:
        return nonzero(concatenate([run.take(np.flatnonzero(run.labels == label)) for run in self.runs]))

    def above(self, channel: int, floors: Array) -> Run:
        """The nonzero cells whose value in a channel is at least their label's floor."""
        parts = []
        for run in self.runs:
            values = run.values[channel]
            lowest = floors.min() if values.dtype.kind == "f" else int(min(np.ceil(floors.min()), 2**62))
            at = np.flatnonzero(values >= lowest)
            parts.append(run.take(at[values[at] >= floors[run.keys[at] & LABEL_MASK]]))
        return nonzero(concatenate(parts))


def _cast(run: Run, types: Sequence[DTypeLike]) -> Run:
    pairs = zip(run.values, types, strict=True)
    return Run(run.keys, [channel.astype(kind, copy=False) for channel, kind in pairs])


def _merged(old: Run, new: Run) -> Run:
    if not len(old.keys) or not len(new.keys):
        return old if len(old.keys) else new
    at = np.searchsorted(old.keys, new.keys) + np.arange(len(new.keys))
    kept = np.ones(len(old.keys) + len(at), bool)
    kept[at] = False
    arrays = []
    for before, added in zip([old.keys, *old.values], [new.keys, *new.values], strict=True):
        array = np.empty(len(kept), before.dtype)
        array[at], array[kept] = added, before
        arrays.append(array)
    return Run(arrays[0], arrays[1:])
