"""Recounting from the ledger, to check the counters or to repair them."""

from collections.abc import Callable
from typing import NamedTuple

import zstandard

from streamfs.counts.table import Table
from streamfs.counts.tally import Fold
from streamfs.errors import Unavailable
from streamfs.store import blocks, ledger
from streamfs.store.batch import count_entries
from streamfs.store.blocks import Moved, Position
from streamfs.store.catalog import Store
from streamfs.store.compaction import Draft
from streamfs.store.keys import ShardKeys
from streamfs.store.snapshot import Snapshot


class Audit(NamedTuple):
    """``ok`` says whether the counters are right now: they were, or they have been repaired."""

    ok: bool
    documents: int
    tombstones: int
    problems: list[str]
    repaired: bool


def check(store: Store, repair: bool = False, progress: Callable[[int], object] | None = None) -> Audit:
    documents = tombstones = 0
    problems = []
    for number, shard in enumerate(store.shards):
        with Snapshot(store, shard) as snapshot:
            stored = _stored(store, shard, snapshot.position)
            recount: list[Table] = []
            limit = 4_000_000
            for batch in snapshot.batches():
                entries = [entry for _, entry in batch if not ledger.is_tombstone(entry)]
                documents, tombstones = documents + len(entries), tombstones + len(batch) - len(entries)
                recount.append(count_entries(entries, None, store.settings.hierarchy))
                if sum(table.weight for table in recount) > limit:
                    recount = Fold(recount).by_bucket()
                    limit += sum(table.weight for table in recount)
                if progress:
                    progress(len(batch))
            problem = (
                "blocks or log entries are missing or damaged"
                if stored is None
                else _compare(recount, *stored)
            )
            if problem:
                problems.append(f"shard {number}: {problem}")
                if repair:
                    _replace(store, shard, snapshot, recount)
    return Audit(repair or not problems, documents, tombstones, problems, repair and bool(problems))


def _stored(store: Store, shard: ShardKeys, position: Position) -> tuple[list[Table], list[Table]] | None:
    """The tables that readers sum at this position: for all time, and by bucket."""
    while True:
        manifest = blocks.read_manifest(store, shard)
        if manifest.position.number > position.number:
            raise Unavailable("a compaction overtook the check: run it again")
        try:
            deltas, _ = blocks.read_log(store, shard, manifest.position, position.number)
            total = blocks.read_blocks(store, shard, [manifest.total] if manifest.total else [])
            return total + deltas, blocks.read_blocks(store, shard, list(manifest.buckets.values())) + deltas
        except (Moved, ValueError, TypeError, zstandard.ZstdError):
            if blocks.read_manifest(store, shard).id == manifest.id:
                return None


def _compare(recount: list[Table], total: list[Table], buckets: list[Table]) -> str | None:
    negated = [table.negated() for table in recount]
    differences = [Fold([*total, *negated]).total(), *Fold([*buckets, *negated]).by_bucket()]
    if not (wrong := [table for table in differences if table.columns]):
        return None
    cells = max(len(differences[0].terms), sum(len(table.terms) for table in differences[1:]))
    return (
        f"{cells:,} counters differ from a recount, among them those of the label {wrong[0].columns[-1][1]!r}"
    )


def _replace(store: Store, shard: ShardKeys, snapshot: Snapshot, recount: list[Table]) -> None:
    manifest = blocks.read_manifest(store, shard)
    draft = Draft(store, shard, manifest._replace(total=None, buckets={}))
    draft.fold(recount, {})
    position = snapshot.position._replace(repairs=snapshot.position.repairs + 1)
    if not draft.publish(position, snapshot.log_weight):
        raise Unavailable("a compaction overtook the repair: run it again")
