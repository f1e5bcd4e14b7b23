"""A connection to Redis, Valkey, a cluster or the embedded server, with their errors translated."""

import hashlib
import logging
import os
import re
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import redis
from redis import exceptions as faults
from redis.backoff import NoBackoff
from redis.retry import Retry

from streamfs.errors import InvalidOption, NoSuchCollection, StreamfsError, Unavailable
from streamfs.store.embedded import Embedded

log = logging.getLogger("streamfs")
DEFAULT_URL = ".streamfs"
Url = str | os.PathLike[str] | None

_PASSING = (
    faults.ConnectionError,
    faults.TimeoutError,
    faults.ReadOnlyError,
    faults.ClusterError,
    faults.TryAgainError,
    faults.AskError,
    faults.RedisClusterException,
    OSError,
)
_PIPELINE = re.compile(r"^Command # \d+ .* of pipeline caused error: (\(['\"])?", re.DOTALL)
_PASSING_REPLIES = (
    "BUSY ",
    "MISCONF",
    "NOREPLICAS",
    "MASTERDOWN",
    "UNBLOCKED",
    "Can not run script with write",
)


def resolve_url(url: Url) -> str:
    return os.fspath(url or os.environ.get("STREAMFS_URL") or DEFAULT_URL)


def is_folder(url: str) -> bool:
    """Whether this names a folder. What looks like a mistyped address is refused, not made into one."""
    if url.startswith(("redis://", "rediss://", "unix://")):
        return False
    host, _, port = url.partition("/")[0].rpartition(":")
    if ":/" in url or (host and (port.isdigit() or "@" in port)):
        raise InvalidOption("the URL must start with redis://, rediss:// or unix://, or be a folder")
    return True


def without_secrets(url: str) -> str:
    """A URL with no user, password or options."""
    scheme, _, rest = url.partition("://")
    before, mark, after = rest.rpartition("@")
    if "?" in before and "=" in before.partition("?")[2]:  # the last @ may be inside an option
        return f"{scheme}://..."
    return f"{scheme}://{(after if mark else rest).partition('?')[0]}" if rest else url


