import copy
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from river import checks, feature_extraction, linear_model, multiclass, naive_bayes

from streamfs import InvalidDocument, InvalidOption
from streamfs.river import NaiveBayes, TermSelector
from tests.streams import fill, refit, stream

PAIRS = stream(400)
TEXTS, LABELS = map(list, zip(*PAIRS, strict=True))
FRESH = stream(200, seed=1)
SWAPPED = {"crude": "grain", "grain": "trade", "trade": "crude"}


def taught(model, pairs=PAIRS):
    for x, y in pairs:
        model.learn_one(x, y)
    return model


def accuracy(model, pairs=FRESH):
    return np.mean([model.predict_one(x) == y for x, y in pairs])


@pytest.mark.parametrize(
    "model",
    [TermSelector(), TermSelector("chi2", 3, half_life=50, weighting="tfidf"), NaiveBayes()],
    ids=["selector", "forgetting", "classifier"],
)
def test_rivers_checks_pass(model):
    assert not model._unit_test_skips()
    checks.check_estimator(model)


@pytest.mark.parametrize(
    "options",
    [{}, {"metric": "ig"}, {"metric": "chi2", "label": "grain"}, {"metric": "mi", "model": "multinomial"}],
)
def test_it_selects_what_a_collection_does(collection, options):
    selector = taught(TermSelector(k=20, **options))
    assert selector.refresh() == replace(fill(collection, PAIRS).rank(k=20, **options), period=None)


def test_a_word_in_every_document_is_not_selected():
    selector = taught(TermSelector("chi2", 10, stop_words=None), [(f"the {x}", y) for x, y in PAIRS])
    assert selector.transform_one("the grain0") == {"grain0": 1}


