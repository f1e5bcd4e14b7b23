"""The dashboard in headless Chromium."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from streamfs import demo
from tests import corpora
from tests.servers import Valkey, program, wait_until

METRICS = ("df", "ig", "chi2", "mi")
# Each label, and how the page shows it.
HOSTILE = {
    **{
        label: label
        for label in (
            '<img src=x onerror="alert(1)">',
            "</option></select><script>alert(1)</script>",
            "a&term=b#c%20+'",
            "__proto__",
            "W" * 256,
            "<b>粮食</b>",
        )
    },
    "\u202egnp.exe\x1b[31m": r"\u202egnp.exe\u001b[31m",
}
BAD_MESSAGES = ["<script>alert(1)</script>", '{"<img src=x onerror=alert(1)>":1}']
expect.set_options(timeout=90_000)


@pytest.fixture(scope="module")
def browser():
    path = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def visit(browser, client):
    """Opens the page. It may not throw, raise a dialog, or ask anything of another server."""
    faults, context = [], browser.new_context(viewport={"width": 1280, "height": 900})
    context.set_default_timeout(90_000)

    def open_page(server=client.base_url, **state):
        page, home = context.new_page(), f"{str(server).rstrip('/')}/"
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.url.startswith(home) or faults.append(request.url))
        page.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
        page.goto(f"{home}?{urlencode(state)}")
        return page

    yield open_page
    context.close()
    assert faults == []


def state_of(page):
    return dict(parse_qsl(urlsplit(page.url).query))


def expect_rankings(page, collection, **query):
    for metric in METRICS:
        terms = [HOSTILE.get(term, term) for term in collection.rank(metric, 12, **query).terms]
        assert terms
        expect(page.locator(f"#rank-{metric} button > bdi")).to_have_text(terms)


def overflows(page, selector):
    return page.locator(selector).evaluate("node => node.scrollWidth > node.clientWidth")


def generated():
    return [item for day in range(demo.DAYS) for item in demo.documents(day)]


@contextmanager
def flowing(collection, documents):
    """A producer sends the documents, round and round with new ids, and a worker counts them."""
    stop, fresh = threading.Event(), ({**one, "id": None} for one in itertools.cycle(documents))

    def produce():
        while not stop.wait(0.1):
            collection.publish(itertools.islice(fresh, 30))

    with ThreadPoolExecutor(2) as threads:
        running = threads.submit(produce), threads.submit(collection.consume, stop=stop)
        try:
            yield
        finally:
            stop.set()
    for one in running:
        one.result()
    collection.consume(until_idle=True)


@pytest.mark.parametrize("corpus", ["generated", "reuters21578", "zh_thucnews_titles"])
def test_it_follows_live_ingest_and_hostile_labels_stay_text(visit, collection, corpus):
    real = generated() if corpus == "generated" else corpora.documents(corpus)[:3000]
    hostile = ({"tokens": [label], "label": label} for label in itertools.cycle(HOSTILE))
    documents = [one for row in real for one in (row, {**next(hostile), "time": row.get("time")})]
    page = visit(collection=collection.create().name)
    expect(page.locator("#empty")).to_contain_text("has no documents yet")

    with flowing(collection, documents):
        for message in BAD_MESSAGES:
            collection.server.call("XADD", collection.store().keys.stream, "*", "doc", message)
        expect(page.locator("#workers")).to_have_text("1")
        page.wait_for_function("() => parseInt(document.getElementById('rate').textContent) > 0")
        expect(page.locator("#rate-chart polyline").first).to_be_attached()
        expect(page.locator("#scope")).to_contain_text("documents")
        expect(page.locator("#scope")).not_to_have_text(page.text_content("#scope"))

        for label, shown in HOSTILE.items():
            page.select_option("#label", value=label)
            first = page.locator("#rank-chi2 button").first
            expect(first.locator("bdi")).to_have_text([shown])
            first.click()
            expect(page.locator("#term-name")).to_have_text(shown)
            expect(page.locator("#tables caption").first).to_have_text(shown)
            assert state_of(page) == {"collection": collection.name, "label": label, "term": label}
            page.keyboard.press("Escape")
            page.wait_for_url(lambda url: "&term=" not in url)

        expect(page.locator("#letters pre")).to_have_text(BAD_MESSAGES[::-1])
        expect(page.locator("#letters summary").last).to_contain_text("not valid")
        expect(page.locator("#dead-count")).to_have_text("2")

    page.select_option("#label", value="")
    expect_rankings(page, collection)
    expect(page.locator("#scope")).to_contain_text(f"{collection.stats()['documents']:,} documents")
    expect(page.locator("main :is(img, script, bdi *), dialog :is(img, script, bdi *)")).to_have_count(0)
    for width in (1280, 800, 360):
        page.set_viewport_size({"width": width, "height": 800})
        page.select_option("#label", "W" * 256)
        page.locator(f"#rank-df button[value={'W' * 256}]").click()
        expect(page.locator("#tables table").first).to_be_visible()
        assert not overflows(page, "html") and not overflows(page, "dialog")
        page.get_by_role("button", name="Close").click()


def test_choices_live_in_the_url(visit, make_collection, news):
    tree = make_collection(hierarchy="/")
    branch = {"farming": "land", "sport": "land", "space": "science", "technology": "science"}
    tree.add_many({**one, "labels": f"{branch[one['labels'][0]]}/{one['labels'][0]}"} for one in generated())
    page, query = visit(collection=news.name), {}
    expect_rankings(page, news)
    expect(page.locator("#under")).to_be_hidden()
    page.select_option("#collection", tree.name)
    choices = {"under": "science", "window": "7d", "half_life": "1d", "label": "science/space"}
    for name, value in choices.items():
        page.select_option(f"#{name}", value)
        query[name] = value
        expect_rankings(page, tree, **query)
    assert state_of(page) == {"collection": tree.name, **choices}
    expect(page.locator("#balance bdi")).to_have_text(["science/technology", "science/space"])

    page.reload()
    expect_rankings(page, tree, **choices)
    for name, value in choices.items():
        expect(page.locator(f"#{name}")).to_have_value(value)
    page.go_back()
    expect(page.locator("#label")).to_have_value("")
    expect_rankings(page, tree, **{**choices, "label": None})
    page.select_option("#collection", news.name)
    expect_rankings(page, news)


def test_every_choice_on_offer_can_be_ranked(visit, make_collection):
    tree = make_collection(hierarchy="/")
    tree.add_many({"text": f"word{leaf[-1]}", "label": leaf} for leaf in ["a/b/c", "a/b/d", "a/e", "f"] * 3)
    for under in ("", "a", "a/b"):
        page = visit(collection=tree.name, under=under)
        expect(page.locator("#under option")).to_have_text(["Whole tree", "a", "a/b"])
        for label in page.locator("#label option").all_text_contents()[1:]:
            page.select_option("#label", label)
            expect_rankings(page, tree, under=under or None, label=label)
        page.close()


def test_changes_tables_history_and_classifying(visit, collection):
    collection.add_many(generated())
    page = visit(collection=collection.name, window="2d")
    trend = collection.trending("chi2", 30, window="2d")
    for kind in ("entering", "leaving"):
        assert trend[kind]
        expect(page.locator(f".{kind} .chip")).to_have_text([row["term"] for row in trend[kind]])

    page.locator(".entering").get_by_role("button", name="comet").click()
    row = collection.explain("comet", window="2d")["labels"]["space"]
    table = page.locator("#tables table").first
    expect(table.locator("caption")).to_have_text("space")
    expect(table.locator("tr + tr td")).to_have_text([f"{row[cell]:,.0f}" for cell in "abcd"])
    days = [f"{day['time'][:10]}: {day['df']} of 400" for day in collection.history("comet")]
    expect(page.locator("#history rect")).to_have_text(days)
    page.reload()
    expect(page.locator("#term-name")).to_have_text("comet")
    page.get_by_role("button", name="Close").click()

    for text, wanted in (("火箭 and a comet", "space"), ("nothing known", "has no term of the vocabulary")):
        page.fill("#text", text)
        page.get_by_role("button", name="Classify").click()
        expect(page.locator("#verdict :is(p, li:first-child)").last).to_contain_text(wanted)


def test_a_bad_link_is_explained(visit, news):
    page = visit(collection="<b>x; rm</b>")
    expect(page.locator("#empty-title")).to_have_text("There is no collection named “<b>x; rm</b>”")
    expect(page.locator("#empty-command")).to_have_text("streamfs ingest FILE")
    page = visit(collection=news.name, window="soon")
    expect(page.locator("#rank-mi")).to_contain_text("soon")
    page.select_option("#window", "")
    expect_rankings(page, news)


def test_a_queue_with_no_worker_is_pointed_out(visit, news):
    news.publish([{"text": "zinc", "label": "metal"}] * 5)
    page = visit(collection=news.name)
    expect(page.locator("#lag")).to_have_text("5")
    expect(page.locator("#stalled")).to_be_visible()
    expect(page.locator("#stalled code")).to_have_text(f"streamfs consume -c {news.name}")
    news.consume(until_idle=True)
    expect(page.locator("#stalled")).to_be_hidden()
    expect(page.locator("#scope")).to_contain_text("13 documents")


def test_it_asks_for_a_token_and_keeps_it_out_of_the_url(visit, served, valkey, news):
    with served(valkey.url, "writer", "reader") as locked:
        page = visit(locked.base_url, collection=news.name)
        page.fill("#token", "密码")
        page.keyboard.press("Enter")
        expect(page.locator("#sign-in")).to_contain_text("That token was refused")
        page.fill("#token", "reader")
        page.keyboard.press("Enter")
        expect_rankings(page, news)
        page.reload()
        expect_rankings(page, news)
        assert state_of(page) == {"collection": news.name}


def test_it_says_what_it_has_lost_and_recovers(visit, start_server, make_collection):
    with Valkey(appendfsync="always") as redis:
        collection = make_collection(redis.url)
        process, url = start_server(collection)
        page = visit(url)
        expect(page.locator("#empty")).to_contain_text("There are no collections yet")
        collection.add_many(generated()[:100])
        expect_rankings(page, collection)

        redis.kill()
        expect(page.get_by_role("alert")).to_contain_text("The server has lost Redis")
        redis.start()
        expect(page.locator("#state")).to_have_text("Live")

        process.kill()
        wait_until(process.poll)
        expect(page.get_by_role("alert")).to_contain_text("Lost the server")
        expect_rankings(page, collection)
        collection.add_many(generated()[-400:])
        start_server(collection, port=urlsplit(url).port)
        expect_rankings(page, collection)
        expect(page.get_by_role("alert")).to_be_hidden()


def test_another_sites_page_cannot_write(browser, client, news, site):
    folder, url = site
    (folder / "index.html").write_text("<p>Another site</p>")
    target = f"{client.base_url}/collections/{news.name}/documents"
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(url)
        send = """url => fetch(url, {method: "POST", mode: "no-cors", body: '{"text": "a", "label": "b"}'})"""
        page.evaluate(send, target)
    assert 'route="add",status="403"' in client.get("/metrics").text
    assert news.status()["writes"] == 8
