import threading
import time
from datetime import UTC, datetime

import numpy as np
import pytest

from streamfs import InvalidDocument, InvalidOption, NoSuchCollection, clock, limits
from streamfs.store import compactor
from tests import corpora
from tests.reference import DAY
from tests.servers import wait_until


def test_every_outcome_is_reported(make_collection):
    collection = make_collection(retention="30d")
    assert collection.add("one", "a", id=1).added == 1
    assert collection.add("one", "a", id="1").unchanged == 1
    assert collection.add("two", "b", url="1").replaced == 1
    assert collection.add("older", "a", id=1, time=time.time() - DAY).stale == 1
    assert collection.add("ancient", "a", time="2001-01-01").expired == 1
    assert collection.add("no label").unlabelled == 1
    assert collection.stats()["labels"] == {"b": 1}
    assert collection.delete(1).deleted == 1
    assert collection.stats()["documents"] == 0


def test_equal_texts_with_no_id_are_two_documents(collection):
    collection.add("same", "a")
    collection.add_many([{"text": "same", "label": "a"}] * 2)
    collection.publish([{"text": "same", "label": "a"}] * 2)
    collection.consume(until_idle=True)
    assert collection.stats()["documents"] == 5


def test_a_correction_with_the_same_time_applies(collection):
    collection.add("x", "wrong", id="1", time="2020-01-01")
    collection.add("x", "right", id="1", time=datetime(2020, 1, 1, tzinfo=UTC))
    assert collection.stats()["labels"] == {"right": 1}


def test_a_time_slightly_ahead_does_not_block_the_next_version(collection):
    collection.add("x", "first", id="1", time=time.time() + 3600)
    assert collection.add("x", "second", id="1").replaced == 1


def test_labels_as_numbers_or_with_spaces_are_one_label(collection):
    collection.add_many(
        {"text": "x", "labels": label} for label in (1, 1.0, "1", " 1 ", np.int64(1), [1, "1"])
    )
    assert collection.stats()["labels"] == {"1": 6}


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"labels": "a"}, "no content"),
        ({"text": 5, "labels": "a"}, "text must be a string"),
        ({"tokens": "abc", "labels": "a"}, "list of strings"),
        ({"tokens": [1], "labels": "a"}, "list of strings"),
        ({"tokens": ["x" * 2000], "labels": "a"}, "limit"),
        ({"text": "x", "labels": [{"a": 1}]}, "label must be"),
        ({"text": "x", "labels": "x" * 300}, "limit"),
        ({"text": "x", "labels": list(range(limits.LABELS + 1))}, "limit"),
        ({"text": "x", "labels": "a", "id": ["1"]}, "id must be"),
        ({"text": "x", "labels": "a", "time": "soon"}, "not a time"),
        ({"text": "x", "labels": "a", "time": "2999-01-01"}, "future"),
        ({"text": "x" * (limits.MESSAGE_BYTES + 1), "labels": "a"}, "limit"),
        ({"tokens": list(map(str, range(3000))), "labels": list(range(1000))}, "limit"),
        ({"delete": True}, "needs an id"),
    ],
)
def test_a_bad_document_is_refused_with_its_reason_and_the_rest_are_counted(collection, fields, reason):
    with pytest.raises(InvalidDocument, match=reason):
        collection.add(**fields)
    report = collection.add_many([{"text": "good", "label": "a"}, fields, {"text": "good", "label": "b"}])
    assert (report.added, report.refused) == (2, 1)
    assert reason in report.errors[0][1]


def test_a_batch_with_very_many_cells_is_split_and_still_exact(collection):
    labels = [f"l{n}" for n in range(300)]
    collection.add_many({"tokens": [f"t{d}.{n}" for n in range(400)], "labels": labels} for d in range(20))
    assert (collection.stats()["terms"], collection.explain("t19.399")["labels"]["l299"]["a"]) == (8000, 1)


def test_reading_a_missing_collection_lists_those_that_exist(collection, make_collection):
    collection.create()
    with pytest.raises(NoSuchCollection, match=collection.name):
        make_collection().rank()


def test_settings_that_differ_from_the_stored_ones_are_refused(make_collection):
    first = make_collection(stem="en", bucket="1h").create()
    assert make_collection(name=first.name, stem="en").settings.bucket == 3600 * clock.SECOND
    with pytest.raises(InvalidOption, match="bucket is 1h, not 1d"):
        make_collection(name=first.name, bucket="1d").add("x", "a")


