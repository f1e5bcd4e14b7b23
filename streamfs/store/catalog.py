"""Creating, finding and dropping collections."""

import secrets
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import orjson

from streamfs.errors import NoSuchCollection, StreamfsError
from streamfs.settings import Settings
from streamfs.store import keys
from streamfs.store.server import Server

FORMAT = 1


class Store(NamedTuple):
    """One life of a collection, from its creation to its drop."""

    server: Server
    name: str
    epoch: str
    settings: Settings
    keys: keys.CollectionKeys
    shards: list[keys.ShardKeys]

    def shard_of(self, identity: bytes) -> int:
        return zlib.crc32(identity) % len(self.shards)

    def check_alive(self) -> None:
        if not self.server.call("EXISTS", self.shards[0].state):
            raise NoSuchCollection(f"the collection {self.name!r} has been dropped")


def names(server: Server) -> list[str]:
    if server.embedded and not server.embedded.exists():
        return []
    listed = sorted(name.decode() for name in server.call("SMEMBERS", keys.COLLECTIONS))
    return [name for name in listed if server.call("EXISTS", keys.of_collection(name).meta)]


def find(server: Server, name: str) -> Store | None:
    meta_key = keys.of_collection(name).meta
    if server.embedded and not server.embedded.exists():
        return None
    if (stored := server.call("GET", meta_key)) is None:
        return None
    meta: dict[str, Any] = orjson.loads(stored)
    if meta["format"] > FORMAT:
        raise StreamfsError(
            f"the collection {name!r} is stored in format {meta['format']}, and this streamfs reads "
            f"up to format {FORMAT}: upgrade streamfs"
        )
    return _store(server, name, meta["epoch"], Settings.from_dict(meta["settings"]))


def require(server: Server, name: str) -> Store:
    if (store := find(server, name)) is None:
        others = ", ".join(names(server)) or "none"
        raise NoSuchCollection(
            f"there is no collection {name!r} at {server.name}; the collections are: {others}"
        )
    return store


def ensure(server: Server, name: str, settings: Settings) -> Store:
    """The collection, created with these settings unless it exists. Of two creators, one wins whole."""
    while (store := find(server, name)) is None:
        with suppress(AlreadyExists), staged(server, name, settings):
            pass
    return store


class AlreadyExists(StreamfsError):
    """The name is taken."""


@contextmanager
def staged(server: Server, name: str, settings: Settings) -> Iterator[Store]:
    """A new collection that can be written to, but gets its name only if the block succeeds."""
    store = _store(server, name, secrets.token_hex(4), settings)
    meta = orjson.dumps({"format": FORMAT, "epoch": store.epoch, "settings": settings.to_dict()})
    server.check_safe_for_writing()
    _sweep_staged(server)
    try:
        keep_staged(store)
        for shard in store.shards:
            server.call("HSET", shard.state, "head", 0, "nonce", "", "manifest_id", "", "log_weight", 0)
        yield store
        store.check_alive()
        server.call("SADD", keys.COLLECTIONS, name)
    except BaseException:
        with suppress(StreamfsError):
            _delete_shards(store)
        raise
    if not server.call("SETNX", store.keys.meta, meta):
        _delete_shards(store)
        raise AlreadyExists(f"the collection {name!r} already exists")
    server.call("ZREM", keys.STAGED, _staged_name(store))


def keep_staged(store: Store) -> None:
    """Mark a staged collection as in use. One that goes a day unmarked was left by a killed process."""
    store.server.call("ZADD", keys.STAGED, time.time(), _staged_name(store))


def _staged_name(store: Store) -> str:
    return f"{store.name} {store.epoch} {len(store.shards)}"


def _sweep_staged(server: Server) -> None:
    for member in server.call("ZRANGEBYSCORE", keys.STAGED, "-inf", time.time() - 86_400):
        name, epoch, shards = member.decode().split()
        if (named := find(server, name)) is None or named.epoch != epoch:
            _delete_shards(_store(server, name, epoch, Settings(shards=int(shards))))
        server.call("ZREM", keys.STAGED, member)


def drop(store: Store) -> None:
    """Delete everything. The name goes last, so an interrupted drop can be run again."""
    _delete_shards(store)
    store.server.call("UNLINK", *store.keys)
    store.server.call("SREM", keys.COLLECTIONS, store.name)


def _delete_shards(store: Store) -> None:
    for shard in store.shards:
        store.server.call("UNLINK", *shard)
    store.server.call("ZREM", keys.STAGED, _staged_name(store))


def _store(server: Server, name: str, epoch: str, settings: Settings) -> Store:
    shards = [keys.of_shard(name, epoch, shard) for shard in range(settings.shards)]
    return Store(server, name, epoch, settings, keys.of_collection(name), shards)
