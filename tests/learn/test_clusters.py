import pytest

from streamfs import Vocabulary
from streamfs.select import clusters
from streamfs.store import ledger


@pytest.mark.parametrize("merged", [1000, 5])
def test_terms_of_one_label_form_one_group(collection, topics, monkeypatch, merged):
    monkeypatch.setattr(clusters, "_MERGED", merged)
    collection.add_many(topics(600))
    monkeypatch.delattr(ledger, "scan")  # The counters are enough.
    found = collection.rank(k=60, clusters=3)
    assert sorted(map(sorted, found.groups)) == [sorted(f"s{t}x{n}" for n in range(20)) for t in range(3)]
    assert found.terms == tuple(group[0] for group in found.groups)
    assert found.details == {"clusters": 3, "grouped_terms": 60}


def test_groups_go_by_distribution_and_not_by_frequency(collection):
    rows = [("a", "big small mixed")] * 3 + [("a", "big even")] * 30 + [("b", "other even")] * 30
    rows += [("b", "other mixed")] * 3
    collection.add_many({"tokens": text.split(), "labels": [label]} for label, text in rows)
    for options in ({}, {"label": "a", "negative": True}):
        groups = collection.rank(clusters=3, **options).groups
        assert sorted(map(sorted, groups)) == [["big", "small"], ["even", "mixed"], ["other"]]


def test_a_feature_is_the_sum_of_its_group(collection, topics):
    collection.add_many(topics(300))
    found = Vocabulary.loads(collection.rank(clusters=8).dumps())
    members = sorted(term for group in found.groups for term in group)
    assert members == sorted(collection.rank(k="all").terms)
    group = max(found.groups, key=len)
    assert found.transform(" ".join([*group[:3], group[1]])) == {group[0]: 4}


def test_with_more_groups_than_terms_each_stands_alone(collection, topics):
    collection.add_many(topics(100))
    assert collection.rank(k=4, clusters=9).groups == tuple((term,) for term in collection.rank(k=4).terms)
    assert collection.rank(k=0, clusters=9).groups == ()
