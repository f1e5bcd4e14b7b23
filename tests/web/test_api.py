import json

import msgpack
import pytest

from streamfs import Vocabulary
from streamfs.limits import CONTAINERS
from streamfs.web import documents, results, wire

SPANS = [{}, {"window": "2d"}, {"half_life": "1d"}, {"until": "2020-01-02"}]
TWO = [{"id": "a", "text": "wheat 小麦", "label": "grain"}, {"id": "b", "tokens": ["Oil"], "labels": ["oil"]}]


def ok(response):
    assert response.status_code == 200, response.text
    return response.json()


def refusal(response, status):
    assert response.status_code == status, response.text
    return response.json()["error"]


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        ("application/json", json.dumps(TWO)),
        ("application/x-www-form-urlencoded", "\ufeff" + json.dumps(TWO)),  # what curl -d sends
        ("application/x-ndjson", "\r\n\r\n".join(map(json.dumps, TWO))),
        ("application/msgpack", msgpack.packb(TWO)),
        ("application/msgpack", b"".join(map(msgpack.packb, TWO))),
    ],
)
def test_documents_are_counted_once_in_any_format(api, collection, kind, body):
    assert ok(api.post("documents", content=body, headers={"content-type": kind}))["added"] == 2
    assert ok(api.post("documents", content=body, headers={"content-type": kind}))["unchanged"] == 2
    assert set(collection.rank("df", min_df=1).terms) == {"wheat", "小麦", "Oil"}


def test_a_write_is_answered_only_after_a_wait_for_the_disk(api, valkey):
    def waits():
        return valkey.client.info("commandstats").get("cmdstat_waitaof", {}).get("calls", 0)

    before = waits()
    ok(api.post("documents", json=TWO))
    ok(api.delete("documents", params={"id": "a"}))
    assert waits() == before + 2


def test_bad_documents_are_named_and_the_rest_are_counted(api):
    report = ok(api.post("documents", json=[TWO[0], 7, {"text": "no label"}, {"label": "x"}]))
    assert (report["added"], report["unlabelled"], report["refused"]) == (1, 1, 2)
    assert [error["index"] for error in report["errors"]] == [1, 3]
    assert "no content" in refusal(api.post("documents", json={"label": "x"}), 422)


def test_delete_removes_a_document_and_creates_nothing(api, collection):
    url = "https://news.example/a?b=c#d"
    refusal(api.delete("documents", params={"id": url}), 404)
    ok(api.post("documents", json={"url": url, "html": "<p>wheat</p>", "label": "grain"}))
    assert ok(api.delete("documents", params={"id": url}))["deleted"] == 1
    assert collection.stats()["documents"] == 0
    collection.drop()
    refusal(api.delete("documents", params={"id": url}), 404)
    assert not collection.exists()


@pytest.mark.parametrize("span", SPANS, ids=str)
def test_every_route_gives_what_the_library_gives(api, news, span):
    query, text = {"metric": "chi2", "k": 4, "min_df": 1, **span}, "wheat wheat crude rose"
    ranked = news.rank(**query)
    assert len(ranked) == 4
    assert ok(api.get("rank", params=query)) == ranked.to_dict()
    assert Vocabulary.loads(api.get("vocabulary", params=query).content) == ranked
    assert ok(api.get("trending", params=query)) == news.trending(**query)
    assert ok(api.get("explain", params={"term": "Wheat", **span})) == news.explain("wheat", **span)
    assert ok(api.get("stats", params=span))["labels"] == news.stats(**span)["labels"]
    assert ok(api.post("transform", params=query, json=text)) == {
        "version": ranked.version,
        "features": ranked.transform(text),
    }
    verdict, model = ok(api.post("classify", params=query, json={"text": text})), news.classifier(**query)
    assert verdict["probabilities"] == pytest.approx(model.predict_proba(text))
    assert (verdict["label"], verdict["terms"]) == (model.predict(text), len(ranked.transform(text)))


