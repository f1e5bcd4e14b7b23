import socket
import subprocess
import time
from contextlib import suppress
from urllib.request import urlopen

import orjson
import pytest
from prometheus_client.parser import text_string_to_metric_families

from streamfs.monitor import prometheus
from streamfs.report import OUTCOMES
from streamfs.store.server import Server
from tests.servers import Valkey, free_port, wait_until


def parse(text):
    """By name and label values."""
    samples = (one for family in text_string_to_metric_families(text.decode()) for one in family.samples)
    return {(one.name.removeprefix("streamfs_"), *one.labels.values()): one.value for one in samples}


def scrape(server):
    return parse(prometheus.exposition(server))


def fetch(port):
    with suppress(OSError), urlopen(f"http://127.0.0.1:{port}/metrics", timeout=30) as reply:
        return parse(reply.read())
    return {}


@pytest.fixture
def own():
    with Valkey(maxmemory=64 << 20) as server:
        yield server


@pytest.fixture
def start(command):
    started = []

    def start(*words, on):
        started.append(command.start(*words, on=on, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))

    yield start
    for process in started:
        process.terminate()
        process.wait()


def test_the_figures_are_those_of_the_store(own, make_collection):
    news = make_collection(own.url, "新闻")
    own.client.xadd(news.create().store().keys.stream, {"doc": "{"})
    news.publish([{"text": "wheat", "label": "a"}] * 4)
    news.consume(until_idle=True)
    news.publish([{"text": "corn", "label": "b"}] * 7)
    own.client.xreadgroup("streamfs", "slow", {news.store().keys.stream: ">"}, count=2)
    before = time.time()
    news.vocabularies().save("live", news.rank("df"))
    found = scrape(news.server)
    assert before - 1 <= found.pop(("vocabulary_saved_timestamp_seconds", "新闻", "live")) <= time.time() + 1
    assert found.pop(("store_memory_ratio",)) == found.pop(("store_memory_bytes",)) / (64 << 20) > 0
    assert found == {
        ("store_up",): 1,
        ("store_memory_limit_bytes",): 64 << 20,
        ("collections",): 1,
        ("collections_omitted",): 0,
        ("writes_total", "新闻"): 4,
        ("queue_waiting", "新闻"): 5,
        ("queue_pending", "新闻"): 2,
        ("workers", "新闻"): 0,
        ("dead_letters", "新闻"): 1,
        ("dead_letters_stored_total", "新闻"): 1,
        ("dead_letters_dropped_total", "新闻"): 0,
    }


def test_a_cluster_is_added_up(cluster, make_collection):
    spread = make_collection(cluster.url, shards=6)
    spread.add_many([{"text": "wheat", "label": "a"}] * 50)
    found = scrape(spread.server)
    spread.drop()
    assert (found["store_up",], found["writes_total", spread.name]) == (1, 50)


def test_terms_labels_and_dead_letters_add_no_series(hostile, make_collection):
    empty, found = make_collection().create(), scrape(hostile.server)
    series = [{key[0] for key in found if key[1:] == (one.name,)} for one in (hostile, empty)]
    assert series[0] == series[1] != set()
    assert {value for key in found for value in key[1:]} <= {
        name.decode() for name in hostile.server.client.smembers("streamfs:collections")
    }


def test_collections_and_vocabularies_are_bounded(own, make_collection, monkeypatch):
    monkeypatch.setattr(prometheus, "MAX_COLLECTIONS", 2)
    monkeypatch.setattr(prometheus, "MAX_VOCABULARIES", 3)
    first, *_ = [make_collection(own.url, name).create() for name in "abcde"]
    for name in "zyxwv":
        first.vocabularies().save(name, first.rank("df"))
        time.sleep(0.002)
    found = scrape(first.server)
    assert {value for key in found for value in key[1:]} == set("abxwv")
    assert (found["collections",], found["collections_omitted",]) == (5, 3)


def test_a_collection_that_cannot_be_read_does_not_hide_the_others(own, make_collection):
    good, newer = (make_collection(own.url, name).create() for name in ("good", "newer"))
    own.client.set(newer.store().keys.meta, orjson.dumps({"format": 999}))
    found = scrape(good.server)
    assert (found["store_up",], found["collections_omitted",], found["writes_total", "good"]) == (1, 1, 0)


def test_a_lost_server_is_a_figure(own, make_collection):
    collection = make_collection(own.url).create()
    own.kill()
    assert scrape(collection.server) == {("store_up",): 0}


def test_a_scrape_creates_no_embedded_store(tmp_path):
    assert scrape(Server(tmp_path / "store"))["collections",] == 0
    assert list(tmp_path.iterdir()) == []


def test_the_api_serves_them_and_unknown_paths_add_no_series(start, hostile):
    start("serve", "--port", port := free_port(), on=hostile)
    assert wait_until(lambda: fetch(port))["dead_letters", hostile.name] == 1

    def series_after(path):
        with pytest.raises(OSError, match="404") as refusal:
            urlopen(f"http://127.0.0.1:{port}/{path}")
        refusal.value.close()
        return set(fetch(port))

    for shape in ("{}", "collections/{}/stats"):
        assert series_after(shape.format("one")) == series_after(shape.format("two"))


@pytest.mark.parametrize("workers", [1, 2])
def test_workers_serve_their_outcomes(start, collection, hostile_names, workers):
    collection.publish({"text": "wheat", "label": label} for label in [*hostile_names, None])
    collection.server.client.xadd(collection.store().keys.stream, {"doc": hostile_names[-1]})
    start("consume", "--workers", workers, "--metrics-port", port := free_port(), on=collection)
    expected = {**dict.fromkeys(OUTCOMES, 0), "added": len(hostile_names), "unlabelled": 1, "refused": 1}

    def outcomes():
        return {key[2]: value for key, value in fetch(port).items() if key[0] == "worker_messages_total"}

    wait_until(lambda: outcomes() == expected, 120)
    wait_until(lambda: scrape(collection.server)["workers", collection.name] == workers, 120)
    found = fetch(port)
    assert found["worker_last_commit_timestamp_seconds", collection.name] > 0
    assert {value for key in found for value in key[1:]} == {collection.name, *OUTCOMES}


def test_a_metrics_port_that_is_taken_is_one_line(command, collection):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = command("consume", "--metrics-port", taken.getsockname()[1], on=collection, status=2)
    assert "cannot serve metrics" in done.stderr
    assert done.stderr.count("\n") == 1
