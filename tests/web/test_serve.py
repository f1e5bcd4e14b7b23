"""``streamfs serve`` and ``streamfs demo --web`` as processes."""

import os
import re
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial

import httpx
import pytest

from tests.servers import Valkey, wait_until

get = partial(httpx.get, timeout=60, trust_env=False)
post = partial(httpx.post, timeout=60, trust_env=False)


def test_one_process_consumes_serves_and_stops_cleanly(start_server, collection):
    process, url = start_server(collection, "--consume")
    assert url.startswith("http://127.0.0.1:")
    here = f"{url}/collections/{collection.name}"
    collection.publish([{"text": "wheat", "label": "grain"}] * 3)
    collection.server.call("XADD", collection.store().keys.stream, "*", "doc", "{broken")
    wait_until(lambda: get(f"{here}/stats").json()["documents"] == 3, 90)
    (letter,) = wait_until(lambda: get(f"{here}/dead-letters").json()["dead_letters"])
    assert letter["payload"] == "{broken" and "not valid" in letter["reason"]
    with ThreadPoolExecutor(1) as thread:
        waiting = thread.submit(get, f"{here}/vocabulary?wait=300", headers={"if-none-match": "*"})
        assert not wait([waiting], 1).done
        process.terminate()
        assert waiting.result().status_code == 304
    assert process.wait(60) == 0
    assert collection.status()["workers"] == []


def test_it_starts_without_redis_and_recovers(start_server, make_collection):
    with Valkey(requirepass="hunter2", appendfsync="always") as server:
        collection = make_collection(server.url.replace("//", "//:hunter2@"))
        collection.add("wheat", "grain")
        server.kill()
        _, url = start_server(collection)
        here = f"{url}/collections/{collection.name}"
        for _ in range(2):
            assert get(f"{url}/health").status_code == 200
            assert "streamfs_store_up 0" in get(f"{url}/metrics").text
            for answer in (
                get(f"{url}/ready"),
                get(f"{here}/vocabulary"),
                post(f"{here}/documents", json={}),
            ):
                assert (answer.status_code, answer.headers["retry-after"]) == (503, "1")
                assert "hunter2" not in answer.text
            server.start()
            wait_until(lambda: get(f"{url}/ready").status_code == 200)
            assert wait_until(lambda: get(f"{here}/vocabulary").json().get("documents")) == 1
            server.kill()


def test_tokens_come_from_the_environment(start_server, news, monkeypatch):
    monkeypatch.setenv("STREAMFS_TOKEN", "writer")
    monkeypatch.setenv("STREAMFS_READ_TOKEN", "reader")
    _, url = start_server(news)
    path = f"{url}/collections/{news.name}/documents"
    statuses = [
        post(path, json=[], headers={"authorization": f"Bearer {token}"}).status_code
        for token in ("other", "reader", "writer")
    ]
    assert statuses == [401, 403, 200]


def test_what_stops_it_from_starting_is_one_line(command, collection):
    assert "needs a token" in command("serve", "--host", "0.0.0.0", on=collection, status=2).stderr
    with socket.create_server(("127.0.0.1", 0)) as taken:
        said = command("serve", "--port", taken.getsockname()[1], on=collection, status=1).stderr
    assert "already in use" in said and said.count("\n") == 1


@pytest.mark.parametrize("words", [("--port", 8000), ("--web", "--pause", 1)])
def test_demo_options_that_would_do_nothing_are_refused(command, words):
    assert "--web" in command("demo", *words, status=2).stderr


def test_the_web_demo_drifts_and_leaves_nothing(command, tmp_path, monkeypatch):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    monkeypatch.setenv("TMPDIR", os.fspath(scratch))
    with command.start("demo", "--web", cwd=scratch, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = next(found[0] for line in process.stdout if (found := re.search(r"http://[\d.:]+", line)))
            here = f"{url}/collections/demo"
            assert "<title>streamfs" in get(url).text
            wait_until(lambda: get(f"{here}/status").json()["dead_letters"] == 2, 90)
            writes = get(f"{here}/status").json()["writes"]
            wait_until(lambda: get(f"{here}/status").json()["writes"] > writes)
            trend = get(f"{here}/trending?metric=chi2&k=30&window=40s").json()
            assert len(trend["entering"]) >= 4 and trend["previous"]["documents"]
        finally:
            process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0
    assert list(scratch.iterdir()) == []
