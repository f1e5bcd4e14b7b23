import time

import pytest

from streamfs import InvalidOption
from streamfs.serving import stored
from streamfs.serving.stored import NoSuchVocabulary
from tests.streams import fill, stream


def test_vocabularies_are_saved_listed_replaced_and_deleted(collection):
    shelf, began = fill(collection, stream(50)).vocabularies(), time.time()
    assert shelf.saved() == {}
    for name, k in (("b", 1), ("a", 2), ("b", 3)):
        shelf.save(name, collection.rank(k=k))
    assert shelf.names() == ["a", "b"]
    assert shelf.load("b") == collection.rank(k=3)
    assert began <= shelf.saved()["a"] <= shelf.saved()["b"]
    shelf.delete("a")
    assert list(shelf.saved()) == ["b"]
    for call in (shelf.load, shelf.delete):
        with pytest.raises(NoSuchVocabulary, match="are: b"):
            call("a")


def test_they_travel_in_an_export_and_go_with_a_drop(make_collection, tmp_path):
    first, second = fill(make_collection(), stream(50)), make_collection()
    first.vocabularies().save("a", first.rank())
    first.export(tmp_path / "all")
    second.restore(tmp_path / "all")
    assert second.vocabularies().load("a") == first.rank()
    assert second.vocabularies().saved() == first.vocabularies().saved()
    first.drop()
    assert first.create().vocabularies().names() == []


def test_what_cannot_be_stored_is_refused(make_collection, monkeypatch):
    plain, stemmed = fill(make_collection(), stream(50)), fill(make_collection(stem="en"), stream(50))
    shelf = plain.vocabularies()
    for name in ("", "a b", "@a", "x" * 101, "a\n", None):
        with pytest.raises(InvalidOption, match="cannot name"):
            shelf.save(name, plain.rank())
    with pytest.raises(InvalidOption, match="stem='en'"):
        shelf.save("a", stemmed.rank())
    monkeypatch.setattr(stored, "STORED_BYTES", 100)
    with pytest.raises(InvalidOption, match="limited"):
        shelf.save("a", plain.rank())
    assert shelf.names() == []