def test_history_status_and_names(api, client, news):
    assert [day["df"] for day in ok(api.get("history?term=wheat&window=3d"))["history"]] == [1, 1, 0]
    assert ok(api.get("status"))["writes"] == 8
    assert news.name in ok(client.get("/collections"))["collections"]


@pytest.mark.parametrize("weighting", ["counts", "binary", "tfidf"])
@pytest.mark.parametrize("copies", [1, 30])
def test_many_texts_give_what_each_gives_alone(api, news, weighting, copies):
    texts = ["wheat wheat crude", {"tokens": ["barrel"]}, {"html": "<p>harvest</p>", "time": "soon"}, ""]
    classify = "classify?weighting=binary" if weighting == "binary" else "classify"
    for route, field in ((f"transform?weighting={weighting}", "features"), (classify, "probabilities")):
        alone = [ok(api.post(route, json=text)) for text in texts]
        together = ok(api.post(route, json=texts * copies))["results"]
        assert [row[field] for row in together] == [pytest.approx(row[field]) for row in alone] * copies
    assert [row["terms"] for row in together] == [2, 1, 1, 0] * copies
    assert [row["label"] for row in together[1:3]] == ["oil", "grain"]


def test_plain_text_and_msgpack(api, news):
    headers = {"content-type": "text/plain", "accept": "application/msgpack"}
    verdict = msgpack.unpackb(api.post("classify?top=1", content='"crude', headers=headers).content)
    assert list(verdict["probabilities"]) == ["oil"]
    for route in ("rank", "vocabulary", "explain?term=wheat", "trending", "nothing"):
        assert msgpack.unpackb(api.get(route, headers=headers).content) == api.get(route).json()


def test_answers_include_writes_from_elsewhere_at_once(api, news):
    for count in range(1, 4):
        news.add("zinc", "metal")
        assert ok(api.get("rank"))["documents"] == ok(api.get("vocabulary"))["documents"] == 8 + count
        assert ok(api.post("transform", json="zinc"))["features"] == ({"zinc": 1} if count == 3 else {})
    assert ok(api.post("classify", json="zinc"))["label"] == "metal"


def test_max_age_lets_a_model_stand(api, news):
    before = ok(api.post("classify", json="zinc"))
    news.add_many([{"text": "zinc", "label": "metal"}] * 3)
    assert ok(api.post("classify?max_age=3600", json="zinc")) == before
    assert ok(api.post("classify", json="zinc"))["label"] == "metal"


def test_a_collection_that_is_dropped_and_made_again_shows_nothing_old(api, news):
    assert ok(api.get("rank"))["terms"]
    news.drop()
    refusal(api.get("rank"), 404)
    news.add("zinc", "metal")
    assert [row["term"] for row in ok(api.get("rank?min_df=1&metric=df"))["terms"]] == ["zinc"]


def test_stored_vocabularies_are_served_as_they_are_replaced(api, news):
    for term in ("wheat", "crude"):
        news.vocabularies().save("live", news.rank(k=1, keep=[term]))
        assert ok(api.post("transform?stored=live", json="wheat crude"))["features"] == {term: 1}
        verdict = ok(api.post("classify?stored=live&window=2d", json="wheat crude"))
        assert verdict["version"] == ok(api.get("vocabulary?stored=live"))["version"]
    assert ok(api.get("vocabularies")) == {"vocabularies": ["live"]}
    assert "live" in refusal(api.get("vocabulary?stored=other"), 404)
    news.vocabularies().delete("live")
    refusal(api.post("transform?stored=live", json="wheat"), 404)
    assert "k cannot" in refusal(api.get("vocabulary?stored=live&k=3"), 400)


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("rank?windw=7d", "no parameter 'windw'"),
        ("rank?k=100001", "from 0 to 100,000"),
        ("rank?k=1&k=2", "twice"),
        ("rank?metric=best", "choose from"),
        ("rank?k=auto", "stored=NAME"),
        ("rank?min_score=nan", "give a number"),
        ("rank?label=%ff", "not UTF-8"),
        ("rank?label=nobody", "nobody"),
        ("rank?window=1h", "shorter than"),
        ("rank?until=soon", "not a time"),
        ("explain", "term is missing"),
    ],
)
def test_a_bad_parameter_is_named(api, news, path, words):
    assert words in refusal(api.get(path), 400)


