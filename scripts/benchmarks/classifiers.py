"""The river and scikit-learn estimators, transform and classify, each beside its peer.

Usage: python scripts/benchmarks/classifiers.py FILE... [--part PART] [--stream N]

Each FILE is a labelled corpus, such as 20 Newsgroups or Reuters-21578. Its documents with one label are used,
in a fixed random order. river's selector slows as it meets more words, so a short stream favours it.
"""

import argparse
import pickle
import random
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from harness import best_of, load, print_table, seconds, server
from river import feature_extraction, feature_selection, naive_bayes, stats
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import SelectKBest, chi2
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

import streamfs
import streamfs.river
import streamfs.sklearn

K = 500
RUNS = 3
SCRIPT = """
import pickle, sys
print(*pickle.load(open(sys.argv[1], "rb")).predict(sys.stdin.buffer.readlines()), sep="\\n")
"""
Pairs = list[tuple[str, str]]
Contest = tuple[str, int, Callable[[], object], str, Callable[[], object]]
"""A job, its documents, streamfs at work, the peer's name, and the peer at work."""


def test_then_train(model: Any, pairs: Pairs) -> tuple[float, float]:
    """Documents a second, and accuracy."""
    right = []

    def run() -> None:
        for text, label in pairs:
            right.append(model.predict_one(text) == label)
            model.learn_one(text, label)

    return len(pairs) / seconds(run), sum(right) / len(pairs)


def stream(pairs: Pairs) -> None:
    words, classifier = feature_extraction.BagOfWords, naive_bayes.MultinomialNB
    selector = partial(streamfs.river.TermSelector, k=K)
    peer = partial(feature_selection.SelectKBest, stats.ChiSquared(), K)
    models = {
        "river's `BagOfWords`, `SelectKBest(ChiSquared)`, `MultinomialNB`": words() | peer() | classifier(),
        "`TermSelector`, `MultinomialNB`": selector() | classifier(),
        '`TermSelector("chi2")`, `MultinomialNB`': selector("chi2") | classifier(),
        "`BagOfWords`, `TermSelector`, `MultinomialNB`": words() | selector() | classifier(),
        "`streamfs.river.NaiveBayes`": streamfs.river.NaiveBayes(k=K),
        "river's `BagOfWords`, `MultinomialNB`, on all terms": words() | classifier(),
    }
    test_then_train(selector() | classifier(), pairs[:20])  # Loads the compiled code.
    results = {name: test_then_train(model, pairs) for name, model in models.items()}
    base = next(iter(results.values()))[0]
    print_table(
        (f"Test-then-train, {len(pairs):,} documents, k = {K}", "Documents/s", "Ratio", "Accuracy"),
        [
            (name, f"{rate:,.0f}", f"{rate / base:.1f}", f"{right:.3f}")
            for name, (rate, right) in results.items()
        ],
    )


def each(work: Callable[[Any], object], items: list[Any]) -> Callable[[], object]:
    return lambda: [work(item) for item in items]


