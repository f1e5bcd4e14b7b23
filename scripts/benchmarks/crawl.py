"""Windows, pages, Chinese and re-crawls, each beside its floor.

Usage: python scripts/benchmarks/crawl.py ENGLISH HTML CHINESE    Three corpora.
"""

import itertools
import sys
import time
from collections.abc import Iterator
from typing import Any

import rjieba
from harness import best_of, load, median_of, print_table, seconds, server
from resiliparse.extract.html2text import extract_plain_text

import streamfs

Documents = list[dict[str, Any]]
RUNS, STEPS = 3, 15


def ingest(url: str, *passes: Documents) -> list[float]:
    """The best seconds for each pass into a new collection, compaction included."""
    runs = []
    for _ in range(RUNS):
        with streamfs.Collection("ingest", url).create() as collection:
            runs.append(
                [seconds(lambda one=one: (collection.add_many(one), collection.compact())) for one in passes]
            )
            collection.drop()
    return [min(times) for times in zip(*runs, strict=True)]


def spans(url: str, documents: Documents) -> Iterator[tuple[str, str, float, float]]:
    """A fresh top 1,000 after each 100 documents, of a stream that covers 90 days and moves on as it goes."""
    now, count = time.time(), len(documents)
    dated = [{**one, "time": now - 86_400 * 90 * (1 - row / count)} for row, one in enumerate(documents)]
    times = {}
    choices = {"all time": {}, "`window=30d`": {"window": "30d"}, "`half_life=7d`": {"half_life": "7d"}}
    for name, span in choices.items():
        rest = iter(dated[-100 * STEPS :])
        with streamfs.Collection("spans", url) as writer, streamfs.Collection("spans", url) as reader:
            writer.add_many(dated[: -100 * STEPS])
            writer.compact()
            reader.rank(k=1000, **span)
            times[name] = median_of(
                STEPS,
                lambda span=span: reader.rank(k=1000, **span),
                lambda rest=rest: writer.add_many(itertools.islice(rest, 100)),
            )
            writer.drop()
    floor = times.pop("all time")
    return ((f"Fresh ranking, {name}", "all time", taken, floor) for name, taken in times.items())


def main(english: str, html: str, chinese: str) -> None:
    posts, pages, articles = load(english), load(html), load(chinese)
    first = [{"id": one["id"], "text": one["text"], "labels": one["labels"]} for one in posts]
    changed = [{**one, "id": other["id"]} for one, other in zip(first, first[::-1], strict=True)]

    def extraction(**mode: bool) -> float:
        return best_of(RUNS, lambda: [extract_plain_text(page["html"], **mode) for page in pages])

    with server() as url:
        rows = list(spans(url, first))
        (ours,) = ingest(url, pages)
        rows.append(("HTML ingest", "Resiliparse, main content", ours, extraction(main_content=True)))
        rows.append(("The same", "Resiliparse, all text", ours, extraction()))
        segmenter = best_of(RUNS, lambda: [rjieba.cut(one["text"]) for one in articles])
        rows.append(("Chinese ingest", "rjieba", *ingest(url, articles), segmenter))
        new, same, other = ingest(url, first, first, changed)
        rows.append(("Re-crawl, no page changed", "first pass", same, new))
        rows.append(("Re-crawl, every page changed", "first pass", other, new))
    print_table(
        ("Work", "Time", "Floor", "Times the floor"),
        [
            (work, f"{ours * 1000:,.1f} ms", f"{name}: {floor * 1000:,.1f} ms", f"{ours / floor:.2f}x")
            for work, name, ours, floor in rows
        ],
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
