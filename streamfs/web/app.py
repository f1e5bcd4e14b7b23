"""The ASGI application: every request is checked, parsed, handled and counted here."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import nullcontext
from functools import cache, lru_cache, partial
from pathlib import Path

from anyio import to_thread
from starlette import routing
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from streamfs.errors import InvalidDocument, InvalidOption, StreamfsError, Unavailable
from streamfs.monitor.prometheus import exposition
from streamfs.serving.classifier import NothingToLearn
from streamfs.web import documents, parameters, rankings, schemas, wire
from streamfs.web.access import Access
from streamfs.web.openapi import describe
from streamfs.web.route import Call, Route, Routes, State

log = logging.getLogger("streamfs")
Endpoint = Callable[[Request], Awaitable[Response]]
routes = Routes()

_STATUSES = {
    InvalidOption: 400,
    LookupError: 404,
    NothingToLearn: 409,
    InvalidDocument: 422,
    Unavailable: 503,
}
_READY_SECONDS = 3
_STATIC = Path(__file__).parent / "static"
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_PAGE_HEADERS = {
    **wire.HEADERS,
    "content-security-policy": "default-src 'self'; base-uri 'none'; form-action 'self'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'",
    "referrer-policy": "same-origin",
}


@routes.add("GET /health", schemas.OK, right="none")
async def health(call: Call) -> Response:
    """Whether this process is alive. It does not ask Redis."""
    return wire.respond(call.request, {"status": "ok"})


@routes.add("GET /ready", schemas.OK, right="none")
async def ready(call: Call) -> Response:
    """Whether Redis answers."""
    try:
        await asyncio.wait_for(call.state.names.fresh(), _READY_SECONDS)
    except (StreamfsError, TimeoutError) as error:  # This needs no token, so it does not name the server.
        raise Unavailable("Redis does not answer") from error
    return wire.respond(call.request, {"status": "ok"})


@routes.add("GET /collections", schemas.COLLECTIONS)
async def collections(call: Call) -> Response:
    """The names of the collections, and the one that the server was started with."""
    names = await call.state.names.fresh()
    return wire.respond(call.request, {"collections": names, "default": call.state.default})


@routes.add("GET /metrics", wire.PLAIN)
async def metrics(call: Call) -> Response:
    """Prometheus metrics of the collections and of this process."""
    text = await to_thread.run_sync(exposition, call.state.server, abandon_on_cancel=True)
    return Response(text + call.state.meters.exposition(), 200, wire.HEADERS, "text/plain; version=0.0.4")


@routes.add("GET /openapi.json", {"type": "object"}, right="none")
async def openapi(call: Call) -> Response:
    """This description."""
    return wire.respond(call.request, _description())


@cache
def _description() -> object:
    return describe(ROUTES)


ROUTES = [*routes, *rankings.routes, *documents.routes]


def create_app(state: State, access: Access) -> Starlette:
    paths: dict[str, dict[str, Endpoint]] = {}
    for route in ROUTES:
        paths.setdefault(route.path, {})[route.method] = _endpoint(route, state, access)
    for file in _STATIC.iterdir():
        if file.suffix in _TYPES:
            paths["/" if file.name == "index.html" else f"/static/{file.name}"] = {"GET": _file(file)}
    table = [
        routing.Route(path, partial(_by_method, ends), methods=list(ends)) for path, ends in paths.items()
    ]
    app = Starlette(routes=table, exception_handlers={HTTPException: _unrouted})
    app.router.redirect_slashes = False
    return app


async def _by_method(endpoints: dict[str, Endpoint], request: Request) -> Response:
    return await endpoints["GET" if request.method == "HEAD" else request.method](request)


def _endpoint(route: Route, state: State, access: Access) -> Endpoint:
    parse = lru_cache(maxsize=64)(partial(parameters.parse, known=route.parameters))

    async def answer(request: Request) -> Response:
        access.check(request.headers, route.right)
        options = dict(parse(request.scope["query_string"]))
        if not route.body:
            return await route.handler(Call(request, options, state, b""))
        async with state.large_bodies if wire.is_large(request) else nullcontext():
            return await route.handler(Call(request, options, state, await wire.read(request)))

    async def endpoint(request: Request) -> Response:
        start = time.perf_counter()
        try:
            response = await answer(request)
        except Exception as error:
            response = _failure(request, error)
        state.meters.record(route.handler.__name__, response.status_code, time.perf_counter() - start)
        return response

    return endpoint


def _file(path: Path) -> Endpoint:
    content = path.read_bytes()

    async def endpoint(_: Request) -> Response:
        return Response(content, 200, _PAGE_HEADERS, _TYPES[path.suffix])

    return endpoint


async def _unrouted(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    reason = f"there is no route {request.method} {request.scope['path']:.200}: /openapi.json lists them"
    return wire.respond(request, {"error": reason}, error.status_code, error.headers)


def _failure(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return wire.respond(request, {"error": error.detail}, error.status_code, error.headers)
    if not isinstance(error, StreamfsError):
        logging.getLogger("uvicorn.error").error("a request failed", exc_info=error)
        return wire.respond(request, {"error": "an internal error: the server's log has the cause"}, 500)
    status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 500)
    if status == 500:
        log.warning("%s", error)
    return wire.respond(
        request, {"error": str(error)}, status, {"retry-after": "1"} if status == 503 else None
    )
