"""A live vocabulary for a model that keeps its weights."""

import threading
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from streamfs.arrays import Ints
from streamfs.errors import InvalidOption, StreamfsError
from streamfs.select.metrics import Score
from streamfs.select.query import DEFAULT_K, TESTS
from streamfs.serving.live import Live
from streamfs.serving.margin import MARGIN, places, steady
from streamfs.serving.ranker import Ranker
from streamfs.serving.stored import refuse_ranking
from streamfs.text.analyser import Content
from streamfs.vocabulary import Vocabulary


class Change(NamedTuple):
    """Terms with their columns. It is false if no term came or went."""

    added: dict[str, int]
    removed: dict[str, int]
    reused: tuple[int, ...] = ()
    """With a ``width``: columns that have passed from one term to another. Zero their weights."""

    def __bool__(self) -> bool:
        return bool(self.added or self.removed)


class _State(NamedTuple):
    vocabulary: Vocabulary
    columns: dict[str, int]
    numbers: Ints
    width: int


class Follower:
    """Follows a ranking, or a ``stored`` vocabulary. It moves only in ``refresh`` and ``poll``.

    A term keeps its column, also if it leaves and returns, and a new term gets a column that no term had.
    It is safe to share between threads.

    Parameters
    ----------
    margin
        To replace a selected term, another must pass it by this share of k, in places.
    every
        The seconds that ``poll`` leaves between rankings.
    width
        A fixed number of columns, for a model that cannot grow. Once all have been used, a new term takes
        the one that has been vacant longest, and ``Change.reused`` says so.
    start
        A vocabulary to begin with, and the Unix time when it was current. Then Redis need not be up.
    layout
        The ``layout`` of an earlier follower, so that a saved model's weights stay with their terms.
    options
        Those of ``Collection.rank``.
    """

    def __init__(
        self,
        collection: Ranker,
        metric: str | Score | None = None,
        k: Any = None,
        *,
        stored: str | None = None,
        margin: float = MARGIN,
        every: float = 1.0,
        width: int | None = None,
        start: tuple[Vocabulary, float] | None = None,
        layout: Iterable[Sequence[str]] = (),
        **options: Any,
    ) -> None:
        if stored is not None:
            refuse_ranking("stored", metric=metric, k=k, **options)
        elif k is None and all(options.get(cut) is None for cut in ("percentile", "min_score", *TESTS)):
            k = None if "clusters" in options else DEFAULT_K
        if width is not None and not (isinstance(width, Integral) and width > 0):
            raise InvalidOption(f"width is {width!r}: give a whole number of columns")
        self._collection, self._stored, self._limit = collection, stored, width
        self._metric, self._k, self._options = metric, k, options
        self._lead = places(int(k) if isinstance(k, Integral) and "clusters" not in options else 0, margin)
        self._lock = threading.Lock()
        self._active: dict[tuple[str, ...], int] = {}
        keys = [(key,) if isinstance(key, str) else tuple(key) for key in layout]
        self._vacant = {key: column for column, key in enumerate(keys)}
        if len(self._vacant) < len(keys) or len(keys) > (width or len(keys)):
            raise InvalidOption("the layout must list each column once, and fit in the width")
        self._live = Live(self._fetch, every, start[1] if start else None)
        self.first_change = self._adopt(start[0] if start else self._live.refresh())
        """The terms that it began with. With a ``layout`` and a ``width``, columns may be ``reused``."""

    def __repr__(self) -> str:
        return f"<Follower of {self._collection!r}: {len(self.vocabulary)} terms, {self.age:.1f} s old>"

    @property
    def vocabulary(self) -> Vocabulary:
        """The terms now followed, best first."""
        return self._state.vocabulary

    @property
    def columns(self) -> Mapping[str, int]:
        return MappingProxyType(self._state.columns)

    @property
    def width(self) -> int:
        """The columns of a matrix from ``transform``."""
        return self._state.width

    @property
    def layout(self) -> list[list[str]]:
        """For each column so far, its term, followed by the members if it is a group. It fits in JSON."""
        with self._lock:
            columns = {**self._active, **self._vacant}
        return [list(key) for key in sorted(columns, key=columns.__getitem__)]

    @property
    def fetched(self) -> float:
        """The Unix time when the vocabulary was last known to be current."""
        return self._live.fetched or 0.0

    @property
    def is_due(self) -> bool:
        """Whether ``poll`` has anything to do."""
        return self._live.is_due

    @property
    def age(self) -> float:
        """Seconds since the vocabulary was last known to be current."""
        return self._live.age

    @property
    def error(self) -> StreamfsError | None:
        """Why the last attempt to update failed, or None if it did not."""
        return self._live.error

    def refresh(self) -> Change:
        """Update now. If Redis is away, nothing changes, and ``error`` and ``age`` say so."""
        with self._lock:
            return self._adopt(self._live.refresh())

    def poll(self) -> Change:
        """Update if it is time to. This is cheap enough to call for each document, and never hangs."""
        if not self.is_due or not self._lock.acquire(blocking=False):
            return Change({}, {})
        try:
            return self._adopt(self._live.poll())
        finally:
            self._lock.release()

    def transform(self, texts: str | Iterable[Content], weighting: str = "counts") -> Any:
        """As ``Vocabulary.transform``, but a matrix has each term in its lasting column."""
        vocabulary, _, numbers, width = self._state
        if isinstance(texts, str):
            return vocabulary.transform(texts, weighting)
        ranked = vocabulary.transform(texts, weighting)
        matrix = type(ranked)((ranked.data, numbers[ranked.indices], ranked.indptr), (ranked.shape[0], width))
        matrix.sort_indices()
        return matrix

    def _fetch(self) -> Vocabulary:
        if self._stored is not None:
            vocabulary = self._collection.vocabularies().load(self._stored)
        elif not self._lead:
            vocabulary = self._collection.rank(self._metric, self._k, **self._options)
        else:
            ranked = self._collection.rank(self._metric, self._k + self._lead, **self._options)
            keep = self._options.get("keep") or ()
            spell = ranked.analyser.spell
            kept = {t if t in ranked else spell(t) for t in ([keep] if isinstance(keep, str) else keep)}
            held = {key[0] for key in list(self._active)}
            vocabulary = ranked.take(steady(ranked.terms, held, self._k, self._lead, kept))
        if self._limit is not None and len(vocabulary) > self._limit:
            raise InvalidOption(f"{len(vocabulary)} terms do not fit in a width of {self._limit}")
        return vocabulary

    def _adopt(self, vocabulary: Vocabulary | None) -> Change:
        if vocabulary is None:
            return Change({}, {})
        # A group with other members is another feature, whatever its name.
        groups = vocabulary.groups or [()] * len(vocabulary)
        keys = [(term, *sorted(group)) for term, group in zip(vocabulary.terms, groups, strict=True)]
        active, vacant = self._active, self._vacant
        removed = {key: active.pop(key) for key in sorted(active.keys() - set(keys))}
        vacant.update(removed)
        added = [key for key in keys if key not in active]
        active.update({key: vacant.pop(key) for key in added if key in vacant})
        reused = []
        for key in added:
            if key in active:
                continue
            if len(active) + len(vacant) == self._limit:
                reused.append(vacant.pop(next(iter(vacant))))
                active[key] = reused[-1]
            else:
                active[key] = len(active) + len(vacant)
        columns = {key[0]: active[key] for key in keys}
        numbers = np.array(list(columns.values()), np.int32)
        self._state = _State(vocabulary, columns, numbers, self._limit or len(active) + len(vacant))
        return Change(
            {key[0]: active[key] for key in added},
            {key[0]: column for key, column in removed.items()},
            tuple(reused),
        )
