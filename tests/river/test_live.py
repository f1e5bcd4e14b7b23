import pickle
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from river import checks, datasets, feature_extraction, linear_model

from streamfs import Collection, InvalidOption, NoSuchCollection, Unavailable
from streamfs.river import LiveNaiveBayes, LiveVocabulary
from tests.servers import Valkey, wait_until
from tests.streams import fill, rank_as, refit, stream

PAIRS = stream(200)
TEXTS = [text for text, _ in stream(5, seed=1)]
PASSWORD = "open-sesame"
KINDS = [LiveVocabulary, LiveNaiveBayes]
EXAMPLE = Path(__file__).parents[2] / "scripts" / "examples" / "follow_with_river.py"


def ask(model, text=TEXTS[0]):
    return model.transform_one(text) if isinstance(model, LiveVocabulary) else model.predict_proba_one(text)


def test_the_transformer_passes_rivers_checks(collection):
    names = list(next(iter(datasets.TrumpApproval()))[0])
    collection.add_many({"tokens": names[:3], "label": "a"} for _ in range(3))
    model = LiveVocabulary(collection, "df", every=3600)
    assert model.transform_one(dict.fromkeys(names, 2.5)) == dict.fromkeys(names[:3], 2.5)
    assert not model._unit_test_skips()
    checks.check_estimator(model)


@pytest.mark.parametrize(
    "check", list(checks.yield_checks(LiveNaiveBayes())), ids=lambda check: check.__name__
)
def test_the_classifier_passes_rivers_checks(collection, check):
    check(LiveNaiveBayes(collection, every=3600))


def test_text_counts_and_batches_give_the_collections_features(collection):
    expected = [fill(collection, PAIRS).rank(k=20).transform(text) for text in TEXTS[:1]]
    live = LiveVocabulary(collection, k=20)
    for model in (live, feature_extraction.BagOfWords() | live):
        assert [model.transform_one(TEXTS[0])] == expected != [{}]
        row = model.transform_many(pd.Series(TEXTS)).iloc[0]
        assert [row[row > 0].to_dict()] == expected


def test_a_weight_stays_with_its_term_and_a_new_term_starts_from_nothing(collection):
    changes, linear = [], linear_model.LogisticRegression()
    rank_as(collection, "oil gas")
    live = LiveVocabulary(collection, "df", 2, every=3600, margin=0, on_change=changes.append)
    model = live | linear
    for text, label in [("oil wheat", True), ("gas", False)] * 20:
        model.learn_one(text, label)
    weights = dict(linear.weights)
    assert weights.keys() == {"oil", "gas"}
    oil, nothing = model.predict_proba_one("oil"), model.predict_proba_one("")

    rank_as(collection, "wheat oil")
    live.refresh()
    assert [(list(one.added), list(one.removed)) for one in changes] == [(["wheat"], ["gas"])]
    assert model.predict_proba_one("oil") == oil != nothing
    assert model.predict_proba_one("wheat") == model.predict_proba_one("gas") == nothing


def test_it_moves_by_itself_and_tells_before_it_transforms(collection):
    changes = []
    live = LiveVocabulary(rank_as(collection, "oil"), "df", 1, every=0, on_change=changes.append)
    assert live.transform_one("oil gas") == {"oil": 1}
    rank_as(collection, "gas")
    wait_until(lambda: live.transform_one("oil gas") == {"gas": 1})
    assert len(changes) == 1


def test_the_classifier_equals_a_refit_on_its_own_and_others_documents(collection):
    model = LiveNaiveBayes(collection, k=15, every=3600)
    assert model.predict_one("oil") is None

    def assert_refit(seen):
        expected = refit(PAIRS[:seen], model.vocabulary.terms, TEXTS)
        assert [model.predict_proba_one(text) for text in TEXTS] == list(map(pytest.approx, expected))

    model.learn_many(*map(pd.Series, zip(*PAIRS[:100], strict=True)))
    for seen in range(100, 120):
        assert_refit(seen)
        model.learn_one(*PAIRS[seen])
    fill(collection, PAIRS[120:])
    model.refresh()
    assert_refit(200)
    assert model.vocabulary == collection.rank(k=15)


@pytest.fixture
def guarded():
    """A server that needs a password, and its URL."""
    with Valkey() as server:
        with Collection("news", server.url) as collection:
            fill(collection, PAIRS).server.call("CONFIG", "SET", "requirepass", PASSWORD)
        yield server.url.replace("://", f"://:{PASSWORD}@")


@pytest.mark.parametrize("kind", KINDS)
def test_no_password_enters_a_pickle_or_a_repr(kind, guarded, monkeypatch):
    with Collection("news", guarded) as collection:
        models = [kind("news", url=guarded), kind(collection)]
        monkeypatch.setenv("STREAMFS_URL", guarded)
        for model in [*models, kind("news")]:
            assert ask(model) == ask(model.clone()) != {}
            pipeline = feature_extraction.BagOfWords() | model
            shown = repr(model), repr(pipeline), pipeline._repr_html_(), repr(vars(model))
            assert PASSWORD not in "".join(shown) + repr(model._get_params())
            assert PASSWORD.encode() not in pickle.dumps([pipeline, model.clone(), model._get_params()])


@pytest.mark.parametrize("kind", KINDS)
def test_a_pickle_serves_at_once_and_follows_when_given_the_password(kind, guarded, monkeypatch):
    expected = ask(model := kind("news", url=guarded))
    first, second = pickle.loads(pickle.dumps(model)), pickle.loads(pickle.dumps(model))
    wait_until(lambda: first.refresh() or first.error)
    assert "STREAMFS_URL" in str(first.error)
    assert ask(first) == expected
    first.connect(guarded)
    monkeypatch.setenv("STREAMFS_URL", guarded)
    for one in (first, second):
        wait_until(lambda one=one: not one.refresh() and one.error is None)
        assert ask(one) == expected


@pytest.mark.parametrize("kind", KINDS)
def test_it_serves_through_an_outage(kind):
    with Valkey() as server, Collection("news", server.url) as collection:
        expected = ask(model := kind(fill(collection, PAIRS), every=0))
        server.kill()
        wait_until(lambda: ask(model) == expected and model.error)
        assert isinstance(model.error, Unavailable)
        assert ask(model) == expected
        assert 0 < model.age < 600


def test_a_missing_collection_or_bad_option_is_an_error(collection):
    with pytest.raises(NoSuchCollection):
        ask(LiveVocabulary(collection))
    for kind in KINDS:
        with pytest.raises(InvalidOption, match="metric"):
            ask(kind(fill(collection, PAIRS), "best"))


def test_the_example_recovers_from_a_change_of_topics(valkey, monkeypatch):
    monkeypatch.setenv("STREAMFS_URL", valkey.url)
    done = subprocess.run([sys.executable, EXAMPLE], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    days = [line.split() for line in done.stdout.splitlines()[1:]]
    accuracies, added = [float(day[1]) for day in days], [int(day[2]) for day in days]
    assert accuracies[2] > 0.9 > 0.7 > accuracies[3]
    assert added[3] > 0
    assert accuracies[-1] > 0.9
