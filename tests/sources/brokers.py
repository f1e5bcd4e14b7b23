"""A real RabbitMQ, and librdkafka's mock Kafka cluster, that the tests start and own."""

import asyncio
import ctypes
import os
import shutil
import signal
import socket
import ssl
import subprocess
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

import confluent_kafka

from tests.servers import free_port, program, wait_until

PASSWORD = "s3cret-word"


class RabbitMQ:
    """One node. With a folder of ``certificates``, it also listens for TLS."""

    def __init__(self, certificates=None):
        self._program = program("rabbitmq-server")
        self.folder = folder = Path(tempfile.mkdtemp(prefix="streamfs-test-"))
        self.port, self.tls_port, names_port = free_port(), free_port(), free_port()
        self.url = f"amqp://client:{PASSWORD}@127.0.0.1:{self.port}"
        settings = {
            "listeners.tcp.1": f"127.0.0.1:{self.port}",
            "distribution.listener.interface": "127.0.0.1",
            "default_user": "client",
            "default_pass": PASSWORD,
        }
        if certificates:
            settings |= {
                "listeners.ssl.1": f"127.0.0.1:{self.tls_port}",
                "ssl_options.cacertfile": certificates / "ca.pem",
                "ssl_options.certfile": certificates / "server.pem",
                "ssl_options.keyfile": certificates / "server.key",
                "ssl_options.verify": "verify_peer",
                "ssl_options.fail_if_no_peer_cert": "false",
                "ssl_cert_login_from": "common_name",
                "auth_mechanisms.1": "PLAIN",
                "auth_mechanisms.2": "EXTERNAL",
            }
        (folder / "r.conf").write_text("".join(f"{name} = {value}\n" for name, value in settings.items()))
        (folder / "plugins").write_text("[rabbitmq_auth_mechanism_ssl]." if certificates else "[].")
        self._environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "LANG": "C.UTF-8",
            "ERL_EPMD_ADDRESS": "127.0.0.1",
            "ERL_EPMD_PORT": str(names_port),
            "RABBITMQ_DIST_PORT": str(free_port()),
            "RABBITMQ_NODENAME": "test@localhost",
            "RABBITMQ_CONFIG_FILE": f"{folder}/r.conf",
            "RABBITMQ_MNESIA_BASE": f"{folder}/data",
            "RABBITMQ_LOG_BASE": f"{folder}/log",
            "RABBITMQ_ENABLED_PLUGINS_FILE": f"{folder}/plugins",
            "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": "-kernel inet_dist_use_interface {127,0,0,1}",
        }
        self._names = self._launch("epmd", "-address", "127.0.0.1", "-port", str(names_port))
        self.start()

    def start(self):
        self._server = self._launch(self._program)
        output = self.folder / "output"  # It listens a little before it is ready.
        wait_until(lambda: self._server.poll() is not None or b"completed with" in output.read_bytes(), 180)
        assert self._server.poll() is None, "RabbitMQ ended"

    def kill(self):
        _kill_group(self._server)
        wait_until(lambda: not self._listens())  # The process that was waited for is only its start script.

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
        _kill_group(self._names)
        shutil.rmtree(self.folder, ignore_errors=True)

    def _launch(self, *command):
        with (self.folder / "output").open("w") as output:
            return subprocess.Popen(command, env=self._environment, stdout=output, process_group=0)

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


def _kill_group(process):
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


class MockKafka:
    """One broker. The Python package has no calls to steer it, so those of its C library are used."""

    def __init__(self):
        self._library = library = ctypes.CDLL(confluent_kafka.cimpl.__file__)
        for name in ("conf_new", "new", "mock_cluster_new"):
            getattr(library, f"rd_kafka_{name}").restype = ctypes.c_void_p
        library.rd_kafka_mock_cluster_bootstraps.restype = ctypes.c_char_p
        settings = ctypes.c_void_p(library.rd_kafka_conf_new())
        library.rd_kafka_conf_set(settings, b"log_level", b"0", None, 0)
        self._client = ctypes.c_void_p(library.rd_kafka_new(0, settings, None, 0))
        self._cluster = ctypes.c_void_p(library.rd_kafka_mock_cluster_new(self._client, 1))
        self.address = self.call("cluster_bootstraps").decode()
        self.call("group_initial_rebalance_delay_ms", 0)

    def call(self, name, *arguments):
        return getattr(self._library, f"rd_kafka_mock_{name}")(self._cluster, *arguments)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.call("cluster_destroy")
        self._library.rd_kafka_destroy(self._client)


class TlsFront:
    """Ends TLS in front of a mock broker, which has none, and demands a client certificate."""

    def __init__(self, kafka, certificates):
        self._behind, self.port = kafka.address.split(":"), free_port()
        self._context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=certificates / "ca.pem")
        self._context.load_cert_chain(certificates / "server.pem", certificates / "server.key")
        self._context.verify_mode = ssl.CERT_REQUIRED
        self._listening, self._over = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve()))
        self._thread.start()
        assert self._listening.wait(30)
        kafka.call("broker_set_host_port", 1, b"127.0.0.1", self.port)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._over.set()
        self._thread.join()

    async def _serve(self):
        async with await asyncio.start_server(self._relay, "127.0.0.1", self.port, ssl=self._context):
            self._listening.set()
            await asyncio.to_thread(self._over.wait)

    async def _relay(self, outer_reader, outer_writer):
        async def copy(reader, writer):
            try:
                with suppress(OSError):
                    while data := await reader.read(65_536):
                        writer.write(data)
            finally:
                writer.transport.abort()

        reader, writer = await asyncio.open_connection(*self._behind)
        await asyncio.gather(copy(outer_reader, writer), copy(reader, outer_writer))