def serving(pairs: Pairs) -> Iterator[Contest]:
    texts, labels = map(list, zip(*pairs, strict=True))
    with server() as url, streamfs.Collection("benchmark", url) as collection:
        collection.add_many({"text": text, "label": label} for text, label in pairs)
        model = collection.classifier(k=K)
        vocabulary, words = model.vocabulary, feature_extraction.BagOfWords()
        vectoriser = CountVectorizer(vocabulary=vocabulary.terms)
        pipeline = make_pipeline(vectoriser, MultinomialNB(alpha=model.alpha)).fit(texts, labels)
        selector = streamfs.river.TermSelector(k=K)
        selector.learn_many(pd.Series(texts), pd.Series(labels))

        short = [" ".join(text.split()[:8]) for text in texts[:2000]]
        for kind, some in (("text", texts[:2000]), ("text of 8 words", short)):
            peer = "`BagOfWords.transform_one`", each(words.transform_one, some)
            yield f"`transform`, each {kind} alone", len(some), each(vocabulary.transform, some), *peer
            few = some[:300]
            peer = "scikit-learn's pipeline", each(pipeline.predict, [[text] for text in few])
            yield f"`predict`, each {kind} alone", len(few), each(model.predict, few), *peer
        for some in (texts[:10], texts):
            size, series = len(some), pd.Series(some[:5000])
            peer = "`CountVectorizer.transform`", partial(vectoriser.transform, some)
            yield "`transform`, one batch", size, partial(vocabulary.transform, some), *peer
            peer = "scikit-learn's pipeline", partial(pipeline.predict, some)
            yield "`predict_many`", size, partial(model.predict_many, some), *peer
            size, peer = len(series), ("`BagOfWords.transform_many`", partial(words.transform_many, series))
            yield "`transform_many`", size, partial(selector.transform_many, series), *peer

        def current() -> object:
            collection.add(*pairs[0])
            return collection.classifier(k=K)

        refit = make_pipeline(SelectKBest(chi2, k=K), MultinomialNB())
        peer = "A refit on a ready matrix", partial(refit.fit, CountVectorizer().fit_transform(texts), labels)
        yield "Add a document, select and get a classifier", len(texts), current, *peer
        yield from commands(url, pipeline, texts)


def commands(url: str, pipeline: Any, texts: list[str]) -> Iterator[Contest]:
    """Whole processes. The peer has its model ready in a file."""
    (saved := Path(url) / "pipeline.pickle").write_bytes(pickle.dumps(pipeline))
    ours = "-m", "streamfs", "classify", "--url", url, "-c", "benchmark", "-k", str(K), "--format", "txt"
    for some in (texts[:1], texts):
        lines = "".join(" ".join(text.split()) + "\n" for text in some).encode()
        run = partial(subprocess.run, input=lines, stdout=subprocess.DEVNULL, check=True)
        peer = "A script with a pickled pipeline", partial(run, [sys.executable, "-c", SCRIPT, saved])
        yield "`streamfs classify`", len(some), partial(run, [sys.executable, *ours]), *peer


def fitting(pairs: Pairs) -> Iterator[Contest]:
    def support(selector: Any, matrix: Any, labels: Any) -> object:
        return selector.fit(matrix, labels).get_support()

    for some in (pairs[:200], pairs):
        texts, labels = zip(*some, strict=True)
        data = CountVectorizer().fit_transform(texts), pd.Series(labels).to_numpy(str)
        peer = "`SelectKBest(chi2)`", partial(support, SelectKBest(chi2, k=K), *data)
        for name, selector in {
            "`TermSelector()`": streamfs.sklearn.TermSelector(k=K),
            '`TermSelector("chi2")`': streamfs.sklearn.TermSelector("chi2", K),
            "`SelectKBest(streamfs.sklearn.chi2)`": SelectKBest(streamfs.sklearn.chi2, k=K),
        }.items():
            yield name, len(some), partial(support, selector, *data), *peer


def race(contests: Iterator[Contest]) -> None:
    rows = []
    for job, size, ours, peer, theirs in contests:
        runs = 10 * RUNS if 1 < size <= 200 else RUNS
        own, other = best_of(runs, ours), best_of(runs, theirs)
        rows.append(
            (job, f"{size:,}", f"{1000 * own:,.2f}", peer, f"{1000 * other:,.2f}", f"{other / own:.1f}")
        )
    print_table(("Job", "Documents", "ms", "Peer", "Its ms", "Ratio"), rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="+", metavar="file")
    parser.add_argument("--part", action="append", choices=("stream", "serving", "fitting"))
    parser.add_argument(
        "--stream", type=int, default=2000, metavar="N", help="documents to test, then train on"
    )
    arguments = parser.parse_args()
    for path in arguments.files:
        pairs = [(one["text"], one["labels"][0]) for one in load(path) if len(one["labels"]) == 1]
        random.Random(0).shuffle(pairs)
        for part in arguments.part or ("stream", "serving", "fitting"):
            print(f"\n## {Path(path).name}: {part}\n")
            if part == "stream":
                stream(pairs[: arguments.stream])
            else:
                race(serving(pairs) if part == "serving" else fitting(pairs))


if __name__ == "__main__":
    main()
