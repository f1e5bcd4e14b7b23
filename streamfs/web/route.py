"""What a route is. The same record dispatches a request and describes it in OpenAPI."""

import asyncio
import threading
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, NamedTuple

from anyio import CapacityLimiter
from starlette.requests import Request
from starlette.responses import Response

from streamfs.collection import Collection
from streamfs.store import catalog
from streamfs.web.access import Right
from streamfs.web.meters import Meters
from streamfs.web.parameters import Parameters
from streamfs.web.served import Catalogue, Served, Shared

Schema = dict[str, Any]


class State:
    """What the requests of one process share."""

    def __init__(self, default: Collection, stop: threading.Event) -> None:
        self.server, self.default, self.stop = default.server, default.name, stop
        self.catalogue, self.meters = Catalogue(self.server), Meters()
        self.names = Shared(partial(catalog.names, self.server), CapacityLimiter(1))
        self.writers = CapacityLimiter(64)  # Most of a confirmed write is a wait for the disk.
        self.large_bodies = asyncio.Semaphore(4)


class Call(NamedTuple):
    request: Request
    options: dict[str, Any]
    state: State
    body: bytes

    async def open(self, create: bool = False) -> Served:
        return await self.state.catalogue.open(self.request.path_params["collection"], create)


Handler = Callable[[Call], Awaitable[Response]]


class Route(NamedTuple):
    method: str
    path: str
    handler: Handler
    """Its name is the operation's id, and its docstring the description."""
    answer: Schema | str
    """A schema, or the media type of an answer that is not data."""
    parameters: Parameters
    right: Right
    body: Schema | None


class Routes(list[Route]):
    def __init__(self, prefix: str = "") -> None:
        self._prefix = prefix

    def add(
        self,
        line: str,
        answer: Schema | str,
        *parameters: Parameters,
        right: Right = "read",
        body: Schema | None = None,
    ) -> Callable[[Handler], Handler]:
        """Register a handler for a method and path, such as ``GET /rank``."""
        method, path = line.split()
        merged = {name: one for group in parameters for name, one in group.items()}

        def register(handler: Handler) -> Handler:
            self.append(Route(method, self._prefix + path, handler, answer, merged, right, body))
            return handler

        return register
