import json
import os
import pickle
import random
from dataclasses import FrozenInstanceError, replace

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

from streamfs import Analyser, InvalidDocument, InvalidFile, InvalidOption, Vocabulary
from streamfs import vocabulary as module
from tests.streams import fill, stream


def made(*terms, analyser=None, **fields):
    size = len(terms)
    columns = terms, (1.0,) * size, (2,) * size, (None,) * size
    return Vocabulary(*columns, 5, analyser or Analyser.create(), "chi2", **fields)


def as_dicts(matrix, terms):
    return [
        {term: value for term, value in zip(terms, row, strict=True) if value} for row in matrix.toarray()
    ]


def test_replicas_agree_on_the_version_whatever_the_order_of_arrival(make_collection):
    pairs = stream(200)
    first, second = fill(make_collection(), pairs), fill(make_collection(shards=3), pairs[::-1])
    assert first.rank(k=20).version == second.rank(k=20).version != first.rank(k=21).version


def test_the_version_follows_columns_and_analyser_but_not_scores():
    plain = made("oil", "wheat")
    assert replace(plain, scores=(3.0, 2.0), documents=9).version == plain.version
    others = [
        made("wheat", "oil"),
        made("oil wheat"),
        made("oil", "wheat", analyser=Analyser.create(stem="en")),
        made("oil", "wheat", groups=(("oil", "gas"), ("wheat",))),
    ]
    assert len({one.version for one in [plain, *others]}) == 5
    with pytest.raises(FrozenInstanceError):
        plain.terms = ()


def test_tfidf_equals_scikit_learns(collection):
    pairs = stream(200)
    texts, vocabulary = [text for text, _ in pairs], fill(collection, pairs).rank(k=25)
    expected = TfidfVectorizer(vocabulary=vocabulary.terms).fit_transform(texts)
    np.testing.assert_allclose(vocabulary.transform(texts, "tfidf").toarray(), expected.toarray())


@pytest.mark.parametrize("weighting", ["counts", "binary", "tfidf"])
@pytest.mark.parametrize("settings", [{}, {"stem": "en"}, {"ngrams": 2}, {"stop_words": "none"}])
def test_one_text_gives_what_a_batch_does(weighting, settings):
    analyser, chance = Analyser.create(**settings), random.Random(1)
    pieces = [
        "Oil",
        "prices",
        "the",
        "won't",
        "o'neil",
        "'",
        "'s",
        "’s",
        "Café",
        "ＧＰＵ",
        "价格",
        "上涨",
        "的",
        "7",
    ]
    pieces += ["x" * 255, "\0", "\x1c", "\x85", "\u2028", "\ud800", "_", "-", *" " * 9]
    texts = ["".join(chance.choices(pieces, k=chance.choice([0, 2, 5, 12, 300]))) for _ in range(600)]
    terms = {term for text in texts[::2] for term in analyser.terms(text)}
    vocabulary = made(*sorted(terms | {"the", "won't", "x" * 510, "'s", "oil's"}), analyser=analyser)
    expected = as_dicts(vocabulary.transform(texts, weighting), vocabulary.terms)
    for text, row in zip(texts, expected, strict=True):
        assert vocabulary.transform(text, weighting) == pytest.approx(row), text


def test_tokens_counts_and_any_iterable_are_taken():
    vocabulary = made("oil", "Oil Price")
    documents = iter(["Oil price, oil", ["Oil Price", "gas"], {"oil": 4, ("Oil", "Price"): 2}, "", []])
    assert vocabulary.transform(documents).toarray().tolist() == [[2, 0], [0, 1], [4, 2], [0, 0], [0, 0]]
    assert vocabulary.transform([]).shape == (0, 2)
    assert made().transform(["oil"], "tfidf").shape == (1, 0)
    for size in (2000, 4001):
        assert vocabulary.transform(pd.Series(["oil"] * size)).sum(axis=0).tolist() == [[size, 0]]


def test_a_group_sums_its_members():
    vocabulary = made("oil", "wheat", groups=(("oil", "gas"), ("wheat",)))
    assert vocabulary.transform("gas, oil, gas") == {"oil": 3}
    assert vocabulary.transform(["gas, oil, wheat"], "binary").toarray().tolist() == [[1, 1]]


@pytest.mark.parametrize(
    "texts", [None, 3, b"oil", [None], [float("nan")], [[1]], {"oil": 1}, pd.DataFrame({"text": ["oil"]})]
)
def test_what_is_not_text_is_refused(texts):
    with pytest.raises(InvalidDocument):
        made("oil").transform(texts)


