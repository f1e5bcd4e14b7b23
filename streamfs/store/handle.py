"""A collection by name: it follows the name through a drop and a new creation."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any, Self, TypeVar

from streamfs.clock import Duration, Moment
from streamfs.counts.timeline import Span
from streamfs.errors import InvalidOption, NoSuchCollection
from streamfs.settings import Settings
from streamfs.store import catalog, keys
from streamfs.store.catalog import Store
from streamfs.store.reader import Reader, View
from streamfs.store.server import Server, Url

if TYPE_CHECKING:
    from streamfs.store.writer import Writer

_Result = TypeVar("_Result")


class Handle:
    """The connection, reader and writer behind a ``Collection``."""

    def __init__(self, name: str = "default", url: Url | Server = None, **settings: Any) -> None:
        keys.of_collection(name)
        self.name = name
        self.server = url if isinstance(url, Server) else Server(url)
        self._owns_server = self.server is not url
        self._given, self._wanted = set(settings), Settings.create(**settings) if settings else None
        self._lock = threading.RLock()
        self._reader: Reader | None = None
        self._writer: Writer | None = None

    def __repr__(self) -> str:
        return f"Collection({self.name!r}, url={self.server.name!r})"

    def __reduce__(self) -> Any:
        raise TypeError("a Collection holds a connection, and perhaps a password: open it by name instead")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Disconnect. An embedded server keeps running until ``streamfs.stop``."""
        self._forget()
        if self._owns_server:
            self.server.close()

    @property
    def settings(self) -> Settings:
        return self.store().settings

    def exists(self) -> bool:
        return catalog.find(self.server, self.name) is not None

    def create(self) -> Self:
        """Create the collection now, unless it exists."""
        self.fresh_store(create=True)
        return self

    def drop(self) -> None:
        """Delete the collection: its counts, ledger, queue and dead letters."""
        catalog.drop(catalog.require(self.server, self.name))
        self._forget()

    @contextmanager
    def view(
        self, window: Duration | None = None, half_life: Duration | None = None, until: Moment | None = None
    ) -> Iterator[View]:
        """The fresh counts of a span, which hold still until the block ends."""
        with ExitStack() as stack:

            def enter() -> View:
                reader = self._open_reader(create=False)
                span = Span.create(reader.store.settings.bucket, window, half_life, until)
                return stack.enter_context(reader.view(span))

            try:
                view = enter()
            except NoSuchCollection:  # It may have been created again.
                self._forget()
                view = enter()
            yield view

    def store(self, create: bool = False) -> Store:
        """The stored collection as last seen."""
        return self._open_reader(create).store

    def fresh_store(self, create: bool = False) -> Store:
        """The stored collection, looked up again if it has been dropped since."""
        if create:
            self.server.check_safe_for_writing()
        if self._reader:
            try:
                self._reader.store.check_alive()
            except NoSuchCollection:
                self._forget()
        return self.store(create)

    def _open_reader(self, create: bool) -> Reader:
        with self._lock:
            if self._reader is None:
                store = (
                    catalog.find(self.server, self.name)
                    if create
                    else catalog.require(self.server, self.name)
                )
                store = store or catalog.ensure(self.server, self.name, self._wanted or Settings())
                if self._wanted and (difference := store.settings.difference(self._wanted, self._given)):
                    raise InvalidOption(
                        f"the collection {self.name!r} exists with other settings: {difference}"
                    )
                self._reader = Reader(store)
            return self._reader

    def _open_writer(self) -> "Writer":
        with self._lock:
            if self._writer is None:
                from streamfs.store.writer import Writer

                self._writer = Writer(self.store(create=True))
            return self._writer

    def _again_if_dropped(self, write: "Callable[[Writer], _Result]") -> _Result:
        try:
            return write(self._open_writer())
        except NoSuchCollection:
            self._forget()
            return write(self._open_writer())

    def _forget(self) -> None:
        with self._lock:
            writer, self._reader, self._writer = self._writer, None, None
        if writer:
            writer.finish()
