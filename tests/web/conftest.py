import re
import subprocess
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest

import streamfs
from streamfs.web.access import Access
from streamfs.web.service import serving

STORIES = {
    "grain": ["wheat harvest rose", "wheat exports fell", "rain on the wheat harvest", "harvest of corn"],
    "oil": ["crude barrel rose", "crude exports fell", "a barrel of crude", "barrel prices"],
}


@contextmanager
def _served(url, token=None, read_token=None):
    with (
        streamfs.Collection(url=url) as default,
        serving(default, Access(token, read_token), "127.0.0.1", 0, threading.Event()) as address,
        httpx.Client(base_url=address, timeout=60, trust_env=False) as client,
    ):
        yield client


@pytest.fixture(scope="session")
def served():
    """Serves a store from this process, and gives a client."""
    return _served


@pytest.fixture(scope="module")
def client(valkey):
    with _served(valkey.url) as client:
        yield client


@pytest.fixture
def news(collection):
    """Eight documents, one of each label on each of four days."""
    collection.add_many(
        {"id": f"{label}{day}", "text": text, "label": label, "time": f"2020-01-0{day}"}
        for label, texts in STORIES.items()
        for day, text in enumerate(texts, 1)
    )
    return collection


@pytest.fixture
def api(client, collection):
    """A client whose paths start at the test's collection."""
    address = client.base_url.join(f"/collections/{collection.name}/")
    with httpx.Client(base_url=address, timeout=60, trust_env=False) as inner:
        yield inner


@pytest.fixture
def start_server(command):
    """Starts ``streamfs serve``, and gives its process and URL."""
    started = []

    def start(collection, *words, port=0):
        process = command.start(
            "serve", "--port", port, *words, on=collection, stderr=subprocess.PIPE, text=True
        )
        started.append(process)
        for line in process.stderr:
            if found := re.search(r"serving .* at (http\S+)$", line):
                return process, found[1]
        pytest.fail("the server did not start")

    yield start
    for process in started:
        process.kill()
        assert "Traceback" not in process.communicate()[1]


@pytest.fixture
def site(tmp_path):
    """A folder, and the URL of a web site that serves it."""
    folder = tmp_path / "site"
    folder.mkdir()
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever).start()
        yield folder, f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture(autouse=True)
def _no_outside_token(monkeypatch):
    monkeypatch.delenv("STREAMFS_TOKEN", raising=False)
    monkeypatch.delenv("STREAMFS_READ_TOKEN", raising=False)
