"""The examples in scripts/examples that speak HTTP, Scrapy and redis-cli."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

from streamfs import Vocabulary
from tests.servers import program, wait_until

EXAMPLES = Path(__file__).parents[2] / "scripts" / "examples"


def run(*words):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_scrapy_feeds_a_collection_and_a_second_crawl_corrects_it(site, collection, monkeypatch):
    folder, url = site
    monkeypatch.setenv("STREAMFS_URL", collection.server.url)
    pages = {
        f"{name}/{n}.html": word for name, word in (("grain", "wheat"), ("oil", "原油")) for n in range(110)
    }
    for path, word in pages.items():
        (folder / path).parent.mkdir(exist_ok=True)
        (folder / path).write_text(f'<meta charset="utf-8"><p>News of {word} today</p>', encoding="utf-8")
    (folder / "index.html").write_text("".join(f'<a href="{path}">story</a>' for path in pages))
    crawl = sys.executable, EXAMPLES / "crawl_with_scrapy.py", url, "-c", collection.name

    assert run(*crawl) == "220 added, 1 unlabelled\n"
    assert set(collection.rank("chi2", 2).terms) == {"wheat", "原油"}

    (folder / "oil/0.html").unlink()
    (folder / "grain/0.html").write_text("<p>Barley today</p>")
    assert "1 deleted" in run(*crawl)
    assert collection.stats()["labels"] == {"grain": 110, "oil": 109}
    assert collection.explain("wheat")["df"] == 109


def test_redis_cli_produces_and_curl_classifies_and_follows(start_server, collection, tmp_path, monkeypatch):
    program("redis-cli"), program("curl")
    monkeypatch.setenv("STREAMFS_URL", collection.server.url)
    monkeypatch.setenv("STREAMFS_READ_TOKEN", "reader")
    here = f"{start_server(collection, '--consume')[1]}/collections/{collection.name}"
    file = tmp_path / "vocabulary.json"
    follow = ["sh", EXAMPLES / "follow_with_curl.sh", f"{here}/vocabulary?k=10", file]
    with subprocess.Popen(follow, stdout=subprocess.PIPE, text=True, start_new_session=True) as follower:
        try:
            wait_until(file.exists)
            assert Vocabulary.load(file).terms == ()
            run("sh", EXAMPLES / "produce_with_redis_cli.sh", collection.name)
            wait_until(lambda: not any(collection.status()["queue"].values()), 90)
            assert collection.stats()["labels"] == {"grain": 3, "oil": 3}
            wait_until(lambda: Vocabulary.load(file).version == collection.rank(k=10).version)
        finally:
            os.killpg(follower.pid, signal.SIGTERM)
        etags = follower.stdout.read().split()
    assert len(etags) == len(set(etags))
    assert Vocabulary.load(file).transform("Wheat, wheat and crude") == {"wheat": 2, "crude": 1}
    verdict = json.loads(run("sh", EXAMPLES / "classify_with_curl.sh", here, '@ "A barrel" of crude'))
    assert (verdict["label"], verdict["terms"]) == ("oil", 2)
