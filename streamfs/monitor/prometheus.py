"""Prometheus metrics: the state of a server's collections, and what one worker has done.

No term, document label or dead letter is ever a Prometheus label, and a scrape loads no counts.
"""

import heapq
import logging
from collections.abc import Callable, Iterator
from operator import itemgetter
from typing import Any

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    ProcessCollector,
    generate_latest,
    start_http_server,
)
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from streamfs.errors import InvalidOption, StreamfsError, Unavailable
from streamfs.report import OUTCOMES, Report
from streamfs.serving.stored import Vocabularies
from streamfs.sources.redis_stream import backlog
from streamfs.store import catalog, status
from streamfs.store.catalog import Store
from streamfs.store.dead_letters import DeadLetters
from streamfs.store.server import Server

log = logging.getLogger("streamfs")
MAX_COLLECTIONS = 500
MAX_VOCABULARIES = 20

# Key in a collection's state -> the metric's name after "streamfs_", and its help.
_PER_COLLECTION = {
    "writes": ("writes_total", "Documents and deletes committed, by any writer."),
    "waiting": ("queue_waiting", "Messages on the collection's own stream that no worker has read."),
    "pending": ("queue_pending", "Messages on that stream that were read and are not yet acknowledged."),
    "workers": ("workers", "Consumers heard from in the last 15 seconds."),
    "dead_letters": ("dead_letters", "Dead letters that are held now."),
    "dead_letters_total": ("dead_letters_stored_total", "Messages ever set aside as dead letters."),
    "dead_letters_dropped": ("dead_letters_dropped_total", "Dead letters dropped to stay within the limit."),
}


def exposition(server: Server) -> bytes:
    """The state of all collections, as Prometheus text. A lost server is ``streamfs_store_up 0``."""
    return generate_latest(_State(server))


def serve_worker_metrics(collection_name: str, host: str, port: int) -> Callable[[Report], None]:
    """Serve this process's metrics until it ends. Give the returned function each batch's report."""
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    messages = Counter(
        "streamfs_worker_messages",
        "Messages handled, by outcome.",
        ["collection", "outcome"],
        registry=registry,
    )
    by_outcome = {outcome: messages.labels(collection_name, outcome) for outcome in OUTCOMES}
    batches = Counter("streamfs_worker_batches", "Batches committed.", ["collection"], registry=registry)
    last = Gauge(
        "streamfs_worker_last_commit_timestamp_seconds",
        "When the last batch was committed, or 0 before the first.",
        ["collection"],
        registry=registry,
    )
    batches, last = batches.labels(collection_name), last.labels(collection_name)
    try:
        start_http_server(port, host, registry)
    except (OSError, OverflowError, UnicodeError) as error:
        raise InvalidOption(f"cannot serve metrics on {host}:{port}: {error}") from error

    def record(report: Report) -> None:
        for outcome, count in report.to_dict().items():
            by_outcome[outcome].inc(count)
        batches.inc()
        last.set_to_current_time()

    return record


class _State(Collector):
    def __init__(self, server: Server) -> None:
        self._server = server

    def collect(self) -> list[Metric]:
        try:
            families, up = list(_families(self._server)), 1
        except StreamfsError as error:
            log.warning("no metrics: %s", error)
            families, up = [], 0
        return [GaugeMetricFamily("streamfs_store_up", "Whether Redis answered this scrape.", up), *families]


def _families(server: Server) -> Iterator[Metric]:
    names = catalog.names(server)
    states = {name: state for name in names[:MAX_COLLECTIONS] if (state := _state(server, name))}
    yield GaugeMetricFamily("streamfs_collections", "Collections on the server.", len(names))
    yield GaugeMetricFamily(
        "streamfs_collections_omitted",
        f"Collections with no metrics: those that cannot be read, or come after the first {MAX_COLLECTIONS}.",
        len(names) - len(states),
    )
    if names or not server.embedded:  # A scrape must not create an embedded store.
        yield from _memory(server)
    for key, (suffix, meaning) in _PER_COLLECTION.items():
        kind = CounterMetricFamily if suffix.endswith("_total") else GaugeMetricFamily
        family = kind(f"streamfs_{suffix}", meaning, labels=["collection"])
        for name, state in states.items():
            family.add_metric([name], state[key])
        yield family
    saved = GaugeMetricFamily(
        "streamfs_vocabulary_saved_timestamp_seconds",
        f"When a vocabulary was stored, for each collection's newest {MAX_VOCABULARIES}.",
        labels=["collection", "vocabulary"],
    )
    for name, state in states.items():
        for vocabulary, when in state["vocabularies"]:
            saved.add_metric([name, vocabulary], when)
    yield saved


def _memory(server: Server) -> Iterator[Metric]:
    sizes = [(info["used_memory"], info.get("maxmemory", 0)) for info in server.infos()]
    used, limit = map(sum, zip(*sizes, strict=True))
    yield GaugeMetricFamily("streamfs_store_memory_bytes", "Memory that the primaries use.", used)
    yield GaugeMetricFamily("streamfs_store_memory_limit_bytes", "Their maxmemory, or 0 for none.", limit)
    yield GaugeMetricFamily(
        "streamfs_store_memory_ratio",
        "The share of its maxmemory that the fullest primary uses, or 0 if none has a limit.",
        max((used / limit for used, limit in sizes if limit), default=0),
    )


def _state(server: Server, name: str) -> dict[str, Any] | None:
    """None for a collection that cannot be read, so that it does not hide the others."""
    try:
        store = catalog.find(server, name)
        return None if store is None else _read(store)
    except Unavailable:
        raise
    except StreamfsError as error:
        log.warning("no metrics for %r: %s", name, error)
        return None


def _read(store: Store) -> dict[str, Any]:
    return {
        "writes": status.writes(store),
        "workers": len(status.workers(store)),
        **backlog(store.server, store.keys.stream),
        **DeadLetters(store).totals(),
        "vocabularies": heapq.nlargest(MAX_VOCABULARIES, Vocabularies(store).saved().items(), itemgetter(1)),
    }
