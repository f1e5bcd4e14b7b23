"""Real servers that the tests start and own."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
import redis

from streamfs.store.embedded import binary


def wait_until(condition, seconds=30):
    """Poll until the condition gives something true, and return it."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still waiting after {seconds} s"
        time.sleep(0.01)
    return result


def program(name):
    """The path of a program. Without it the test is skipped, except in CI, where it fails."""
    if path := shutil.which(name):
        return path
    return (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Valkey:
    """One server on a loopback port. ``options`` are configuration, with _ for -."""

    def __init__(self, executable=None, **options):
        self.folder = Path(tempfile.mkdtemp(prefix="streamfs-test-"))
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        defaults = {
            "bind": "127.0.0.1",
            "port": self.port,
            "dir": self.folder,
            "appendonly": "yes",
            "save": "",
        }
        self.command = [executable or binary()]
        for name, value in {**defaults, **options}.items():
            self.command += [f"--{name.replace('_', '-')}", str(value)]
        self.client = redis.Redis.from_url(self.url, protocol=2, password=options.get("requirepass"))
        self.start()

    def start(self):
        self.process = subprocess.Popen(self.command, stdout=subprocess.DEVNULL)
        wait_until(self._answers)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.close()
        self.kill()
        shutil.rmtree(self.folder, ignore_errors=True)

    def _answers(self):
        assert self.process.poll() is None, "the server ended"
        try:
            return self.client.ping()
        except redis.ConnectionError:
            return False


class Cluster:
    """Three primaries, each with a replica if asked."""

    def __init__(self, replicas=False, **options):
        options = {"cluster_node_timeout": 1000, "repl_diskless_sync_delay": 0, **options}
        self.nodes = [
            Valkey(cluster_enabled="yes", cluster_port=free_port(), **options)
            for _ in range(6 if replicas else 3)
        ]
        self.url = self.nodes[0].url
        first_bus = self.nodes[0].client.config_get("cluster-port")["cluster-port"]
        for number, node in enumerate(self.nodes):
            if number < 3:
                slots = number * 16384 // 3, (number + 1) * 16384 // 3 - 1
                node.client.execute_command("CLUSTER", "ADDSLOTSRANGE", *slots)
                node.client.execute_command("CLUSTER", "SET-CONFIG-EPOCH", number + 1)
            if number:
                node.client.execute_command("CLUSTER", "MEET", "127.0.0.1", self.nodes[0].port, first_bus)
        wanted = (b"cluster_state:ok", b"cluster_known_nodes:%d" % len(self.nodes))
        wait_until(lambda: all(word in self.ask(node, "INFO") for node in self.nodes for word in wanted))
        wait_until(lambda: all(b"handshake" not in self.ask(node, "NODES") for node in self.nodes))
        for primary, replica in zip(self.nodes, self.nodes[3:], strict=False):
            self.ask(replica, "REPLICATE", self.ask(primary, "MYID"))
        wait_until(
            lambda: all(node.client.info().get("master_link_status") == "up" for node in self.nodes[3:])
        )

    @staticmethod
    def ask(node, *words):
        return node.client.execute_command("CLUSTER", *words)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for node in self.nodes:
            node.__exit__()
