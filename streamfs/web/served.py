"""The collections that are being served, and what is remembered about each. All of it is bounded."""

import asyncio
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, Generic, TypeVar

from anyio import CapacityLimiter, to_thread

from streamfs.collection import Collection
from streamfs.store.server import Server

MOST_COLLECTIONS = 16
MOST_RESULTS = 32
_Value = TypeVar("_Value")


class Recent(Generic[_Value]):
    """A mapping that forgets what was used longest ago."""

    def __init__(self, size: int) -> None:
        self._size, self._lock = size, threading.Lock()
        self._values: OrderedDict[Hashable, _Value] = OrderedDict()

    def __len__(self) -> int:
        return len(self._values)

    def get(self, key: Hashable) -> _Value | None:
        with self._lock:
            if key in self._values:
                self._values.move_to_end(key)
            return self._values.get(key)

    def put(self, key: Hashable, value: _Value) -> _Value:
        with self._lock:
            self._values[key] = value
            self._values.move_to_end(key)
            if len(self._values) > self._size:
                self._values.popitem(last=False)
        return value


class Watch(Generic[_Value]):
    """One result that many clients keep asking about.

    Under ingest the counts differ at every request, though the result seldom does. So each result stands
    for nine times as long as it took to find, and at most a second: polling then takes a tenth of a core.
    """

    def __init__(self, served: "Served", find: Callable[[], _Value]) -> None:
        self._served, self._find, self._lock = served, find, asyncio.Lock()
        self._last: tuple[_Value, float, int] | None = None

    async def recent(self) -> _Value:
        """The result, with every write that was made through this process."""
        writes, asked = self._served.writes, time.monotonic()
        async with self._lock:
            if self._last is None or self._last[1] < asked or self._last[2] < writes:
                writes, start = self._served.writes, time.monotonic()
                value = await to_thread.run_sync(self._find, limiter=self._served.readers)
                end = time.monotonic()
                self._last = value, end + min(9 * (end - start), 1), writes
            return self._last[0]


class Served:
    """One collection. It has threads of its own for reading counts, so its slow rankings hold up no other."""

    def __init__(self, collection: Collection) -> None:
        self.collection, self.readers = collection, CapacityLimiter(16)
        self.writes = 0
        self.watches: Recent[Watch[Any]] = Recent(MOST_RESULTS)
        self._results: Recent[tuple[object, Any]] = Recent(MOST_RESULTS)

    def remembered(self, kind: str, options: dict[str, Any], compute: Callable[[], _Value]) -> _Value:
        """A fresh result, which is computed again only if the counts have changed."""
        key = kind, key_of(options)
        span = options.get("window"), options.get("half_life"), options.get("until")
        with self.collection.view(*span) as view:
            stamp, last = (view.store.epoch, *view.positions), self._results.get(key)
            if last is None or last[0] != stamp:
                last = self._results.put(key, (stamp, compute()))
        value: _Value = last[1]
        return value


class Catalogue:
    """The collections of one server, which share its connections."""

    def __init__(self, server: Server) -> None:
        self.server = server
        self._served: Recent[Served] = Recent(MOST_COLLECTIONS)

    async def open(self, name: str, create: bool) -> Served:
        """A name that does not exist is an error, and takes no other collection's place."""
        if served := self._served.get(name):
            return served
        collection = Collection(name, self.server)
        if not create:
            await to_thread.run_sync(collection.store)
        return self._served.get(name) or self._served.put(name, Served(collection))


def key_of(options: dict[str, Any]) -> str:
    return repr(sorted(options.items()))  # As text, because max_df=1 and max_df=1.0 are not the same cut.