@pytest.mark.parametrize("texts", ["oil", "", ["oil"]])
def test_an_unknown_weighting_is_refused(texts):
    with pytest.raises(InvalidOption, match="counts, binary, tfidf"):
        made("oil").transform(texts, "tf-idf")


def test_a_saved_file_keeps_everything(make_collection, tmp_path):
    collection = make_collection(stem="en", ngrams=2, stop_words=["rose"])
    for text in ("Prices rose sharply", "价格上涨", "Exports fell"):
        collection.add(text, text[:2], time="2020-01-02")
    vocabulary = collection.rank(min_df=1, window="2d")
    vocabulary.save(tmp_path / "terms.json")
    loaded = Vocabulary.load(tmp_path / "terms.json")
    assert loaded == vocabulary == pickle.loads(pickle.dumps(loaded))
    assert loaded.transform("Price rose sharply") == {"price": 1, "sharpli": 1, "price sharpli": 1}
    grouped = made("oil", groups=(("oil", "gas"),), details={"k": 1})
    assert Vocabulary.loads(grouped.dumps()) == grouped


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_survives_an_editor(encoding, tmp_path):
    vocabulary = made("café")
    text = json.dumps(json.loads(vocabulary.dumps()), indent=2, ensure_ascii=False)
    (tmp_path / "terms.json").write_text(text, encoding, newline="\r\n")
    assert Vocabulary.load(tmp_path / "terms.json") == vocabulary


def test_a_file_whose_terms_were_changed_loads_with_a_warning(caplog):
    saved = made("caf\u00e9").dumps()
    Vocabulary.loads(saved)
    assert not caplog.text
    assert Vocabulary.loads(saved.replace("\u00e9", "e\u0301")).terms == ("cafe\u0301",)
    assert "changed after it was saved" in caplog.text


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    made("oil").save(path := tmp_path / "terms.json")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"terms\.json"):
        made("wheat").save(path)
    assert Vocabulary.load(path).terms == ("oil",)
    assert [one.name for one in tmp_path.iterdir()] == ["terms.json"]


def edited(**changes):
    return json.dumps({**json.loads(made("oil").dumps()), **changes}).encode()


ROW = {"term": "oil", "score": 1, "df": 1, "label": None}
SETTINGS = {"stop_words": [], "stem": None, "ngrams": 1}
BAD = {
    "empty": (b"", "not JSON"),
    "a format in words": (edited(streamfs_vocabulary="1"), "number of a format"),
    "cut short": (edited()[:-20], "not a saved vocabulary"),
    "a pickle": (pickle.dumps(["oil"]), "not a saved vocabulary"),
    "deep": (b"[" * 100_000, "not a saved vocabulary"),
    "a ranking": (json.dumps(made("oil").to_dict()).encode(), "Vocabulary.save"),
    "newer": (edited(streamfs_vocabulary=2), "upgrade"),
    "repeated": (edited(terms=[ROW, ROW]), "twice"),
    "no score": (edited(terms=[{"term": "oil", "df": 1}]), "no field 'score'"),
    "a number": (edited(terms=[{**ROW, "term": 3}]), "strings"),
    "half a character": (edited(terms=[{**ROW, "term": "\ud800"}]), "surrogate"),
    "negative": (edited(terms=[{**ROW, "df": -1}]), "range"),
    "infinite": (edited(documents=float("inf")), "infinity"),
    "no stemmer": (edited(analyser={**SETTINGS, "stem": "xx"}), "stemmer"),
    "long grams": (edited(analyser={**SETTINGS, "ngrams": 99}), "ngrams"),
    "counted stop words": (edited(analyser={**SETTINGS, "stop_words": 3}), "stop_words"),
    "one group": (edited(terms=[ROW, {**ROW, "term": "gas", "group": ["gas"]}]), "group"),
    "a broken note": (edited(note="\ud800"), "not a saved vocabulary"),
}


@pytest.mark.parametrize(("data", "cause"), BAD.values(), ids=BAD)
def test_a_bad_file_is_refused_in_one_line(data, cause, tmp_path):
    (tmp_path / "bad.json").write_bytes(data)
    with pytest.raises(InvalidFile, match=cause) as caught:
        Vocabulary.load(tmp_path / "bad.json")
    assert "bad.json" in str(caught.value)
    assert "\n" not in str(caught.value)


def test_a_file_past_the_limit_is_refused(tmp_path, monkeypatch):
    made("oil").save(tmp_path / "terms.json")
    monkeypatch.setattr(module, "FILE_BYTES", 100)
    with pytest.raises(InvalidFile, match="limit"):
        Vocabulary.load(tmp_path / "terms.json")
