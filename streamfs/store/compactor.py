"""When a writer compacts. It does so on a thread of its own, so that commits go on meanwhile."""

import logging
import threading

from streamfs.errors import NoSuchCollection, StreamfsError, Unavailable
from streamfs.store.catalog import Store
from streamfs.store.compaction import compact
from streamfs.store.keys import ShardKeys

log = logging.getLogger("streamfs")
LEAST_WEIGHT = 2_000_000
_OUTRUN = 4


class Compactor:
    """Waiting until the log is as large as the all-time block keeps the cost per document flat.

    A writer with nothing else to do folds sooner, which saves memory and shortens a new reader's start.
    """

    def __init__(self, store: Store) -> None:
        self._store, self._lock = store, threading.Lock()
        self._untidy: set[ShardKeys] = set()
        self._due: dict[ShardKeys, None] = {}
        self._thread: threading.Thread | None = None

    def note(self, shard: ShardKeys, log_weight: int, block_weight: int) -> None:
        """Take the weights that a commit returned. If commits are outrunning compaction, wait for it."""
        if _worth_it(log_weight, block_weight):
            limit = max(LEAST_WEIGHT, block_weight)
            with self._lock:
                self._untidy.add(shard)
                if log_weight >= limit:
                    self._start([shard])
            if log_weight >= _OUTRUN * limit:
                self.wait()

    def settle(self) -> None:
        with self._lock:
            self._start(list(self._untidy))

    def wait(self) -> None:
        if thread := self._thread:
            thread.join()

    def _start(self, shards: list[ShardKeys]) -> None:
        self._due.update(dict.fromkeys(shards))
        if shards and not (self._thread and self._thread.is_alive()):
            thread = threading.Thread(target=self._run, name="streamfs-compactor")
            thread.start()
            self._thread = thread

    def _run(self) -> None:
        while True:
            with self._lock:
                if not self._due:
                    self._thread = None
                    return
                shard = next(iter(self._due))
                del self._due[shard]
                self._untidy.discard(shard)
            try:
                self._compact_if_free(shard)
            except (Unavailable, NoSuchCollection):
                pass  # The commits stand, and a later one will try again.
            except StreamfsError as error:
                log.warning("could not compact %s: %s", self._store.name, error)

    def _compact_if_free(self, shard: ShardKeys) -> None:
        server = self._store.server
        stored = server.call("HMGET", shard.state, "log_weight", "block_weight")
        log_weight, block_weight = (int(weight or 0) for weight in stored)
        # Another compaction may have run since the commit, or a check may be reading the log as it stands.
        if not _worth_it(log_weight, block_weight) or server.call("EXISTS", shard.snapshot):
            return
        milliseconds = 20_000 + (log_weight + block_weight) // 1000
        if server.call("SET", shard.lease, 1, "NX", "PX", milliseconds):
            try:
                compact(self._store, shard, tail=max(LEAST_WEIGHT // 8, block_weight) // 4)
            finally:
                server.call("DEL", shard.lease)


def _worth_it(log_weight: int, block_weight: int) -> bool:
    return log_weight >= max(LEAST_WEIGHT // 8, block_weight // 2)
