"""Kafka, on librdkafka's mock cluster."""

import time
from contextlib import closing

import pytest

from streamfs import InvalidOption, StreamfsError
from streamfs.sources import open_source
from streamfs.sources.address import Address
from streamfs.sources.kafka import configuration
from tests import reference
from tests.servers import wait_until
from tests.sources.brokers import PASSWORD, MockKafka, TlsFront
from tests.sources.queues import Topic
from tests.sources.traffic import Traffic, consuming, encoded

PAGES = encoded({"text": "wheat", "label": "grain"}, {"text": "rates", "label": "money"})


def test_by_default_a_key_is_no_id_and_a_tombstone_deletes_nothing(collection, topic):
    topic.send([*PAGES, None], key="example.org")
    report = collection.consume(topic.url, until_idle=True)
    assert (report.added, report.deleted, report.refused) == (2, 0, 1)
    assert "key_as_id=true" in next(iter(collection.dead_letters())).reason
    assert "key_as_id=true" in collection.dead_letters().replay().errors[0][1]


def test_by_option_the_key_is_the_id_and_a_tombstone_deletes(collection, topic):
    topic.send(PAGES, key="replaced")
    topic.send([PAGES[0], None], key="deleted")
    collection.consume(f"{topic.url}&key_as_id=true", until_idle=True)
    assert collection.stats()["labels"] == {"money": 1}


def test_a_record_is_dated_by_its_timestamp_and_refused_if_that_is_far_ahead(collection, topic):
    topic.send(PAGES[:1], timestamp=1_700_000_000_000)
    topic.send(PAGES[1:], timestamp=round(time.time() + 10 * 86_400) * 1000)
    report = collection.consume(topic.url, until_idle=True)
    assert report.added == 1 and "in the future" in report.errors[0][1]
    assert collection.history("wheat", "1d")[0]["time"].startswith("2023-11-14")


def test_a_topic_that_starts_again_at_offset_zero_has_new_documents(collection):
    for _ in range(2):
        with MockKafka() as broker, closing(Topic(broker, partitions=1, name="pages")) as topic:
            topic.send(PAGES)
            assert collection.consume(topic.url, until_idle=True).added == 2


def test_each_collection_gets_every_message_of_every_topic(make_collection, kafka, topic):
    with closing(Topic(kafka)) as other:
        topic.send(PAGES)
        other.send(PAGES)
    for collection in (make_collection(), make_collection()):
        url = f"kafka://{kafka.address}/{topic.name},{other.name}"
        assert collection.consume(url, until_idle=True).added == 4


def test_start_latest_skips_what_is_already_there(collection, topic):
    topic.send(PAGES)
    assert collection.consume(f"{topic.url}&start=latest", until_idle=True).total == 0
    topic.send(PAGES[:1])
    assert collection.consume(f"{topic.url}&start=latest", until_idle=True).added == 1


def test_partitions_move_as_workers_come_and_go(collection, topic):
    traffic, reports = Traffic(9), []
    with consuming(collection, topic.url):
        with consuming(collection, topic.url, progress=reports.append):
            wait_until(lambda: topic.send(traffic.take(10)) or any(one.total for one in reports), 60)
        topic.send(traffic.take(500))
        wait_until(lambda: topic.left() == 0, 60)
    assert reference.stored(collection) == traffic.counts()


def test_an_outage_of_the_broker_is_waited_out(collection, caplog):
    with MockKafka() as broker, closing(Topic(broker)) as topic, consuming(collection, topic.url):
        topic.send(PAGES)
        wait_until(lambda: topic.left() == 0)
        broker.call("broker_set_down", 1)
        wait_until(lambda: "waiting" in caplog.text)
        broker.call("broker_set_up", 1)
        topic.send(PAGES)
        wait_until(lambda: collection.stats()["documents"] == 4, 60)


def test_tls_checks_the_broker_and_presents_a_certificate(collection, certificates):
    files = f"certfile={certificates}/client.pem&keyfile={certificates}/client.key"
    with MockKafka() as broker:
        with closing(Topic(broker)) as topic:
            topic.send(PAGES)
        with TlsFront(broker, certificates) as front:
            url = f"kafkas://127.0.0.1:{front.port}/{topic.name}?{files}&cafile={certificates}"
            assert collection.consume(f"{url}/ca.pem", until_idle=True).added == 2
            with pytest.raises(StreamfsError, match="certificate verify failed"):
                open_source(f"{url}/other.pem")


@pytest.mark.parametrize(
    ("scheme", "protocol", "mechanism"),
    [("kafka", "sasl_plaintext", "SCRAM-SHA-512"), ("kafkas", "sasl_ssl", "PLAIN")],
)
def test_a_password_is_sent_itself_only_under_tls(scheme, protocol, mechanism):
    config = configuration(Address(f"{scheme}://user:p%40ss@127.0.0.1:9092/pages"), "group")
    assert (config["security.protocol"], config["sasl.mechanism"]) == (protocol, mechanism)
    assert (config["sasl.username"], config["sasl.password"]) == ("user", "p@ss")


def test_a_broker_that_will_not_authenticate_is_an_error_with_no_password(kafka, topic):
    with pytest.raises(StreamfsError, match="SASL") as caught:
        open_source(f"kafka://user:{PASSWORD}@{kafka.address}/{topic.name}")
    assert PASSWORD not in str(caught.value)


@pytest.mark.parametrize(
    "option", ["enable.auto.offset.store=true", "no.such.setting=1", "grop=x", "start=x"]
)
def test_a_wrong_option_is_named(topic, option):
    with pytest.raises(InvalidOption, match=option.partition("=")[0]):
        open_source(f"{topic.url}&{option}")
