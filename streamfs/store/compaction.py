"""Folding a shard's log into its blocks. Any worker may try; one attempt is published whole, or none."""

import secrets
from itertools import chain

from streamfs.counts.table import Table
from streamfs.counts.tally import Fold
from streamfs.counts.taxonomy import ROOT
from streamfs.store import blocks
from streamfs.store.blocks import Block, Manifest, Moved, Position
from streamfs.store.catalog import Store
from streamfs.store.keys import ShardKeys

CHUNK_BYTES = 1 << 20
_CHUNKS_A_CALL = 500
_SWEPT_A_CALL = 25


def compact(store: Store, shard: ShardKeys, tail: int = 0) -> bool:
    """Fold the whole log. False means that another compaction, or a failover, came first.

    The newest deltas, up to a weight of ``tail``, also stay in the log for readers that are a little behind.
    """
    manifest = blocks.read_manifest(store, shard)
    try:
        deltas, position = blocks.read_log(store, shard, manifest.position)
        touched = {column[0] for delta in deltas for column in delta.columns}
        old = [manifest.buckets[bucket] for bucket in touched & manifest.buckets.keys()]
        sources = list({*old, *([manifest.total] if manifest.total and deltas else [])})
        tables = dict(zip(sources, blocks.read_blocks(store, shard, sources), strict=True))
    except Moved:
        return False
    draft = Draft(store, shard, manifest)
    if deltas:
        draft.fold(deltas, tables)
    kept = 0
    while kept < len(deltas) and tail > 0:
        kept += 1
        tail -= deltas[-kept].weight
    return draft.publish(position, sum(delta.weight for delta in deltas), kept)


class Draft:
    """The next manifest, and the chunks written for it under names that no other attempt has."""

    def __init__(self, store: Store, shard: ShardKeys, manifest: Manifest) -> None:
        self._store, self._shard, self._old = store, shard, manifest
        self._attempt = secrets.token_hex(6)
        self._written: list[str] = []
        self._unsent: dict[str, bytes] = {}
        self.total, self.buckets = manifest.total, dict(manifest.buckets)

    def fold(self, deltas: list[Table], tables: dict[Block, Table]) -> None:
        """Add deltas. ``tables`` has the total block, and the blocks of the buckets that they touch."""
        fold = Fold([*tables.values(), *deltas])
        columns, first = {}, 0
        for block, table in tables.items():
            columns[block] = range(first, first := first + len(table.columns))
        changes = range(first, len(fold.columns))
        for bucket, changed in fold.buckets(first).items():
            before = columns[self.buckets.pop(bucket)] if bucket in self.buckets else ()
            if (table := fold.sum([*before, *changed], bucket)).columns:
                self.buckets[bucket] = self._write(table)
        if len(self.buckets) > 1:
            self.total = self._write(fold.sum([*(columns[self.total] if self.total else ()), *changes], 0))
        else:
            self.total = next(iter(self.buckets.values()), None)

    def publish(self, position: Position, folded_weight: int, kept: int = 0) -> bool:
        """Make this the manifest, with the last ``kept`` deltas before ``position`` left in the log."""
        self._send()
        shard, identity = self._shard, self._attempt.encode()
        new = Manifest(identity, self._old.generation + 1, position, self.total, self.buckets)
        published = self._store.server.script(
            "publish_manifest",
            (shard.state, shard.log, shard.chunks),
            *(self._old.id, identity, new.encode(), *position),
            *(folded_weight, self.total.weight if self.total else 0, position.number + 1 - kept),
            *self._written,
        )
        sweep(self._store, shard)
        return bool(published)

    def _write(self, table: Table) -> Block:
        data = table.encode(compress=True)
        documents = sum(column[2] for column in table.columns if column[1] == ROOT)
        name = f"{self._old.generation}:{self._attempt}:{len(self._written)}"
        block = Block(name, -(-len(data) // CHUNK_BYTES), table.weight, documents)
        for part, chunk in enumerate(block.chunks):
            self._unsent[chunk] = data[part * CHUNK_BYTES : (part + 1) * CHUNK_BYTES]
            if sum(map(len, self._unsent.values())) >= CHUNK_BYTES or len(self._unsent) >= _CHUNKS_A_CALL:
                self._send()
        self._written += block.chunks
        return block

    def _send(self) -> None:
        """Small chunks go together, because each call waits for the disk."""
        if self._unsent:
            keys = self._shard.state, self._shard.chunks
            self._store.server.script("write_chunks", keys, self._old.id, *chain(*self._unsent.items()))
            self._unsent = {}


def sweep(store: Store, shard: ShardKeys) -> None:
    """Delete chunks that are replaced or orphaned. Those of an attempt that may yet be published stay."""
    manifest = blocks.read_manifest(store, shard)
    used = {chunk for block in manifest.blocks for chunk in block.chunks}
    names = (name.decode() for name in store.server.call("HKEYS", shard.chunks))
    unused = [name for name in names if name not in used and not name.startswith(f"{manifest.generation}:")]
    for start in range(0, len(unused), _SWEPT_A_CALL):
        store.server.script(
            "sweep_chunks", (shard.state, shard.chunks), manifest.id, *unused[start : start + _SWEPT_A_CALL]
        )
