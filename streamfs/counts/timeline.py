"""Counts for a window or a half-life: a weighted sum of whole time buckets, kept current."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np

from streamfs import clock
from streamfs.arrays import Array, run_starts
from streamfs.counts.cells import LABEL_BITS, LABEL_MASK, Run, nonzero, summed
from streamfs.counts.counts import WEIGHTED, Counts
from streamfs.counts.table import Table
from streamfs.counts.taxonomy import ROOT
from streamfs.errors import InvalidOption


class Span(NamedTuple):
    """Which buckets a query covers and how it weighs them, all in buckets. The default is all time."""

    window: int | None = None
    half_life: float | None = None
    until: int | None = None

    @classmethod
    def create(
        cls,
        bucket: int,
        window: clock.Duration | None = None,
        half_life: clock.Duration | None = None,
        until: clock.Moment | None = None,
    ) -> "Span":
        length = None if window is None else clock.parse_duration(window, "window")
        if length is not None and length < bucket:
            raise InvalidOption(
                f"the window ({clock.format_duration(length)}) is shorter than this collection's "
                f"bucket ({clock.format_duration(bucket)})"
            )
        return cls(
            None if length is None else -(-length // bucket),
            None if half_life is None else clock.parse_duration(half_life, "half-life") / bucket,
            None if until is None else clock.parse_time(until) // bucket,
        )


class Period(NamedTuple):
    """The time that an answer covers: from ``start`` up to, but not including, ``end``."""

    start: datetime
    end: datetime

    def to_dict(self) -> dict[str, Any]:
        return {name: time.isoformat().replace("+00:00", "Z") for name, time in self._asdict().items()}


class Timeline:
    """The counts of a span, which ends at ``until`` or else at the newest bucket that has a document."""

    def __init__(self, span: Span, hierarchy: str | None, sizes: Counter[int]) -> None:
        """``sizes`` has the documents of every bucket. Then ``load`` the tables of those that it covers."""
        self.span, self.sizes = span, sizes
        self.counts = Counts(hierarchy, weighted=span.half_life is not None)
        self._end = self._last()
        self._buckets: dict[int, list[Run]] = {}

    def covers(self, bucket: int) -> bool:
        if self._end is None:
            return False
        return bucket <= self._end and (self.span.window is None or bucket > self._end - self.span.window)

    @property
    def start(self) -> int | None:
        """The window's first bucket, or with no window the first that has a document."""
        if self._end is not None and self.span.window is not None:
            return self._end - self.span.window + 1
        first = min(self.sizes, default=None)
        return first if first is not None and self.covers(first) else None

    def history(self, term: str) -> Iterator[tuple[int, int, dict[str, int]]]:
        """For a window: each bucket, its documents, and by label those that have the term."""
        low = int(self.counts.lexicon.find([term])[0]) << LABEL_BITS
        for bucket in sorted(self._buckets.keys() & self.sizes.keys()):
            run = self._sorted(bucket)
            cells = run.take(slice(*np.searchsorted(run.keys, [low, low + LABEL_MASK * (low > 0)])))
            labels = map(self.counts.labels.__getitem__, cells.labels.tolist())
            yield bucket, self.sizes[bucket], dict(zip(labels, cells.values[0].tolist(), strict=True))

    def period(self, width: int) -> Period | None:
        if (first := self.start) is None or self._end is None:
            return None
        return Period(clock.to_datetime(first * width), clock.to_datetime((self._end + 1) * width))

    def advance(self, deltas: list[Table]) -> bool:
        """Apply new deltas. False means that the span has moved back in time, and must be loaded again."""
        count_documents(deltas, self.sizes)
        before, self._end = self._end, self._last()
        if before is not None and before != self._end and self.span != Span():
            if self._end is None or self._end < before:
                return False
            if self.span.half_life is not None:
                self.counts.scale(self._weight(before))
            gone = [bucket for bucket in self._buckets if not self.covers(bucket)]
            runs = [(bucket, run) for bucket in gone for run in self._buckets.pop(bucket)]
            self._add([(bucket, Run(run.keys, [-v for v in run.values])) for bucket, run in runs])
        self.load(deltas)
        return True

    def load(self, tables: list[Table]) -> None:
        if self.span == Span():
            self.counts.add_tables(tables)
            return
        tables = [table for table in tables if any(self.covers(column[0]) for column in table.columns)]
        if not tables:
            return
        cells, columns = self.counts.translate(tables), [one for table in tables for one in table.columns]
        buckets = np.array([column[0] for column in columns])
        if buckets.min() == buckets.max():
            parts = [(int(buckets[0]), cells)]
        else:
            buckets = np.concatenate([buckets, np.repeat(buckets, [column[4] for column in columns])])
            order = np.argsort(buckets, kind="stable")
            groups = np.split(order, run_starts(buckets[order])[1:])
            parts = [(int(buckets[group[0]]), cells.take(group)) for group in groups]
        parts = [(bucket, run) for bucket, run in parts if self.covers(bucket)]
        for bucket, run in parts:
            runs = self._buckets.setdefault(bucket, [Run(run.keys[:0], [v[:0] for v in run.values])])
            runs.append(run)
            if len(runs) > 256 or sum(len(r.keys) for r in runs[1:-1]) > 50_000 + len(runs[0].keys):
                self._sorted(bucket)
        self._add(parts)

    def _add(self, parts: list[tuple[int, Run]]) -> None:
        if not parts:
            return
        if self.span.half_life is None:
            self.counts.add(summed([run for _, run in parts]))
            return
        weighted = [Run(r.keys, [*r.values, *(v * self._weight(b) for v in r.values)]) for b, r in parts]
        self.counts.add(summed(weighted))
        taken = [run.take((run.values[0] < 0) | (run.values[1] < 0)) for run in weighted]
        if any(len(run.keys) for run in taken):
            self._mend(summed([Run(run.keys, [np.abs(v) for v in run.values]) for run in taken]))

    def _mend(self, taken: Run) -> None:
        """Sum again from the buckets those cells where a subtraction left mostly rounding error."""
        now = Run(taken.keys, self.counts.get(taken.keys))
        doubtful = now.take(
            (now.values[WEIGHTED] < taken.values[WEIGHTED] / 1000)
            | (now.values[WEIGHTED + 1] < taken.values[WEIGHTED + 1] / 1000)
        )
        zeros = [np.zeros_like(values) for values in doubtful.values[:WEIGHTED]]
        self.counts.add(Run(doubtful.keys, [*zeros, *(-v for v in doubtful.values[WEIGHTED:])]))
        keys = doubtful.keys[doubtful.values[0] > 0]
        if len(keys):
            exact: list[Array] = [np.zeros(len(keys)), np.zeros(len(keys))]
            for bucket in self._buckets:
                self._sorted(bucket).read_into(keys, exact, self._weight(bucket))
            self.counts.add(Run(keys, [*(zero[: len(keys)] for zero in zeros), *exact]))

    def _sorted(self, bucket: int) -> Run:
        runs = self._buckets[bucket]
        if len(runs) > 1:
            runs[:] = [nonzero(summed(runs))]
        return runs[0]

    def _weight(self, bucket: int) -> float:
        assert self._end is not None and self.span.half_life is not None
        return float(0.5 ** ((self._end - bucket) / self.span.half_life))

    def _last(self) -> int | None:
        return max(self.sizes, default=None) if self.span.until is None else self.span.until


def count_documents(tables: list[Table], sizes: Counter[int]) -> None:
    """Add the tables' documents to the size of each bucket, and forget buckets that are left empty."""
    for table in tables:
        for bucket, label, documents, _, _ in table.columns:
            if label == ROOT:
                sizes[bucket] += documents
                if not sizes[bucket]:
                    del sizes[bucket]
