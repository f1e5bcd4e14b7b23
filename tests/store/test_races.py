"""The interleavings that would give a wrong count or a leak. Each test forces one."""

import time

import pytest

from streamfs import Collection, NoSuchCollection, StreamfsError, Unavailable, clock
from streamfs.message import Message
from streamfs.store import blocks, compaction, ledger
from streamfs.store.batch import prepare
from streamfs.store.writer import Writer
from tests import reference
from tests.reference import DAY


def document(identity, *tokens, **fields):
    return {"id": identity, "tokens": list(tokens), "labels": ["a"], **fields}


def terms(collection):
    return {row.term: row.documents for row in collection.counts() if row.term and not row.label}


@pytest.fixture
def interrupt(monkeypatch):
    """Runs an action once, just before a collection's next call of a script or command."""

    def arrange(collection, name, action):
        method = "call" if name.isupper() else "script"
        original = getattr(collection.server, method)

        def patched(first, *rest, **options):
            if first == name and (name != "HMGET" or rest[0].endswith("chunks")):
                monkeypatch.setattr(collection.server, method, original)
                action()
            return original(first, *rest, **options)

        monkeypatch.setattr(collection.server, method, patched)

    return arrange


@pytest.fixture
def other(make_collection, collection):
    return make_collection(name=collection.name)


def save(collection):
    """Returns a function that takes the shard back to now, as a failover to a lagging replica does."""
    client, keys = collection.server.client, collection.store().shards[0]
    dumps = {key: client.dump(key) for key in keys}

    def restore():
        client.delete(*keys)
        for key, dump in dumps.items():
            if dump:
                client.restore(key, 0, dump)

    return restore


def chunks(collection):
    return collection.server.client.hlen(collection.store().shards[0].chunks)


def test_an_id_repeated_in_one_batch_counts_its_last_version(collection):
    report = collection.add_many([document("1", "old"), document("1", "new"), document("1", "new")])
    assert (report.added, report.replaced, report.unchanged) == (1, 1, 1)
    assert terms(collection) == {"new": 1}


def test_a_ledger_entry_that_changes_after_it_was_read_is_read_again(collection, other, interrupt):
    collection.add_many([document(str(i), "first") for i in range(20)])
    interrupt(collection, "commit", lambda: other.add(**document("3", "between", time=time.time() + 60)))
    collection.add_many([document(str(i), "second") for i in range(20)])
    assert terms(collection) == {"second": 19, "between": 1}


def test_a_skipped_id_is_checked_too(collection, interrupt):
    collection.create()
    lose = save(collection)
    messages = [Message(document(str(i), "x"), "test", clock.now()) for i in range(20)]
    collection.add_many(messages)
    interrupt(collection, "commit", lose)
    assert collection.add_many(messages).added == 20
    assert terms(collection) == {"x": 20}


def test_a_commit_whose_reply_was_lost_counts_once(collection):
    store = collection.store(create=True)
    batch = prepare(store.settings, [Message(document("1", "x"), "test", clock.now())])
    assert (Writer(store).commit(batch).added, Writer(store).commit(batch).unchanged) == (1, 1)
    assert terms(collection) == {"x": 1}


def test_drop_then_create_shares_nothing(collection, other, make_collection):
    collection.add("running", "a")
    assert terms(collection) == {"running": 1}
    old = collection.store()
    batch = prepare(old.settings, [Message(document("1", "late"), "test", clock.now())])
    other.drop()
    make_collection(name=collection.name, stem="en").add("jumping", "a")
    with pytest.raises(NoSuchCollection):
        Writer(old).commit(batch)
    collection.add("walking", "a")
    assert terms(collection) == {"jump": 1, "walk": 1}
    collection.drop()
    assert collection.server.client.keys(f"streamfs:{{{collection.name}[:}}]*") == []


@pytest.mark.parametrize("commits_after", [0, 1, 2])
def test_a_reader_notices_log_numbers_that_a_failover_reused(collection, other, commits_after):
    collection.add(**document("1", "kept"))
    lose = save(collection)
    collection.add(**document("2", "lost"))
    assert terms(collection) == {"kept": 1, "lost": 1}
    lose()
    for number in range(commits_after):
        other.add(**document(f"new{number}", "new"))
    assert terms(collection) == {"kept": 1, **({"new": commits_after} if commits_after else {})}


def test_a_reader_behind_a_log_that_was_trimmed_empty_loads_again(collection, other):
    collection.add(**document("1", "x"))
    assert terms(collection) == {"x": 1}
    other.add(**document("2", "x"))
    other.compact()
    assert collection.server.client.xlen(collection.store().shards[0].log) == 0
    assert terms(collection) == {"x": 2}


@pytest.mark.parametrize("step", ["write_chunks", "publish_manifest"])
def test_of_two_compactions_one_wins_and_no_chunk_is_left(collection, other, interrupt, step):
    collection.add(**document("1", "x"))
    interrupt(collection, step, lambda: (other.add(**document("2", "x")), other.compact()))
    assert not compaction.compact(collection.store(), collection.store().shards[0])
    assert (terms(collection), chunks(collection)) == ({"x": 2}, 1)