def test_kept_and_explained_terms_are_spelled_as_the_analyser_does(make_collection):
    collection = make_collection(stem="en")
    collection.add_many([{"text": "exports", "label": "a"}, {"text": "imports", "label": "b"}])
    assert collection.explain("Exports")["df"] == 1
    assert collection.rank(min_df=1, drop=["Exports"]).terms == ("import",)


def test_a_stalled_iterable_is_counted_meanwhile_and_a_failing_one_up_to_its_error(collection):
    def documents():
        yield {"text": "first", "label": "a"}
        wait_until(lambda: collection.stats()["documents"] == 1)
        yield {"text": "second", "label": "a"}
        raise RuntimeError(threading.current_thread().name)

    with pytest.raises(RuntimeError, match="MainThread"):
        collection.add_many(documents())
    assert collection.stats()["documents"] == 2


def test_an_answer_says_which_period_it_covers(collection):
    for day in ("01", "05", "09"):
        collection.add("x", "a", time=f"2020-01-{day}T12:00:00Z")

    def covered(**span):
        ranking = collection.rank(**span)
        return ranking.period.start.day, ranking.period.end.day, ranking.documents

    assert covered() == (1, 10, 3)
    assert covered(window="7d") == (3, 10, 2)
    assert covered(window="36h", until="2020-01-05") == (4, 6, 1)
    with pytest.raises(InvalidOption, match="shorter"):
        covered(window="1h")
    with pytest.raises(InvalidOption, match="half-life"):
        covered(half_life="1d", fdr=0.05)


def test_a_slash_is_plain_text_without_a_hierarchy(collection):
    collection.add("x", "Sci/Tech")
    assert collection.stats()["labels"] == {"Sci/Tech": 1}
    with pytest.raises(InvalidOption, match="hierarchy"):
        collection.rank(under="Sci")


def test_a_reader_forgets_terms_that_have_expired(make_collection, monkeypatch):
    monkeypatch.setattr(compactor, "LEAST_WEIGHT", 20_000)
    collection, now, sizes = make_collection(retention="2d"), clock.now(), []
    for day in range(20):
        monkeypatch.setattr(clock, "now", lambda day=day: now + day * DAY * clock.SECOND)
        collection.add_many(
            {"tokens": [f"{day}.{n}.{t}" for t in range(50)], "label": "a"} for n in range(100)
        )
        with collection.view() as view:
            sizes.append(len(view.counts.lexicon))
    assert collection.stats()["terms"] == 15_000
    assert max(sizes) < 3.5 * 15_000


def test_trending_compares_two_periods_across_a_gap(collection):
    def day(date, **dfs):
        for term, df in dfs.items():
            collection.add_many([{"tokens": [term], "label": "a", "time": date}] * df)
        collection.add(tokens=[], labels="b", time=date)

    day("2020-01-01", gone=9, down=8, up=4, low=3)
    day("2020-01-05", up=9, new=8, down=4)
    found = collection.trending("df", 3, label="a")
    moves = {
        kind: [row["term"] for row in found[kind]] for kind in ("entering", "leaving", "rising", "falling")
    }
    assert moves == {"entering": ["new"], "leaving": ["gone"], "rising": ["up"], "falling": ["down"]}
    assert (found["overlap"], found["metric_overlap"]["df/chi2"]) == (2 / 3, 1)
    assert found["previous"] == {
        "period": {"start": "2020-01-01T00:00:00Z", "end": "2020-01-02T00:00:00Z"},
        "documents": 25,
    }
    assert collection.trending("df", 3, versus="2020-01-05")["overlap"] == 1
    assert [(row["documents"], row["df"]) for row in collection.history("up")] == [(25, 4), (22, 9)]


@pytest.mark.parametrize(
    ("corpus", "label", "term"), [("webkb", "course", "syllabus"), ("zh_thucnews_titles", "sports", "火箭")]
)
def test_real_pages_give_terms_that_a_reader_would_recognise(collection, corpus, label, term):
    assert collection.ingest(corpora.path(f"{corpus}.jsonl.gz")).refused == 0
    assert term in collection.rank("chi2", 20, label=label)