def test_asking_early_changes_no_later_selection():
    asked, quiet = TermSelector(k=15, every=25), TermSelector(k=15, every=25)
    for seen, (x, y) in enumerate(PAIRS):
        assert seen - min(25, seen // 10 + 1) <= asked.vocabulary.documents <= seen
        asked.learn_one(x, y)
    assert asked.vocabulary == taught(quiet).vocabulary


@pytest.mark.parametrize("counted", [False, True])
@pytest.mark.parametrize("size", [None, 50])
def test_a_pipeline_learns_from_text_or_counts_singly_or_in_batches(counted, size):
    model = TermSelector(k=20) | naive_bayes.MultinomialNB()
    if counted:
        model = feature_extraction.BagOfWords() | model
    if size is None:
        taught(model)
    else:
        for at in range(0, 400, size):
            model.learn_many(pd.Series(TEXTS[at : at + size]), pd.Series(LABELS[at : at + size]))
    assert model["TermSelector"].vocabulary == taught(TermSelector(k=20)).vocabulary
    singly = [model.predict_one(x) for x, _ in FRESH]
    assert model.predict_many(pd.Series([x for x, _ in FRESH])).tolist() == singly
    assert accuracy(model) > 0.6


def test_it_feeds_a_linear_model():
    model = TermSelector(k=20) | multiclass.OneVsRestClassifier(linear_model.LogisticRegression())
    assert accuracy(taught(model)) > 0.6


@pytest.mark.parametrize("weighting", ["counts", "binary", "tfidf"])
@pytest.mark.parametrize("make", [pd.DataFrame, pa.table], ids=["pandas", "arrow"])
def test_a_batch_is_transformed_as_its_rows_are(weighting, make):
    selector = TermSelector(k=10, on="body", weighting=weighting)
    selector.learn_many(frame := make({"body": TEXTS, "label": LABELS}), frame["label"])
    result = selector.transform_many(frame)
    assert type(result) is type(frame)
    for text, row in zip(TEXTS, pa.table(result).to_pylist(), strict=True):
        assert selector.transform_one({"body": text}) == pytest.approx({t: v for t, v in row.items() if v})


def test_a_wide_batch_is_sparse_and_keeps_its_index(monkeypatch):
    selector, texts = taught(TermSelector(k=10, weighting="tfidf")), pd.Series(TEXTS, range(800, 0, -2))
    dense = selector.transform_many(texts)
    monkeypatch.setattr("streamfs.river.inputs._DENSE_CELLS", 0)
    pd.testing.assert_frame_equal(selector.transform_many(texts).sparse.to_dense(), dense)
    assert dense.index.equals(texts.index)


def test_rivers_ngrams_keep_their_names():
    words, selector = feature_extraction.BagOfWords(ngram_range=(1, 2)), TermSelector("chi2", 1, label="a")
    taught(words | selector, [("new york", "a"), ("york new", "b")] * 10)
    assert selector.transform_one(words.transform_one("in new york")) == {("new", "york"): 1}
    assert (words | selector).transform_many(pd.Series(["new york"])).to_numpy().tolist() == [[1]]


def test_all_terms_pass_only_until_there_is_a_choice():
    selector = TermSelector(k=1, drop=["Coal"])
    assert selector.transform_one("oil gas coal") == {"oil": 1, "gas": 1}
    assert taught(selector, [("oil", "a"), ("gas", "b")] * 2 + [("oil", "a")]).transform_one("oil gas") == {
        "oil": 1
    }


def test_every_form_of_several_labels_counts_the_same(collection):
    lists = [[label, "long"] if len(text) > 60 else [label] for text, label in PAIRS]
    flags = [{name: name in labels for name in [*SWAPPED, "long"]} for labels in lists]
    expected = replace(fill(collection, zip(TEXTS, lists, strict=True)).rank(k=20), period=None)
    for targets in (lists, list(map(set, lists)), flags):
        assert taught(TermSelector(k=20), zip(TEXTS, targets, strict=True)).refresh() == expected
    for targets in (pd.Series(lists), pd.DataFrame(flags)):
        (selector := TermSelector(k=20)).learn_many(pd.Series(TEXTS), targets)
        assert selector.refresh() == expected


def test_a_missing_target_is_passed_over_and_false_flags_are_counted():
    selector = taught(TermSelector(), [("oil", None), ("oil", float("nan")), ("oil", {"a": False})])
    selector.learn_many(pd.Series(["oil", "gas"]), pd.Series([None, "a"]))
    assert selector.refresh().documents == 2


def test_a_half_life_weighs_documents_by_their_age():
    weights = 0.5 ** (np.arange(400)[::-1] / 30)
    vocabulary = taught(TermSelector("df", 20, half_life=30)).refresh()
    expected = [weights[[term in text.split() for text in TEXTS]].sum() for term in vocabulary.terms]
    assert vocabulary.scores == pytest.approx(expected)


@pytest.mark.parametrize("half_life", [100, "auto"])
def test_forgetting_follows_a_drift(half_life):
    before, after = stream(1500, topics={label: label for label in SWAPPED}), stream(800, topics=SWAPPED)
    forgetting, keeping = (taught(NaiveBayes(half_life=h), before + after[:600]) for h in (half_life, None))
    assert accuracy(forgetting, after[600:]) > 0.9 > 0.5 > accuracy(keeping, after[600:])


@pytest.mark.parametrize("options", [{}, {"weighting": "binary"}, {"half_life": 40}, {"half_life": 2}])
def test_the_classifier_equals_a_refit_as_the_stream_advances(options):
    model, texts = NaiveBayes(k=15, every=50, **options), [x for x, _ in FRESH[:5]]
    for seen, (x, y) in enumerate(PAIRS, 1):
        model.predict_one(x)
        model.learn_one(x, y)
        if seen % 19 == 0:
            weights = 0.5 ** (np.arange(seen)[::-1] / options.get("half_life", np.inf))
            terms, binary = model.vocabulary.terms, "weighting" in options
            expected = refit(PAIRS[:seen], terms, texts, weights, binary=binary)
            rows = model.predict_proba_many(pd.Series(texts)).to_dict("records")
            for text, row, wanted in zip(texts, rows, expected, strict=True):
                assert model.predict_proba_one(text) == pytest.approx(wanted) == row


@pytest.mark.parametrize("labels", [(True, False), (7, 0), ("spam", "ham")])
def test_a_label_comes_back_as_it_was_learnt(labels):
    model = NaiveBayes()
    assert (model.predict_one("oil"), model.predict_proba_one("oil")) == (None, {})
    taught(model, list(zip(["oil", "gas"], labels, strict=True)) * 5)
    assert repr(model.predict_one("gas")) == repr(labels[1])
    assert model.predict_many(pd.Series(["oil", "gas"])).tolist() == list(labels)


@pytest.mark.parametrize("kind", [TermSelector, NaiveBayes])
@pytest.mark.parametrize(
    "duplicate",
    [lambda one: pickle.loads(pickle.dumps(one)), copy.deepcopy, lambda one: one.clone(None, True)],
    ids=["pickle", "deepcopy", "clone"],
)
def test_a_copy_carries_on_as_the_original_does(kind, duplicate):
    model = taught(kind("chi2", 10, half_life=90, min_df=2), PAIRS[:205])
    ask = kind.transform_one if kind is TermSelector else kind.predict_proba_one
    ask(model, TEXTS[0])
    twin = duplicate(model)
    for one in (model, twin):
        taught(one, PAIRS[205:])
    assert ask(twin, TEXTS[0]) == pytest.approx(ask(model, TEXTS[0]))
    assert twin.refresh() == model.refresh()


def test_a_clone_has_the_options_and_none_of_the_counts():
    selector = taught(TermSelector("chi2", 5, drop=["grain0"], stem="en"))
    clone = selector.clone()
    assert clone.vocabulary.documents == 0
    assert taught(clone).vocabulary == selector.vocabulary
    assert len(taught(selector.clone({"k": 7})).vocabulary) == 7


@pytest.mark.parametrize("kind", [TermSelector, NaiveBayes])
@pytest.mark.parametrize("bad", [None, 3.5, {"text": "oil"}, ["a", 1], {"a\0": 1}])
def test_a_bad_document_is_refused_and_spoils_nothing(kind, bad):
    model = taught(kind(), PAIRS[:50])
    with pytest.raises(InvalidDocument):
        model.learn_one(bad, "a")
    with pytest.raises(InvalidDocument):
        model.learn_many(pd.Series(["oil", bad]), pd.Series(["a", "b"]))
    assert model.refresh() == taught(kind(), PAIRS[:50]).refresh()


def test_a_text_in_an_unnamed_field_is_refused_and_not_read_as_empty():
    selector = taught(TermSelector())
    with pytest.raises(InvalidDocument, match="with on"):
        selector.transform_one({"body": "grain0"})
    with pytest.raises(InvalidDocument, match="with on"):
        selector.transform_many(pd.DataFrame({"body": ["grain0"]}))
    assert selector.transform_one({"grain0": 2, "crude0": None}) == {"grain0": 2}


def test_a_refused_batch_teaches_the_classifier_no_label():
    model = NaiveBayes()
    with pytest.raises(InvalidDocument):
        model.learn_many(pd.Series(["oil", "gas"]), pd.Series(["a", "b" * 1000]))
    assert model.predict_one("oil") is None


@pytest.mark.parametrize("kind", [TermSelector, NaiveBayes])
@pytest.mark.parametrize(
    "options",
    [{"metric": "ts"}, {"k": -1}, {"half_life": "2d"}, {"every": 0}, {"weighting": "log"}, {"under": "a"}],
)
def test_bad_options_are_refused_at_once(kind, options):
    with pytest.raises(InvalidOption):
        kind(**options)
