"""Vocabularies from ``rank``, judged by scikit-learn's Naive Bayes and F1 on documents they never saw."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from harness import print_table, server
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_selection import SelectKBest, chi2
from sklearn.metrics import f1_score
from sklearn.naive_bayes import MultinomialNB

import streamfs
from quality.corpora import Corpora, Documents, verdict
from streamfs.learn.plot import Chart, Line
from streamfs.text.html import extract

TARGETS = (100, 250, 500)
PLOTTED = (25, 50, 100, 200, 250, 500, 1000, 2000)
DRAWN = ("20news", "reuters21578", "enron_spam", "zh_sogou")
CLOSE = 0.01
RESAMPLES = 100


class Judge:
    """Scores a choice of terms. Every method gets the same tokens and the same classifier."""

    def __init__(self, train: Documents, test: Documents, analyser: streamfs.Analyser) -> None:
        texts = [
            [one["text"] if "text" in one else extract(one["html"]) for one in side] for side in (train, test)
        ]
        bags = [analyser.bags(side).dicts() for side in texts]
        self._columns = DictVectorizer()
        self._train = self._columns.fit_transform(bags[0]).tocsc()
        self._test = self._columns.transform(bags[1]).tocsc()
        numbers = np.unique([one["labels"][0] for one in train + test], return_inverse=True)[1]
        self._labels, self._truth = np.split(numbers, [len(train)])

    def of_terms(self, terms: Sequence[str]) -> float:
        return self._macro_f1(self._predict(self._find(terms)))

    def of_select_k_best(self, k: int) -> float:
        selector = SelectKBest(chi2, k=k).fit(self._train, self._labels)
        return self._macro_f1(self._predict(selector.get_support(indices=True)))

    def without_any(self, terms: Sequence[str]) -> float:
        """The share of the test documents that have none of these terms."""
        return float(np.mean(self._test[:, self._find(terms)].sum(1) == 0))

    def noise(self, terms: Sequence[str], others: Sequence[str]) -> float:
        """The standard error of the gap between two choices, by resampling the test documents."""
        one, other = self._predict(self._find(terms)), self._predict(self._find(others))
        draws = np.random.default_rng(0).integers(len(one), size=(RESAMPLES, len(one)))
        return float(np.std([self._macro_f1(one, rows) - self._macro_f1(other, rows) for rows in draws]))

    def _find(self, terms: Sequence[str]) -> list[int]:
        return [self._columns.vocabulary_[term] for term in terms]

    def _predict(self, columns: Any) -> Any:
        return (
            MultinomialNB(alpha=0.1)
            .fit(self._train[:, columns], self._labels)
            .predict(self._test[:, columns])
        )

    def _macro_f1(self, predicted: Any, rows: Any = ...) -> float:
        return float(f1_score(self._truth[rows], predicted[rows], average="macro"))


def half(corpora: Corpora) -> None:
    """Does coverage reach, with k terms, what SelectKBest reaches with twice as many?"""
    rows = []
    for name, title in corpora.among():
        with _trained(corpora, name) as (collection, judge):
            curves = {"SelectKBest(chi2)": {k: judge.of_select_k_best(k) for k in PLOTTED}}
            for combine in ("round-robin", "coverage"):
                terms = collection.rank(k=max(PLOTTED), combine=combine).terms
                curves[combine] = {k: judge.of_terms(terms[:k]) for k in PLOTTED}
        peer, plain, ours = curves.values()
        for k in TARGETS:
            scores = (f"{score:.3f}" for score in (peer[k], peer[2 * k], plain[k], ours[k]))
            gap, empty = ours[k] - peer[2 * k], judge.without_any(terms[:k])
            rows.append([title, k, *scores, f"{gap:+.3f}", verdict(gap >= 0), f"{empty:.0%}"])
        lines = [Line(method, list(curve.items()), []) for method, curve in curves.items()]
        if name in DRAWN:
            corpora.draw(f"coverage-{name}", Chart("", "macro-F1", lines), f"{title}, Naive Bayes")
    peers = "`SelectKBest`, k", "`SelectKBest`, 2k"
    print_table(
        ["Corpus", "k", *peers, "`round-robin`", "`coverage`", "Against 2k", "Target", "No term"], rows
    )


def automatic(corpora: Corpora) -> None:
    """Is ``-k auto`` close to the best of many more sizes than it tries, picked by their test scores?"""
    rows = []
    for name, title in corpora.among():
        with _trained(corpora, name) as (collection, judge):
            terms = collection.rank(k="all").terms
            chosen = {search: collection.rank(k="auto", search=search) for search in ("grow", "shrink")}
        sizes = {*np.geomspace(10, len(terms), 40).round().astype(int).tolist(), *map(len, chosen.values())}
        hindsight = {k: judge.of_terms(terms[:k]) for k in sorted(sizes)}
        best = max(hindsight, key=hindsight.__getitem__)
        for search, vocabulary in chosen.items():
            score = judge.of_terms(vocabulary.terms)
            gap, noise = score - hindsight[best], judge.noise(vocabulary.terms, terms[:best])
            found = f"{len(vocabulary):,}", f"{score:.3f}", f"{best:,}", f"{hindsight[best]:.3f}"
            rows.append([title, search, *found, f"{gap:+.4f} ± {noise:.4f}", verdict(gap >= -CLOSE)])
    print_table(["Corpus", "Search", "k", "Macro-F1", "Best k", "Its macro-F1", "Gap", "Target"], rows)


@contextmanager
def _trained(corpora: Corpora, name: str) -> Iterator[tuple[streamfs.Collection, Judge]]:
    train, test = corpora.split(name)
    with server() as url, streamfs.Collection(url=url) as collection:
        collection.add_many(train)
        yield collection, Judge(train, test, collection.settings.analyser)
