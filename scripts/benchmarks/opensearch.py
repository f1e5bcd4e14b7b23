"""Ingest, a fresh ranking and memory, beside OpenSearch's significant_terms, in one run on Linux.

    micromamba create -y -p PREFIX -c conda-forge opensearch
    python scripts/benchmarks/opensearch.py CORPUS PREFIX [HEAP ...]

CORPUS is in English. OpenSearch runs once for each heap, by default 2g and 512m. Each side gets one writer
for each core that this process may use, so `taskset -c 0` compares them on one core. On both sides, every
document has an id, and a batch is on disk before its reply. The requests are encoded before the clock starts.
"""

import http.client
import multiprocessing
import os
import pwd
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import orjson
from harness import load, median_of, print_table, resident, seconds, server

import streamfs

Documents = list[dict[str, Any]]
CORES = len(os.sched_getaffinity(0))
WARM_UPS, RUNS, BULK, TERMS, STEP = 4, 5, 2000, 1000, 100

# Only what the aggregation needs is stored: no source, positions, frequencies or norms.
INDEX = {
    "settings": {
        "number_of_shards": 1,
        "number_of_replicas": 0,
        "refresh_interval": -1,
        "analysis": {"analyzer": {"default": {"type": "standard", "stopwords": "_english_"}}},
    },
    "mappings": {
        "_source": {"enabled": False},
        "properties": {
            "labels": {"type": "keyword"},
            "text": {"type": "text", "fielddata": True, "index_options": "docs", "norms": False},
        },
    },
}


class Figures(NamedTuple):
    ingest: float
    ranking: float
    memory: int
    terms: list[str]


def steady(run: Callable[[], float]) -> float:
    """The median seconds of some runs, once compilers and caches are warm."""
    return statistics.median([run() for _ in range(WARM_UPS + RUNS)][WARM_UPS:])


