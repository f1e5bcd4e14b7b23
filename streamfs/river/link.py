"""A collection as a parameter of an estimator: it can be printed, cloned and pickled."""

import os
from contextlib import AbstractContextManager
from copy import deepcopy
from typing import Any, Self

from river import base

from streamfs.collection import Collection
from streamfs.errors import Unavailable
from streamfs.serving.stored import Vocabularies
from streamfs.store import keys
from streamfs.store.reader import View
from streamfs.store.server import Url, is_folder, resolve_url, without_secrets
from streamfs.vocabulary import Vocabulary


class Address(str):
    """A URL that hides its user, password and options. A copy keeps them, and a pickle does not."""

    _whole: str | None

    def __new__(cls, url: str, is_whole: bool = True) -> Self:
        address = super().__new__(cls, url if is_folder(url) else without_secrets(url))
        address._whole = url if is_whole else None
        return address

    def __deepcopy__(self, _: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return Address, (str(self), self._whole == self)

    def whole(self) -> str:
        """What a pickle left out comes from STREAMFS_URL, if that names the same server."""
        if self._whole is not None:
            return self._whole
        if without_secrets(url := resolve_url(None)) == self:
            return url
        raise Unavailable(
            f"the password and options of {self} were not pickled: "
            "set STREAMFS_URL to the whole URL, or call connect(url)"
        )


class Link:
    """A collection that is opened on first use."""

    def __init__(self, collection: str | Collection, url: Url) -> None:
        if isinstance(collection, Collection):
            url, collection = url or collection.server.url, collection.name
        keys.of_collection(collection)
        self.name = collection
        self._open: Collection | None = None
        self.point_to(url)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_open": None}

    def __deepcopy__(self, _: object) -> "Link":
        return Link(self.name, self.url)

    def __repr__(self) -> str:
        return f"Collection({self.name!r}, url={self.url!r})"

    def point_to(self, url: Url) -> None:
        self.url = url if url is None or isinstance(url, Address) else Address(os.fspath(url))
        self.close()

    def close(self) -> None:
        opened, self._open = self._open, None
        if opened is not None:
            opened.close()

    @property
    def collection(self) -> Collection:
        if self._open is None:
            self._open = Collection(self.name, self.url and self.url.whole())
        return self._open

    def rank(self, *arguments: Any, **options: Any) -> Vocabulary:
        return self.collection.rank(*arguments, **options)

    def view(self, *span: Any) -> AbstractContextManager[View]:
        return self.collection.view(*span)

    def vocabularies(self) -> Vocabularies:
        return self.collection.vocabularies()


class Linked(base.Base):
    """The parameters ``collection`` and ``url`` of an estimator."""

    _link: Link

    @property
    def collection(self) -> str:
        return self._link.name

    @property
    def url(self) -> str | None:
        """The server, with no user, password or options."""
        return self._link.url

    def clone(self, new_params: dict[str, Any] | None = None, include_attributes: bool = False) -> Self:
        # What it has learnt is in Redis, and a connection cannot be copied attribute by attribute.
        return deepcopy(self) if include_attributes and not new_params else super().clone(new_params)

    def connect(self, url: Url) -> None:
        """Use this server from now on, as after loading a pickle, which holds no password."""
        self._link.point_to(url)

    def close(self) -> None:
        """Disconnect, until the next use."""
        self._link.close()
