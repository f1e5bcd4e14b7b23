"""The consumer on a collection's own stream."""

import json
import os
import signal
import subprocess
import time
from contextlib import closing, contextmanager

import pytest

from streamfs import Collection, NoSuchCollection, clock, limits
from streamfs.sources.redis_stream import CLAIM_SECONDS, RedisStream
from streamfs.store import blocks, compactor
from tests import reference
from tests.servers import Valkey, memory_full, wait_until
from tests.sources.queues import Stream
from tests.sources.traffic import Traffic, consuming, encoded

WHEAT = {"text": "wheat", "label": "grain"}


@pytest.fixture
def queue(collection):
    with closing(Stream.own(collection)) as own:
        yield own


@contextmanager
def running(command, collection, *words):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with command.start("consume", "--format", "json", *words, on=collection.create(), **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def documents(collection):
    return collection.stats()["documents"]


def pids(collection):
    return {worker["pid"] for worker in collection.status()["workers"]}


def test_one_document_is_counted_without_waiting_for_more(collection, queue):
    batches = []
    with consuming(collection, progress=batches.append) as consumer:
        for count in (1, 2, 3):
            queue.send(encoded(WHEAT))
            wait_until(lambda count=count: documents(collection) == count)
        assert pids(collection) == {os.getpid()}
    assert [batch.added for batch in batches] == [1, 1, 1] and consumer.result().added == 3
    assert pids(collection) == set() and queue.server.call("XINFO CONSUMERS", queue.key, queue.group) == []


def test_a_dead_workers_messages_are_taken_over_but_a_busy_ones_are_not(collection, queue, valkey):
    queue.send(encoded(*[WHEAT] * 300))
    valkey.client.xgroup_create(queue.key, queue.group, 0)
    ids = [one for one, _ in valkey.client.xreadgroup(queue.group, "dead", {queue.key: ">"})[0][1]]
    with closing(RedisStream(collection.server, queue.key)) as source:
        assert source.read(0).messages == [] and not source.idle()
    assert CLAIM_SECONDS * 1.1 < 15  # Workers look ten times in a claim time.
    valkey.client.xclaim(queue.key, queue.group, "dead", 0, ids, idle=round(CLAIM_SECONDS * 1000) - 300)
    assert collection.consume(until_idle=True).added == 300
    assert queue.left() == 0


def test_only_what_every_group_has_acknowledged_is_trimmed(collection, queue, valkey):
    client = valkey.client
    queue.send(encoded(*[WHEAT] * 10))
    client.xgroup_create(queue.key, "archive", 0)
    ids = [one for one, _ in client.xreadgroup("archive", "one", {queue.key: ">"}, 6)[0][1]]
    client.xack(queue.key, "archive", *ids[:4], ids[5])
    collection.consume(until_idle=True)
    assert client.xlen(queue.key) == 6 and client.xrange(queue.key)[0][0] == ids[4]
    client.xgroup_destroy(queue.key, "archive")
    queue.send(encoded(WHEAT))
    collection.consume(until_idle=True)
    assert client.xlen(queue.key) == 0 and documents(collection) == 11


def test_a_pending_message_that_someone_trimmed_is_reported(collection, queue, valkey, caplog):
    queue.send(encoded(WHEAT, WHEAT))
    with closing(RedisStream(collection.server, queue.key)) as source:
        source.read(0)
    valkey.client.xtrim(queue.key, 1, approximate=False)
    assert collection.consume(until_idle=True).added == 1
    assert "1 messages were trimmed" in caplog.text


def test_a_deleted_stream_is_joined_again(collection, queue, valkey):
    with consuming(collection):
        wait_until(lambda: valkey.client.exists(queue.key))
        valkey.client.delete(queue.key)
        queue.send(encoded(WHEAT))
        wait_until(lambda: documents(collection) == 1)


def test_dropping_the_collection_ends_its_workers(collection, queue, valkey):
    with pytest.raises(NoSuchCollection), consuming(collection) as consumer:
        queue.send(encoded(WHEAT))
        wait_until(lambda: queue.left() == 0)
        collection.drop()
        consumer.exception(60)
    assert not collection.exists()


def test_an_idle_worker_compacts(collection, queue, monkeypatch):
    monkeypatch.setattr(compactor, "LEAST_WEIGHT", 8000)  # At this weight it would compact even if busy.
    queue.send(encoded({"tokens": [f"t{n}" for n in range(1000)], "label": "a"}))
    store = collection.store()
    with consuming(collection):
        assert wait_until(lambda: blocks.read_manifest(store, store.shards[0]).total).weight < 8000


def test_a_restart_of_the_server_is_waited_out(caplog):
    traffic = Traffic(4)
    with (
        Valkey(appendfsync="always") as server,
        Collection(url=server.url) as collection,
        closing(Stream.own(collection)) as queue,
        consuming(collection),
    ):
        queue.send(traffic.take(500))
        wait_until(lambda: queue.left() == 0)
        server.kill()
        wait_until(lambda: "waiting" in caplog.text)
        server.start()
        queue.send(traffic.take(500), confirm=("WAITAOF", 1, 0, 0))
        wait_until(lambda: queue.left() == 0)
        assert reference.stored(collection) == traffic.counts()


def test_a_worker_starts_a_killed_embedded_server_again(tmp_path):
    with Collection() as collection, consuming(collection) as consumer:
        collection.publish([WHEAT])
        wait_until(lambda: documents(collection) == 1)
        pid_file = tmp_path / "store" / "valkey.pid"
        os.kill(int(killed := pid_file.read_text()), signal.SIGKILL)
        wait_until(lambda: pid_file.read_text() not in ("", killed))
        assert documents(collection) == 1
        collection.publish([WHEAT])
        wait_until(lambda: documents(collection) == 2)
    assert consumer.result().added == 2


def test_a_full_server_resumes_when_a_collection_is_dropped(caplog):
    with Valkey() as server, Collection("new", server.url) as new, Collection("old", server.url) as old:
        old.add_many({"tokens": [os.urandom(500).hex() for _ in range(20)], "label": "a"} for _ in range(400))
        old.compact()
        new.publish([WHEAT] * 5)
        server.client.config_set("maxmemory", server.client.info()["used_memory"] - (4 << 20))
        with consuming(new):
            wait_until(lambda: "is full" in caplog.text)
            assert sum(new.status()["queue"].values()) == 5 and old.rank("df", 1).documents == 400
            old.drop()
            wait_until(lambda: documents(new) == 5)


def test_a_bad_message_is_not_acknowledged_until_its_dead_letter_is_stored(collection, queue, valkey, caplog):
    collection.consume(until_idle=True)
    queue.send([b"{"])
    with memory_full([valkey]), consuming(collection):
        wait_until(lambda: "is full" in caplog.text)
    assert queue.left() == 1
    assert collection.consume(until_idle=True).refused == len(collection.dead_letters()) == 1


def test_bad_messages_are_set_aside_with_reasons_and_the_rest_is_counted(collection, queue):
    bad = {
        "not valid msgpack or JSON": b"\xc1\xff",
        "must be an object": b"[1]",
        "no content": encoded({"label": "a"})[0],
        "must be a string": encoded({"text": 5, "label": "a"})[0],
        "limit is 1,000": encoded({"text": "x", "labels": list(range(1001))})[0],
        "in the future": encoded({**WHEAT, "time": "2999-01-01"})[0],
        "limit of 16 MiB": encoded({"text": "x" * limits.MESSAGE_BYTES, "label": "a"})[0],
    }
    queue.send([*encoded(WHEAT), *bad.values(), *encoded(WHEAT, {"text": "no label"})])
    report = collection.consume(until_idle=True)
    assert (report.added, report.refused, report.unlabelled, queue.left()) == (2, len(bad), 1, 0)
    for letter, (reason, payload) in zip(collection.dead_letters(), bad.items(), strict=True):
        assert reason in letter.reason and letter.payload == payload[: 64 << 10]
    assert collection.dead_letters().replay().refused == len(collection.dead_letters()) == len(bad)


def test_a_replay_counts_what_has_become_valid_but_undoes_nothing_newer(collection, queue, monkeypatch):
    ahead = {**WHEAT, "time": time.time() + 2 * 86_400}
    queue.send([*encoded({**ahead, "id": "early"}, {**ahead, "id": "corrected"}), b"{"])
    assert collection.consume(until_idle=True).refused == 3
    collection.add("rates", "money", id="corrected")
    monkeypatch.setattr(limits, "FUTURE_SECONDS", 3 * 86_400)
    report = collection.dead_letters().replay()
    assert (report.added, report.stale, report.refused) == (1, 1, 1)
    assert collection.stats()["labels"] == {"grain": 1, "money": 1}
    assert [letter.payload for letter in collection.dead_letters()] == [b"{"]


@pytest.mark.parametrize(("limit", "value"), [("DEAD_LETTERS", 5), ("DEAD_LETTER_BYTES", 56_000)])
def test_dead_letters_cannot_fill_the_server(collection, queue, monkeypatch, limit, value):
    monkeypatch.setattr(limits, limit, value)
    payloads = [b"bad %d" % number + b"." * 10_000 for number in range(20)]
    queue.send(payloads)
    collection.consume(until_idle=True)
    assert [letter.payload for letter in collection.dead_letters()] == payloads[-5:]
    assert collection.status()["dead_letters_dropped"] == 15


def test_the_dead_letters_command_lists_replays_and_clears(collection, queue, command):
    queue.send([b"\x1b[2J{"])
    collection.consume(until_idle=True)
    listed = command("dead-letters", on=collection).stdout
    assert "not valid" in listed and "\x1b" not in listed
    assert command.json("dead-letters", "--replay", on=collection, status=1)["refused"] == 1
    assert command.json("dead-letters", "--clear", on=collection) == {"cleared": 1}


def test_a_message_from_the_stream_takes_the_streams_time(collection, queue):
    before = clock.now()
    collection.add("rates", "money", id="page")
    collection.publish([{**WHEAT, "id": "page"}, {**WHEAT, "id": "page", "time": before / 1e6 - 60}])
    report = collection.consume(until_idle=True)
    assert (report.replaced, report.stale) == (1, 1)


@pytest.mark.parametrize("workers", [1, 2])
def test_sigterm_finishes_what_was_taken_and_leaves_the_rest(collection, queue, command, workers):
    traffic = Traffic(5)
    queue.send(traffic.take(20_000))
    with running(command, collection, "--workers", workers) as process:
        wait_until(lambda: collection.status()["writes"], 120)
        process.terminate()
        output, errors = process.communicate(timeout=120)
    assert (process.returncode, errors) == (0, "")
    status = collection.status()
    assert status["queue"] == {"waiting": 20_000 - sum(json.loads(output).values()), "pending": 0}
    assert status["workers"] == []
    collection.consume(until_idle=True)
    assert reference.stored(collection) == traffic.counts()


def test_a_killed_worker_is_replaced_and_none_outlives_a_killed_parent(collection, command):
    with running(command, collection, "--workers", 2) as process:
        first = wait_until(lambda: len(found := pids(collection)) == 2 and found, 120)
        os.kill(killed := min(first), signal.SIGKILL)
        wait_until(lambda: pids(collection) - first, 120)
        process.kill()
        errors = process.communicate(timeout=120)[1]  # The workers hold standard error open until they end.
    assert "starting another" in errors and pids(collection) <= {killed}


def test_an_error_in_several_workers_is_told_once(collection, command):
    with running(command, collection, "--workers", 2) as process:
        wait_until(lambda: len(pids(collection)) == 2, 120)
        collection.drop()
        errors = process.communicate(timeout=120)[1]
    assert process.returncode == 1 and errors.count("has been dropped") == 1
