import csv
import random
from collections import Counter
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy import sparse
from sklearn.feature_extraction import DictVectorizer
from sklearn.metrics import accuracy_score, f1_score
from sklearn.naive_bayes import MultinomialNB

import streamfs
from streamfs import InvalidFile, InvalidOption
from streamfs.learn.measures import Marks
from tests import corpora, reference


def predicted(train, test, terms, presence=False, weights=None):
    """By scikit-learn's Naive Bayes."""
    columns = DictVectorizer().fit([dict.fromkeys(terms, 1)])
    known, asked = (
        columns.transform([Counter(set(one["tokens"]) if presence else one["tokens"]) for one in side])
        for side in (train, test)
    )
    return MultinomialNB(alpha=0.1).fit(known, labels(train), weights).predict(asked).tolist()


def labels(documents):
    return [one["labels"][0] for one in documents]


def best_terms(documents, k, weights=None):
    scores = reference.scores(documents, "chi2", "max", weights)
    return sorted(scores, key=lambda term: (-float(f"{scores[term]:.12g}"), term))[:k]


@pytest.fixture
def mixed():
    return reference.generate(random.Random(3), 400, several=0)


@pytest.mark.parametrize("classifier", ["nb", "nb-presence", MultinomialNB(alpha=0.1)], ids=str)
def test_a_split_scores_as_scikit_learn_does(write, mixed, classifier):
    train, test = mixed[:300], mixed[300:]
    paths = write(train), write(test, "test.jsonl")
    found = streamfs.evaluate(*paths, methods="chi2", k=[5, 20], min_df=1, classifier=classifier)
    assert (found.trained, found.tested, [row.k for row in found.rows]) == (300, 100, [5, 20])
    for row in found.rows:
        terms, presence = best_terms(train, row.k), classifier == "nb-presence"
        guesses = predicted(train, test, terms, presence)
        assert row.accuracy == pytest.approx(accuracy_score(labels(test), guesses))
        assert row.micro_f1 == pytest.approx(f1_score(labels(test), guesses, average="micro"))
        assert row.macro_f1 == pytest.approx(f1_score(labels(test), guesses, average="macro"))
        again = predicted(train, train, terms, presence)
        assert row.training_accuracy == pytest.approx(accuracy_score(labels(train), again))


@pytest.mark.parametrize("life", ["none", "frozen", 60])
def test_a_stream_is_tested_before_it_is_trained_on(write, mixed, life):
    guesses = []
    for start in range(40, 400, 90):
        weights = [0.5 ** ((start - 1 - n) / life) for n in range(start)] if life == 60 else None
        terms = best_terms(mixed[: 40 if life == "frozen" else start], 10, weights)
        guesses += predicted(mixed[:start], mixed[start : start + 90], terms, True, weights)
    found = streamfs.evaluate(
        write(mixed), protocol="stream", methods="chi2", k=10, step=90, half_life=life, min_df=1
    )
    assert found.rows[0].accuracy == pytest.approx(accuracy_score(labels(mixed[40:]), guesses))


def test_on_a_stream_that_drifts_auto_is_near_the_best(write, topics):
    found = streamfs.evaluate(write(topics(3000, 700)), protocol="stream", step=50, half_life="none,100,auto")
    never, short, auto = (row.accuracy for row in found.rows)
    assert auto > short - 0.03 > never + 0.2


def test_several_labels_are_scored_by_rank():
    scores, truth = np.array([[4.0, 3, 2, 1], [1, 4, 3, 2]]), sparse.csr_array([[1, 0, 1, 0], [0, 0, 1, 0]])
    found = Marks(4).add([scores], truth, np.ones(2)).measures()
    assert found == pytest.approx((1 / 2, 1 / 3, 1 / 3, ((6 + 5 * 2 / 3) / 11 + 1 / 2) / 2))


def test_a_collection_and_its_file_agree_and_show_overfitting(collection, write, topics):
    documents = topics(400)
    collection.add_many(documents)
    options = {"methods": "mi:round-robin,coverage,ts,clusters", "k": "60,50%,all", "min_df": 1}
    found = collection.evaluate(**options)
    assert found.tested == 100 and len(found.rows) == 12
    for ours, theirs in zip(found.rows, streamfs.evaluate(write(documents), **options).rows, strict=True):
        assert ours == pytest.approx(theirs)
    few, _, everything = found.rows[:3]
    assert everything.training_accuracy > everything.accuracy < few.accuracy
    assert found.best().k == 60
    assert collection.evaluate(window="2d", k=10).tested == 50


