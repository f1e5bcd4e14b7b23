"""A bounded, seeded sample of the ledger, stratified by label."""

from collections import Counter
from collections.abc import Callable, Iterable
from copy import deepcopy
from dataclasses import replace
from functools import cache
from hashlib import blake2b
from typing import NamedTuple

import numpy as np

from streamfs.arrays import Floats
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
    """Uniform over 0..1 among the drawn, so those with the lowest are a smaller sample of the same kind."""
    identity: bytes
    chance: float


class Lottery:
    """Draws about ``size`` documents, never more. Rare labels give all theirs, and the rest equal numbers.

    Whether a document is drawn depends on its id and the seed, not on the order in which they are met.
    """

    def __init__(
        self, sizes: dict[str, float], documents: int, hierarchy: str | None, size: int, seed: int
    ) -> None:
        self._size, self._salt = size, f"{seed}:".encode()
        quota = (
            np.inf if documents <= size else _quota(np.array(list(sizes.values())), size / documents, size)
        )
        chances = {label: quota / max(mass, 1e-300) for label, mass in sizes.items()}
        self._chance: Callable[[tuple[str, ...]], float] = cache(
            lambda labels: max(chances.get(label, 0.0) for label in taxonomy.expand(labels, hierarchy))
        )

    def draw(self, entries: Iterable[tuple[bytes, bytes]], weight: Callable[[int], float]) -> list[Drawn]:
        """``weight`` is that of a bucket, and 0 for one outside the span."""
        drawn: dict[bytes, Drawn] = {}
        for identity, entry in entries:
            bucket, labels, _ = ledger.contents(entry)
            if labels and (mass := weight(bucket)) and (chance := min(self._chance(labels) * mass, 1)):
                luck = int.from_bytes(blake2b(self._salt + identity, digest_size=8).digest()) / 2**64
                if luck <= chance:
                    drawn[identity] = Drawn(luck / chance, identity, chance)
        return sorted(drawn.values())[: self._size]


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
        lottery = Lottery(sizes, counts.documents, counts.hierarchy, size, seed)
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
    drawn = sorted(drawn)[:size]

    entries: list[tuple[bytes, float]] = []
    start, step, room = 0, 16, MOST_BYTES
    while start < len(drawn) and room > 0:
        page = drawn[start : start + step]
        for number in sorted({homes[one.identity] for one in page}):
            wanted = [one for one in page if homes[one.identity] == number]
            stored = ledger.read(store, store.shards[number], [one.identity for one in wanted])
            for one, found_entry in zip(wanted, stored, strict=True):
                entry = found_entry[ledger.NONCE :]
                if entry and not ledger.is_tombstone(entry) and ledger.bucket(entry) in weights:
                    entries.append((entry, one.chance))
                    room -= len(entry)
        start, step = start + step, min(2 * step, _PAGE)
    return assemble(_oldest_first(entries), counts).decayed(span.half_life, end), period


def sample_entries(
    entries: dict[bytes, bytes], hierarchy: str | None, size: int, seed: int
) -> list[tuple[bytes, float]]:
    """The same draw from ledger entries in memory, by id: each entry, and the chance that it had."""
    labels = [own for entry in entries.values() if (own := ledger.contents(entry)[1])]
    sizes = Counter(label for own in labels for label in taxonomy.expand(own, hierarchy)[1:])
    lottery = Lottery(dict(sizes), len(labels), hierarchy, size, seed)
    drawn = lottery.draw(entries.items(), lambda _: 1.0)
    return _oldest_first([(entries[one.identity], one.chance) for one in drawn])


def assemble(entries: list[tuple[bytes, float]], counts: Counts) -> Documents:
    """Drawn entries as documents, in the same order."""
    parts = [ledger.contents(entry) for entry, _ in entries]
    documents = Documents.of(from_packed([part[2] for part in parts]), [part[1] for part in parts], counts)
    times, chances = np.array([part[0] for part in parts], float), np.array([pair[1] for pair in entries])
    return replace(documents, times=times, scale=1 / chances)


def _oldest_first(entries: list[tuple[bytes, float]]) -> list[tuple[bytes, float]]:
    return sorted(entries, key=lambda pair: (ledger.bucket(pair[0]), ledger.order(pair[0])))


def _quota(masses: Floats, share: float, size: int) -> float:
    """The most documents that a label may give. A document with several labels counts towards each."""
    wanted = max(size, share * masses.sum())
    masses = np.sort(masses)
    quotas = (wanted - (np.cumsum(masses) - masses)) / np.arange(len(masses), 0, -1)
    # Under a half-life the weights may sum to less than is wanted: then lighter documents get their turn.
    return float(quotas[quotas <= masses][0] if wanted < masses.sum() else masses[-1] * wanted / masses.sum())
