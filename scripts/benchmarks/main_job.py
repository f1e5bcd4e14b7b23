"""Queue to counts to rankings, beside scikit-learn and HINCRBY, in one run with default settings.

Usage: python scripts/benchmarks/main_job.py CORPUS
"""

import itertools
import statistics
import sys
import threading
import time
from collections import Counter
from typing import Any

import numpy as np
from harness import best_of, load, median_of, print_table, seconds, server
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import chi2, mutual_info_classif

import streamfs

Documents = list[dict[str, Any]]
RUNS = 3


def queue_to_counts(url: str, documents: Documents) -> float:
    """Seconds for one worker to empty a full queue and then fold its whole log."""
    times = []
    for _ in range(RUNS):
        with streamfs.Collection("queue", url) as collection:
            collection.publish(documents)
            times.append(seconds(lambda: (collection.consume(until_idle=True), collection.compact())))
            assert collection.stats()["documents"] == len({one["id"] for one in documents})
            collection.drop()
    return min(times)


def hincrby(url: str, documents: Documents) -> float:
    """Seconds a document for the usual layout: a hash for each label, and a pipeline for each document."""
    words = CountVectorizer(stop_words="english").build_analyzer()
    with streamfs.Collection(url=url) as collection:
        client = collection.server.client

        def count() -> None:
            for document in documents:
                pipeline, terms = client.pipeline(transaction=False), Counter(words(document["text"]))
                for label in document["labels"]:
                    pipeline.hincrby("peer:labels", label, 1)
                    for term in terms:
                        pipeline.hincrby(f"peer:{label}", term, 1)
                pipeline.execute()

        best = best_of(RUNS, count)
        client.delete(*client.scan_iter("peer:*"))
    return best / len(documents)


def one_at_a_time(url: str, documents: Documents) -> float:
    times = []
    for _ in range(RUNS):
        with streamfs.Collection("single", url).create() as collection:
            times.append(seconds(lambda: [collection.add(**one) for one in documents]))
            collection.drop()
    return min(times) / len(documents)


def fresh_rankings(url: str, documents: Documents) -> dict[str | None, float]:
    """Median seconds for a top 1,000 just after 100 documents that the collection has not seen."""
    metrics, steps = ("chi2", None, "ig"), min(9, len(documents) // 1200)
    held_back = 100 * steps * len(metrics)
    rest = iter(documents[-held_back:])
    with streamfs.Collection("fresh", url) as writer, streamfs.Collection("fresh", url) as reader:
        writer.add_many(documents[:-held_back])
        times = {}
        for metric in metrics:
            reader.rank(metric, 1000)
            times[metric] = median_of(
                steps,
                lambda metric=metric: reader.rank(metric, 1000),
                lambda: writer.add_many(itertools.islice(rest, 100)),
            )
        writer.drop()
    return times


def latency(url: str, documents: Documents) -> float:
    """Median seconds from XADD on an idle queue until a default ranking counts the document."""
    import msgpack

    stop, times = threading.Event(), []
    with streamfs.Collection("idle", url) as worker, streamfs.Collection("idle", url) as reader:
        worker.add_many(documents[:-50])
        consumer = threading.Thread(target=worker.consume, kwargs={"stop": stop})
        consumer.start()
        for document in documents[-50:]:
            before = reader.rank().documents
            time.sleep(0.02)
            start = time.perf_counter()
            reader.server.client.xadd("streamfs:{idle}:stream", {"doc": msgpack.packb(document, default=str)})
            while reader.rank().documents == before:
                pass
            times.append(time.perf_counter() - start)
        stop.set()
        consumer.join()
        worker.drop()
    return statistics.median(times)


def memory(documents: Documents) -> int:
    """Bytes that a new server's memory grows by, from empty to compacted."""
    with server() as url:
        with streamfs.Collection("memory", url) as collection:
            before = collection.server.client.info()["used_memory"]
            collection.publish(documents)
            collection.consume(until_idle=True)
            collection.compact()
        with streamfs.Collection("memory", url) as collection:
            time.sleep(0.5)  # for the server to free the closed connections' buffers
            return int(collection.server.client.info()["used_memory"] - before)


def main(path: str) -> None:
    documents = [{key: one[key] for key in ("id", "text", "labels")} for one in load(path)]
    texts, labels = [one["text"] for one in documents], [one["labels"][0] for one in documents]
    size, count = sum(len(text.encode()) for text in texts), len(documents)
    sample = documents[:: max(1, count // 1000)]

    batch = best_of(RUNS, lambda: chi2(CountVectorizer(stop_words="english").fit_transform(texts), labels))
    matrix, classes = (
        CountVectorizer(stop_words="english").fit_transform(texts),
        np.unique(labels, return_inverse=True)[1],
    )
    ready = median_of(5, lambda: np.argpartition(-chi2(matrix, classes)[0], min(1000, matrix.shape[1] - 1)))
    columns = (matrix[:, np.random.default_rng(0).choice(matrix.shape[1], 200)] > 0).astype(int)
    information = seconds(lambda: mutual_info_classif(columns, classes)) * matrix.shape[1] / 200

    with server() as url:
        ours, peer, single = queue_to_counts(url, documents), hincrby(url, sample), one_at_a_time(url, sample)
        fresh, delay = fresh_rankings(url, documents), latency(url, documents)
    now = time.time()
    dated = [
        {**one, "time": now - 86_400 * (90 * (count - 1 - row) // count)} for row, one in enumerate(documents)
    ]
    plain, spread = memory(documents), memory(dated)

    def rate(work: str, mine: float, baseline: str, theirs: float) -> tuple[str, ...]:
        return work, f"{1 / mine:,.0f}/s", f"{baseline}: {1 / theirs:,.0f}/s", f"{theirs / mine:.1f}x"

    def timed(work: str, mine: float, baseline: str, theirs: float) -> tuple[str, ...]:
        return work, f"{mine * 1000:.1f} ms", f"{baseline}: {theirs * 1000:,.0f} ms", f"{theirs / mine:,.0f}x"

    def stored(work: str, used: int) -> tuple[str, ...]:
        return work, f"{used / 1e6:.1f} MB", f"raw text: {size / 1e6:.1f} MB", f"{used / size:.2f}x"

    print_table(
        ("Work", "streamfs", "Baseline", "Ratio"),
        [
            rate("Queue to committed counts", ours / count, "`CountVectorizer` + `chi2`", batch / count),
            rate("The same", ours / count, "`HINCRBY` per term", peer),
            rate("`Collection.add`, one commit each", single, "`HINCRBY` per term", peer),
            timed("Fresh top 1,000 by `chi2`", fresh["chi2"], "`chi2` on a ready matrix", ready),
            timed("The same, default method", fresh[None], "`chi2` on a ready matrix", ready),
            timed("The same by `ig`", fresh["ig"], "`mutual_info_classif`", information),
            ("Idle queue to ranking, median", f"{delay * 1000:.1f} ms", "", ""),
            stored("Redis memory after compaction", plain),
            stored("The same, over 90 daily buckets", spread),
        ],
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
