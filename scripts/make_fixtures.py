"""Write the test fixtures of the current store and export formats. Those of earlier formats never change.

Usage: python scripts/make_fixtures.py tests/store/fixtures
"""

import sys
import tempfile
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import msgpack

import streamfs
from streamfs.store import backup, catalog


def fill(collection: streamfs.Collection) -> None:
    collection.add("Wheat exports", "farm/grain", id="1", time="2026-01-01")
    collection.add("wheat 小麦", "farm/grain", id="2", time="2026-01-02")
    collection.delete("gone", time="2026-01-02")
    collection.compact()
    collection.add("The orbit", "space", id="3", time="2026-01-03")
    collection.vocabularies().save("top", collection.rank("df", 1, min_df=1))
    collection.server.client.xadd(collection.store().keys.stream, {"doc": b"{"})
    collection.consume(until_idle=True)


def commands(client: Any) -> Iterator[list[Any]]:
    """Plain commands that make the same keys on any server."""
    for key in sorted(client.keys()):
        match client.type(key):
            case b"string":
                yield ["SET", key, client.get(key)]
            case b"set":
                yield ["SADD", key, *client.smembers(key)]
            case b"hash":
                yield ["HSET", key, *chain(*client.hgetall(key).items())]
            case b"zset":
                yield from (
                    ["ZADD", key, score, member]
                    for member, score in client.zrange(key, 0, -1, withscores=True)
                )
            case b"stream":
                yield from (
                    ["XADD", key, entry, *chain(*fields.items())] for entry, fields in client.xrange(key)
                )


def main(folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as url:
        try:
            settings = {
                "shards": 2,
                "hierarchy": "/",
                "stem": "en",
                "stop_words": ["the"],
                "retention": "500y",
            }
            with streamfs.Collection("fixture", url, **settings) as collection:
                fill(collection)
                with (folder / f"store-{catalog.FORMAT}.msgpack").open("xb") as file:
                    file.write(msgpack.packb(list(commands(collection.server.client))))
                if not (export := folder / f"export-{backup.VERSION}.streamfs").exists():
                    collection.export(export)
        finally:
            streamfs.stop(url)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
