"""The commands and Python calls of a collection on inputs of many shapes, each beside a peer or a floor.

Usage: python scripts/benchmarks/interfaces.py [CORPUS...]    Corpora of plain text, beside generated inputs.
"""

import io
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import generated
import numpy as np
import orjson
import rjieba
from harness import best_of, load, print_table, seconds, server
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import chi2

import streamfs

Documents = list[dict[str, Any]]
STREAMFS = Path(sys.executable).with_name("streamfs")
FIT, CHI2, SCRIPT, START = (
    "`CountVectorizer` + `chi2`",
    "`chi2`, ready matrix",
    "A scikit-learn script",
    "Start",
)
PEER_SCRIPT = """
import json, sys, rjieba
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import chi2
rows = list(map(json.loads, open(sys.argv[1])))
words = {"analyzer": rjieba.cut} if sys.argv[2] == "True" else {"stop_words": "english"}
matrix = CountVectorizer(**words).fit_transform([row["text"] for row in rows])
chi2(matrix, [row["labels"][0] for row in rows])
"""


def shapes() -> Iterator[tuple[str, Documents]]:
    def made(count: int, labels: int, length: int) -> Documents:
        rows, classes = generated.term_numbers(count, labels, length, universe=200_000)
        return list(generated.documents(rows, classes))

    yield "100 short texts", made(100, 2, 30)
    yield "100,000 headlines, 2 labels", made(100_000, 2, 10)
    yield "300 long pages", made(300, 10, 10_000)
    yield "1,000 labels", made(20_000, 1000, 40)
    now = time.time()
    yield (
        "5 years of buckets",
        [{**one, "time": now - 4320 * (36_500 - row)} for row, one in enumerate(made(36_500, 10, 60))],
    )


def run(*words: object) -> None:
    subprocess.run(list(map(str, words)), check=True, stdout=subprocess.DEVNULL)


def python_calls(url: str, documents: Documents) -> Iterator[tuple[str, float, str | None]]:
    """Each call, its seconds, and the row that it is compared with."""
    texts, labels = [one["text"] for one in documents], [one["labels"][0] for one in documents]
    vectoriser = CountVectorizer(
        **{"analyzer": rjieba.cut} if chinese(documents) else {"stop_words": "english"}
    )
    start = time.perf_counter()
    matrix = vectoriser.fit_transform(texts)
    classes = np.unique(labels, return_inverse=True)[1]
    fit, score = time.perf_counter() - start, best_of(2, lambda: np.argsort(chi2(matrix, classes)[0]))
    yield FIT, fit + score, None
    yield CHI2, score, None
    with streamfs.Collection("calls", url).create() as ours, streamfs.Collection("copy", url) as copy:
        yield "`add_many`, then `compact`", seconds(lambda: (ours.add_many(documents), ours.compact())), FIT

        def anew(**span: str) -> None:
            with streamfs.Collection("calls", url) as reader:
                reader.rank(**span)

        yield "A new reader's `rank`", best_of(3, anew), FIT
        yield "The same with a half-life", best_of(3, lambda: anew(half_life="30d")), FIT
        for metric in (None, "df", "ig", "chi2", "mi", "pmi", "bns", "odds", "gain-ratio", "jlh"):
            yield f"`rank({metric!r})`", best_of(3, lambda metric=metric: ours.rank(metric)), CHI2
        term, file = ours.rank("df", 1).terms[0], io.BytesIO()
        reads: dict[str, Callable[[], object]] = {
            "`rank`, `combine='avg'`": lambda: ours.rank("chi2", combine="avg"),
            "`rank`, one label": lambda: ours.rank("chi2", label=labels[0]),
            "`rank`, `fdr=0.05`": lambda: ours.rank("chi2", fdr=0.05),
            "`explain`": lambda: ours.explain(term),
            "`history`": lambda: ours.history(term),
            "`stats`": ours.stats,
            "`trending`": ours.trending,
        }
        for name, read in reads.items():
            yield name, best_of(3, read), CHI2
        yield "`counts`", seconds(lambda: sum(1 for _ in ours.counts())), FIT
        yield "`check`", seconds(ours.check), FIT
        yield "`export`", seconds(lambda: ours.export(file)), FIT
        yield "`restore`", seconds(lambda: copy.restore(io.BytesIO(file.getvalue()))), FIT
        copy.drop()
        ours.drop()


def commands(url: str, documents: Documents) -> Iterator[tuple[str, float, str | None]]:
    with tempfile.NamedTemporaryFile(suffix=".jsonl") as file:
        file.writelines(orjson.dumps(one) + b"\n" for one in documents)
        file.flush()

        def command(*words: str, runs: int = 1) -> float:
            return best_of(runs, lambda: run(STREAMFS, *words, "--url", url))

        yield (
            SCRIPT,
            seconds(lambda: run(sys.executable, "-c", PEER_SCRIPT, file.name, chinese(documents))),
            None,
        )
        yield START, best_of(5, lambda: run(sys.executable, "-c", "import numpy, redis")), None
        yield "`streamfs --help`", best_of(5, lambda: run(STREAMFS, "--help")), START
        yield "`streamfs ingest`", command("ingest", file.name), SCRIPT
        yield "`streamfs rank`", command("rank", runs=5), START
        yield "`streamfs stats`", command("stats", runs=3), START
        yield "`streamfs counts`", command("counts"), SCRIPT
        command("drop", "--yes")
        yield "`streamfs publish`", command("publish", file.name), SCRIPT
        yield "`streamfs consume`", command("consume", "--until-idle"), SCRIPT
        command("drop", "--yes")


def chinese(documents: Documents) -> bool:
    return any("\u4e00" <= character <= "\u9fff" for character in documents[0]["text"])


def main(*corpora: str) -> None:
    inputs = [*shapes(), *((Path(path).name.partition(".")[0], load(path)) for path in corpora)]
    columns = []
    with server() as url:
        with streamfs.Collection("first", url) as first:
            first.add("load the compiled loops 和词典", "a")
            first.compact()
        for _, documents in inputs:
            rows = [*python_calls(url, documents), *commands(url, documents)]
            times = {name: taken for name, taken, _ in rows}
            columns.append(
                [
                    f"{taken * 1000:,.1f}" + (f" ({taken / times[peer]:.2f})" if peer else "")
                    for _, taken, peer in rows
                ]
            )
    print(f"Milliseconds, and in brackets as a share of the row named. {START} is `import numpy, redis`.\n")
    print_table(
        ("", "Beside", *(name for name, _ in inputs)),
        [(name, peer or "", *cells) for (name, _, peer), *cells in zip(rows, *columns, strict=True)],
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