class OpenSearch:
    def __init__(self, process: subprocess.Popen[bytes], port: int) -> None:
        self.process, self.port = process, port

    def call(self, method: str, path: str, body: Any = None) -> Any:
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)) as connection:
            data = body if body is None or isinstance(body, bytes) else orjson.dumps(body)
            connection.request(method, path, data, {"Content-Type": "application/json"})
            response = connection.getresponse()
            reply = orjson.loads(response.read())
        if response.status >= 300 or reply.get("errors") or reply.get("_shards", {}).get("failed"):
            raise RuntimeError(f"OpenSearch refused {method} {path}: {reply!s:.500}")
        return reply

    def send(self, body: bytes) -> None:
        self.call("POST", "/news/_bulk?filter_path=errors", body)

    def ingest(self, bodies: list[bytes]) -> float:
        self.call("DELETE", "/news?ignore_unavailable=true")
        self.call("PUT", "/news", INDEX)
        with ThreadPoolExecutor(CORES) as clients:
            return seconds(
                lambda: (list(clients.map(self.send, bodies)), self.call("POST", "/news/_refresh"))
            )

    def rank(self, labels: int) -> list[str]:
        """Each label's best terms by chi-square. The refresh makes the last documents count."""
        terms = {"significant_terms": {"field": "text", "size": -(-TERMS // labels), "chi_square": {}}}
        by_label = {"terms": {"field": "labels", "size": labels}, "aggs": {"terms": terms}}
        self.call("POST", "/news/_refresh")
        reply = self.call("POST", "/news/_search?request_cache=false", {"size": 0, "aggs": {"by": by_label}})
        buckets = reply["aggregations"]["by"]["buckets"]
        return [term["key"] for label in buckets for term in label["terms"]["buckets"]]


def bulk(documents: Documents) -> bytes:
    pairs = (
        ({"index": {"_id": one["id"]}}, {"text": one["text"], "labels": one["labels"]}) for one in documents
    )
    return b"".join(orjson.dumps(line) + b"\n" for pair in pairs for line in pair)


@contextmanager
def opensearch(prefix: Path, heap: str) -> Iterator[OpenSearch]:
    """One node on loopback, in a scratch copy of the installation. Root runs it as the user nobody."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    settings = {
        "discovery.type": "single-node",
        "network.host": "127.0.0.1",
        "http.port": port,
        "transport.port": 0,
        "cluster.routing.allocation.disk.threshold_enabled": "false",
    }
    with tempfile.TemporaryDirectory(prefix="streamfs-") as folder:
        home, user = Path(folder), {}
        shutil.copytree(prefix / "libexec/opensearch", home, dirs_exist_ok=True)
        (home / "plugins").mkdir(exist_ok=True)
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            user = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            for path in (home, *home.rglob("*")):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)
        environment = {
            "PATH": os.defpath,
            "OPENSEARCH_JAVA_HOME": str(prefix / "lib/jvm"),
            "OPENSEARCH_JAVA_OPTS": f"-Xms{heap} -Xmx{heap}",
            "OPENSEARCH_TMPDIR": folder,
        }
        command = [home / "bin/opensearch", *(f"-E{name}={value}" for name, value in settings.items())]
        with (home / "output").open("wb") as log:
            process = subprocess.Popen(command, cwd=home, env=environment, stdout=log, stderr=log, **user)
        try:
            deadline = time.monotonic() + 180
            while "] started\n" not in (output := (home / "output").read_text()):
                if process.poll() is not None or time.monotonic() > deadline:
                    sys.exit(f"OpenSearch did not start:\n{output[-2000:]}")
                time.sleep(0.2)
            node = OpenSearch(process, port)
            node.call("GET", "/_cluster/health?wait_for_status=green")
            yield node
        finally:
            process.kill()
            process.wait()


def theirs(node: OpenSearch, documents: Documents, steps: list[Documents]) -> Figures:
    labels = len({label for one in documents for label in one["labels"]})
    # Requests of about BULK documents, which the clients can share evenly.
    requests = CORES * -(-len(documents) // (BULK * CORES))
    bodies, later = [bulk(documents[at::requests]) for at in range(requests)], map(bulk, steps)
    ingest = steady(lambda: node.ingest(bodies))
    ranking = steady(lambda: median_of(1, lambda: node.rank(labels), lambda: node.send(next(later))))
    assert node.call("GET", "/news/_count")["count"] == len(documents) + STEP * len(steps)
    return Figures(ingest, ranking, resident("VmHWM", node.process.pid), node.rank(labels))


# Workers and the reader are processes of their own, so that their memory does not include the corpus.
_opened: dict[str, streamfs.Collection] = {}


def consume(url: str) -> None:
    with streamfs.Collection("news", url) as collection:
        collection.consume(until_idle=True)


def rank(url: str) -> list[str]:
    if url not in _opened:
        _opened[url] = streamfs.Collection("news", url)
    return list(_opened[url].rank("chi2", TERMS, combine="round-robin").terms)


def ours(documents: Documents, steps: list[Documents]) -> tuple[Figures, float, dict[str, int]]:
    """Also the seconds that publishing takes, and the memory of each part."""
    with server() as url, streamfs.Collection("news", url) as collection, ExitStack() as stack:
        spawn = multiprocessing.get_context("spawn")
        reader, *workers = [stack.enter_context(ProcessPoolExecutor(1, spawn)) for _ in range(CORES + 1)]
        publishing, later = [], iter(steps)

        def ingest() -> float:
            """From a full queue until it is empty and the whole log is folded."""
            collection.create().drop()
            publishing.append(seconds(lambda: collection.publish(documents)))
            start, running = time.perf_counter(), [worker.submit(consume, url) for worker in workers]
            stream = collection.store().keys.stream  # Workers trim what they have counted.
            while collection.server.client.xlen(stream) and not any(one.done() for one in running):
                time.sleep(0.01)
            collection.compact()
            taken = time.perf_counter() - start
            for one in running:
                one.result()
            return taken

        def ranked() -> list[str]:
            return reader.submit(rank, url).result()

        rate = steady(ingest)
        ranking = steady(lambda: median_of(1, ranked, lambda: collection.add_many(next(later))))
        assert collection.stats()["documents"] == len(documents) + STEP * len(steps)
        memory = {
            "server": resident("VmHWM", collection.server.client.info()["process_id"]),
            "workers": sum(worker.submit(resident, "VmHWM").result() for worker in workers),
            "reader": reader.submit(resident, "VmHWM").result(),
        }
        return Figures(rate, ranking, sum(memory.values()), ranked()), statistics.median(publishing), memory


def main(path: str, prefix: str, *heaps: str) -> None:
    loaded = list(
        {one["id"]: {key: one[key] for key in ("id", "text", "labels")} for one in load(path)}.values()
    )
    count = len(loaded) - STEP * (WARM_UPS + RUNS)
    documents, steps = loaded[:count], [loaded[at : at + STEP] for at in range(count, len(loaded), STEP)]
    mine, publishing, parts = ours(documents, steps)
    peers = {}
    for heap in heaps or ("2g", "512m"):
        with opensearch(Path(prefix).resolve(), heap) as node:
            name = f"OpenSearch {node.call('GET', '/')['version']['number']}, heap {heap}"
            peers[name] = theirs(node, documents, steps)

    def row(work: str, value: float, field: str, show: Callable[[float], str]) -> list[str]:
        others = [getattr(peer, field) for peer in peers.values()]
        return [work, show(value), *(f"{show(other)} ({other / value:.1f}x)" for other in others)]

    def rate(taken: float) -> str:
        return f"{count / taken:,.0f}/s"

    def size(used: float) -> str:
        return f"{used / 2**20:,.0f} MiB"

    print(f"{count:,} documents, cores: {CORES}. In brackets: OpenSearch's time or memory over streamfs's.")
    print_table(
        ("Work", "streamfs", *peers),
        [
            row("Ingest, from a full queue", mine.ingest, "ingest", rate),
            row("The same, with publishing first", mine.ingest + publishing, "ingest", rate),
            row(f"Fresh top {TERMS:,}", mine.ranking, "ranking", lambda taken: f"{taken * 1000:,.1f} ms"),
            row("Peak resident memory, all processes", mine.memory, "memory", size),
            row("The same, the server alone", parts["server"], "memory", size),
        ],
    )
    print("streamfs's memory:", ", ".join(f"{part} {size(used)}" for part, used in parts.items()))
    chosen = set(next(iter(peers.values())).terms)
    print(f"streamfs also selects {len(chosen & set(mine.terms)) / len(chosen):.0%} of OpenSearch's terms.")


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) > 2 else sys.exit(__doc__)
