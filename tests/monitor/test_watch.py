import pytest

from streamfs import InvalidOption, NoSuchCollection, Unavailable
from streamfs.monitor.watch import LOOK_BACK, Watch
from streamfs.select.query import Query
from tests.servers import Valkey


class Clock:
    seconds = 0.0

    def __call__(self):
        return self.seconds


def watching(collection, span=None, versus=None, **query):
    """A function that lets some seconds pass and takes a reading."""
    clock = Clock()
    watch = Watch(collection, {"df": Query("df", min_df=1, **query)}, span or {}, versus, clock)

    def after(seconds):
        clock.seconds += seconds
        return watch.read()

    return after


def add(collection, **copies):
    collection.add_many({"text": word, "label": "a"} for word, count in copies.items() for _ in range(count))


def moves(reading):
    return {place.term: place.move for place in reading.terms.places["df"]}


def test_the_rate_is_the_documents_committed_between_readings(collection):
    add(collection, wheat=7)
    after = watching(collection)
    assert list(after(0).rates) == []
    add(collection, wheat=40)
    assert after(4).rates == [10]
    assert after(4).rates == [10, 0]


def test_moves_are_against_a_minute_ago(collection):
    add(collection, wheat=3, corn=2, rice=1)
    after = watching(collection)
    assert moves(after(0)) == {"wheat": 0, "corn": 0, "rice": 0}
    add(collection, rice=5, oats=1)
    assert moves(after(20)) == {"rice": 2, "wheat": -1, "corn": -1, "oats": None}
    assert moves(after(20))["rice"] == 2
    assert set(moves(after(LOOK_BACK)).values()) == {0}


def test_moves_can_be_against_a_fixed_time(news):
    moved = moves(watching(news, {"window": "1d"}, "2020-01-02")(0))
    assert {term for term, move in moved.items() if move is None} == {"tariff", "关税"}
    assert "locusts" not in moved


def test_its_terms_are_those_of_rank(news):
    places = watching(news, {"half_life": "1d"})(0).terms.places["df"]
    ranked = news.rank("df", min_df=1, half_life="1d")
    assert [(one.term, one.score) for one in places] == list(zip(ranked.terms, ranked.scores, strict=True))


def test_it_waits_for_a_collection_and_forgets_one_that_is_dropped(collection):
    after = watching(collection)
    assert isinstance(after(0).problem, NoSuchCollection)
    add(collection, wheat=30)
    assert moves(after(20)) == {"wheat": 0}
    collection.drop()
    add(collection, corn=1)
    again = after(20)
    assert (again.problem, moves(again), list(again.rates)) == (None, {"corn": 0}, [])


def test_it_waits_for_a_label(collection):
    add(collection, wheat=1)
    after = watching(collection, label="later")
    assert "later" in after(0).terms.note
    collection.add("corn", "later")
    assert moves(after(20))["corn"] is None


def test_a_lost_server_leaves_the_last_figures_until_it_is_back(make_collection):
    with Valkey(appendfsync="always") as server:
        collection = make_collection(server.url)
        add(collection, wheat=3)
        after = watching(collection)
        after(0)
        server.kill()
        lost = after(20)
        assert isinstance(lost.problem, Unavailable)
        assert lost.terms.documents == 3
        server.start()
        assert after(20).problem is None


def test_a_bad_option_is_not_tried_again(news):
    with pytest.raises(InvalidOption, match="window"):
        watching(news, {"window": "soon"})(0)
