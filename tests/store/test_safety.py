"""Servers that streamfs must refuse or warn about, and secrets that it must keep."""

import pickle
import subprocess

import pytest

from streamfs import Collection, StreamfsError
from tests.servers import Valkey, free_port


def test_a_server_that_may_evict_counters_is_refused():
    with Valkey(maxmemory_policy="allkeys-lru") as server, Collection(url=server.url) as collection:
        with pytest.raises(StreamfsError, match="noeviction"):
            collection.add("x", "a")
        assert server.client.dbsize() == 0


def test_a_server_that_keeps_nothing_on_disk_is_named(caplog):
    with Valkey(appendonly="no") as server, Collection(url=server.url) as collection:
        collection.add("x", "a")
    assert "keeps nothing on disk" in caplog.text


def test_a_password_works_and_stays_out_of_repr_and_pickle():
    with (
        Valkey(requirepass="hunter2") as server,
        Collection(url=f"redis://:hunter2@127.0.0.1:{server.port}") as one,
    ):
        assert one.add("x", "a").added == 1
        assert "hunter2" not in repr(one) + repr(one.store()) + str(one.stats())
        with pytest.raises(TypeError):
            pickle.dumps(one)


@pytest.mark.parametrize(
    "words",
    [
        ("--url", "redis://user:hunter2@127.0.0.1:{closed}"),
        ("--url", "redis://127.0.0.1:{closed}?password=hunter2"),
        ("--url", "redis://user:hunter2@127.0.0.1:{open}"),
        ("--url", "redis://user:hunter2/x@127.0.0.1:{closed}"),
        ("--url", "redis://user:hunter2#x@127.0.0.1:{closed}"),
        ("--url", "unix://:hunter2@/no/such/socket"),
        ("--url", "http://user:hunter2@127.0.0.1:{closed}"),
        ("--url", "user:hunter2@127.0.0.1:{closed}"),
        ("redis://user:hunter2@127.0.0.1:{closed}",),
    ],
)
def test_a_server_that_cannot_be_used_gives_one_line_and_no_password(valkey, command, words):
    words = [word.format(closed=free_port(), open=valkey.port) for word in words]
    done = subprocess.run(command.line("stats", *words), capture_output=True, text=True)
    assert done.returncode in (1, 2)
    assert done.stderr.count("\n") == 1 and "hunter2" not in done.stderr
