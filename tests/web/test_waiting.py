"""ETags, waiting for a change, and requests that run side by side."""

import asyncio
import itertools
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from types import SimpleNamespace

import pytest

from streamfs import Collection
from streamfs.web.served import MOST_COLLECTIONS, MOST_RESULTS, Catalogue, Shared
from tests.servers import wait_until

ZINC = [{"text": "zinc", "label": "metal"}] * 5


@pytest.fixture
def threads():
    with ThreadPoolExecutor(40) as pool:
        yield pool


def test_the_etag_holds_until_the_terms_change(api, news):
    first = api.get("vocabulary?metric=df&k=2")
    etag, version = first.headers["etag"], first.json()["version"]
    news.add("a lone word", "grain")
    for held in (etag, version, f'"other", {etag}', "*"):
        again = api.get("vocabulary?metric=df&k=2&wait=0.05", headers={"if-none-match": held})
        assert (again.status_code, again.content, again.headers["etag"]) == (304, b"", etag)
    news.add_many(ZINC)
    wait_until(
        lambda: api.get("vocabulary?metric=df&k=2", headers={"if-none-match": etag}).status_code == 200
    )


@pytest.mark.parametrize("query", ["metric=df", "stored=live"])
def test_a_change_wakes_all_who_wait(api, news, threads, query):
    news.vocabularies().save("live", news.rank("df"))
    held = {"if-none-match": api.get(f"vocabulary?{query}").headers["etag"]}
    waiting = [threads.submit(api.get, f"vocabulary?{query}&wait=50", headers=held) for _ in range(30)]
    assert not wait(waiting, 1.3).done
    news.add_many(ZINC)
    news.vocabularies().save("live", news.rank("df"))
    assert {one.result().json()["terms"][0]["term"] for one in waiting} == {"zinc"}


def test_a_drop_ends_the_wait(api, news, threads):
    waiting = threads.submit(api.get, "vocabulary?wait=50", headers={"if-none-match": "*"})
    assert not wait([waiting], 0.3).done
    news.drop()
    assert waiting.result().status_code == 404


def test_a_slow_ranking_holds_up_nothing_else(api, client, news, make_collection, threads, monkeypatch):
    other = make_collection()
    other.add_many(ZINC)
    api.post("classify", json="wheat")
    begun, release, rank = threading.Event(), threading.Event(), Collection.rank

    def slow(self, **options):
        if options.get("k") == 77:
            begun.set()
            release.wait(120)
        return rank(self, **options)

    monkeypatch.setattr(Collection, "rank", slow)
    stuck = [threads.submit(api.get, "rank?k=77") for _ in range(35)]
    try:
        assert begun.wait(30)
        answers = [
            *map(client.get, ("/health", "/ready", "/metrics", f"/collections/{other.name}/rank")),
            *map(api.get, ("status", "dead-letters", "rank?window=2d")),
            api.post("documents", json=ZINC),
            api.post("classify?max_age=3600", json="wheat"),
        ]
        assert [answer.status_code for answer in answers] == [200] * 9
        assert not any(one.done() for one in stuck)
    finally:
        release.set()
    assert {one.result().status_code for one in stuck} == {200}


def test_a_result_is_computed_again_only_after_a_write(api, news, monkeypatch):
    calls, rank = [], Collection.rank
    monkeypatch.setattr(Collection, "rank", lambda *a, **k: calls.append(1) or rank(*a, **k))
    for expected in (1, 2):
        assert api.get("rank").json() == api.get("rank").json()
        assert len(calls) == expected
        news.add("zinc", "metal")


def test_latecomers_share_the_next_search_and_not_the_one_under_way():
    searches, begun, release = [], threading.Event(), threading.Event()

    def find():
        searches.append(1)
        begun.set()
        release.wait(30)
        return len(searches)

    async def ask():
        shared = Shared(find)
        first = asyncio.create_task(shared.fresh())
        await asyncio.to_thread(begun.wait)
        late = [asyncio.create_task(shared.fresh()) for _ in range(20)]
        await asyncio.sleep(0)
        release.set()
        return await asyncio.gather(first, *late)

    assert asyncio.run(ask()) == [1] + [2] * 20


def test_pollers_get_the_last_result_while_the_next_is_found_but_never_an_old_one(monkeypatch):
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr("streamfs.web.served.time", clock)
    searches = itertools.count(1)

    def find():
        clock.now += 0.2
        return next(searches)

    async def poll():
        shared, seen = Shared(find), []
        for pause in (0, 0.5, 1, 0.5, 3):
            clock.now += pause
            seen.append(await shared.recent())
            await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()})
        return seen

    assert asyncio.run(poll()) == [1, 1, 1, 2, 3]


def test_collections_and_results_are_forgotten_past_a_limit(collection):
    async def fill():
        catalogue = Catalogue(collection.server)
        opened = [await catalogue.open(f"c{n}", create=True) for n in range(MOST_COLLECTIONS + 1)]
        assert await catalogue.open("c1", create=True) is opened[1]
        assert await catalogue.open("c0", create=True) is not opened[0]
        shared = [opened[1].shared(n, lambda: int) for n in range(MOST_RESULTS + 1)]
        assert opened[1].shared(1, lambda: int) is shared[1]
        assert opened[1].shared(0, lambda: int) is not shared[0]

    asyncio.run(fill())
