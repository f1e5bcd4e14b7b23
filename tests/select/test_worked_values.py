"""Values from Manning, Raghavan and Schütze, and from faults that other selectors have had."""

import numpy as np
import pytest

from streamfs.select import metrics


def worked(value, digits=6):
    return pytest.approx(value, abs=0.51 * 10**-digits)


def scores(collection, metric, **options):
    return {one.term: one.score for one in collection.rank(metric, min_df=1, **options)}


def add(collection, *documents):
    collection.add_many({"tokens": tokens.split(), "labels": list(labels)} for tokens, labels in documents)


@pytest.mark.parametrize(
    ("metric", "table", "value"),
    [
        ("chi2", (49, 27652, 141, 774106), worked(284.286318)),
        ("mi", (49, 27652, 141, 774106), worked(0.000110535586, 12)),
        ("chi2", (2, 0, 0, 2), 4),
        ("chi2", (0, 2, 2, 0), 4),
        ("mi", (2, 0, 0, 2), worked(1, 12)),
        ("mi", (0, 2, 2, 0), worked(1, 12)),
        ("chi2", (7, 2, 3, 7), worked(4.337160)),
        ("chi2", np.array([60000, 40000, 40000, 60000], np.int32), worked(8000)),
        ("chi2", (1000, 0, 0, 1000), 2000),
        ("chi2", (990, 10, 10, 990), worked(1920.8)),
        ("pmi", (1, 0, 9, 10), 1),
        ("pmi", (10, 0, 0, 10), 1),
        ("chi2", (1, 0, 9, 10), worked(1.052632)),
        ("chi2", (10, 0, 0, 10), 20),
        ("jlh", (8, 0, 27, 1_000_000 - 35), worked(6530.383673)),
    ],
)
def test_table(metric, table, value):
    assert metrics.METRICS[metric].score(*table) == value


@pytest.mark.parametrize("metric", [name for name in metrics.METRICS if name != "df"])
@pytest.mark.parametrize("table", [(3, 0, 2, 0), (3, 2, 0, 0), (0, 0, 2, 3), (0, 2, 0, 3), (0, 0, 0, 0)])
def test_an_empty_row_or_column_scores_zero(metric, table):
    assert metrics.METRICS[metric].score(*table) == 0


def test_scores_whose_p_values_both_underflow_keep_their_order(collection):
    add(collection, *[("z y", "a")] * 990, *[("z", "a")] * 10, *[("y", "b")] * 10, *[("", "b")] * 990)
    assert list(scores(collection, "chi2", fpr=0.05).items()) == [("z", 2000), ("y", worked(1920.8))]


@pytest.mark.parametrize("metric", [None, "chi2", "mi", "ig", "pmi", "gain-ratio"])
def test_one_label_only_scores_zero(collection, metric):
    add(collection, ("x y", "a"), ("x", "a"))
    assert scores(collection, metric) == scores(collection, metric, label="a") == {"x": 0, "y": 0}


@pytest.mark.parametrize("metric", [None, "chi2", "ig", "odds"])
def test_a_term_in_every_document_scores_zero(collection, metric):
    add(collection, ("x y", "a"), ("x", "b"))
    assert scores(collection, metric)["x"] == 0


@pytest.mark.parametrize("metric", [None, "chi2", "df"])
def test_k_of_zero_gives_nothing_and_a_huge_k_everything(collection, metric):
    add(collection, ("x y", "a"), ("x z", "b"))
    assert scores(collection, metric, k=0) == {}
    assert set(scores(collection, metric, k=10**9)) == {"x", "y", "z"}


def test_several_labels_count_a_document_once(collection):
    add(collection, ("t", "ab"), ("t", "a"), ("", "b"), ("", "c"))
    found = collection.explain("t")
    assert (found["documents"], found["df"], found["ig"]) == (4, 2, worked(0.75, 12))
    assert (found["labels"]["a"]["chi2"], found["labels"]["b"]["chi2"]) == (4, 0)


def test_absences_count_though_they_are_never_sent(collection):
    add(collection, ("t", "a"), ("t", "a"), ("u", "b"), ("u", "b"))
    assert scores(collection, "chi2")["t"] == 4


def test_a_tie_at_the_cut_does_not_push_out_the_best(collection):
    add(collection, ("x", "a"), ("y", "a"), *[("z", "b")] * 5)
    assert list(scores(collection, "df", k=2).items()) == [("z", 5), ("x", 1)]


def test_a_document_sent_ten_times_counts_once(collection):
    for _ in range(10):
        collection.add("t", "a", id="first")
    add(collection, ("", "a"), ("", "b"), ("", "b"))
    assert scores(collection, "chi2")["t"] == worked(1.333333)
