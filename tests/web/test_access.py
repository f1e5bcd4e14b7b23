import socket
from contextlib import suppress

import pytest

from streamfs import InvalidOption
from streamfs.web.access import Access
from streamfs.web.app import ROUTES

OPEN = {"/health", "/ready", "/openapi.json"}
DOCUMENT = {"text": "wheat", "label": "grain"}


@pytest.fixture(scope="module")
def locked(served, valkey):
    with served(valkey.url, "writer\n", "reader") as client:
        yield client


@pytest.mark.parametrize("route", ROUTES, ids=lambda route: route.handler.__name__)
def test_each_route_asks_for_the_token_that_it_needs(locked, news, route):
    def status(authorization=None):
        headers = {"authorization": authorization} if authorization else {}
        parameters = {name: "wheat" for name, one in route.parameters.items() if one.required}
        path, body = route.path.format(collection=news.name), route.body and DOCUMENT
        return locked.request(route.method, path, params=parameters, json=body, headers=headers).status_code

    refused = {status(one) for one in (None, "Bearer", "Bearer write", "Basic writer", b"Bearer \xff")}
    assert refused == ({200} if route.path in OPEN else {401})
    assert status("bearer reader") == (403 if route.path.endswith("/documents") else 200)
    assert news.status()["writes"] == 8
    assert status("Bearer writer") == 200


def test_a_read_token_alone_lets_nobody_write(served, valkey, collection):
    with served(valkey.url, None, "reader") as client:
        for headers, status in (
            ({}, 401),
            ({"authorization": "Bearer"}, 401),
            ({"authorization": "Bearer reader"}, 403),
        ):
            path = f"/collections/{collection.name}/documents"
            assert client.post(path, json=DOCUMENT, headers=headers).status_code == status
    assert not collection.exists()


@pytest.mark.parametrize(
    "headers",
    [
        {"origin": "https://other.example"},
        {"origin": "null"},
        {"origin": "http://127.0.0.1:1"},
        {"sec-fetch-site": "cross-site"},
        {"sec-fetch-site": "same-site"},
        {"host": "other.example", "origin": "http://other.example", "sec-fetch-site": "same-origin"},
        {"host": "127.0.0.1.other.example"},
    ],
    ids=str,
)
def test_with_no_token_other_sites_are_refused(api, news, headers):
    for answer in (api.post("documents", json=DOCUMENT, headers=headers), api.get("rank", headers=headers)):
        assert answer.status_code == 403
        assert "access-control-allow-origin" not in answer.headers
    assert news.status()["writes"] == 8


@pytest.mark.parametrize("host", ["localhost:8000", "127.0.0.1", "[::1]:8000"])
def test_the_servers_own_page_is_let_in(api, news, host):
    headers = {"host": host, "origin": f"http://{host}", "sec-fetch-site": "same-origin"}
    assert api.post("classify", json="wheat", headers=headers).status_code == 200


def test_with_a_token_any_name_will_do(locked):
    headers = {"host": "streamfs.example", "authorization": "Bearer reader"}
    assert locked.get("/collections", headers=headers).status_code == 200


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "streamfs.example"])
def test_only_loopback_goes_without_a_token(host):
    Access("writer").check_address(host)
    with pytest.raises(InvalidOption, match="needs a token"):
        Access("", " ").check_address(host)


@pytest.mark.parametrize("tokens", [("same", "same"), ("two words", None), (None, "密码")])
def test_unusable_tokens_are_refused(tokens):
    with pytest.raises(InvalidOption, match="token"):
        Access(*tokens)


def test_the_page_may_load_nothing_from_elsewhere_and_cannot_be_framed(locked):
    policy = locked.get("/").headers["content-security-policy"]
    assert "default-src 'self'" in policy and "frame-ancestors 'none'" in policy


def test_endless_headers_are_cut_off(locked):
    sent = 0
    with socket.create_connection(("127.0.0.1", locked.base_url.port), 30) as line, suppress(ConnectionError):
        line.sendall(b"GET /health HTTP/1.1\r\nx: ")
        while sent < 64:
            line.sendall(b"x" * (1 << 20))
            sent += 1
    assert sent < 64
    assert locked.get("/health").status_code == 200
