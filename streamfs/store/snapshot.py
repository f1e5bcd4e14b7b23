"""A shard's ledger as it was at one commit, read while writers carry on."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any, Self

from streamfs.errors import StreamfsError, Unavailable
from streamfs.store import ledger
from streamfs.store.blocks import Position
from streamfs.store.catalog import Store
from streamfs.store.keys import ShardKeys

_LIFE_MILLISECONDS = 60_000  # after its last page, in case its reader is killed
_BATCH_BYTES = 4 << 20


class Snapshot:
    """While it is open, a commit first saves each entry that it changes. A shard has one at a time."""

    def __init__(self, store: Store, shard: ShardKeys) -> None:
        self._store, self._shard, self._token = store, shard, os.urandom(8)

    def __enter__(self) -> Self:
        keys, deadline = (self._shard.state, self._shard.snapshot), time.monotonic() + 75
        while not (
            reply := self._store.server.script("begin_snapshot", keys, self._token, _LIFE_MILLISECONDS)
        ):
            if time.monotonic() > deadline:
                raise Unavailable(f"another check or export of {self._store.name!r} is still running")
            time.sleep(0.05)
        head, nonce, repairs, weight = reply
        self.position, self.log_weight = Position(int(head), nonce, int(repairs)), int(weight)
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(StreamfsError):
            self._store.server.script("read_snapshot", (self._shard.snapshot,) * 2, self._token, 0)

    def batches(self) -> Iterator[list[tuple[bytes, bytes]]]:
        """Each id once, with its entry. Tombstones are included."""
        seen, size = {b""}, 0
        batch: list[tuple[bytes, bytes]] = []
        for key in (self._shard.ledger, self._shard.snapshot):
            for page in ledger.pages(partial(self._page, key)):
                for identity, entry in page:
                    if entry and identity not in seen:
                        seen.add(identity)
                        batch.append((identity, entry))
                        size += len(entry) + 1000
                if size > _BATCH_BYTES:
                    yield batch
                    batch, size = [], 0
        yield batch

    def _page(self, key: str, cursor: bytes, count: int) -> Any:
        arguments = self._token, _LIFE_MILLISECONDS, cursor, count
        if (
            page := self._store.server.script("read_snapshot", (self._shard.snapshot, key), *arguments)
        ) is None:
            self._store.check_alive()
            raise Unavailable("the snapshot lapsed, in a restart or after a minute's pause: run it again")
        return page
