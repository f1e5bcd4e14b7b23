"""Knowing that commits will survive a crash or a failover, before anyone else is told that they are stored.

Each commit moves the writer's fence on its shard one turn on, and only from the turn before. To confirm, we
write to the shard, read the fence and wait for the disk or a replica, all on one connection. That wait
covers every earlier write on the node, and a fence that is behind shows that the node has lost a commit.
"""

import os
import time
from contextlib import suppress
from typing import Any

from streamfs.errors import StreamfsError, Unavailable
from streamfs.store.catalog import Store
from streamfs.store.keys import ShardKeys
from streamfs.store.server import lua

Marks = dict[ShardKeys, int]
_WAIT_MILLISECONDS = 10_000
_FORGET_SECONDS = 7 * 86_400


class CommitsLost(Unavailable):
    """The server has lost commits that it had confirmed. Commit them again, behind a new fence."""


class Fence:
    """One thread commits behind it. Another may confirm meanwhile."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.name = f"{int(time.time())}:{os.urandom(8).hex()}"
        self._turns: Marks = {}
        self._confirmed: Marks = {}

    def next_turn(self, shard: ShardKeys) -> tuple[str, int]:
        return self.name, self._turns.get(shard, 0) + 1

    def committed(self, shard: ShardKeys) -> None:
        self._turns[shard] = self._turns.get(shard, 0) + 1

    def marks(self) -> Marks:
        """The commits so far."""
        return dict(self._turns)

    def confirm(self, marks: Marks, dead_letters: bool = False) -> None:
        """Return once those commits are as safe as their servers can make them, or raise Unavailable."""
        server = self._store.server
        wanted = {shard: turn for shard, turn in marks.items() if turn > self._confirmed.get(shard, 0)}
        nodes: dict[Any, list[tuple[ShardKeys, int]]] = {}
        for shard, turn in wanted.items():
            nodes.setdefault(server.node_of(shard.fences), []).append((shard, turn))
        if dead_letters:
            nodes.setdefault(server.node_of(self._store.keys.letter_totals), [])
        for node, shards in nodes.items():
            try:
                with server.translated():
                    self._confirm_on(node, shards, dead_letters)
            except Unavailable:
                with suppress(StreamfsError):  # An ordinary call makes a cluster client find the new node.
                    server.call("EXISTS", shards[0][0].state if shards else self._store.keys.meta)
                raise
        self._confirmed.update(wanted)

    def close(self) -> None:
        """Remove this fence, and those that killed workers left long ago."""
        server, cutoff = self._store.server, time.time() - _FORGET_SECONDS
        with suppress(StreamfsError):
            for shard in self._turns:
                names = server.call("ZRANGE", shard.fences, 0, 999)
                old = [name for name in names if int(name.partition(b":")[0]) < cutoff]
                server.call("ZREM", shard.fences, self.name, *old)

    def _confirm_on(self, node: Any, shards: list[tuple[ShardKeys, int]], dead_letters: bool) -> None:
        info = node.info()
        pipeline = node.pipeline(transaction=False)
        for shard, _ in shards:
            pipeline.eval(lua("read_fence"), 2, shard.state, shard.fences, self.name)
        totals = self._store.keys.letter_totals
        if dead_letters and node is self._store.server.node_of(totals):
            pipeline.eval(lua("read_fence"), 2, totals, self._store.keys.letter_order, "")
        version = tuple(int(part) for part in str(info["redis_version"]).split(".")[:2])
        # A failover promotes a replica, whatever the old primary has on disk, so replicas come first.
        replicas = sum(
            info.get(f"slave{i}", {}).get("state") == "online" for i in range(info["connected_slaves"])
        )
        if replicas:
            pipeline.execute_command("WAIT", 1, _WAIT_MILLISECONDS)
        elif info.get("aof_enabled") and version >= (7, 2) and not _never_syncs(node):
            pipeline.execute_command("WAITAOF", 1, 0, _WAIT_MILLISECONDS)
        else:
            pipeline.execute_command("DBSIZE")
        *turns, waited = pipeline.execute()
        if any(stored < turn for stored, (_, turn) in zip(turns, shards, strict=False)):
            self._store.check_alive()
            raise CommitsLost(f"{self._store.server.name} has lost commits in a restart or failover")
        if (waited[0] if isinstance(waited, list) else waited if replicas else 1) < 1:
            raise Unavailable(
                f"{self._store.server.name} did not confirm a write to its disk or a replica in time"
            )


def _never_syncs(node: Any) -> bool:
    from redis import ResponseError

    try:
        return bool(node.config_get("appendfsync").get("appendfsync") == "no")
    except ResponseError:  # managed servers often forbid CONFIG
        return False
