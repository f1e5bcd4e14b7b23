import random

import numpy as np
import pytest
from scipy import sparse
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from streamfs import InvalidOption
from streamfs.learn import half_life
from streamfs.learn.measures import Marks


@pytest.fixture
def noisy(collection, topics):
    """Sixty terms tell the labels apart, and six hundred only mislead."""
    collection.add_many(topics(400))
    return collection


@pytest.mark.parametrize("search", ["grow", "shrink"])
@pytest.mark.parametrize(
    "classifier", [None, "nb-presence", "knn", LinearSVC(), DecisionTreeClassifier(random_state=0)]
)
def test_k_is_the_best_size_that_was_tried(noisy, search, classifier):
    found = noisy.rank(k="auto", search=search, classifier=classifier)
    scores = found.details["macro_f1"]
    assert 40 <= len(found) == found.details["k"]
    assert len(found) <= 160 or isinstance(classifier, DecisionTreeClassifier)  # A tree ignores the noise.
    assert scores[str(len(found))] == max(scores.values()) > 0.95
    assert found.terms == noisy.rank(k=len(found)).terms
    assert not hasattr(classifier, "classes_")


def test_held_out_documents_do_not_leak(collection):
    """With random labels, terms chosen in sight of the test documents would score far above chance."""
    chance = random.Random(0)
    collection.add_many(
        {
            "id": n,
            "tokens": [f"t{chance.randrange(4000)}" for _ in range(20)],
            "labels": [chance.choice("ab")],
        }
        for n in range(600)
    )
    for options in ({}, {"combine": "coverage"}, {"half_life": "1d"}, {"sample": 300}):
        assert max(collection.rank(k="auto", min_df=1, **options).details["macro_f1"].values()) < 0.6


def test_k_auto_keeps_to_the_other_options(noisy):
    assert {term[:2] for term in noisy.rank(k="auto", label="b").terms[:15]} == {"s1"}
    assert "n1" in noisy.rank(k="auto", keep=["n1"])
    assert len(noisy.rank(k="auto", percentile=5)) == len(noisy.rank(percentile=5))
    assert noisy.rank("ts", "auto").metric == "ts"
    assert noisy.rank(k="auto", window="1d").documents == 100
    assert "min_df" in noisy.rank(k="auto", min_df=1000).note


@pytest.mark.parametrize("labels", ["a" * 30, "ab"])
def test_k_auto_says_when_it_has_nothing_to_test(collection, labels):
    collection.add_many({"text": "wheat", "labels": [label]} for label in labels)
    with pytest.raises(InvalidOption, match="give k as a number"):
        collection.rank(k="auto")


def test_k_auto_says_when_its_label_is_too_small(noisy):
    noisy.add("wheat", "lone")
    with pytest.raises(InvalidOption, match="two or more documents"):
        noisy.rank(k="auto", label="lone")


def test_a_stream_that_drifts_gets_a_short_half_life(collection, topics):
    collection.add_many(topics(2400, shift=700))
    found = collection.rank(k=60, half_life="auto")
    errors = found.details["errors"]
    assert found.details["half_life"] == "1d" and errors["1d"] < errors["none"] / 2
    assert found.terms == collection.rank(k=60, half_life="1d").terms
    both = collection.rank(k="auto", half_life="auto", combine="coverage")
    assert both.details["half_life"] == "1d" and both.combine == "coverage"
    assert max(both.details["macro_f1"].values()) > 0.8


def test_a_steady_stream_forgets_nothing(collection, topics):
    collection.add_many(topics(1500))
    found = collection.rank(k=60, half_life="auto")
    assert found.details["half_life"] is None and len(found.details["errors"]) > 2
    assert found.terms == collection.rank(k=60).terms


def test_one_bucket_leaves_no_half_life_to_choose(collection, topics):
    collection.add_many(topics(100))
    assert collection.rank(half_life="auto").details == {"half_life": None, "errors": {}}


@pytest.mark.parametrize(
    ("errors", "place"),
    [
        ([[], [], []], 0),
        ([[9], [9], [9]], 0),
        ([[40], [30], [9]], 2),
        ([[90], [36], [38], [37], [90]], 2),
        ([[9, 9, 9], [0, 0, 20]], 0),
        ([[9, 9, 9], [20, 0, 0]], 1),
    ],
)
def test_the_half_life_is_the_middle_of_those_that_lately_did_best(errors, place):
    assert half_life.best(np.array(errors)) == place


def test_a_close_call_is_half_an_error():
    scores = np.array([[0, 0], [np.log(3), 0], [-np.inf, np.inf], [np.inf, -np.inf], [-np.inf, -np.inf]])
    marks = Marks(2).add([scores], sparse.csr_array([[1, 0]] * 5), np.ones(5))
    assert marks.errors == pytest.approx(0.5 + 0.25 + 1 + 0 + 0.5)


def test_k_auto_is_not_drawn_to_terms_that_only_match_near_copies(collection, topics):
    """Each story comes five times running, with a name of its own that no later story has."""
    stories = [
        {**one, "tokens": [*one["tokens"][: 2 * (number % 4 > 0)], f"name{number}"]}
        for number, one in enumerate(topics(300))
    ]
    collection.add_many({**one, "id": f"{one['id']}-{copy}"} for one in stories for copy in range(5))
    assert max(collection.rank(k="auto").details["macro_f1"].values()) < 0.9
