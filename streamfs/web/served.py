"""The collections that are being served, and the results that their requests share. All of it is bounded."""

import asyncio
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable
from contextlib import suppress
from typing import Any, Generic, TypeVar

from anyio import CapacityLimiter, to_thread

from streamfs.collection import Collection
from streamfs.errors import StreamfsError
from streamfs.store.server import Server

MOST_COLLECTIONS = 16
MOST_RESULTS = 32
_POLL = 0.1
_Value = TypeVar("_Value")


class Recent(Generic[_Value]):
    """A mapping that forgets what was used longest ago. Only the event loop uses it."""

    def __init__(self, size: int) -> None:
        self._size = size
        self.values: OrderedDict[Hashable, _Value] = OrderedDict()

    def get(self, key: Hashable) -> _Value | None:
        if key in self.values:
            self.values.move_to_end(key)
        return self.values.get(key)

    def put(self, key: Hashable, value: _Value) -> _Value:
        self.values[key] = value
        if len(self.values) > self._size:
            self.values.popitem(last=False)
        return value


class Shared(Generic[_Value]):
    """One result that many clients ask for. However many they are, one thread at a time finds it."""

    def __init__(self, find: Callable[[], _Value], threads: CapacityLimiter | None = None) -> None:
        self._find, self._threads = find, threads
        self._value: _Value
        self._began = self._stands_until = float("-inf")
        self._stands_for = 0.0
        self._finding: asyncio.Task[Exception | None] | None = None
        self._polling: asyncio.Task[None] | None = None
        self._waiters = 0

    async def fresh(self, max_age: float = 0) -> _Value:
        """A result whose search began after this call, or at most ``max_age`` seconds before it."""
        oldest = time.monotonic() - max_age
        while self._began < oldest:
            await self._update()
        return self._value

    async def recent(self) -> _Value:
        """For clients that poll. Under ingest the counts differ at every request, and the terms seldom do.

        A result stands for nine times as long as it took to find, and at most a second, so that polling
        takes a tenth of a core. For as long again it is still given out while the next is being found.
        """
        overdue = time.monotonic() - self._stands_until
        if overdue >= self._stands_for:
            await self._update()
        elif overdue >= 0:
            self._begin()
        return self._value

    async def wait_while(self, same: Callable[[_Value], bool], seconds: float) -> None:
        """Sleep until the result changes or fails, or the time is up. One task polls for all who wait."""
        self._waiters += 1
        try:
            if self._polling is None or self._polling.done():
                self._polling = asyncio.create_task(self._poll(same))
            await asyncio.wait([self._polling], timeout=seconds)
        finally:
            self._waiters -= 1

    async def _poll(self, same: Callable[[_Value], bool]) -> None:
        with suppress(StreamfsError):  # Each waiter then asks, and meets it.
            while self._waiters and same(await self.recent()):
                await asyncio.sleep(_POLL)

    def _begin(self) -> "asyncio.Task[Exception | None]":
        self._finding = self._finding or asyncio.create_task(self._search())
        return self._finding

    async def _update(self) -> None:
        if error := await asyncio.shield(self._begin()):
            raise error

    async def _search(self) -> Exception | None:
        began = time.monotonic()
        try:
            self._value = await to_thread.run_sync(self._find, limiter=self._threads, abandon_on_cancel=True)
        except Exception as error:  # Returned, since every client may have left by now.
            self._stands_until = float("-inf")
            return error
        finally:
            self._finding = None
        ended = time.monotonic()
        self._stands_for = min(9 * (ended - began), 1)
        self._began, self._stands_until = began, ended + self._stands_for
        return None


class Served:
    """One collection. It has threads of its own for reading counts, so its slow rankings hold up no other."""

    def __init__(self, collection: Collection) -> None:
        self.collection, self._threads = collection, CapacityLimiter(16)
        self._results: Recent[Shared[Any]] = Recent(MOST_RESULTS)

    async def read(self, work: Callable[[], _Value]) -> _Value:
        return await to_thread.run_sync(work, limiter=self._threads, abandon_on_cancel=True)

    def shared(self, key: Hashable, finder: Callable[[], Callable[[], _Value]]) -> Shared[_Value]:
        """The result under a key. The first time, ``finder`` makes the function that finds it."""
        return self._results.get(key) or self._results.put(key, Shared(finder(), self._threads))


class Catalogue:
    """The collections of one server, which share its connections."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self._served: Recent[Served] = Recent(MOST_COLLECTIONS)

    async def open(self, name: str, create: bool = False) -> Served:
        """A name that does not exist is an error, and takes no other collection's place."""
        if served := self._served.get(name):
            return served
        collection = Collection(name, self._server)
        if not create:
            await to_thread.run_sync(collection.store, abandon_on_cancel=True)
        return self._served.get(name) or self._served.put(name, Served(collection))

    def close(self) -> None:
        for served in self._served.values.values():
            served.collection.close()
