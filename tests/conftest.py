import itertools
import json
import os
import signal
import subprocess
import sys

import pytest

import streamfs
from tests.servers import Cluster, Valkey

_names = (f"test{number}" for number in itertools.count())
# A run in the background ignores Ctrl-C, and the commands that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def _no_outside_store(monkeypatch, tmp_path):
    """A test that names no store gets a folder of its own, and its server is stopped afterwards."""
    monkeypatch.setenv("STREAMFS_URL", str(tmp_path / "store"))
    yield
    streamfs.stop(tmp_path / "store")


@pytest.fixture(scope="session")
def valkey():
    with Valkey() as server:
        yield server


@pytest.fixture(scope="session")
def cluster():
    with Cluster() as servers:
        yield servers


@pytest.fixture
def make_collection(valkey):
    """Makes collections with new names and the given settings, and drops them afterwards."""
    made = []

    def make(url=valkey.url, name=None, **settings):
        made.append(streamfs.Collection(name or next(_names), url, **settings))
        return made[-1]

    yield make
    for collection in made:
        if collection.server.url == valkey.url and collection.exists():
            collection.drop()
        collection.close()


@pytest.fixture
def collection(make_collection):
    return make_collection()


class Command:
    """Runs ``streamfs`` in another process. With a collection, it names that collection and its server."""

    def line(self, *words, on=None):
        place = ["--url", on.server.url, "-c", on.name] if on else []
        return [sys.executable, "-m", "streamfs", *map(str, words), *place]

    def __call__(self, *words, on=None, status=0, **options):
        done = subprocess.run(
            self.line(*words, on=on), capture_output=True, text=True, timeout=120, **options
        )
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        return done

    def json(self, *words, **options):
        return json.loads(self(*words, "--format", "json", **options).stdout)

    def start(self, *words, on=None, **options):
        return subprocess.Popen(self.line(*words, on=on), env=dict(os.environ), **options)


@pytest.fixture
def command():
    return Command()
