"""What the benchmarks share: a temporary server, a corpus, timers and a table."""

import statistics
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from streamfs.sources.files import FileReader
from streamfs.store.embedded import Embedded


@contextmanager
def server() -> Iterator[str]:
    """The URL of an embedded server with its default settings: every write is on disk before its reply."""
    with tempfile.TemporaryDirectory(prefix="streamfs-") as folder:
        embedded = Embedded(folder)
        embedded.start(announce=False)
        try:
            yield folder
        finally:
            embedded.stop()


def load(path: str) -> list[dict[str, Any]]:
    """The labelled documents of any file that ``streamfs ingest`` reads, each with a list of labels."""
    documents = (message.payload for message in FileReader([path]) if isinstance(message.payload, dict))
    labelled = (one for one in documents if one.get("labels"))
    return [
        one if isinstance(one["labels"], list) else {**one, "labels": [one["labels"]]} for one in labelled
    ]


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def best_of(runs: int, work: Callable[[], object]) -> float:
    return min(seconds(work) for _ in range(runs))


def median_of(runs: int, work: Callable[[], object], before: Callable[[], object] = lambda: None) -> float:
    """The median seconds of some work. ``before`` runs ahead of each, untimed."""
    times = []
    for _ in range(runs):
        before()
        times.append(seconds(work))
    return statistics.median(times)


def resident(field: str = "VmRSS", process: int | str = "self") -> int:
    """A process's resident bytes, on Linux. ``VmHWM`` is their peak."""
    lines = Path(f"/proc/{process}/status").read_text().splitlines()
    return 1024 * int(next(line for line in lines if line.startswith(field)).split()[1])


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
