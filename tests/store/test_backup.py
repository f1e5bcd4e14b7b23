import io
import random
import threading
import time
from pathlib import Path

import msgpack
import orjson
import pytest
import zstandard

from streamfs import InvalidFile, StreamfsError
from streamfs.feed import as_messages
from streamfs.message import Message
from streamfs.store import catalog, keys
from streamfs.store.batch import prepare
from streamfs.store.dead_letters import DeadLetters
from streamfs.store.writer import Writer
from tests import reference
from tests.reference import DAY

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.fixture
def filled(make_collection):
    collection = make_collection(hierarchy="/", stem="en")
    documents = reference.generate(random.Random(0), 300, ("a/x", "a/y", "b"))
    collection.add_many({**one, "time": 1_700_000_000 + 3600 * int(one["id"])} for one in documents)
    collection.delete("7")
    return collection


def exported(collection):
    file = io.BytesIO()
    collection.export(file)
    return file.getvalue()


def test_an_import_has_the_same_counts_versions_tombstones_and_extras(
    filled, make_collection, command, tmp_path
):
    DeadLetters(filled.store()).add([(Message(b"{", "queue/1", 5), "not JSON")])
    filled.vocabularies().save("live", filled.rank())
    copy = make_collection()
    command("export", tmp_path / "backup", on=filled)
    command("import", tmp_path / "backup", "--shards", 3, "--bucket", "6h", on=copy)
    assert copy.settings.describe() == {**filled.settings.describe(), "shards": 3, "bucket": "6h"}
    assert reference.stored(copy) == reference.stored(filled)
    assert copy.stats(window="6h", until=1_700_000_000 + DAY)["documents"] == 6
    assert copy.add("old copy", "b", id="7", time=1_700_000_000).stale == 1
    assert copy.add("old copy", "b", id="8", time=1_700_000_000).stale == 1
    assert list(copy.dead_letters()) == list(filled.dead_letters())
    assert copy.vocabularies().load("live").terms == filled.rank().terms
    assert copy.check().ok


def test_an_export_beside_a_writer_is_one_moment(collection, make_collection):
    """The writer rewrites all documents in one commit, so a mixed export would show two terms."""

    committer = Writer(collection.store(create=True))

    def rewrite(number):
        documents = ({"id": str(i), "tokens": [f"v{number}"], "labels": ["a"]} for i in range(1500))
        committer.commit(prepare(collection.settings, list(as_messages(documents))))

    rewrite(0)
    stop = threading.Event()
    writer = threading.Thread(
        target=lambda: [rewrite(n) for n in iter(lambda: stop.is_set() or time.time(), True)]
    )
    writer.start()
    try:
        files = [exported(collection) for _ in range(5)]
    finally:
        stop.set()
        writer.join()
        committer.finish()
    for data in files:
        copy = make_collection()
        copy.restore(io.BytesIO(data))
        assert copy.rank("df").dfs == (1500,)


def test_a_cut_or_damaged_file_is_refused_and_leaves_nothing(filled, make_collection, valkey):
    data, copy = exported(filled), make_collection()
    flipped = data[:-200] + bytes([data[-200] ^ 1]) + data[-199:]
    for bad in (b"", b"id,text\n", data[:50], data[: len(data) // 2], data[:-1], flipped, data + data):
        with pytest.raises(InvalidFile):
            copy.restore(io.BytesIO(bad))
        assert not copy.exists()
        assert valkey.client.keys(f"streamfs:{{{copy.name}[:}}]*") == []


def test_an_import_never_touches_an_existing_collection(filled):
    with pytest.raises(StreamfsError, match="already exists"):
        filled.restore(io.BytesIO(exported(filled)))


def test_what_a_killed_import_left_is_swept_a_day_later(make_collection, valkey):
    collection = make_collection()
    staging = catalog.staged(collection.server, "killed", catalog.Settings())
    state = staging.__enter__().shards[0].state
    make_collection().create()
    assert valkey.client.exists(state)
    valkey.client.zadd(keys.STAGED, dict.fromkeys(valkey.client.zrange(keys.STAGED, 0, -1), 0))
    collection.create()
    assert not valkey.client.exists(state)


def test_newer_formats_are_refused_by_name(collection, make_collection, valkey):
    with pytest.raises(InvalidFile, match="format 99"):
        collection.restore(io.BytesIO(zstandard.compress(msgpack.packb(["streamfs", 99, {}]))))
    meta = collection.create().store().keys.meta
    stored = valkey.client.get(meta)
    valkey.client.set(meta, orjson.dumps({**orjson.loads(stored), "format": 99}))
    with pytest.raises(StreamfsError, match="format 99"):
        make_collection(name=collection.name).rank()
    valkey.client.set(meta, stored)


def check_fixture(collection):
    """Two documents in blocks, one in the log, a tombstone, a dead letter and a stored vocabulary."""
    assert collection.stats()["labels"] == {"farm": 2, "farm/grain": 2, "space": 1}
    assert {one.term: one.df for one in collection.rank("df", min_df=1)} == {
        "wheat": 2,
        "export": 1,
        "小麦": 1,
        "orbit": 1,
    }
    assert collection.rank("df", window="1d", min_df=1).terms == ("orbit",)
    assert [letter.payload for letter in collection.dead_letters()] == [b"{"]
    assert collection.vocabularies().load("top").terms == ("wheat",)
    assert collection.add("wheat", "space", id="gone", time="2026-01-01").stale == 1
    assert collection.add("orbits", "space", id="1").replaced == 1
    assert collection.rank("df", min_df=1).terms == ("orbit", "wheat", "小麦")
    assert collection.check().ok


@pytest.mark.parametrize("version", range(1, catalog.FORMAT + 1))
def test_a_store_of_each_format_opens(make_collection, valkey, version):
    for command in msgpack.unpackb((FIXTURES / f"store-{version}.msgpack").read_bytes()):
        valkey.client.execute_command(*command)
    check_fixture(make_collection(name="fixture"))


def test_an_export_of_each_format_opens(make_collection):
    from streamfs.store.backup import VERSION

    for version in range(1, VERSION + 1):
        collection = make_collection()
        collection.restore(FIXTURES / f"export-{version}.streamfs")
        check_fixture(collection)


def test_an_export_of_identical_pages_stays_within_the_limit_on_expansion(collection, make_collection):
    page = " ".join(f"term{number}" for number in range(8000))
    collection.add_many({"text": page, "label": "same", "id": number} for number in range(500))
    file, copy = io.BytesIO(), make_collection()
    collection.export(file)
    assert copy.restore(io.BytesIO(file.getvalue())).added == 500
