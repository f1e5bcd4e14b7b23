import os
import signal
import stat
import subprocess

import pytest

import streamfs
from streamfs import Collection, Unavailable
from streamfs.store.embedded import Embedded
from tests.servers import wait_until


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "store"


def test_it_is_private_and_says_that_it_keeps_running(folder, command):
    assert "streamfs stop" in command("create").stderr
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    with Collection() as collection:
        assert collection.server.client.config_get("port", "appendfsync") == {
            "port": "0",
            "appendfsync": "always",
        }
    assert command("stop").stdout == "stopped\n"
    assert "not running" in command("stop").stdout


def test_a_confirmed_write_survives_sigkill(folder):
    with Collection() as collection:
        collection.add("kept", "a")
        os.kill(int((folder / "valkey.pid").read_text()), signal.SIGKILL)
        wait_until(Embedded(folder).crashed)
        assert collection.stats()["documents"] == 1


def test_a_stopped_server_is_started_by_the_next_use_but_not_by_a_waiting_one(folder):
    with Collection() as collection:
        collection.add("kept", "a")
        assert streamfs.stop()
        with pytest.raises(Unavailable):
            collection.stats()
    with Collection() as collection:
        assert collection.stats()["documents"] == 1


def test_processes_that_start_at_once_get_one_server(command):
    starts = [
        command.start("create", "-c", f"c{n}", stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        for n in range(4)
    ]
    notes = [process.communicate(timeout=60)[1] for process in starts]
    assert sum(b"started" in note for note in notes) == 1
    assert streamfs.collections() == ["c0", "c1", "c2", "c3"]


def test_reading_where_nothing_was_written_starts_and_leaves_nothing(folder, command):
    assert "no collection 'default'" in command("rank", status=1).stderr
    assert command("list").stdout == ""
    assert not folder.exists()


def test_a_folder_with_a_long_or_odd_path_works(tmp_path):
    folder = tmp_path / ("深 \"folder\" 'x' " * 9)
    try:
        with Collection(url=folder) as collection:
            assert collection.add("x", "a").added == 1
    finally:
        assert streamfs.stop(folder)
