"""Every score on real corpora, against a batch computation with scikit-learn's matrices."""

import re

import numpy as np
import pytest
from scipy.special import ndtri, xlogy
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import mutual_info_classif
from sklearn.preprocessing import MultiLabelBinarizer

from tests import corpora


def batch_scores(a, b, c, d):
    n = a + b + c + d

    def part(cell, row, column):
        return xlogy(cell / n, cell * n / (row * column)) / np.log(2)

    share = part(a, a + b, a + c) + part(c, c + d, a + c)
    mi = share + part(b, a + b, b + d) + part(d, c + d, b + d)
    entropy = -(xlogy((a + b) / n, (a + b) / n) + xlogy((c + d) / n, (c + d) / n)) / np.log(2)
    inside, overall = a / (a + c), (a + b) / n
    per_label = {
        "chi2": n * (a * d - b * c) ** 2 / ((a + b) * (c + d) * (a + c) * (b + d)),
        "mi": mi,
        "pmi": np.log2(np.where(a > 0, inside / overall, np.nan)),
        "bns": abs(ndtri(inside.clip(0.0005, 0.9995)) - ndtri((b / (b + d)).clip(0.0005, 0.9995))),
        "odds": np.log2((a + 0.5) * (d + 0.5) / ((b + 0.5) * (c + 0.5))),
        "jlh": (inside - overall).clip(0) * inside / overall,
    }
    return per_label, {"df": (a + b)[:, 0], "ig": share.sum(1), "gain-ratio": share.sum(1) / entropy[:, 0]}


@pytest.mark.parametrize("name", ["reuters21578", "20news"])
def test_every_score_matches_a_batch_computation(make_collection, name):
    documents = [one for one in corpora.documents(name) if one["labels"]]
    for one in documents:  # The few other characters would need a second copy of the Unicode rules here.
        one["text"] = re.sub(r"[^\x00-\x7f]", " ", one["text"])
    collection = make_collection()
    collection.publish(documents)
    collection.consume(until_idle=True)

    stop_words = set(collection.settings.analyser.stop_words)

    def words(text):
        found = (run.strip("'").removesuffix("'s") for run in re.findall(r"[a-z0-9']+", text.lower()))
        return [word for word in found if 0 < len(word) <= 255 and word not in stop_words]

    vectorizer, binarizer = CountVectorizer(analyzer=words, binary=True), MultiLabelBinarizer()
    x = vectorizer.fit_transform(one["text"] for one in documents)
    y = binarizer.fit_transform(one["labels"] for one in documents).astype(float)
    a = x.T @ y
    b, c = np.asarray(x.sum(0)).T - a, y.sum(0) - a
    per_label, overall = batch_scores(a, b, c, len(documents) - a - b - c)

    def check(expected, metric, **options):
        found = collection.rank(metric, "all", min_df=1, **options)
        assert len(found) == len(expected)
        columns = [vectorizer.vocabulary_[term] for term in found.terms]
        np.testing.assert_allclose(found.scores, expected[columns], rtol=1e-9, atol=1e-13)
        assert collection.rank(metric, 1000, min_df=1, **options).terms == found.terms[:1000]

    for metric, expected in overall.items():
        check(expected, metric)
    for metric, expected in per_label.items():
        check(np.nanmax(expected, 1), metric, combine="max")
        check(np.nansum(expected * y.mean(0), 1), metric, combine="avg")
    check(per_label["chi2"][:, 0], "chi2", label=binarizer.classes_[0], negative=True)
    if name == "20news":
        columns = np.argsort(-overall["df"])[::5000]
        theirs = mutual_info_classif(x[:, columns], y.argmax(1)) / np.log(2)
        np.testing.assert_allclose(overall["ig"][columns], theirs, rtol=1e-9)
