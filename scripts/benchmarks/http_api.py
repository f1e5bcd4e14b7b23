"""The HTTP API: each route beside its floor, polling during ingest, the dashboard's cost, and refusals.

Usage: python scripts/benchmarks/http_api.py CORPUS [PART...]    Parts: routes, refusals, polling, dashboard.

The corpus is plain text. The last part needs Playwright, and chromium on the PATH.
"""

import gzip
import itertools
import multiprocessing
import re
import shutil
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from typing import Any

import orjson
import uvicorn
from harness import load, print_table, resident, seconds, server

import streamfs
from streamfs.monitor.prometheus import exposition
from streamfs.store import catalog
from streamfs.web.wire import BODY_BYTES, JSON, LINES, MSGPACK

Documents = list[dict[str, Any]]
HERE = "/collections/default"


class Client:
    """One kept-alive connection. An HTTP library does far more, and its cost would hide the server's."""

    def __init__(self, port: int) -> None:
        self.line = socket.create_connection(("127.0.0.1", port))
        self.line.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.answers = self.line.makefile("rb")

    def send(self, route: str, body: bytes = b"", headers: str = "") -> None:
        head = f"{route} HTTP/1.1\r\nhost: localhost\r\n{headers}content-length: {len(body)}\r\n\r\n"
        self.line.sendall(head.encode() + body)

    def receive(self) -> tuple[int, bytes]:
        status, size = int(self.answers.readline().split()[1]), 0
        while (header := self.answers.readline()).strip():
            if header.startswith(b"content-length"):
                size = int(header[15:])
        return status, self.answers.read(size)

    def ask(self, route: str, body: bytes = b"", headers: str = "") -> bytes:
        self.send(route, body, headers)
        status, answer = self.receive()
        assert status in (200, 304), (route, status, answer)
        return answer

    def close(self) -> None:
        self.answers.close()
        self.line.close()


@contextmanager
def command(url: str, *words: str) -> Iterator[subprocess.Popen[str]]:
    line = [sys.executable, "-m", "streamfs", *words, "--url", url]
    with subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def serve(url: str, *words: str) -> Iterator[tuple[int, int]]:
    """The port and process id of ``streamfs serve``."""
    with command(url, "serve", "--port", "0", *words) as process:
        yield int(re.search(r":(\d+)$", process.stderr.readline())[1]), process.pid


@contextmanager
def beside(work: Callable[..., object], *arguments: object) -> Iterator[None]:
    process = multiprocessing.get_context("spawn").Process(target=work, args=arguments)
    process.start()
    try:
        yield
    finally:
        process.kill()
        process.join()


def bare_server(listener: socket.socket) -> None:
    async def app(_: Any, receive: Any, send: Any) -> None:
        while (await receive()).get("more_body"):
            pass
        await send({"type": "http.response.start", "status": 200, "headers": [(b"content-length", b"2")]})
        await send({"type": "http.response.body", "body": b"ok"})

    config = uvicorn.Config(app, lifespan="off", log_level="error", access_log=False, timeout_keep_alive=600)
    uvicorn.Server(config).run([listener])


def medians(*works: Callable[[], object], before: Callable[[], object] = lambda: None) -> list[float]:
    """The median seconds of each. They take turns, for about a second."""
    rounds, end = [], None
    while len(rounds) < 8 or time.perf_counter() < end:
        rounds.append([(before(), seconds(work))[1] for work in works])
        end = end or time.perf_counter() + 1
    return [statistics.median(times) for times in zip(*rounds[1:], strict=True)]


