"""Whatever the order, batching, redelivery and compaction, counts and scores are those of a recount."""

import random
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from streamfs import Collection, clock
from streamfs.message import Message
from streamfs.store import compaction, compactor
from tests import reference
from tests.reference import DAY

TODAY = int(time.time()) // DAY * DAY
TREE = ("sci/med", "sci/space/moon", "sci/space/mars", "sci", "art")


def crawl(chance, labels=("a", "b", "c"), ids=40, count=150, days=12):
    """(fields, arrival) pairs that revisit, correct and delete pages, with times in any order."""
    pairs = []
    for number, fields in enumerate(reference.generate(chance, count, labels, terms=25)):
        fields["id"] = str(chance.randrange(ids))
        if chance.random() < 0.15:
            fields = {"id": fields["id"], "delete": True}
        pairs.append(
            (
                {**fields, "time": TODAY - chance.randrange(1, days) * DAY + chance.randrange(2)},
                TODAY + number,
            )
        )
    return pairs


def send(collection, pairs):
    return collection.add_many(Message(fields, "test", arrival * clock.SECOND) for fields, arrival in pairs)


def deliveries(chance, pairs):
    shuffled = pairs + chance.choices(pairs, k=len(pairs) // 2)
    chance.shuffle(shuffled)
    while shuffled:
        size = chance.choice([1, 3, 20, 60])
        yield shuffled[:size]
        shuffled = shuffled[size:]


def in_span(documents, window=None, half_life=None, until=None):
    """The documents that a span covers, and their weights."""
    last = max((one["time"] // DAY for one in documents), default=0) if until is None else until // DAY
    ages = [(one, last - one["time"] // DAY) for one in documents]
    ages = [(one, age) for one, age in ages if 0 <= age < (window or 1e18) / DAY]
    return [one for one, _ in ages], [0.5 ** (age * DAY / half_life) if half_life else 1 for _, age in ages]


@pytest.mark.parametrize("seed", range(10))
def test_any_delivery_gives_the_counts_of_a_recount(make_collection, monkeypatch, seed):
    chance = random.Random(seed)
    monkeypatch.setattr(compactor, "LEAST_WEIGHT", chance.choice([500, 3000, 10**9]))
    monkeypatch.setattr(compaction, "CHUNK_BYTES", chance.choice([100, 1 << 20]))
    collection, delivered = make_collection(shards=chance.choice([1, 3])), []
    for batch in deliveries(chance, crawl(chance)):
        assert send(collection, batch).total == len(batch)
        delivered += batch
        if chance.random() < 0.2:
            collection.compact()
        if chance.random() < 0.6:
            assert reference.stored(collection) == reference.recount(reference.newest(delivered))
    cold = make_collection(name=collection.name)
    assert reference.stored(cold) == reference.recount(reference.newest(delivered))
    assert collection.check().ok


@pytest.mark.parametrize("where", ["valkey", "cluster"])
def test_racing_writers_and_compactors_count_once(request, monkeypatch, where):
    monkeypatch.setattr(compactor, "LEAST_WEIGHT", 500)
    url, pairs = request.getfixturevalue(where).url, crawl(random.Random(0), count=400)

    def work(seed):
        with Collection("race", url, shards=4) as collection:
            for batch in deliveries(random.Random(seed), pairs):
                send(collection, batch)
                collection.compact() if seed == 0 else collection.stats(window="3d")

    with ThreadPoolExecutor(4) as threads, Collection("race", url) as collection:
        list(threads.map(work, range(4)))
        assert reference.stored(collection) == reference.recount(reference.newest(pairs))
        assert collection.check().ok
        collection.drop()


@pytest.mark.parametrize("seed", range(12))
def test_any_span_node_and_retention_gives_the_scores_of_a_recount(make_collection, seed):
    chance = random.Random(seed)
    kept_days = chance.choice([None, 8])
    collection = make_collection(
        hierarchy="/", shards=chance.choice([1, 2]), retention=kept_days and kept_days * DAY
    )
    spans = [
        {"window": chance.choice([1, 3, 7]) * DAY},
        {"half_life": chance.choice([0.5, 2, 30]) * DAY},
        {"window": 5 * DAY, "half_life": DAY, "until": TODAY - chance.randrange(6) * DAY},
        {"until": TODAY - 4 * DAY},
    ]
    pairs, delivered = crawl(chance, TREE), []
    pairs.sort(key=lambda pair: pair[0]["time"] + chance.gauss(0, 2 * DAY))  # mostly forward, some late
    for start in range(0, len(pairs), 15):
        send(collection, pairs[start : start + 15])
        delivered += pairs[start : start + 15]
        if chance.random() < 0.3:
            collection.compact()
        horizon = (time.time() // DAY - kept_days) * DAY if kept_days else 0
        live = [one for one in reference.newest(delivered) if one["time"] >= horizon]
        for span in spans:
            documents, weights = in_span(live, **span)
            expected, found = reference.recount(documents, "/", weights), reference.stored(collection, **span)
            assert found.keys() == expected.keys()
            assert [found[key] for key in expected] == [
                pytest.approx(v, rel=1e-10) for v in expected.values()
            ]

            under = chance.choice([None, "sci", "sci/space"])
            full = [{**one, "labels": reference.with_ancestors(one["labels"], "/")} for one in documents]
            names = {label for one in full for label in one["labels"]}
            parents = {name: name.rpartition("/")[0] for name in names}
            labels = {n for n in names if parents[n] == under} if under else names - set(parents.values())
            if not labels:
                continue
            inside = [
                (one, w) for one, w in zip(full, weights, strict=True) if not under or under in one["labels"]
            ]
            metric, combine = chance.choice([("chi2", "max"), ("mi", "avg"), ("ig", None), ("pmi", "max")])
            expected = reference.scores(
                [one for one, _ in inside], metric, combine, [w for _, w in inside], labels
            )
            options = {"combine": combine, "under": under, "min_df": 1, **span}
            ranking = collection.rank(metric, "all", **options)
            assert dict(zip(ranking.terms, ranking.scores, strict=True)) == pytest.approx(expected, abs=1e-8)
            assert collection.rank(metric, 5, **options).scores == pytest.approx(ranking.scores[:5])


def test_removing_a_new_document_leaves_the_tiny_weight_of_an_old_one(collection):
    collection.add(tokens=["x"], labels="a", time=TODAY - 100 * DAY)
    collection.add(tokens=["y"], labels="b", time=TODAY - DAY)
    collection.add(tokens=["x"], labels="a", time=TODAY - DAY, id="new")
    assert reference.stored(collection, half_life="1d")["x", "a"] == [1, 1]
    collection.delete("new")
    assert reference.stored(collection, half_life="1d")["x", "a"] == [2.0**-99] * 2


@pytest.mark.parametrize("seed", range(4))
def test_recrawling_whole_batches_gives_the_counts_of_a_recount(make_collection, seed):
    chance, collection, latest = random.Random(seed), make_collection(hierarchy="/"), {}
    for visit in range(4):
        pages = reference.generate(chance, 30, TREE, terms=25)
        for identity, page in zip(chance.sample(range(40), 30), pages, strict=True):
            latest[identity] = page
            page.update(id=identity, time=TODAY - (20 - 3 * visit - chance.randrange(3)) * DAY)
        collection.add_many(pages)
        recent, _ = in_span(list(latest.values()), window=4 * DAY)
        assert reference.stored(collection) == reference.recount(list(latest.values()), "/")
        assert reference.stored(collection, window="4d") == reference.recount(recent, "/")
    assert collection.check().ok
