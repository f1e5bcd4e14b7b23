from collections import Counter

import numpy as np
import pytest

from streamfs.counts.listing import rows
from streamfs.store import sample as sampling
from streamfs.store.sample import sample
from tests import reference


def numbered(labels):
    return [
        {"id": str(n), "tokens": [f"d{n}"], "labels": [label], "time": 1e9} for n, label in enumerate(labels)
    ]


def drawn(collection, size, seed=0):
    documents, _ = sample(collection, size, seed)
    return sorted(documents.counts.lexicon.names(documents.terms.indices))


def listed(counts):
    return {(row.term, row.label): [row.documents, row.occurrences] for row in rows(counts)}


def test_it_is_bounded_and_keeps_rare_labels(collection):
    collection.add_many(numbered(["common"] * 3000 + ["middling"] * 600 + ["rare"] * 12))
    documents, _ = sample(collection, 400, 0)
    sizes = Counter(documents.counts.labels[number] for number in documents.labels.indices)
    assert len(documents) == 400
    assert sizes["rare"] == 12 and min(sizes["common"], sizes["middling"]) > 150
    assert documents.scale.sum() == pytest.approx(3612, rel=0.15)
    assert documents.counts.documents == 3612


def test_it_depends_on_the_seed_and_not_on_order_or_shards(make_collection):
    documents = numbered("ab" * 300)
    one, other = make_collection(), make_collection(shards=3)
    one.add_many(documents)
    other.add_many(documents[::-1])
    assert drawn(one, 50) == drawn(other, 50) != drawn(one, 50, seed=1)


def test_it_stops_at_its_limit_in_bytes(collection, monkeypatch):
    monkeypatch.setattr(sampling, "MOST_BYTES", 2000)
    collection.add_many(numbered("ab" * 300))
    documents, _ = sample(collection, 600, 0)
    assert 16 <= len(documents) < 120
    assert documents.scale.sum() == pytest.approx(600, rel=0.4)


@pytest.mark.parametrize(
    "span",
    [{}, {"window": "2d"}, {"half_life": "1d"}, {"window": "3d", "until": "2023-11-18", "half_life": "2d"}],
)
def test_a_whole_sample_adds_up_to_the_counts_of_its_span(make_collection, topics, span):
    collection = make_collection(hierarchy="/", shards=2)
    collection.add_many(topics(600, labels=["x/a", "x/b", "y"]))
    collection.delete("350")
    collection.add("replaced", "y", id="351", time="2023-11-19")
    documents, _ = sample(collection, 1000, 0, **span)
    found, wanted = listed(documents.recounted().counts), reference.stored(collection, **span)
    assert found.keys() == wanted.keys()
    assert np.allclose([found[key] for key in wanted], list(wanted.values()))
    assert (np.diff(documents.times) >= 0).all()


def test_held_out_documents_leave_a_copy_of_the_counts(collection, topics):
    documents = topics(200)
    collection.add_many(documents)
    found, _ = sample(collection, 1000, 0)
    rest = found.without(np.arange(200) % 4 == 0)
    assert listed(rest.counts) == reference.recount([one for n, one in enumerate(documents) if n % 4])
    assert listed(found.counts) == reference.stored(collection) == reference.recount(documents)
