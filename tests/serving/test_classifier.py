import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn.naive_bayes import MultinomialNB

from streamfs import InvalidOption, naive_bayes
from streamfs.naive_bayes import Multinomial
from streamfs.serving.classifier import NothingToLearn
from tests import corpora
from tests.streams import fill, refit, stream

PAIRS = stream(300)
TEXTS = [text for text, _ in stream(30, seed=1)] + ["", "unheard"]


def assert_equals_refit(model, pairs, weights=None):
    expected = refit(pairs, model.vocabulary.terms, TEXTS, weights, model.alpha, model.weighting == "binary")
    for text, many, wanted in zip(TEXTS, model.predict_proba_many(TEXTS), expected, strict=True):
        assert model.predict_proba(text) == pytest.approx(wanted)
        assert dict(zip(model.labels, many, strict=True)) == pytest.approx(wanted)
    best = [max(wanted, key=wanted.get) for wanted in expected]
    assert model.predict_many(TEXTS) == list(map(model.predict, TEXTS)) == best


@pytest.mark.parametrize("cells", [1 << 20, 16])
def test_the_arithmetic_equals_scikit_learns_dense_or_sparse(cells, monkeypatch):
    monkeypatch.setattr(naive_bayes, "_CELLS", cells)
    chance = np.random.default_rng(0)
    features, labels = chance.poisson(0.3, (200, 40)), chance.integers(0, 5, 200)
    peer = MultinomialNB(alpha=0.3).fit(features, labels)
    counts = sparse.csc_matrix(peer.feature_count_)
    model = Multinomial(counts, peer.class_count_, 0.3)
    np.testing.assert_allclose(model.predict_proba(features), peer.predict_proba(features))
    one = model.log_joint_one(np.arange(40), features[0])
    np.testing.assert_allclose(one, peer.predict_joint_log_proba(features[:1])[0])
    np.testing.assert_array_equal(counts.toarray(), peer.feature_count_)


@pytest.mark.parametrize("options", [{}, {"weighting": "binary"}, {"alpha": 1, "metric": "chi2"}])
def test_it_equals_a_refit(collection, options):
    assert_equals_refit(fill(collection, PAIRS).classifier(k=20, **options), PAIRS)


def test_it_equals_a_refit_after_replacements_and_deletes(collection):
    collection.add_many({"id": n, "text": text, "label": "old"} for n, (text, _) in enumerate(PAIRS))
    before = collection.classifier(k=20)
    collection.add_many({"id": n, "text": text, "label": y} for n, (text, y) in enumerate(PAIRS[:200]))
    collection.add_many({"id": n, "delete": True} for n in range(200, 300))
    assert_equals_refit(collection.classifier(k=20), PAIRS[:200])
    assert before.labels == ("old",)


def test_a_window_and_a_half_life_equal_a_weighted_refit(collection):
    days = np.arange(300) // 30
    times = [f"2020-01-{day + 1:02}" for day in days]
    collection.add_many({"text": x, "label": y, "time": t} for (x, y), t in zip(PAIRS, times, strict=True))
    assert_equals_refit(collection.classifier(k=20, window="3d"), PAIRS[210:])
    assert_equals_refit(collection.classifier(k=20, window="2d", until="2020-01-02"), PAIRS[:60])
    assert_equals_refit(collection.classifier(k=20, half_life="2d"), PAIRS, 0.5 ** ((9 - days) / 2))


def test_a_document_is_an_example_of_each_of_its_labels(collection):
    fill(collection, [(text, [label, "news"]) for text, label in PAIRS[:100]] + PAIRS[100:])
    assert_equals_refit(collection.classifier(k=20), PAIRS + [(text, "news") for text, _ in PAIRS[:100]])


def test_a_taxonomy_gives_leaves_or_one_nodes_children(make_collection):
    pairs = [(text, label if label == "trade" else f"goods/{label}") for text, label in PAIRS]
    collection, goods = fill(make_collection(hierarchy="/"), pairs), [one for one in pairs if "/" in one[1]]
    assert_equals_refit(collection.classifier(k=20), pairs)
    assert_equals_refit(model := collection.classifier(k=20, under="goods"), goods)
    assert model.documents == len(goods)


def test_a_stored_vocabulary_fixes_the_terms_but_not_the_counts(collection):
    vocabulary = fill(collection, PAIRS[:100]).rank(k=10, keep=["absent"])
    collection.vocabularies().save("first", vocabulary)
    model = fill(collection, PAIRS[100:]).classifier(stored="first")
    assert model.vocabulary == vocabulary
    assert_equals_refit(pickle.loads(pickle.dumps(model)), PAIRS)
    with pytest.raises(InvalidOption, match="k cannot be given"):
        collection.classifier(stored="first", k=3)


def test_text_tokens_and_counts_are_one_document(collection):
    model = fill(collection, PAIRS).classifier()
    forms = "Grain0, crude1 GRAIN0", ["grain0", "crude1", "grain0"], {"grain0": 2, "crude1": 1, "trade0": 0}
    text, tokens, counts = map(model.predict_proba, forms)
    assert text == pytest.approx(tokens) == counts
    assert list(next(model.best_many(forms, 2))) == sorted(text, key=text.get, reverse=True)[:2]


def test_a_long_text_does_not_underflow(collection):
    assert fill(collection, PAIRS).classifier().predict_proba("grain0 " * 100_000)["grain"] == 1


def test_with_no_terms_it_predicts_the_shares_of_the_labels(collection):
    model = fill(collection, [("x", "a"), ("y", "b"), ("z", "b"), ("w", "b")]).classifier()
    assert model.predict_proba("x") == pytest.approx({"a": 0.25, "b": 0.75})
    assert model.predict_many(["x"]) == ["b"]


def test_misuse_is_refused(make_collection):
    with pytest.raises(NothingToLearn):
        make_collection().create().classifier()
    collection, stemmed = fill(make_collection(), PAIRS), fill(make_collection(stem="en"), PAIRS)
    for options in ({"alpha": 0}, {"alpha": "1"}, {"weighting": "tfidf"}, {"vocabulary": stemmed.rank()}):
        with pytest.raises(InvalidOption):
            collection.classifier(**options)


def test_it_equals_scikit_learn_on_newsgroups(collection):
    posts = corpora.documents("20news")[::6]
    collection.add_many(posts)
    model, texts = collection.classifier(k=500), [post["text"] for post in posts]
    features = model.vocabulary.transform(texts)
    peer = MultinomialNB(alpha=0.1).fit(features, [post["labels"][0] for post in posts])
    np.testing.assert_allclose(model.predict_proba_many(texts), peer.predict_proba(features), atol=1e-9)
