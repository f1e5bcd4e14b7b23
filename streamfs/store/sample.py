"""A bounded, seeded sample of the ledger, stratified by label."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from copy import deepcopy
from dataclasses import replace
from functools import cache
from hashlib import blake2b
from typing import NamedTuple

import numpy as np

from streamfs.clock import Duration, Moment
from streamfs.counts import taxonomy
from streamfs.counts.counts import DOCUMENTS, WEIGHTED, Counts
from streamfs.counts.timeline import Period
from streamfs.select.documents import Documents
from streamfs.store import ledger
from streamfs.store.handle import Handle
from streamfs.text.bags import from_packed

MOST_BYTES = 128 << 20
_PAGE = 1000


class Drawn(NamedTuple):
    ticket: float
    """A uniform number over the rate. Those with the lowest are a smaller sample of the same kind."""
    identity: bytes
    rate: float

    def chance(self, losing: float) -> float:
        """Of being in a sample, given the lowest ticket that was left out of it."""
        return min(self.rate * losing, 1.0)


class Lottery:
    """Priority sampling at equal rates for all labels: rare ones give all theirs, and the rest equal numbers.

    Whether a document is drawn depends on its id and the seed, not on the order in which they are met.
    """

    def __init__(self, sizes: Mapping[str, float], hierarchy: str | None, size: int, seed: int) -> None:
        self._size, self._salt = size, f"{seed}:".encode()
        rates = {label: 1 / max(mass, 1e-300) for label, mass in sizes.items()}
        self._rate: Callable[[tuple[str, ...]], float] = cache(
            lambda labels: max(rates.get(label, 0.0) for label in taxonomy.expand(labels, hierarchy))
        )

    def draw(self, entries: Iterable[tuple[bytes, bytes]], weight: Callable[[int], float]) -> list[Drawn]:
        """The winners, best first, and one more. ``weight`` is that of a bucket, and 0 outside the span."""
        drawn: dict[bytes, Drawn] = {}
        losing = np.inf
        for identity, entry in entries:
            bucket, labels, _ = ledger.contents(entry)
            if labels and (rate := self._rate(labels) * weight(bucket)):
                luck = int.from_bytes(blake2b(self._salt + identity, digest_size=8).digest()) / 2**64
                if luck / rate < losing:
                    drawn[identity] = Drawn(luck / rate, identity, rate)
                if len(drawn) > 2 * self._size:
                    best = sorted(drawn.values())[: self._size + 1]
                    drawn, losing = {one.identity: one for one in best}, best[-1].ticket
        return sorted(drawn.values())[: self._size + 1]


def sample(
    collection: Handle,
    size: int,
    seed: int,
    window: Duration | None = None,
    half_life: Duration | None = None,
    until: Moment | None = None,
) -> tuple[Documents, Period | None]:
    """Documents of a span, beside a private copy of its counts. Their times are buckets."""
    with collection.view(window, half_life, until) as view:
        store, counts, span = view.store, view.counts, view.span
        covered = [bucket for bucket in view.timeline.sizes if view.timeline.covers(bucket)]
        masses = counts.by_label[DOCUMENTS + WEIGHTED * counts.weighted].tolist()
        sizes = {label: masses[counts.label_numbers[label]] for label in counts.label_sizes()}
        lottery = Lottery(sizes, counts.hierarchy, size, seed)
        counts, period = deepcopy(counts), view.period
    end = max(covered, default=0) if span.until is None else span.until
    weights = {
        bucket: max(0.5 ** ((end - bucket) / (span.half_life or np.inf)), 1e-150) for bucket in covered
    }
    homes: dict[bytes, int] = {}
    drawn: list[Drawn] = []
    for number, shard in enumerate(store.shards):
        headers = (pair for page in ledger.scan(store, shard, headers_only=True) for pair in page)
        found = lottery.draw(headers, lambda bucket: weights.get(bucket, 0.0))
        homes.update((one.identity, number) for one in found)
        drawn += found
    drawn.sort()

    entries: list[tuple[bytes, Drawn]] = []
    start, step, room = 0, 16, MOST_BYTES
    while start < min(len(drawn), size) and room > 0:
        page = drawn[start : min(start + step, size)]
        for number in sorted({homes[one.identity] for one in page}):
            wanted = [one for one in page if homes[one.identity] == number]
            stored = ledger.read(store, store.shards[number], [one.identity for one in wanted])
            for one, found_entry in zip(wanted, stored, strict=True):
                entry = found_entry[ledger.NONCE :]
                if entry and not ledger.is_tombstone(entry) and ledger.bucket(entry) in weights:
                    entries.append((entry, one))
                    room -= len(entry)
        start, step = start + len(page), min(2 * step, _PAGE)
    return assemble(_oldest_first(entries, drawn[start:]), counts).decayed(span.half_life, end), period


def sample_entries(
    entries: dict[bytes, bytes], hierarchy: str | None, size: int, seed: int
) -> list[tuple[bytes, float]]:
    """The same draw from ledger entries in memory, by id: each entry, and the chance that it had."""
    labels = [own for entry in entries.values() if (own := ledger.contents(entry)[1])]
    sizes = Counter(label for own in labels for label in taxonomy.expand(own, hierarchy)[1:])
    drawn = Lottery(sizes, hierarchy, size, seed).draw(entries.items(), lambda _: 1.0)
    return _oldest_first([(entries[one.identity], one) for one in drawn[:size]], drawn[size:])


def assemble(entries: list[tuple[bytes, float]], counts: Counts) -> Documents:
    """Drawn entries as documents, in the same order."""
    parts = [ledger.contents(entry) for entry, _ in entries]
    documents = Documents.of(from_packed([part[2] for part in parts]), [part[1] for part in parts], counts)
    times, chances = np.array([part[0] for part in parts], float), np.array([pair[1] for pair in entries])
    return replace(documents, times=times, scale=1 / chances)


def _oldest_first(entries: list[tuple[bytes, Drawn]], left_out: list[Drawn]) -> list[tuple[bytes, float]]:
    losing = left_out[0].ticket if left_out else np.inf
    entries = sorted(entries, key=lambda pair: (ledger.bucket(pair[0]), ledger.order(pair[0])))
    return [(entry, one.chance(losing)) for entry, one in entries]
