"""Reading a shard's counts: its manifest, the blocks that it names, and the log that follows it."""

from typing import NamedTuple

import msgpack

from streamfs.counts.table import Table
from streamfs.errors import NoSuchCollection
from streamfs.store.catalog import Store
from streamfs.store.keys import ShardKeys


class Moved(Exception):
    """A compaction or a failover has replaced what was being read. Start again from the manifest."""


class Position(NamedTuple):
    """A place in a log. The nonce is needed because a failover reuses numbers."""

    number: int = 0
    nonce: bytes = b""
    repairs: int = 0
    """A repair changes the counts without a delta, so it makes every reader start again."""


class Block(NamedTuple):
    """An encoded table, stored as numbered chunks."""

    name: str
    parts: int
    weight: int
    documents: int

    @property
    def chunks(self) -> list[str]:
        return [f"{self.name}:{part}" for part in range(self.parts)]


class Manifest(NamedTuple):
    """The log up to ``position``, folded. With one bucket, ``total`` is that bucket's own block."""

    id: bytes
    generation: int
    position: Position
    total: Block | None
    buckets: dict[int, Block]

    @property
    def blocks(self) -> set[Block]:
        return {*self.buckets.values(), *([self.total] if self.total else [])}

    def encode(self) -> bytes:
        return bytes(msgpack.packb([self.generation, self.position, self.total, list(self.buckets.items())]))


def read_manifest(store: Store, shard: ShardKeys) -> Manifest:
    identity, stored = store.server.call("HMGET", shard.state, "manifest_id", "manifest")
    if identity is None:
        raise NoSuchCollection(f"the collection {store.name!r} has been dropped")
    if stored is None:
        return Manifest(identity, 0, Position(), None, {})
    generation, position, total, buckets = msgpack.unpackb(stored)
    blocks = {bucket: Block(*block) for bucket, block in buckets}
    return Manifest(identity, generation, Position(*position), total and Block(*total), blocks)


def read_blocks(store: Store, shard: ShardKeys, blocks: list[Block]) -> list[Table]:
    """The tables of some blocks. Small blocks are fetched together."""
    requests: list[list[str]] = []
    room = 0
    for block in blocks:
        for chunk in block.chunks:
            if room <= 0:
                requests.append([])
                room = 400_000  # cells, which is about 1 MB
            requests[-1].append(chunk)
            room -= block.weight // block.parts
    data = [chunk for names in requests for chunk in store.server.call("HMGET", shard.chunks, *names)]
    if None in data:
        raise Moved
    chunks = iter(data)
    return [Table.decode(b"".join([next(chunks) for _ in range(block.parts)])) for block in blocks]


def read_log(
    store: Store, shard: ShardKeys, position: Position, last: int | None = None
) -> tuple[list[Table], Position]:
    """The deltas from a position up to ``last``, or the head at the time, and the position after."""
    deltas: list[Table] = []
    while True:
        reply = store.server.script(
            "read_log", (shard.state, shard.log), *position, "" if last is None else last
        )
        if reply is None:
            raise Moved
        head, nonces = reply[0], reply[1::2]
        deltas += map(Table.decode, reply[2::2])
        if nonces:
            position = Position(position.number + len(nonces), nonces[-1], position.repairs)
        last = head if last is None else min(last, head)
        if position.number >= last:
            return deltas, position