class Server:
    """Safe to share between threads. It connects on first use, and never retries a write by itself."""

    def __init__(self, url: Url = None) -> None:
        self.url = resolve_url(url)
        self.embedded = Embedded(self.url) if is_folder(self.url) else None
        self.name = str(self.embedded.folder) if self.embedded else without_secrets(self.url)
        self.is_cluster = False
        self._client: Any = None
        self._checked = self._stale = False
        self._connecting = threading.Lock()

    def __repr__(self) -> str:
        return f"Server({self.name!r})"

    @property
    def client(self) -> Any:
        """The redis-py client. Use it inside ``translated()``."""
        if self._client is None:
            with self._connecting, self.translated():
                self._client = self._client or self._connect()
        return self._client

    def call(self, *command: Any) -> Any:
        client = self.client
        with self.translated():
            try:
                return client.execute_command(*command)
            except faults.BusyLoadingError:
                self._await_loading(client)
            except faults.ConnectionError as error:
                if " connecting to " not in str(error):  # Only then is it certain that nothing was sent.
                    raise
                if self.is_cluster:  # The node's replica may have taken over.
                    self._stale = True
                    self._refresh()
                elif self.embedded and self.embedded.crashed():
                    self.embedded.start()
                    self._await_loading(client)
                else:
                    raise
            return client.execute_command(*command)

    def script(self, name: str, keys: Sequence[str], *arguments: Any, when_full: bool = False) -> Any:
        """Run a Lua file. ``when_full`` lets a script that frees memory run on a full server."""
        source, digest = _script(name, when_full)
        try:
            return self.call("EVALSHA", digest, len(keys), *keys, *arguments)
        except StreamfsError as error:
            if not isinstance(error.__cause__, faults.NoScriptError):
                raise
        return self.call("EVAL", source, len(keys), *keys, *arguments)

    def node_of(self, key: str) -> Any:
        """The redis-py client of the one node that holds a key."""
        client = self.client
        with self.translated():
            self._refresh()
            return client.get_redis_connection(client.get_node_from_key(key)) if self.is_cluster else client

    def infos(self) -> list[dict[str, Any]]:
        """``INFO`` of each primary."""
        client = self.client
        with self.translated():
            self._refresh()
            nodes = (
                [client.get_redis_connection(n) for n in client.get_primaries()]
                if self.is_cluster
                else [client]
            )
            return [node.info() for node in nodes]

    def check_safe_for_writing(self) -> None:
        """Refuse a server that may evict counters, and say so if it keeps nothing on disk."""
        if self._checked or self.embedded:
            return
        infos = self.infos()
        for info in infos:
            if (policy := str(info.get("maxmemory_policy"))).startswith("allkeys"):
                raise StreamfsError(
                    f"{self.name} has maxmemory-policy {policy}, which can drop counters: set noeviction"
                )
        if not all(info.get("aof_enabled") for info in infos):
            log.warning("%s %s: set appendonly yes", self.name, self._without_aof())
        self._checked = True

    def close(self) -> None:
        if self._client is not None:
            self._client.close()
            self._client = None

    @contextmanager
    def translated(self) -> Iterator[None]:
        try:
            yield
        except (faults.RedisError, faults.RedisClusterException, OSError) as error:
            if self.embedded and isinstance(error, faults.ConnectionError) and self.embedded.crashed():
                self.embedded.start()
            if isinstance(error, faults.ReadOnlyError) and self._client and not self.is_cluster:
                # It has become a replica, and its name may now lead to the new primary.
                self._client.connection_pool.disconnect(inuse_connections=False)
            self._stale |= self.is_cluster and isinstance(error, _PASSING)
            raise self._translation(error) from error

    def _refresh(self) -> None:
        """After a failure, ask the cluster again where its slots are. Calls to one node do not learn it."""
        if self._stale:
            self._stale = False
            self._client.nodes_manager.initialize(disconnect_startup_nodes_pools=False)

    def _translation(self, error: Exception) -> StreamfsError:
        reason = _PIPELINE.sub("", str(error))
        if isinstance(error, faults.AuthenticationError | faults.NoPermissionError):
            return StreamfsError(f"{self.name} refused the user or password: {reason}")
        if isinstance(error, faults.OutOfMemoryError):
            return Unavailable(f"{self.name} is full: raise its maxmemory, or drop a collection")
        if isinstance(error, _PASSING) or reason.startswith(_PASSING_REPLIES):
            return Unavailable(f"cannot use {self.name}: {reason}")
        if reason.startswith("DROPPED"):
            return NoSuchCollection("the collection has been dropped")
        return StreamfsError(f"{self.name} answered: {reason}")

    def _connect(self) -> Any:
        options: dict[str, Any] = {
            "protocol": 2,
            "socket_timeout": 30,
            "socket_connect_timeout": 5,
            "socket_read_size": 256 << 10,
            "max_connections": 1024,
            "retry": Retry(NoBackoff(), 0),
        }
        if self.embedded:
            self.embedded.start()
            return redis.Redis(unix_socket_path=str(self.embedded.socket), **options)
        try:
            parts = urlsplit(self.url)
            if "@" in parts.fragment or (parts.netloc and "@" in parts.path + parts.query.partition("=")[0]):
                raise ValueError
            client = redis.Redis.from_url(self.url, **options)
            info: Any = client.info()
        except (ValueError, TypeError):
            # The library's message may quote a piece of the password.
            raise InvalidOption(
                "the URL is not valid: the form is redis://user:password@host:port/db, "
                "with any / # ? or @ in the password percent-encoded"
            ) from None
        if int(str(info["redis_version"]).partition(".")[0]) < 7:
            raise StreamfsError(f"{self.name} is Redis {info['redis_version']}: streamfs needs 7.0 or later")
        if not info.get("cluster_enabled"):
            return client
        client.close()
        if client.get_connection_kwargs().get("db") or self.url.startswith("unix:"):
            raise InvalidOption(f"{self.name} is a cluster: name a node by host and port, with no database")
        cluster = redis.RedisCluster.from_url(self.url, **options)
        self.is_cluster = True
        return cluster

    def _await_loading(self, client: Any) -> None:
        """A server that is loading has run nothing, so the command can be sent again."""
        deadline = time.monotonic() + (3600 if self.embedded else 5)
        while not self.is_cluster and client.info("persistence")["loading"] and time.monotonic() < deadline:
            time.sleep(0.01)

    def _without_aof(self) -> str:
        try:
            if not self.client.config_get("save").get("save"):
                return "keeps nothing on disk, so a restart loses every count"
        except faults.RedisError:  # managed servers often forbid CONFIG
            pass
        return "has no append-only file, so a crash loses every count since its last snapshot"


@cache
def lua(name: str) -> str:
    return (Path(__file__).parent / "lua" / f"{name}.lua").read_text(encoding="utf-8")


@cache
def _script(name: str, when_full: bool) -> tuple[str, str]:
    source = lua(name)
    if when_full:
        source = source.replace("#!lua\n", "#!lua flags=allow-oom\n", 1)
    return source, hashlib.sha1(source.encode(), usedforsecurity=False).hexdigest()
