"""The one commit path: compare entries with the ledger, and write the difference atomically."""

import copy
import os
from collections import defaultdict
from typing import NamedTuple

from streamfs import clock, limits
from streamfs.counts.table import Table
from streamfs.counts.tally import Fold
from streamfs.report import Report
from streamfs.store import ledger
from streamfs.store.batch import Batch, count_entries
from streamfs.store.catalog import Store
from streamfs.store.compactor import Compactor
from streamfs.store.fence import Fence
from streamfs.store.keys import ShardKeys

_NO_HORIZON = -(2**52)
_ABSENT = bytes(ledger.NONCE)
_KEEP, _REMOVE = b"", b"-"
_OPTIMISTIC = 8  # So few documents are first tried as new, which saves reading the ledger.
_TRUSTED = 3  # So is a batch that follows this many times its size in nothing but new documents.
_COMMIT_BYTES = 6 << 20


class _Plan(NamedTuple):
    writes: list[bytes]
    """For each id, its new entry, or one of the two marks."""
    added: list[bytes]
    subtracted: list[bytes]
    report: Report


class Writer:
    """Safe to share between threads, and to run beside any number of other writers."""

    def __init__(self, store: Store, fence: Fence | None = None) -> None:
        """Call ``finish`` before closing the store's server."""
        store.server.check_safe_for_writing()
        self.store, self.fence = store, fence
        self._horizon = self._expired_to = _NO_HORIZON
        self._compactor = Compactor(store)
        self._new_in_a_row = 0

    def commit(self, batch: Batch) -> Report:
        """Count a batch. After any error it can be committed again, and still counts once."""
        store = self.store
        report = Report(unlabelled=batch.unlabelled, refused=len(batch.refused))
        report.errors = [(message.origin, reason) for message, reason in batch.refused]
        self.expire()
        shards: defaultdict[int, dict[bytes, list[bytes]]] = defaultdict(dict)
        for identity, entry in zip(batch.ids, batch.entries, strict=True):
            number = store.shard_of(identity) if len(store.shards) > 1 else 0
            shards[number].setdefault(identity, []).append(entry)
        delta = batch.delta if len(shards.get(0, ())) == len(batch.ids) else None
        for number, part in shards.items():
            report.merge(self._commit(store.shards[number], list(part), list(part.values()), delta))
        return report

    def fenced(self, fence: Fence) -> "Writer":
        """This writer, with its commits marked by a fence."""
        other = copy.copy(self)
        other.fence = fence
        return other

    def settle(self) -> None:
        """Say that nothing is waiting, so this is a good time to compact. It returns at once."""
        self._compactor.settle()

    def finish(self) -> None:
        """Wait for any compaction that this writer has begun. It can still be used afterwards."""
        self._compactor.wait()

    def expire(self) -> None:
        """Remove the documents and tombstones that have passed the retention, if any have."""
        settings = self.store.settings
        if settings.retention is None:
            return
        self._horizon = horizon = max(self._horizon, (clock.now() - settings.retention) // settings.bucket)
        if horizon == self._expired_to:
            return
        for shard in self.store.shards:
            while True:
                stored, ids = self.store.server.script(
                    "raise_horizon", (shard.state, shard.ages), horizon, 1000
                )
                self._horizon = max(self._horizon, int(stored))
                if not ids:
                    break
                self._commit(shard, ids, [[] for _ in ids])
        self._expired_to = horizon

    def _commit(
        self, shard: ShardKeys, ids: list[bytes], versions: list[list[bytes]], all_new: Table | None = None
    ) -> Report:
        """Commit to one shard. An id with no versions is removed if it lies below the horizon."""
        store, settings = self.store, self.store.settings
        removing = not versions[0]
        guess = len(ids) <= max(_OPTIMISTIC, self._new_in_a_row // _TRUSTED) and not removing
        while True:
            held = [b""] * len(ids) if guess else ledger.read(store, shard, ids)
            guess, horizon = False, self._horizon
            plan = _plan(versions, held, None if settings.retention is None else horizon)
            delta, changed = all_new, plan.added + plan.subtracted
            if delta is None or plan.subtracted or len(plan.added) != len(ids):
                if len(ids) > 1 and _too_large(changed, settings.hierarchy):
                    half = len(ids) // 2
                    first = self._commit(shard, ids[:half], versions[:half])
                    return first.merge(self._commit(shard, ids[half:], versions[half:]))
                if all_new and len(plan.added) == len(ids) > _OPTIMISTIC:  # Their counts are ready.
                    old = count_entries(plan.subtracted, [-1] * len(plan.subtracted), settings.hierarchy)
                    delta = Fold([all_new, old]).merged()
                else:
                    signs = [1] * len(plan.added) + [-1] * len(plan.subtracted)
                    delta = count_entries(changed, signs, settings.hierarchy) if changed else None

            nonce = os.urandom(ledger.NONCE)
            pairs = ids + ids
            pairs[::2], pairs[1::2] = (
                ids,
                [nonce + entry if len(entry) > 1 else entry for entry in plan.writes],
            )
            done, *details = store.server.script(
                "commit",
                (shard.state, shard.ledger, shard.log, shard.ages, shard.fences, shard.snapshot),
                nonce,
                *((delta.encode(), delta.weight) if delta and delta.columns else (b"", 0)),
                b"" if settings.retention is None else horizon,
                *(self.fence.next_turn(shard) if self.fence else (b"", 0)),
                b"".join([entry[: ledger.NONCE] or _ABSENT for entry in held]),
                *pairs,
                when_full=removing,
            )
            if done:
                if self.fence:
                    self.fence.committed(shard)
                self._new_in_a_row = 0 if any(held) else self._new_in_a_row + len(ids)
                self._compactor.note(shard, *details)
                return plan.report
            if details[0] is not None:
                self._horizon = max(self._horizon, int(details[0]))


def _plan(versions: list[list[bytes]], held: list[bytes], horizon: int | None) -> _Plan:
    """Play each id's versions against what the ledger holds. The newest wins."""
    plan = writes, added, subtracted, report = _Plan([], [], [], Report())
    if horizon is None and not any(held) and all(len(entries) == 1 for entries in versions):
        writes += [entries[0] for entries in versions]
        added += [entry for entry in writes if not ledger.is_tombstone(entry)]
        report.added, report.unchanged = len(added), len(writes) - len(added)
        return plan
    for entries, stored in zip(versions, held, strict=True):
        before = current = stored[ledger.NONCE :]
        for entry in entries:
            counted = bool(current) and not ledger.is_tombstone(current)
            if horizon is not None and ledger.bucket(entry) < horizon:
                report.expired += 1
                continue
            if current and ledger.order(entry) < ledger.order(current):
                report.stale += 1
                continue
            if ledger.is_tombstone(entry):
                report.deleted += counted
                report.unchanged += not counted
            elif not counted:
                report.added += 1
            elif _same(entry, current):
                report.unchanged += 1
            else:
                report.replaced += 1
            current = entry
        if not entries and (not before or (horizon is not None and ledger.bucket(before) < horizon)):
            writes.append(_REMOVE)
            current = b""
        else:
            writes.append(_KEEP if current == before else current)
        if not (before and _same(before, current)):
            if before and not ledger.is_tombstone(before):
                subtracted.append(before)
            if current and not ledger.is_tombstone(current):
                added.append(current)
    return plan


def _same(one: bytes, other: bytes) -> bool:
    return one[ledger.VERSION_BYTES :] == other[ledger.VERSION_BYTES :]


def _too_large(entries: list[bytes], hierarchy: str | None) -> bool:
    if sum(map(len, entries)) > _COMMIT_BYTES:
        return True
    # A packed term takes about eight bytes, and two at least.
    places = (ledger.place(entry, hierarchy) for entry in entries)
    return sum(len(terms) * len(labels) for (_, labels), terms in places) > 8 * limits.CELLS
