"""A real RabbitMQ."""

import time
from contextlib import closing

import pytest

from streamfs import StreamfsError
from streamfs.sources import open_source
from tests import reference
from tests.servers import wait_until
from tests.sources.brokers import PASSWORD
from tests.sources.queues import Queue
from tests.sources.traffic import Traffic, consuming, encoded

PAGES = encoded({"text": "wheat", "label": "grain"}, {"text": "rates", "label": "money"})


def take(source, count):
    deliveries = []
    wait_until(
        lambda: deliveries.append(source.read(0.1)) or sum(len(d.messages) for d in deliveries) >= count
    )
    return deliveries


@pytest.mark.parametrize("kind", ["classic", "quorum"])
def test_no_more_than_the_prefetch_is_held(collection, rabbitmq, kind):
    with closing(Queue(rabbitmq, kind)) as queue:
        queue.send(PAGES * 25)
        with closing(open_source(url := f"{queue.url}&prefetch=10")) as source:
            take(source, 10)
            assert source.read(0.2).messages == [] and queue.left() == 40
        wait_until(lambda: queue.left() == 50)
        assert collection.consume(url, until_idle=True).added == 50


def test_heartbeats_go_on_during_long_work(amqp_queue):
    amqp_queue.send(PAGES)
    with closing(open_source(amqp_queue.url)) as source:
        deliveries = take(source, 2)
        time.sleep(7)  # The broker ends a connection that has missed two heartbeats of two seconds.
        for delivery in deliveries:
            source.acknowledge(delivery)
        assert source.idle()
    assert amqp_queue.left() == 0


def test_messages_with_no_id_or_a_reused_one_are_all_counted(collection, amqp_queue):
    amqp_queue.send(PAGES * 2, message_id=None)
    amqp_queue.send(PAGES, message_id="1")
    assert collection.consume(amqp_queue.url, until_idle=True).added == 6


def test_the_producers_timestamp_orders_versions(collection, amqp_queue):
    amqp_queue.send(encoded({"id": "a", "text": "x", "label": "new"}), timestamp=1_700_000_001)
    amqp_queue.send(encoded({"id": "a", "text": "x", "label": "old"}), timestamp=1_700_000_000)
    collection.consume(amqp_queue.url, until_idle=True)
    assert collection.stats()["labels"] == {"new": 1}


def test_a_restart_of_the_broker_is_waited_out(collection, rabbitmq, caplog):
    traffic = Traffic(10)
    with closing(Queue(rabbitmq)) as queue, consuming(collection, queue.url):
        queue.send(traffic.take(3000))
        wait_until(lambda: collection.status()["writes"])
        queue.close()
        rabbitmq.kill()
        wait_until(lambda: "waiting" in caplog.text)
        rabbitmq.start()
        queue.connect()
        queue.send(traffic.take(100))
        right = traffic.counts()
        wait_until(lambda: reference.stored(collection) == right, 120)


@pytest.mark.parametrize("told", [True, False])
def test_a_queue_that_is_declared_again_is_read_again(collection, amqp_queue, monkeypatch, told):
    if not told:
        monkeypatch.setattr("streamfs.sources.rabbitmq._Link.cancel", lambda *_: None)
        monkeypatch.setattr("streamfs.sources.rabbitmq._PROBE_SECONDS", 0.5)
    with consuming(collection, amqp_queue.url):
        amqp_queue.send(PAGES)
        wait_until(lambda: collection.stats()["documents"] == 2)
        amqp_queue.channel.queue_delete(amqp_queue.name)
        amqp_queue.channel.queue_declare(amqp_queue.name, durable=True)
        amqp_queue.send(PAGES)
        wait_until(lambda: collection.stats()["documents"] == 4)


def test_tls_works_with_a_password_or_a_certificate(collection, rabbitmq, amqp_queue, certificates):
    place = f"127.0.0.1:{rabbitmq.tls_port}?queue={amqp_queue.name}&cafile={certificates}/ca.pem"
    files = f"certfile={certificates}/client.pem&keyfile={certificates}/client.key"
    for url in (f"amqps://client:{PASSWORD}@{place}", f"amqps://{place}&{files}"):
        amqp_queue.send(PAGES)
        assert collection.consume(url, until_idle=True).added == 2


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("amqp://client:{password}x@127.0.0.1:{port}?queue={queue}", "refused the user or password"),
        ("amqp://client:{password}@127.0.0.1:{port}?queue=missing", "no queue 'missing'"),
        ("amqp://client:{password}@127.0.0.1:{port}/elsewhere?queue={queue}", "elsewhere"),
        ("amqp://client:{password}@127.0.0.1:{port}?queue={queue}&prefech=1", "no option 'prefech'"),
        ("amqps://client:{password}@127.0.0.1:{tls}?queue={queue}&cafile={files}/other.pem", "verify failed"),
        ("amqps://client:{password}@localhost:{tls}?queue={queue}&cafile={files}/ca.pem", "mismatch|refused"),
    ],
)
def test_a_mistake_is_named_and_creates_nothing(collection, rabbitmq, amqp_queue, certificates, url, cause):
    places = {"port": rabbitmq.port, "tls": rabbitmq.tls_port, "files": certificates}
    with pytest.raises(StreamfsError, match=cause) as caught:
        collection.consume(url.format(password=PASSWORD, queue=amqp_queue.name, **places), until_idle=True)
    assert PASSWORD not in str(caught.value) and not collection.exists()