def routes(documents: Documents) -> None:
    with ExitStack() as stack:
        url, listener = (
            stack.enter_context(server()),
            stack.enter_context(socket.create_server(("127.0.0.1", 0))),
        )
        ours = stack.enter_context(streamfs.Collection(url=url))
        ours.add_many(documents)
        ours.compact()
        stack.enter_context(beside(bare_server, listener))
        api = stack.enter_context(closing(Client(stack.enter_context(serve(url))[0])))
        bare = stack.enter_context(closing(Client(listener.getsockname()[1])))
        ranked, model = ours.rank(k=1000), ours.classifier(k=1000)
        ours.vocabularies().save("live", ranked)
        term, texts = ours.rank("df", 1).terms[0].encode(), [one["text"] for one in documents[:1000]]
        text, fresh = (
            sorted(texts, key=len)[len(texts) // 2],
            [{**one, "id": None} for one in documents[:1000]],
        )
        word, rows = "".join(f"%{byte:02x}" for byte in term), []

        def row(
            route: str, call: Callable[[], object], body: object = None, note: str = "", **more: Any
        ) -> None:
            route, data = route.replace("~", HERE), b"" if body is None else orjson.dumps(body)
            ask = partial(api.ask, route, data, more.pop("headers", ""))
            taken, floor = medians(ask, lambda: (bare.ask(route, data), call()), **more)
            name = f"`{route.replace(HERE + '/', '').replace(word, 'T')}`{note and ', '}{note}"
            rows.append((name, f"{taken * 1000:,.2f}", f"{floor * 1000:,.2f}", f"{taken / floor:.2f}"))

        def write() -> None:
            ours.add(text, fresh[0]["labels"])

        for route in ("GET /health", "GET /openapi.json", "GET /"):
            row(route, lambda: None)
        for route in ("GET /ready", "GET /collections"):
            row(route, lambda: catalog.names(ours.server))
        row("GET /metrics", lambda: exposition(ours.server))
        row("GET ~/status", ours.status)
        row("GET ~/stats", ours.stats)
        row("GET ~/vocabularies", lambda: ours.vocabularies().names())
        row("GET ~/dead-letters", lambda: ours.dead_letters().newest(50))
        row(f"GET ~/explain?term={word}", lambda: ours.explain(term.decode()))
        row(f"GET ~/history?term={word}", lambda: ours.history(term.decode()))
        row("GET ~/trending", ours.trending)
        row(
            "GET ~/vocabulary?k=1000",
            lambda: None,
            note="304",
            headers=f"if-none-match: {ranked.version}\r\n",
        )
        row("GET ~/vocabulary?stored=live", lambda: ours.vocabularies().load("live"))
        for route, call in (("transform", ranked.transform), ("classify", model.predict_proba)):
            row(f"POST ~/{route}?k=1000&max_age=60", partial(call, text), text)
            for query in ("k=1000", "stored=live"):
                row(f"POST ~/{route}?{query}", lambda call=call: (ours.server.call("PING"), call(text)), text)
        row("POST ~/transform?k=1000", lambda: ranked.transform(texts), texts, "1,000 texts")
        row("POST ~/classify?k=1000", lambda: model.predict_proba_many(texts), texts, "1,000 texts")
        for route in ("GET ~/rank?k=1000", "GET ~/vocabulary?k=1000"):
            row(route, lambda: ours.rank(k=1000))
            row(route, lambda: ours.rank(k=1000), note="after a write", before=write)
        row("DELETE ~/documents?id=none", lambda: ours.delete("none"))
        row("POST ~/documents", write, {"text": text, "labels": fresh[0]["labels"]})
        row("POST ~/documents", lambda: ours.add_many(fresh), fresh, "1,000 documents")
    print("The floor is a round trip to an empty ASGI application on uvicorn, plus the library call.")
    print("For one text with no max_age, it also has the round trip to Redis that a fresh answer needs.\n")
    print_table(("Route", "ms", "Floor, ms", "Ratio"), rows)


def refusals(_: Documents) -> None:
    size, rows = BODY_BYTES - 16, []
    array, nested = b"\xdd" + size.to_bytes(4), (b"\xdd" + (size // 2).to_bytes(4)) * 500
    bodies = {
        "256 MiB of zeros, as gzip": (f"{JSON}\r\ncontent-encoding: gzip", gzip.compress(bytes(256 << 20))),
        "One byte too long": (JSON, bytes(BODY_BYTES + 1)),
        "JSON, nested to the end": (JSON, b"[" * size),
        "JSON, all empty lists": (JSON, b"[" + b"[]," * (size // 3) + b"0]"),
        "JSON, all zeros": (JSON, b"[" + b"0," * (size // 2) + b"0]"),
        "JSON lines, too many": (LINES, b"0\n" * (size // 2)),
        "msgpack, nested to the end": (MSGPACK, b"\x91" * size),
        "msgpack, all empty maps": (MSGPACK, array + b"\x80" * size),
        "msgpack, nested lists that claim great lengths": (MSGPACK, nested + bytes(size // 2)),
    }
    with server() as url, serve(url) as (port, process):
        for name, (kind, body) in bodies.items():
            with closing(Client(port)) as api:
                start = time.perf_counter()
                api.send(f"POST {HERE}/documents", body, f"content-type: {kind}\r\n")
                status, taken = api.receive()[0], time.perf_counter() - start
                rows.append((name, status, f"{taken * 1000:,.0f}", resident("VmHWM", process) >> 20))
    print(f"Bodies of up to {BODY_BYTES >> 20} MiB. The time includes sending them.\n")
    print_table(("Body", "Status", "ms", "The server's peak so far, MiB"), rows)


def produce(url: str, documents: Documents) -> None:
    """Keep the queue full."""
    fresh = ({**one, "id": None} for one in itertools.cycle(documents))
    with streamfs.Collection(url=url) as ours:
        while True:
            if ours.status()["queue"]["waiting"] < 20_000:
                ours.publish(itertools.islice(fresh, 2000))
            else:
                time.sleep(0.05)


@contextmanager
def ingesting(documents: Documents, together: bool) -> Iterator[tuple[int, Callable[[], int]]]:
    """A server's port while a worker counts as fast as it can, and a function for the documents so far."""
    with server() as url, streamfs.Collection(url=url).create() as ours, ExitStack() as stack:
        if not together:
            stack.enter_context(command(url, "consume"))
        stack.enter_context(beside(produce, url, documents))
        port = stack.enter_context(serve(url, *["--consume"] * together))[0]
        while not ours.status()["writes"]:
            time.sleep(0.05)
        yield port, lambda: ours.status()["writes"]


SETUPS = {"`serve` beside `consume`": False, "`serve --consume`": True}


def polling(documents: Documents) -> None:
    rows = []
    for name, together in SETUPS.items():
        with ingesting(documents, together) as (port, writes), ExitStack() as stack:
            clients = [stack.enter_context(closing(Client(port))) for _ in range(8)]
            vocabulary, answered, version = f"GET {HERE}/vocabulary?k=1000", [0, 0], "none"
            clients[0].ask(vocabulary)
            first, start = writes(), time.perf_counter()
            while (passed := time.perf_counter() - start) < 12:
                turn = int(passed * 2) % 2
                for client in clients:
                    client.send(vocabulary if turn else "GET /health", b"", f"if-none-match: {version}\r\n")
                for status, body in [client.receive() for client in clients]:
                    answered[turn] += status == (304 if turn else 200)
                    if turn and status == 200:
                        version = re.search(rb'"version":"(\w+)"', body)[1].decode()
            rates = (writes() - first) / 12, answered[0] / 6, answered[1] / 6
            rows.append((name, *(f"{rate:,.0f}" for rate in rates), f"{answered[1] / answered[0]:.2f}"))
    print("Eight connections, in turns of half a second. Answers that bring a new vocabulary do not count.\n")
    print_table(("", "Documents/s", "`/health`/s", "Unchanged vocabularies/s", "Ratio"), rows)


def dashboard(documents: Documents) -> None:
    from playwright.sync_api import sync_playwright

    rows = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for name, together in SETUPS.items():
            rates: dict[bool, list[float]] = {False: [], True: []}
            for is_open in (False, True, True, False):
                with ingesting(documents, together) as (port, writes), browser.new_page() as page:
                    if is_open:
                        page.goto(f"http://127.0.0.1:{port}/")
                        page.wait_for_selector("#changes *")
                    first, start = writes(), time.perf_counter()
                    time.sleep(20)
                    rates[is_open].append((writes() - first) / (time.perf_counter() - start))
                    assert not is_open or page.text_content("#state") == "Live"
            slowed = 1 - statistics.mean(rates[True]) / statistics.mean(rates[False])
            runs = (", ".join(f"{rate:,.0f}" for rate in some) for some in rates.values())
            rows.append((name, *runs, f"{slowed:.1%}"))
    print("Documents/s in runs of 20 seconds. The browser is on the same machine.\n")
    print_table(("", "No dashboard", "Dashboard open", "Slower by"), rows)


def main(corpus: str, *names: str) -> None:
    documents, parts = load(corpus), {one.__name__: one for one in (routes, refusals, polling, dashboard)}
    for name in names or parts:
        print(f"\n## {name.capitalize()}\n")
        parts[name](documents)


if __name__ == "__main__":
    main(*sys.argv[1:])
