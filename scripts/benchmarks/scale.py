"""Ingest, ranking, memory and the slowest server call, as a generated collection grows tenfold.

Usage: python scripts/benchmarks/scale.py [DOCUMENTS]    The larger size, by default 1,000,000. Needs 20 GB.
"""

import itertools
import multiprocessing
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import generated
import numpy as np
from harness import median_of, print_table, resident, seconds, server

import streamfs

STEPS = 7


def in_new_process(work: Any, *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(work, *arguments).result()


def reader(url: str, labels: int) -> dict[str, float]:
    """A new reader's first ranking and its memory, then fresh rankings after 100 more documents each."""
    more = generated.documents(*generated.term_numbers(200 * STEPS, labels, seed=1), first_id=10**9)
    with streamfs.Collection(url=url) as collection:
        collection.status()
        before = resident("VmRSS")
        found = {"cold": seconds(lambda: collection.rank("chi2", 1000))}
        found |= {"held": resident("VmRSS") - before, "peak": resident("VmHWM") - before}
        with collection.view() as view:
            found["terms"] = view.counts.terms
            found["cells"] = view.counts.terms + sum(len(run.keys) for run in view.counts.cells.runs)
        for name, metric in ("chi2", "chi2"), ("default", None):
            collection.rank(metric, 1000)
            found[name] = median_of(
                STEPS,
                lambda metric=metric: collection.rank(metric, 1000),
                lambda: collection.add_many(itertools.islice(more, 100)),
            )
    return found


def peer(count: int, labels: int) -> float:
    """Seconds for scikit-learn's top 1,000 from a ready matrix, which has only the terms that occur."""
    from scipy.sparse import csr_matrix
    from sklearn.feature_selection import chi2

    rows, classes = generated.term_numbers(count, labels)
    columns = np.cumsum(np.bincount(rows.ravel()) > 0, dtype=np.int32)[rows.ravel()] - 1
    matrix = csr_matrix((np.ones(rows.size), columns, np.arange(0, rows.size + 1, rows.shape[1])))
    matrix.sum_duplicates()
    # It makes several dense labels x terms arrays, so with many labels it is timed on a share of the terms.
    share = min(1.0, 6e8 / (labels * matrix.shape[1]))
    if share < 1:
        matrix = matrix[:, :: round(1 / share)]
    return seconds(lambda: np.argpartition(-chi2(matrix, classes)[0], 1000)) * round(1 / share)


def measure(count: int, labels: int) -> dict[str, str]:
    documents = list(generated.documents(*generated.term_numbers(count, labels)))
    with server() as url, streamfs.Collection(url=url) as collection:
        client = collection.server.client
        client.config_set("slowlog-log-slower-than", 1000, "slowlog-max-len", 1_000_000)
        collection.add("load the compiled loops", "c0")
        worker, before = time.process_time(), client.info()
        ingest = seconds(lambda: (collection.add_many(documents), collection.compact()))
        worker, after = time.process_time() - worker, client.info()
        documents.clear()
        read = in_new_process(reader, url, labels)
        slowest = max((call["duration"] for call in client.slowlog_get(-1)), default=1000)
    cpu = sum(after[name] - before[name] for name in ("used_cpu_sys", "used_cpu_user"))
    ready = in_new_process(peer, count, labels)
    return {
        "Distinct terms": f"{read['terms']:,}",
        "Stored cells": f"{read['cells']:,}",
        "Ingest, compaction included": f"{count / ingest:,.0f}/s",
        "Worker CPU a document": f"{worker / count * 1e6:.0f} µs",
        "Server CPU a document": f"{cpu / count * 1e6:.0f} µs",
        "Server memory a document": f"{(after['used_memory'] - before['used_memory']) / count:,.0f} B",
        "Slowest server call": f"{slowest / 1000:.0f} ms",
        "scikit-learn `chi2`, ready matrix": f"{ready:.2f} s",
        "Fresh top 1,000 by `chi2`": f"{read['chi2'] * 1000:.0f} ms ({ready / read['chi2']:,.0f}x)",
        "The same, default method": f"{read['default'] * 1000:.0f} ms ({ready / read['default']:,.0f}x)",
        "A new reader's first ranking": f"{read['cold']:.2f} s",
        "Reader memory a cell": f"{read['held'] / read['cells']:.0f} B",
        "The same, at its peak while loading": f"{read['peak'] / read['cells']:.0f} B",
    }


def main(largest: str = "1000000") -> None:
    cases = [(int(largest) // 10, 100), (int(largest), 100), (int(largest) // 10, 10_000)]
    columns = [measure(*case) for case in cases]
    print_table(
        ("", *(f"{count:,} documents, {labels:,} labels" for count, labels in cases)),
        [(name, *(column[name] for column in columns)) for name in columns[0]],
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
