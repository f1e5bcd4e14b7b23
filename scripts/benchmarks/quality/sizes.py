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
CLOSE = 0.01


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
        self._labels, self._truth = ([one["labels"][0] for one in side] for side in (train, test))

    def of_terms(self, terms: Sequence[str]) -> float:
        return self._macro_f1([self._columns.vocabulary_[term] for term in terms])

    def of_select_k_best(self, k: int) -> float:
        return self._macro_f1(SelectKBest(chi2, k=k).fit(self._train, self._labels).get_support(indices=True))

    def _macro_f1(self, columns: Any) -> float:
        model = MultinomialNB(alpha=0.1).fit(self._train[:, columns], self._labels)
        return float(f1_score(self._truth, model.predict(self._test[:, columns]), average="macro"))


def half(corpora: Corpora) -> None:
    """Does coverage reach, with k terms, what SelectKBest reaches with twice as many?"""
    rows = []
    for name, title in corpora.among():
        with _trained(corpora, name) as (collection, judge):
            curves = {"SelectKBest(chi2)": {k: judge.of_select_k_best(k) for k in PLOTTED}}
            for combine in ("round-robin", "coverage"):
                curves[combine] = {
                    k: judge.of_terms(collection.rank(k=k, combine=combine).terms) for k in PLOTTED
                }
        peer, plain, ours = curves.values()
        for k in TARGETS:
            scores = (f"{score:.3f}" for score in (peer[k], peer[2 * k], plain[k], ours[k]))
            rows.append([title, k, *scores, f"{ours[k] - peer[2 * k]:+.3f}", verdict(ours[k] >= peer[2 * k])])
        lines = [Line(method, list(curve.items()), []) for method, curve in curves.items()]
        corpora.draw(f"coverage-{name}", Chart("", "macro-F1", lines), f"{title}, Naive Bayes")
    peers = "`SelectKBest`, k", "`SelectKBest`, 2k"
    print_table(["Corpus", "k", *peers, "`round-robin`", "`coverage`", "Against 2k", "Target"], rows)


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
            gap = score - hindsight[best]
            found = f"{len(vocabulary):,}", f"{score:.3f}", f"{best:,}", f"{hindsight[best]:.3f}"
            rows.append([title, search, *found, f"{gap:+.4f}", verdict(gap >= -CLOSE)])
    print_table(["Corpus", "Search", "k", "Macro-F1", "Best k", "Its macro-F1", "Gap", "Target"], rows)


@contextmanager
def _trained(corpora: Corpora, name: str) -> Iterator[tuple[streamfs.Collection, Judge]]:
    train, test = corpora.split(name)
    with server() as url, streamfs.Collection(url=url) as collection:
        collection.add_many(train)
        yield collection, Judge(train, test, collection.settings.analyser)