def test_a_compaction_of_commits_that_were_lost_is_not_published(collection, other, interrupt):
    collection.create()
    lose = save(collection)
    collection.add(**document("1", "lost"))
    interrupt(collection, "write_chunks", lambda: (lose(), other.add(**document("2", "new"))))
    assert not compaction.compact(collection.store(), collection.store().shards[0])
    assert terms(collection) == {"new": 1}


def test_a_compaction_whose_chunks_were_lost_is_not_published(collection, interrupt):
    collection.add(**document("1", "x"))
    interrupt(collection, "publish_manifest", save(collection))
    assert not compaction.compact(collection.store(), collection.store().shards[0])
    assert terms(collection) == {"x": 1}


def test_the_chunks_of_a_killed_compaction_are_swept(collection, interrupt):
    def die():
        raise Unavailable("killed")

    collection.add(**document("1", "x"))
    interrupt(collection, "publish_manifest", die)
    with pytest.raises(Unavailable):
        collection.compact()
    collection.compact()
    assert (terms(collection), chunks(collection)) == ({"x": 1}, 1)


def test_a_sweep_from_an_old_manifest_deletes_nothing(collection, other, interrupt):
    collection.add(**document("1", "x"))
    collection.compact()
    lose = save(collection)
    collection.add(**document("2", "x"))
    interrupt(collection, "sweep_chunks", lose)
    collection.compact()
    assert terms(other) == {"x": 1}


def test_a_reader_whose_chunk_vanishes_starts_again(collection, other, interrupt):
    other.add(**document("1", "x"))
    other.compact()
    interrupt(collection, "HMGET", lambda: (other.add(**document("2", "x")), other.compact()))
    assert terms(collection) == {"x": 2}


def test_a_chunk_that_is_gone_for_good_is_an_error_never_empty(collection, other):
    other.add(**document("1", "x"))
    other.compact()
    other.server.client.delete(other.store().shards[0].chunks)
    with pytest.raises(StreamfsError, match="check"):
        terms(collection)


def test_a_writer_with_a_slow_clock_cannot_write_below_the_horizon(make_collection, monkeypatch):
    collection = make_collection(retention="2d").create()
    now = clock.now()
    with monkeypatch.context() as later:
        later.setattr(clock, "now", lambda: now + 10 * DAY * clock.SECOND)
        make_collection(name=collection.name).compact()
    assert collection.add(**document("1", "x")).expired == 1
    assert terms(collection) == {}


def test_a_page_crawled_again_while_it_expires_stays(make_collection, interrupt, monkeypatch):
    collection = make_collection(retention="5d")
    collection.add(**document("1", "old", time=time.time() - 4 * DAY))
    recrawl = prepare(collection.settings, [Message(document("1", "new"), "test", clock.now())])
    slow = Writer(collection.store())
    slow.expire()
    now = clock.now()
    interrupt(
        collection,
        "read_ledger",
        lambda: (monkeypatch.setattr(slow, "expire", lambda: None), slow.commit(recrawl)),
    )
    monkeypatch.setattr(clock, "now", lambda: now + 3 * DAY * clock.SECOND)
    collection.compact()
    assert terms(collection) == {"new": 1}


def test_zero_cells_and_unused_terms_are_dropped(collection):
    collection.add_many([document("1", "stays"), document("2", "goes", labels=["b"])])
    collection.compact()
    collection.delete("2")
    collection.compact()
    store = collection.store()
    (table,) = blocks.read_blocks(
        store, store.shards[0], [blocks.read_manifest(store, store.shards[0]).total]
    )
    assert (table.words, [column[1] for column in table.columns]) == (b"stays\0", ["", "a"])
    assert collection.stats(half_life="1d")["labels"] == {"a": 1}


def test_retention_leaves_nothing_of_old_documents(make_collection, monkeypatch):
    collection = make_collection(retention="2d", shards=2)
    collection.add_many([document(str(i), f"t{i}") for i in range(2500)])
    collection.delete("tombstone")
    collection.compact()
    now = clock.now()
    monkeypatch.setattr(clock, "now", lambda: now + 4 * DAY * clock.SECOND)
    collection.compact()
    store = collection.store()
    assert reference.stored(collection) == {}
    for shard in store.shards:
        assert not collection.server.client.exists(shard.ledger, shard.ages, shard.chunks)
        assert not any(ledger.scan(store, shard))


def test_two_creators_agree_on_one_collection(collection, other, interrupt, valkey):
    interrupt(collection, "SETNX", lambda: other.add("x", "a"))
    collection.add("x", "a")
    with Collection(collection.name, valkey.url) as third:
        assert terms(third) == {"x": 2}
    assert len(valkey.client.keys(f"streamfs:{{{collection.name}:0}}:*:state")) == 1
