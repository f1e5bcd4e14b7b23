"""Redis Cluster, and what an acknowledgement waits for on each kind of server."""

import time
from contextlib import closing

import pytest

from streamfs import Collection, StreamfsError, limits
from tests import reference
from tests.servers import Cluster, Valkey, program, wait_until
from tests.sources.queues import Stream
from tests.sources.traffic import Traffic, consuming, encoded

WHEAT = {"text": "wheat", "label": "grain"}


@pytest.fixture(scope="module")
def replicated():
    with Cluster(replicas=True) as servers:
        yield servers


@pytest.fixture
def stream(valkey):
    with closing(Stream.foreign(valkey.url)) as made:
        yield made


def calls(server, command):
    return server.client.info("commandstats").get(f"cmdstat_{command}", {}).get("calls", 0)


def test_any_node_names_the_cluster_and_shards_spread_over_it(cluster, make_collection):
    traffic = Traffic(6)
    collection = make_collection(cluster.nodes[0].url, shards=8)
    traffic.take(500)
    collection.publish(traffic.sent)
    collection.consume(until_idle=True)
    assert {cluster.owner(shard.state) for shard in collection.store().shards} == set(cluster.nodes)
    for node in cluster.nodes:
        assert reference.stored(make_collection(node.url, collection.name)) == traffic.counts()
    collection.drop()
    assert not any(node.client.keys(f"streamfs:{{{collection.name}[}}:]*") for node in cluster.nodes)


def test_a_cluster_has_no_databases(cluster):
    with Collection(url=f"{cluster.url}/1") as one, pytest.raises(StreamfsError, match=r"cluster|DB index"):
        one.create()


def test_counting_goes_on_while_acknowledgements_wait_for_a_replica(stream):
    with (
        Valkey(repl_diskless_sync_delay=0) as primary,
        Valkey(replicaof=f"127.0.0.1 {primary.port}") as replica,
        Collection(url=primary.url) as collection,
    ):
        wait_until(lambda: primary.client.info().get("slave0", {}).get("state") == "online")
        with consuming(collection, stream.url):
            replica.client.client_pause(120_000, all=False)
            for count in (1, 2, 3):
                stream.send(encoded(WHEAT))
                wait_until(lambda count=count: collection.stats()["documents"] == count)
            assert stream.left() == 3
            replica.client.client_unpause()
            wait_until(lambda: stream.left() == 0)
        with Collection(url=replica.url) as copy:
            assert copy.rank("df").documents == 3


def test_a_server_that_demands_a_replica_is_waited_for(stream, caplog):
    with Valkey() as server, Collection(url=server.url) as collection, consuming(collection, stream.url):
        server.client.config_set("min-replicas-to-write", 1)
        stream.send(encoded(WHEAT))
        wait_until(lambda: "Not enough good replicas" in caplog.text)
        assert stream.left() == 1
        server.client.config_set("min-replicas-to-write", 0)
        wait_until(lambda: stream.left() == 0)
        assert collection.stats()["documents"] == 1


def test_commits_that_a_restart_loses_are_made_again_before_the_acknowledgement(stream, caplog):
    """The server comes back from a snapshot that it took before the commit, as after a power cut."""
    with Valkey(appendonly="no") as server, Collection(url=server.url) as collection:

        def crash_once(_):
            server.kill()
            server.start()

        collection.create().server.call("SAVE")
        stream.send(encoded(WHEAT))
        assert collection.consume(stream.url, until_idle=True, progress=crash_once).added == 1
        assert "committing them again" in caplog.text and collection.stats()["documents"] == 1


@pytest.mark.parametrize(
    ("executable", "options", "waits"),
    [(None, {}, True), (None, {"appendonly": "no"}, False), ("redis-server", {}, False)],
)
def test_the_disk_is_waited_for_where_the_server_can_promise_it(stream, executable, options, waits):
    with Valkey(executable and program(executable), **options) as server, Collection(url=server.url) as one:
        if executable:
            waits = not server.client.info()["redis_version"].startswith("7.0")
        one.publish([WHEAT])
        assert one.consume(until_idle=True).added == 1 and not calls(server, "waitaof")
        stream.send(encoded(WHEAT))
        assert one.consume(stream.url, until_idle=True).added == 1 and stream.left() == 0
        assert bool(calls(server, "waitaof")) == waits


def test_commits_that_a_failover_loses_are_made_again(replicated, make_collection, stream, caplog):
    collection, traffic = make_collection(replicated.url).create(), Traffic(7, bad=0.02)
    collection.add_many([{"id": "none", "delete": True}], confirm=True)  # The replica now has the collection.
    # With so long a claim time, only the worker that holds the messages can save them.
    with consuming(collection, stream.url.replace("claim=2", "claim=3600")):
        with replicated.failover(collection.store().shards[0].state):
            stream.send(traffic.take(100))
            wait_until(lambda: reference.stored(collection) == traffic.counts())
            assert stream.left() == 100
        wait_until(lambda: stream.left() == 0, 60)
    assert "committing them again" in caplog.text
    assert reference.stored(collection) == traffic.counts()
    assert {letter.payload for letter in collection.dead_letters()} == traffic.bad


def test_a_dead_letter_stays_until_its_replay_is_on_a_replica(replicated, make_collection, monkeypatch):
    collection = make_collection(replicated.url)
    with closing(Stream.own(collection)) as own:
        own.send(encoded({**WHEAT, "time": time.time() + 2 * 86_400}))
    assert collection.consume(until_idle=True).refused == 1
    monkeypatch.setattr(limits, "FUTURE_SECONDS", 3 * 86_400)
    primary = replicated.owner(collection.store().shards[0].state)
    before = calls(primary, "wait")
    assert collection.dead_letters().replay().added == 1
    assert calls(primary, "wait") == before + 1 and len(collection.dead_letters()) == 0


def test_slots_move_under_a_worker_and_a_reader(cluster, make_collection):
    collection, traffic = make_collection(cluster.url, shards=2), Traffic(8)
    with closing(Stream.own(collection)) as own, consuming(collection):
        for key in (own.key, *(shard.state for shard in collection.store().shards)):
            own.send(traffic.take(300), confirm=("PING",))
            collection.rank("df")
            cluster.migrate(key)
        own.send(traffic.take(300), confirm=("PING",))
        wait_until(lambda: own.left() == 0)
    assert reference.stored(collection) == traffic.counts()
