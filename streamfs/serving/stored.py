"""Vocabularies kept in Redis under a name, so that every replica uses the same one."""

import re
import time

from streamfs.errors import InvalidOption, StreamfsError
from streamfs.store.catalog import Store
from streamfs.vocabulary import Vocabulary

STORED_BYTES = 16 << 20
_SAVED = "@"  # Before a name, in the same hash: when it was saved.
_NAME = re.compile(r"\w[\w.\-]{0,99}")


class NoSuchVocabulary(StreamfsError, LookupError):
    """No vocabulary is stored under the name."""


class Vocabularies:
    """A collection's stored vocabularies. They are deleted with it."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def save(self, name: str, vocabulary: Vocabulary) -> None:
        """Store a vocabulary, in place of any that has the name."""
        check_name(name)
        store, data = self._store, vocabulary.dumps().encode()
        check_analyser(store, vocabulary)
        if len(data) > STORED_BYTES:
            raise InvalidOption(
                f"a stored vocabulary is limited to {STORED_BYTES >> 20} MiB: lower k, or save it to a file"
            )
        store.check_alive()
        store.server.call("HSET", store.keys.vocabularies, name, data, _SAVED + name, time.time())

    def load(self, name: str) -> Vocabulary:
        check_name(name)
        data = self._store.server.call("HGET", self._store.keys.vocabularies, name)
        if data is None:
            raise self._missing(name)
        return Vocabulary.loads(data, f"the stored vocabulary {name!r}")

    def names(self) -> list[str]:
        stored = self._store.server.call("HKEYS", self._store.keys.vocabularies)
        return sorted(name.decode() for name in stored if not name.startswith(_SAVED.encode()))

    def saved(self) -> dict[str, float]:
        """When each was last saved, in Unix seconds."""
        if not (names := self.names()):
            return {}
        times = self._store.server.call("HMGET", self._store.keys.vocabularies, *(_SAVED + n for n in names))
        return {name: float(saved) for name, saved in zip(names, times, strict=True) if saved}

    def delete(self, name: str) -> None:
        check_name(name)
        if not self._store.server.call("HDEL", self._store.keys.vocabularies, name, _SAVED + name):
            raise self._missing(name)

    def _missing(self, name: str) -> NoSuchVocabulary:
        others = ", ".join(self.names()) or "none"
        return NoSuchVocabulary(
            f"{self._store.name!r} has no vocabulary {name!r}; its vocabularies are: {others}"
        )


def check_name(name: str) -> None:
    if not isinstance(name, str) or not _NAME.fullmatch(name):
        raise InvalidOption(
            f"{name!r:.110} cannot name a vocabulary: use up to 100 letters, digits, _ . and -"
        )


def check_analyser(store: Store, vocabulary: Vocabulary) -> None:
    """Refuse terms that were cut from text by another rule than the collection's."""
    if vocabulary.analyser != store.settings.analyser:
        raise InvalidOption(
            f"the vocabulary was made with {vocabulary.analyser}, "
            f"which differs from that of {store.name!r}: {store.settings.analyser}"
        )


def refuse_ranking(given: str, **options: object) -> None:
    """Terms that are given leave nothing for the options of a ranking to do."""
    if extra := [name for name, value in options.items() if value is not None]:
        raise InvalidOption(f"{given} already fixes the terms, so {', '.join(extra)} cannot be given with it")