def test_other_refusals(api, client, collection):
    assert collection.name in refusal(api.get("rank"), 404)
    collection.create()
    assert "no labelled documents" in refusal(api.post("classify", json="wheat"), 409)
    assert "cannot name" in refusal(client.get("/collections/a b/rank"), 400)
    assert "no route" in refusal(client.get("/static/..%2fapp.py"), 404)
    assert set(api.put("documents").headers["allow"].split(", ")) == {"POST", "DELETE"}
    assert "JSON lines" in refusal(api.post("documents", content="{}\n{}"), 400)
    packed = {"content-type": "application/msgpack"}
    assert "cut short" in refusal(api.post("documents", content=msgpack.packb(TWO)[:-1], headers=packed), 400)
    refusal(api.post("documents", content="x", headers={"content-encoding": "gzip"}), 415)
    assert refusal(api.post("transform", json=["fine", 7]), 422).startswith("text 1:")


def test_bodies_and_rankings_are_bounded(api, news, monkeypatch):
    monkeypatch.setattr(wire, "BODY_BYTES", 1000)
    monkeypatch.setattr(documents, "MOST_DOCUMENTS", 1)
    monkeypatch.setattr(results, "MOST_TERMS", 3)
    refusal(api.post("documents", content=b" " * 1001), 413)
    refusal(api.post("documents", content=iter([b" " * 600] * 2)), 413)
    refusal(api.post("documents", json=TWO), 413)
    assert news.status()["writes"] == 8
    for cut in ("k=all", "percentile=100", "min_score=0"):
        assert "limit of 3" in refusal(api.get(f"rank?min_df=1&{cut}"), 400)
        assert "limit of 3" in refusal(api.post(f"classify?min_df=1&{cut}", json="wheat"), 400)
    assert len(ok(api.get("rank?metric=df&k=all&drop=wheat"))["terms"]) == 3


@pytest.mark.parametrize(
    ("kind", "body", "status", "words"),
    [
        (wire.JSON, b"[" * 100_000, 400, "not valid JSON"),
        (wire.JSON, b"[" + b"[]," * CONTAINERS + b"0]", 413, "lists and objects"),
        (wire.LINES, b'{"a": [' + b"{}," * CONTAINERS + b"0]}", 413, "lists and objects"),
        (wire.MSGPACK, b"\x91" * 100_000, 400, "nested too deeply"),
        (wire.MSGPACK, msgpack.packb({"a": [{}] * CONTAINERS}), 413, "lists and objects"),
        (wire.MSGPACK, b"\xdd\x00\x01\x00\x00" * 500 + bytes(1 << 16), 400, "cut short"),
        (wire.MSGPACK, msgpack.packb([msgpack.ExtType(7, b"")]), 400, "extension type 7"),
        (wire.MSGPACK, b"", 400, "cut short"),
    ],
    ids=range(8),
)
def test_bodies_that_would_swell_in_memory_are_refused(api, news, kind, body, status, words):
    for route in ("documents", "transform"):
        assert words in refusal(api.post(route, content=body, headers={"content-type": kind}), status)
    assert news.status()["writes"] == 8


def test_metrics_name_routes_and_never_a_clients_text(api, client, news):
    api.get("explain?term=secret")
    client.get("/collections/secret/rank")
    client.get("/secret")
    text = client.get("/metrics").text
    assert f'streamfs_writes_total{{collection="{news.name}"}} 8.0' in text
    assert 'streamfs_http_requests_total{route="rank",status="404"}' in text
    assert "secret" not in text
