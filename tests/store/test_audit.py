import random
import threading

import pytest

from streamfs import clock
from streamfs.message import Message
from streamfs.store import blocks, compactor
from streamfs.store.batch import prepare
from streamfs.store.snapshot import Snapshot
from streamfs.store.writer import Writer
from tests import reference


def false_delta(collection, shard):
    """Counts a document that the ledger then forgets."""
    store = collection.store()
    Writer(store).commit(
        prepare(store.settings, [Message({"text": "ghost", "label": "a"}, "ghost", clock.now())])
    )
    collection.server.client.hdel(shard.ledger, "ghost")


def lost_chunks(collection, shard):
    collection.server.client.delete(shard.chunks)


def garbled_bucket(collection, shard):
    block = next(iter(blocks.read_manifest(collection.store(), shard).buckets.values()))
    collection.server.client.hset(shard.chunks, block.chunks[0], b"garbage")


def lost_log(collection, shard):
    collection.server.client.xtrim(shard.log, 0, approximate=False)


@pytest.mark.parametrize("damage", [false_delta, lost_chunks, garbled_bucket, lost_log])
def test_check_finds_damage_and_repair_mends_it_for_live_readers_too(
    collection, make_collection, command, damage
):
    documents = reference.generate(random.Random(0), 100)
    collection.add_many({**one, "time": 1e9 + 5000 * int(one["id"])} for one in documents[:80])
    collection.compact()
    collection.add_many(documents[80:])
    reader = make_collection(name=collection.name)
    reader.rank()
    damage(collection, collection.store().shards[0])
    reader.rank()
    assert not command.json("check", on=collection, status=1)["ok"]
    assert collection.check(repair=True).repaired
    assert collection.check() == (True, 100, 0, [], False)
    assert reference.stored(reader) == reference.stored(reader, window="100y") == reference.recount(documents)


def test_check_and_repair_are_right_beside_a_live_writer(collection, monkeypatch):
    monkeypatch.setattr(compactor, "LEAST_WEIGHT", 2000)
    latest = {one["id"]: one for one in reference.generate(random.Random(0), 3000)}
    collection.add_many(latest.values())
    false_delta(collection, collection.store().shards[0])
    stop, chance = threading.Event(), random.Random(1)

    def write():
        while not stop.is_set():
            batch = [{**one, "id": str(chance.randrange(4000))} for one in reference.generate(chance, 30)]
            collection.add_many(batch)
            latest.update((one["id"], one) for one in batch)

    writer = threading.Thread(target=write)
    writer.start()
    try:
        assert collection.check(repair=True).repaired
        assert all(collection.check().ok for _ in range(10))
    finally:
        stop.set()
        writer.join()
    assert reference.stored(collection) == reference.recount(list(latest.values()))


def test_a_snapshot_keeps_what_expires_while_it_is_read(make_collection, monkeypatch):
    collection = make_collection(retention="2d")
    collection.add("x", "a", id="old")
    store, now = collection.store(), clock.now()
    with Snapshot(store, store.shards[0]) as snapshot:
        monkeypatch.setattr(clock, "now", lambda: now + 5 * reference.DAY * clock.SECOND)
        collection.add("y", "a", id="new")
        assert [identity for batch in snapshot.batches() for identity, _ in batch] == [b"old"]
