"""Routes that read a collection."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import orjson
from anyio import to_thread
from starlette.responses import Response

from streamfs.vocabulary import Vocabulary
from streamfs.web import parameters as given
from streamfs.web import results, schemas, wire
from streamfs.web.route import Call, Routes

routes = Routes("/collections/{collection}")
_EXCERPT = 2000
_GLANCE = 1.0  # seconds between a waiting request's looks at its client, and at a shutdown


class _Tagged(NamedTuple):
    version: str
    headers: dict[str, str]
    body: bytes


@routes.add("GET /vocabulary", schemas.VOCABULARY, given.RANKING, given.STORED, given.WAIT)
async def vocabulary(call: Call) -> Response:
    """A vocabulary, as a file that transforms texts with no server.

    Its ETag is its version. With If-None-Match, the answer is 304 while the terms and their order are the
    same, and a change may take two seconds to show.
    """
    served, request = await call.open(), call.request
    kind, wait = wire.accepted(request), call.options.pop("wait", 0)
    shared = served.shared(
        ("vocabulary", kind, given.key_of(call.options)),
        lambda: results.vocabulary(served.collection, call.options, partial(_tagged, kind)),
    )
    held = request.headers.get("if-none-match", "")
    deadline, found = time.monotonic() + wait, await (shared.recent() if held else shared.fresh())
    while held == "*" or found.version in held:
        left = deadline - time.monotonic()
        if left <= 0 or call.state.stop.is_set() or await request.is_disconnected():
            return Response(None, 304, found.headers)
        await shared.wait_while(partial(_has_version, found.version), min(left, _GLANCE))
        found = await shared.recent()
    return Response(found.body, 200, found.headers, kind)


def _has_version(version: str, found: _Tagged) -> bool:
    return found.version == version


def _tagged(kind: str, found: Vocabulary) -> _Tagged:
    # Weak, because scores move while the version stays.
    headers = {**wire.HEADERS, "etag": f'W/"{found.version}"'}
    saved = found.dumps().encode()
    body = saved + b"\n" if kind == wire.JSON else wire.encode(orjson.loads(saved), kind)
    return _Tagged(found.version, headers, body)


@routes.add("GET /rank", schemas.VOCABULARY, given.RANKING)
async def rank(call: Call) -> Response:
    """The best terms, with every write that returned before this request."""
    served, kind = await call.open(), wire.accepted(call.request)
    shared = served.shared(
        ("rank", kind, given.key_of(call.options)),
        lambda: results.vocabulary(
            served.collection, call.options, lambda found: wire.encode(found.to_dict(), kind)
        ),
    )
    return Response(await shared.fresh(), 200, wire.HEADERS, kind)


@routes.add("GET /trending", schemas.TRENDING, given.RANKING, given.VERSUS)
async def trending(call: Call) -> Response:
    """Terms entering, leaving, rising and falling between a window, by default one bucket, and the last."""
    collection = (await call.open()).collection

    def compare() -> dict[str, Any]:
        found = collection.trending(**results.bounded(call.options))
        results.check_size(max((row["rank"] or row["previous_rank"] for row in _moved(found)), default=0))
        return found

    return await _read(call, compare)


def _moved(found: dict[str, Any]) -> list[dict[str, Any]]:
    return [*found["entering"], *found["leaving"], *found["rising"], *found["falling"]]


@routes.add("GET /explain", schemas.EXPLANATION, given.TERM, given.TABLE, given.SPAN)
async def explain(call: Call) -> Response:
    """A term's 2x2 table and scores for each label."""
    return await _read(call, partial((await call.open()).collection.explain, **call.options))


@routes.add("GET /history", schemas.HISTORY, given.TERM, given.WINDOW)
async def history(call: Call) -> Response:
    """The documents that have a term, in each bucket of a window: by default the last 60."""
    collection = (await call.open()).collection
    return await _read(call, lambda: {"history": collection.history(**call.options)})


@routes.add("GET /stats", schemas.STATS, given.SPAN)
async def stats(call: Call) -> Response:
    """The collection's size, labels and settings, and its status."""
    return await _read(call, partial((await call.open()).collection.stats, **call.options))


@routes.add("GET /status", schemas.STATUS)
async def status(call: Call) -> Response:
    """The queue, workers, dead letters and memory. It reads no counts, so it is cheap at any size."""
    collection = (await call.open()).collection
    return await _ask(call, collection.status)


@routes.add("GET /vocabularies", schemas.VOCABULARIES)
async def vocabularies(call: Call) -> Response:
    """The names of the stored vocabularies."""
    collection = (await call.open()).collection
    return await _ask(call, lambda: {"vocabularies": collection.vocabularies().names()})


@routes.add("GET /dead-letters", schemas.DEAD_LETTERS, given.LIMIT)
async def dead_letters(call: Call) -> Response:
    """The newest messages that consumers could not count, oldest first, each with its reason and start."""
    collection = (await call.open()).collection

    def newest() -> dict[str, Any]:
        letters = collection.dead_letters().newest(call.options.get("limit", 50))
        return {"dead_letters": [letter.to_dict(_EXCERPT) for letter in letters]}

    return await _ask(call, newest)


async def _read(call: Call, work: Callable[[], object]) -> Response:
    """Answer from the counts, on the collection's own threads."""
    return await (await call.open()).read(lambda: wire.respond(call.request, work()))


async def _ask(call: Call, work: Callable[[], object]) -> Response:
    """Answer from Redis alone, without queueing behind rankings."""
    return wire.respond(call.request, await to_thread.run_sync(work, abandon_on_cancel=True))
