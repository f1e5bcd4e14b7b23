"""A copy of a collection's counts in this process, kept current from the log."""

import ctypes
import sys
import threading
from collections import Counter, OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager

from streamfs.counts.counts import Counts
from streamfs.counts.table import Table
from streamfs.counts.timeline import Period, Span, Timeline, count_documents
from streamfs.errors import StreamfsError
from streamfs.store import blocks
from streamfs.store.blocks import Moved, Position
from streamfs.store.catalog import Store

MAX_VIEWS = 8
_ATTEMPTS = 30
_LARGE = 200_000  # terms


class View:
    """The counts of one span. Hold ``lock`` while using them."""

    def __init__(self, store: Store, span: Span) -> None:
        self.store, self.span, self.lock = store, span, threading.RLock()
        self.positions: list[Position] = []
        """Where each shard's log has been read to. Equal positions mean equal counts."""
        self._timeline: Timeline | None = None
        self._loaded_size = 0

    @property
    def timeline(self) -> Timeline:
        assert self._timeline is not None
        return self._timeline

    @property
    def counts(self) -> Counts:
        return self.timeline.counts

    @property
    def period(self) -> Period | None:
        return self.timeline.period(self.store.settings.bucket)

    def spell(self, phrase: str) -> str:
        """A term as given if the counts have it, and otherwise as the analyser would write it."""
        known = self.counts.lexicon.find([phrase])[0]
        return phrase if known else self.store.settings.analyser.spell(phrase)

    def refresh(self) -> None:
        """Take in every commit that has returned."""
        for _ in range(_ATTEMPTS):
            try:
                if self._timeline is None or not self._advance():
                    self._load()
                    if self._loaded_size > _LARGE:
                        _return_scratch_memory()
                return
            except Moved:
                self._timeline = None
        raise StreamfsError(f"blocks of {self.store.name!r} are missing or keep moving: run streamfs check")

    def _advance(self) -> bool:
        store, timeline = self.store, self.timeline
        read = [blocks.read_log(store, *pair) for pair in zip(store.shards, self.positions, strict=True)]
        deltas = [delta for some, _ in read for delta in some]
        if not deltas:
            return True
        self._timeline = None  # until the update is whole, in case it is interrupted
        # Terms and labels that have left keep their numbers. Loading again frees those once they abound.
        if not timeline.advance(deltas) or _mostly_unused(timeline.counts, self._loaded_size):
            return False
        self._timeline, self.positions = timeline, [position for _, position in read]
        return True

    def _load(self) -> None:
        store, self._timeline = self.store, None
        manifests, positions = [], []
        tables: list[Table] = []
        sizes: Counter[int] = Counter()
        for shard in store.shards:
            manifest = blocks.read_manifest(store, shard)
            deltas, position = blocks.read_log(store, shard, manifest.position)
            sizes.update({bucket: block.documents for bucket, block in manifest.buckets.items()})
            count_documents(deltas, sizes)
            if self.span == Span() and manifest.total:
                tables += blocks.read_blocks(store, shard, [manifest.total])
            manifests.append(manifest)
            positions.append(position)
            tables += deltas
        timeline = Timeline(self.span, store.settings.hierarchy, sizes)
        if self.span != Span():
            for shard, manifest in zip(store.shards, manifests, strict=True):
                covered = [block for bucket, block in manifest.buckets.items() if timeline.covers(bucket)]
                tables += blocks.read_blocks(store, shard, covered)
        timeline.load(tables)
        self._timeline, self.positions, self._loaded_size = timeline, positions, _size(timeline.counts)


def _return_scratch_memory() -> None:
    """glibc keeps the arrays that a load has freed, which can be as large again as the counts."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def _size(counts: Counts) -> int:
    return len(counts.lexicon) + len(counts.labels)


def _mostly_unused(counts: Counts, loaded_size: int) -> bool:
    size = _size(counts)
    return size > 2 * loaded_size + 10_000 and size > 2 * (counts.terms + (counts.by_label[0] > 0).sum())


class Reader:
    """The views of the most recently used spans. Threads wait for each other only within one span."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._views: OrderedDict[Span, View] = OrderedDict()
        self._lock = threading.Lock()

    @contextmanager
    def view(self, span: Span) -> Iterator[View]:
        """A fresh view, which does not change until the block ends."""
        with self._lock:
            view = self._views.pop(span, None) or View(self.store, span)
            self._views[span] = view
            if len(self._views) > MAX_VIEWS:
                self._views.popitem(last=False)
        with view.lock:
            view.refresh()
            yield view
