"""What a collection's workers are doing, and what it takes up."""

import os
import socket
from typing import Any

import orjson

from streamfs import clock
from streamfs.report import Report
from streamfs.store.catalog import Store

_ALIVE = 15 * clock.SECOND
_FORGET = 3600 * clock.SECOND


def beat(store: Store, worker: str, report: Report) -> None:
    fields = {
        "host": socket.gethostname(),
        "pid": os.getpid(),
        "seen": _server_time(store),
        **report.to_dict(),
    }
    store.server.call("HSET", store.keys.workers, worker, orjson.dumps(fields))


def leave(store: Store, worker: str) -> None:
    """Remove this worker, and any that were killed long ago."""
    cutoff = _server_time(store) - _FORGET
    gone = [name for name, fields in _beats(store).items() if fields["seen"] < cutoff]
    store.server.call("HDEL", store.keys.workers, worker, *gone)


def workers(store: Store) -> list[dict[str, Any]]:
    """The consumers heard from in the last 15 seconds, each with the outcomes of its messages so far."""
    cutoff = _server_time(store) - _ALIVE
    live = (fields for fields in _beats(store).values() if fields["seen"] >= cutoff)
    return [{**fields, "seen": clock.format_time(fields["seen"])} for fields in live]


def writes(store: Store) -> int:
    """How many ids have been committed, ever. Its growth is the collection's throughput."""
    return sum(int(store.server.call("HGET", shard.state, "writes") or 0) for shard in store.shards)


def memory(store: Store) -> dict[str, int]:
    """The bytes that the servers use, for all their data, and their limit, which is 0 for none."""
    infos = store.server.infos()
    return {
        "used": sum(info["used_memory"] for info in infos),
        "limit": sum(info.get("maxmemory", 0) for info in infos),
    }


def _beats(store: Store) -> dict[bytes, dict[str, Any]]:
    return {
        name: orjson.loads(value) for name, value in store.server.call("HGETALL", store.keys.workers).items()
    }


def _server_time(store: Store) -> int:
    """The server's clock, so that workers' own clocks need not agree."""
    node = store.server.node_of(store.keys.workers)
    with store.server.translated():
        seconds, micros = node.time()
    return int(seconds * clock.SECOND + micros)