def test_the_newest_can_be_held_out(write, topics):
    path = write(topics(800, shift=500))
    stale, fresh = streamfs.evaluate(path, methods="ig", k=60, hold_out="newest", half_life="none,30").rows
    assert stale.accuracy < 0.2 and fresh.accuracy > 0.7


@pytest.mark.parametrize("protocol", ["split", "stream"])
@pytest.mark.parametrize("classifier", ["nb", "knn"])
def test_a_sample_of_a_node_is_evaluated(make_collection, topics, protocol, classifier):
    collection = make_collection(hierarchy="/")
    collection.add_many(topics(1200, labels=["x/a", "x/b", "y"]))
    found = collection.evaluate(
        methods="coverage", k=40, under="x", sample=900, protocol=protocol, classifier=classifier
    )
    assert 500 < found.trained + found.tested < 700 and found.rows[0].accuracy > 0.85


def test_the_command_prints_a_table_and_draws(command, write, topics, tmp_path):
    path = write(topics(300))
    words = "evaluate", path, "--method", "df,chi2", "-k", "10,auto,all"
    shown = command(*words, "--plot", tmp_path / "plot.svg", "--measure", "accuracy").stdout
    assert shown.splitlines()[1].split()[:6] == ["method", "k", "size", "training", "accuracy", "micro-F1"]
    assert "accuracy against k" in shown
    assert len(ElementTree.parse(tmp_path / "plot.svg").findall(".//{*}polyline")) == 4
    rows = list(
        csv.DictReader(
            command(*words, "--format", "csv", "--plot", tmp_path / "plot.png").stdout.splitlines()
        )
    )
    assert [float(row["macro_f1"]) for row in rows] == [
        row["macro_f1"] for row in command.json(*words)["rows"]
    ]
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
    assert not (tmp_path / "store").exists()


def test_the_command_reads_a_collection_and_reports_bad_rows(command, collection, write, topics):
    collection.add_many(topics(200))
    assert command.json("evaluate", "--protocol", "stream", on=collection)["tested"] == 180
    assert "for evaluating files" in command("evaluate", "--stem", "en", on=collection, status=2).stderr
    done = command("evaluate", write([*topics(50), {"labels": ["a"]}]), "-k", 5, status=1)
    assert ":51" in done.stderr and "macro-F1" in done.stdout


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"k": "0"}, "k is '0'"),
        ({"k": "120%"}, "k is '120%'"),
        ({"methods": "ig,nope"}, "no metric 'nope'"),
        ({"half_life": "7d"}, "number of documents"),
        ({"half_life": "auto"}, "need the protocol stream"),
        ({"protocol": "stream", "k": "auto"}, "needs the protocol split"),
        ({"test_share": 1}, "test_share is 1"),
        ({"min_df": 10**6}, "min_df"),
    ],
)
def test_bad_options_are_refused_by_name(write, topics, options, reason):
    with pytest.raises(InvalidOption, match=reason):
        streamfs.evaluate(write(topics(50)), **options)


def test_too_many_clusters_are_refused(write):
    documents = [{"tokens": [f"t{n}x{m}" for m in range(200)], "labels": ["ab"[n % 2]]} for n in range(20)]
    with pytest.raises(InvalidOption, match="2,000"):
        streamfs.evaluate(write(documents), methods="clusters", k=2001, min_df=1)


def test_too_little_to_evaluate_is_refused(write, topics, collection):
    with pytest.raises(InvalidOption, match="two labels, and there are 50 and 1"):
        streamfs.evaluate(write(topics(50, labels="a")))
    with pytest.raises(InvalidFile, match="no row has a label"):
        streamfs.evaluate(write([{"text": "wheat", "labels": []}]))
    with pytest.raises(InvalidOption, match="there are 0 and 0"):
        collection.create().evaluate()


def test_on_reuters_knn_loses_little_with_2_percent_of_the_terms(write):
    documents = corpora.documents("reuters21578")
    paths = [
        write([one for one in documents if one["split"] == side], f"{side}.jsonl")
        for side in ("train", "test")
    ]
    found = streamfs.evaluate(*paths, methods="ig,pmi", k="2%,all", classifier="knn", min_df=1)
    gain, everything, pointwise, _ = (row.precision for row in found.rows)
    assert gain > everything - 0.005 > pointwise + 0.2
