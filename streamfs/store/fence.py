"""Knowing that commits will survive a crash or a failover, before anyone else is told that they are stored.

Each commit moves the writer's fence on its shard one turn on, and only from the turn before. To confirm, we
write to the shard, read the fence and wait for the disk or a replica, all on one connection. That wait
covers every earlier write on the node, and a fence that is behind shows that the node has lost a commit.
"""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, NamedTuple

from streamfs.errors import StreamfsError, Unavailable
from streamfs.store.catalog import Store
from streamfs.store.keys import ShardKeys
from streamfs.store.server import lua

Marks = dict[ShardKeys, int]
_WAIT_MILLISECONDS = 10_000
_FORGET_SECONDS = 7 * 86_400


class CommitsLost(Unavailable):
    """The server has lost commits that it had confirmed. Commit them again, behind a new fence."""


class _Check(NamedTuple):
    written: str
    """A hash to write to, in the same slot as the fences."""
    fences: str
    turn: int


class Fence:
    """One thread commits behind it. Another may confirm meanwhile."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.name = f"{int(time.time())}:{os.urandom(8).hex()}"
        self._turns: Marks = {}
        self._confirmed: Marks = {}
        self._letters_life: tuple[object, ...] = ()

    def next_turn(self, shard: ShardKeys) -> tuple[str, int]:
        return self.name, self._turns.get(shard, 0) + 1

    def committed(self, shard: ShardKeys) -> None:
        self._turns[shard] = self._turns.get(shard, 0) + 1

    def marks(self) -> Marks:
        """The commits so far."""
        return dict(self._turns)

    def before_dead_letters(self) -> None:
        """Dead letters move no fence. They are safe for as long as their node is the one that it is now."""
        self._letters_life = self._letters_life or self._life_of_letters()

    def check_dead_letters(self) -> None:
        if self._letters_life and self._letters_life != self._life_of_letters():
            raise CommitsLost(
                f"{self._store.server.name} may have lost dead letters in a restart or failover"
            )

    def confirm(self, marks: Marks, dead_letters: bool = False) -> None:
        """Return once those commits are as safe as their servers can make them, or raise Unavailable."""
        server, keys = self._store.server, self._store.keys
        wanted = {shard: turn for shard, turn in marks.items() if turn > self._confirmed.get(shard, 0)}
        checks = [_Check(shard.state, shard.fences, turn) for shard, turn in wanted.items()]
        if dead_letters:
            checks.append(_Check(keys.letter_totals, keys.letter_order, 0))
        nodes: dict[Any, list[_Check]] = {}
        for check in checks:
            nodes.setdefault(server.node_of(check.fences), []).append(check)
        if len(nodes) > 1:  # Each may take a second to reach its disk.
            with ThreadPoolExecutor(len(nodes), "streamfs") as threads:
                list(threads.map(self._confirm_on, nodes, nodes.values()))
        elif nodes:
            self._confirm_on(*nodes.popitem())
        if dead_letters:
            self.check_dead_letters()
        self._confirmed.update(wanted)

    def close(self) -> None:
        """Remove this fence, and those that killed workers left long ago."""
        server, cutoff = self._store.server, time.time() - _FORGET_SECONDS
        with suppress(StreamfsError):
            for shard in self._turns:
                names = server.call("ZRANGE", shard.fences, 0, 999)
                old = [name for name in names if int(name.partition(b":")[0]) < cutoff]
                server.call("ZREM", shard.fences, self.name, *old)

    def _confirm_on(self, node: Any, checks: list[_Check]) -> None:
        server = self._store.server
        with server.translated():
            wait = _wait_command(node)
            pipeline = node.pipeline(transaction=False)
            for check in checks:
                pipeline.eval(lua("read_fence"), 2, check.written, check.fences, self.name)
            if wait:
                pipeline.execute_command(*wait, _WAIT_MILLISECONDS)
            replies = pipeline.execute()
        if any(stored < check.turn for stored, check in zip(replies, checks, strict=False)):
            self._store.check_alive()
            raise CommitsLost(f"{server.name} has lost commits in a restart or failover")
        if wait and not (replies[-1] if wait[0] == "WAIT" else replies[-1][0]):
            place = "a replica" if wait[0] == "WAIT" else "its disk"
            raise Unavailable(f"{server.name} did not get a write to {place} in time")

    def _life_of_letters(self) -> tuple[object, ...]:
        server = self._store.server
        with server.translated():
            info = server.node_of(self._store.keys.letter_totals).info()
        return info.get("run_id"), info.get("master_replid")


def _wait_command(node: Any) -> tuple[Any, ...]:
    """The best promise that a node can give now, if it can give any."""
    info = node.info()
    # A failover promotes a replica, whatever the old primary has on disk, so replicas come first.
    replicas = (info.get(f"slave{number}", {}) for number in range(info.get("connected_slaves", 0)))
    if any(replica.get("state") == "online" for replica in replicas):
        return "WAIT", 1
    version = tuple(int(part) for part in str(info["redis_version"]).split(".")[:2])
    if info.get("aof_enabled") and version >= (7, 2) and not _never_syncs(node):
        return "WAITAOF", 1, 0
    return ()


def _never_syncs(node: Any) -> bool:
    from redis import ResponseError

    try:
        return bool(node.config_get("appendfsync").get("appendfsync") == "no")
    except ResponseError:  # managed servers often forbid CONFIG
        return False
