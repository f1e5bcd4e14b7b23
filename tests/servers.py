"""Real servers that the tests start and own."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
import redis
from redis.crc import key_slot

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
    """A port below those that outgoing connections take, so that it is still free at a restart."""
    while True:
        port = 12_000 + secrets.randbelow(20_000)
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return port


def certificates(folder):
    """Make ca.pem, and server and client .pem and .key signed by it, and other.pem, which signed nothing."""

    def make(name, *more):
        files = "-keyout", f"{name}.key", "-out", f"{name}.pem", "-subj", f"/CN={name}"
        key = "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes"
        line = [program("openssl"), "req", "-x509", "-days", "2", *key, *files, *more]
        subprocess.run(line, cwd=folder, check=True, capture_output=True)

    for name in ("ca", "other"):
        make(name, "-addext", "keyUsage=critical,keyCertSign")
    leaf = "-addext", "basicConstraints=CA:FALSE", "-addext", "subjectAltName=IP:127.0.0.1"
    for name in ("server", "client"):
        make(name, "-CA", "ca.pem", "-CAkey", "ca.key", *leaf)
    return folder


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
        quick = {"cluster_node_timeout": 2000, "repl_diskless_sync_delay": 0, "repl_ping_replica_period": 1}
        options = {**quick, **options}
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
        if replicas:
            self.await_replicas()

    @staticmethod
    def ask(node, *words):
        return node.client.execute_command("CLUSTER", *words)

    def primaries(self):
        return [node for node in self.nodes if node.client.info("replication")["role"] == "master"]

    def owner(self, key):
        slot = key_slot(key.encode())
        port = next(one[2][1] for one in self.ask(self.nodes[0], "SLOTS") if one[0] <= slot <= one[1])
        return next(node for node in self.nodes if node.port == port)

    def replica_of(self, primary):
        return next(node for node in self.nodes if node.client.info().get("master_port") == primary.port)

    def await_replicas(self):
        """Wait until every primary has a replica that is in step, and every node knows it."""

        def settled():
            maps = [sorted(self.ask(node, "SLOTS")) for node in self.nodes]
            replicas = (node.client.info().get("slave0", {}) for node in self.primaries())
            return (
                all(one == maps[0] for one in maps)
                and all(len(slots) == 4 for slots in maps[0])
                and all(replica.get("state") == "online" for replica in replicas)
                and all(b"cluster_state:ok" in self.ask(node, "INFO") for node in self.nodes)
            )

        wait_until(settled, 60)

    @contextmanager
    def failover(self, key):
        """Kill a key's primary after the block. Its replica takes over without the writes made in it."""
        primary = self.owner(key)
        replica = self.replica_of(primary)
        replica.client.client_pause(120_000, all=False)
        yield primary
        primary.kill()
        replica.client.client_kill_filter(_type="master")
        replica.client.client_unpause()
        wait_until(lambda: replica.client.info("replication")["role"] == "master", 60)
        primary.start()
        self.await_replicas()

    def migrate(self, key, between=lambda: None):
        """Move a key's slot to another primary, one key at a time."""
        slot, old = key_slot(key.encode()), self.owner(key)
        new, other = (node for node in self.primaries() if node is not old)
        self.ask(new, "SETSLOT", slot, "IMPORTING", self.ask(old, "MYID"))
        self.ask(old, "SETSLOT", slot, "MIGRATING", self.ask(new, "MYID"))
        while names := self.ask(old, "GETKEYSINSLOT", slot, 1):
            old.client.execute_command("MIGRATE", "127.0.0.1", new.port, names[0], 0, 30_000)
            between()
        for node in (new, old, other):
            self.ask(node, "SETSLOT", slot, "NODE", self.ask(new, "MYID"))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for node in self.nodes:
            node.__exit__()


@contextmanager
def memory_full(nodes):
    for node in nodes:
        node.client.config_set("maxmemory", 1)
    try:
        yield
    finally:
        for node in nodes:
            node.client.config_set("maxmemory", 0)
