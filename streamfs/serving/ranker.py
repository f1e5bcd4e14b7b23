"""What serving needs of a ``Collection``, which is built on it and so cannot be imported here."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Protocol

from streamfs.serving.stored import Vocabularies
from streamfs.store.reader import View
from streamfs.vocabulary import Vocabulary


class Ranker(Protocol):
    @property
    def rank(self) -> Callable[..., Vocabulary]: ...

    @property
    def view(self) -> Callable[..., AbstractContextManager[View]]: ...

    def vocabularies(self) -> Vocabularies: ...
