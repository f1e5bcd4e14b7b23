"""What every source promises, with a single server and with a cluster as the store."""

import json
from contextlib import closing

import pytest

from streamfs.sources import open_source
from streamfs.sources.redis_stream import RedisStream
from tests import reference
from tests.servers import Cluster, Valkey, memory_full, program, wait_until
from tests.sources.queues import Stream
from tests.sources.traffic import Traffic, consuming, encoded


@pytest.fixture(scope="module", params=["single", "cluster", "redis-7.0"])
def servers(request):
    """The store's nodes. They are this module's own, because it fills them."""
    options = {"appendfsync": "always"}
    if request.param == "cluster":
        with Cluster(**options) as cluster:
            yield cluster.nodes
    else:
        with Valkey(program("redis-server") if request.param == "redis-7.0" else None, **options) as server:
            yield [server]


@pytest.fixture
def collection(servers, make_collection):
    return make_collection(servers[0].url, shards=len(servers)).create()


@pytest.fixture(params=["own", "stream", "topic", "amqp_queue"])
def queue(request, collection):
    if request.param == "own":
        with closing(Stream.own(collection)) as own:
            yield own
    else:
        yield request.getfixturevalue(request.param)


def test_everything_is_counted_once_and_acknowledged(collection, queue):
    traffic = Traffic(1, bad=0.002)
    queue.send(traffic.take(4500))
    report = collection.consume(queue.url, until_idle=True)
    assert reference.stored(collection) == traffic.counts()
    assert report.total == 4500 and report.replaced and report.deleted and report.stale
    assert {letter.payload for letter in collection.dead_letters()} == traffic.bad != set()
    assert queue.left() == 0
    assert collection.check().ok


def test_what_is_not_acknowledged_comes_again_and_counts_once(collection, queue):
    queue.send(encoded(*[{"text": "wheat", "label": "grain"}] * 20))
    own = RedisStream(collection.server, collection.store().keys.stream)
    source = open_source(queue.url) if queue.url else own
    taken = []
    with closing(source):
        wait_until(lambda: taken.extend(source.read(0.1).messages) or len(taken) == 20)
    assert collection.add_many(taken).added == 20
    report = collection.consume(queue.url, until_idle=True)
    assert (report.total, report.added) == (20, 0)
    assert collection.stats()["documents"] == 20 and queue.left() == 0


def test_a_full_server_is_waited_for_with_nothing_acknowledged(collection, queue, servers, caplog):
    collection.add("rates rose", "money", id="first")
    traffic = Traffic(2)
    queue.send(traffic.take(100))
    with memory_full(servers):
        with consuming(collection, queue.url):
            wait_until(lambda: "is full" in caplog.text)
            assert collection.rank("df").documents == collection.stats()["documents"] == 1
        wait_until(lambda: queue.left() == 100)
    collection.delete("first")
    collection.consume(queue.url, until_idle=True)
    assert reference.stored(collection) == traffic.counts()


@pytest.mark.parametrize("servers", ["cluster"], indirect=True)
def test_workers_share_a_queue(collection, queue, command):
    traffic = Traffic(3)
    queue.send(traffic.take(6000))
    source = ["--source", queue.url] if queue.url else []
    done = command("consume", *source, "--workers", 2, "--until-idle", "--format", "json", on=collection)
    assert sum(json.loads(done.stdout).values()) >= 6000
    assert reference.stored(collection) == traffic.counts()
    assert queue.left() == 0
