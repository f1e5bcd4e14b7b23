import json
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from streamfs import Collection, InvalidOption, NoSuchCollection, Unavailable
from tests.servers import Valkey, wait_until
from tests.streams import fill, rank_as, stream


def follow(collection, k, **options):
    return collection.follow("df", k, **{"min_df": 1, "margin": 0, **options})


def test_a_term_keeps_its_column_and_a_new_one_gets_an_unused_column(collection):
    follower = follow(rank_as(collection, "a b c d"), 3)
    assert follower.columns == {"a": 0, "b": 1, "c": 2}
    rank_as(collection, "d c a b")
    change = follower.refresh()
    assert (change.added, change.removed) == ({"d": 3}, {"b": 1})
    assert follower.vocabulary.terms == ("d", "c", "a")
    assert follower.transform([["a", "b", "d", "d"]]).toarray().tolist() == [[1, 0, 0, 2]]
    assert not follower.refresh()
    rank_as(collection, "b e d")
    assert follower.refresh().added == {"b": 1, "e": 4}
    assert follower.width == 5


def test_a_fixed_width_reuses_the_column_longest_vacant_and_says_so(collection):
    follower = follow(rank_as(collection, "a b"), 2, width=4)
    changes = [rank_as(collection, terms) and follower.refresh() for terms in ("a c", "d c", "e c", "a f")]
    assert [change.reused for change in changes] == [(), (), (1,), (3,)]
    assert follower.columns == {"a": 0, "f": 3}
    assert follower.transform([[]]).shape == (1, 4)
    with pytest.raises(InvalidOption, match="width"):
        follow(collection, 2, width=1)


def test_a_saved_layout_keeps_the_columns_through_a_restart(collection):
    follower = follow(rank_as(collection, "a b"), 2)
    rank_as(collection, "c a")
    follower.refresh()
    layout = json.loads(json.dumps(follower.layout))
    assert follow(rank_as(collection, "d b"), 2, layout=layout).columns == {"d": 3, "b": 1}
    assert follow(collection, 2, layout=layout, width=3).first_change.reused == (0,)


def test_the_margin_stops_flapping_but_lets_a_clear_winner_in(collection):
    rank_as(collection, "a b c d e")
    plain, steady = follow(collection, 4), follow(collection, 4, margin=0.25)
    for terms in ("a b c e d", "a b c d e") * 2:
        rank_as(collection, terms)
        assert plain.refresh()
        assert not steady.refresh()
    rank_as(collection, "a e b c d")
    assert steady.refresh()[:2] == ({"e": 4}, {"d": 3})


def test_the_margin_keeps_kept_terms_and_the_size(collection):
    follower = follow(rank_as(collection, "a b c d e f g"), 4, margin=0.5, keep=["G"])
    assert follower.vocabulary.terms == ("a", "b", "c", "g")


def test_it_starts_as_the_plain_ranking_and_changes_less(collection):
    pairs = stream(600)
    fill(collection, pairs[:100])
    plain, steady = collection.follow(k=30, margin=0), collection.follow(k=30, margin=0.2)
    assert steady.vocabulary == collection.rank(k=30)
    changes = [0, 0]
    for start in range(100, 600, 20):
        fill(collection, pairs[start : start + 20])
        changes = [n + len(one.refresh().added) for n, one in zip(changes, (plain, steady), strict=True)]
    assert len(steady.vocabulary) == 30
    assert 0 < changes[1] < changes[0]


def test_poll_waits_its_turn(collection):
    rank_as(collection, "a")
    slow, fast = follow(collection, 1, every=3600), follow(collection, 1, every=0)
    rank_as(collection, "b")
    assert wait_until(fast.poll).added == {"b": 1}
    assert not slow.poll()
    assert slow.vocabulary.terms == ("a",)


def test_a_stored_vocabulary_is_followed_when_it_is_saved_again(collection):
    shelf = rank_as(collection, "a b").vocabularies()
    shelf.save("live", collection.rank("df", 1))
    follower = collection.follow(stored="live")
    rank_as(collection, "b a")
    assert not follower.refresh()
    shelf.save("live", collection.rank("df", 1))
    assert follower.refresh().added == {"b": 1}
    shelf.delete("live")
    assert not follower.refresh()
    assert "no vocabulary 'live'" in str(follower.error)


def test_it_serves_through_an_outage_and_reports_its_age(caplog):
    with Valkey(appendfsync="always") as server, Collection("news", server.url) as collection:
        follower = follow(rank_as(collection, "oil"), 1, every=0)
        server.kill()
        killed = time.time()
        assert not follower.refresh()
        assert not follower.refresh()
        assert isinstance(follower.error, Unavailable)
        assert time.time() - killed <= follower.age
        assert follower.transform("Oil") == {"oil": 1}
        assert caplog.text.count("keeping the last vocabulary") == 1
        server.start()
        rank_as(collection, "gas")
        assert wait_until(follower.poll).added == {"gas": 1}
        assert follower.error is None
        assert follower.fetched > killed


def test_a_server_that_hangs_does_not_hang_poll():
    with Valkey() as server, Collection("news", server.url) as collection:
        follower = follow(rank_as(collection, "oil"), 1, every=0)
        rank_as(collection, "gas")
        server.process.send_signal(signal.SIGSTOP)
        assert not any(follower.poll() for _ in range(1000))
        assert follower.error is None  # It returned while the request was still open.
        server.process.send_signal(signal.SIGCONT)
        assert wait_until(follower.poll).added == {"gas": 1}


def test_it_outlasts_a_drop_and_follows_the_new_collection(collection):
    follower = follow(rank_as(collection, "a"), 1)
    collection.drop()
    assert not follower.refresh()
    assert isinstance(follower.error, NoSuchCollection)
    rank_as(collection, "b")
    assert wait_until(follower.refresh).added == {"b": 1}


def test_threads_never_see_a_term_in_anothers_column(collection):
    follower = follow(rank_as(collection, "t0"), 1, every=0)

    def work(number):
        rank_as(collection, f"t{number % 5}")
        follower.poll()
        matrix = follower.transform([[f"t{n}"] for n in range(5)]).tocoo()
        return int(matrix.row[0]), int(matrix.col[0])

    with ThreadPoolExecutor(3) as pool:
        seen = set(pool.map(work, range(40)))
    assert all(follower.layout[column] == [f"t{row}"] for row, column in seen)


@pytest.mark.parametrize(
    "options",
    [{"margin": 1}, {"margin": -1}, {"every": "1s"}, {"width": 0}, {"k": -1}, {"layout": ["a", "a"]}],
)
def test_bad_options_are_refused_at_once(collection, options):
    with pytest.raises(InvalidOption):
        rank_as(collection, "a").follow(**options)


def test_a_missing_collection_is_an_error_at_the_start(collection):
    with pytest.raises(NoSuchCollection):
        collection.follow()
