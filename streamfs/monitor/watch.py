"""Readings of a collection over time: its throughput, and how its best terms move."""

import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from streamfs.clock import Moment
from streamfs.collection import Collection
from streamfs.errors import InvalidOption, NoSuchCollection, NoSuchLabel, StreamfsError
from streamfs.select.query import Query
from streamfs.select.rank import Selection, rank
from streamfs.store.reader import View
from streamfs.trending import changes

DEPTH = 100
"""How far down each ranking is followed. A term that comes from below this is new."""
LOOK_BACK = 60.0
_SMOOTHING = 3.0  # seconds: commits come in batches, so a rate over less would flicker
_RATES = 60
_REST, _LONGEST_REST = 20, 15.0  # After ranking, rest this many times as long, up to these seconds.

_Selections = dict[str, Selection]


class Place(NamedTuple):
    term: str
    score: float
    label: str | None
    move: int | None
    """Places gained, or None for a term that has entered."""


@dataclass(frozen=True)
class Terms:
    """What the counts held at one instant."""

    documents: int = 0
    terms: int = 0
    labels: Mapping[str, int] = field(default_factory=dict)
    period: dict[str, str] | None = None
    places: Mapping[str, Sequence[Place]] = field(default_factory=dict)
    """The best terms, by metric."""
    moved_over: float = 0.0
    """The seconds that the moves cover, unless they are against a fixed time."""
    note: str | None = None
    """Why there are no terms, if there are none."""


@dataclass(frozen=True)
class Reading:
    status: Mapping[str, Any] | None = None
    rates: Sequence[float] = ()
    """Documents a second at each reading, oldest first."""
    terms: Terms | None = None
    taken: float = 0.0
    """When the server last answered, by ``time.monotonic``."""
    problem: StreamfsError | None = None
    """Why the last attempt failed. The rest is then from the last one that did not."""


class Watch:
    """Call ``read`` again and again. ``reading`` is replaced whole, so another thread may draw it."""

    def __init__(
        self,
        collection: Collection,
        queries: Mapping[str, Query],
        span: Mapping[str, Any],
        versus: Moment | None = None,
        now: Callable[[], float] = time.monotonic,
    ) -> None:
        self.collection, self._span, self._versus, self._now = collection, span, versus, now
        self._queries = {name: replace(query, k=DEPTH) for name, query in queries.items()}
        self._epoch: str | None = None
        self._writes: deque[tuple[float, int]] = deque()
        self._past: deque[tuple[float, _Selections]] = deque()
        self._rank_at = 0.0
        self.reading = Reading(taken=now())

    def read(self) -> Reading:
        """Only a bad option raises: a server or collection that is gone may come back."""
        try:
            self._read_status()
            if self.reading.terms is None or self._now() >= self._rank_at:
                self._read_terms()
        except StreamfsError as error:
            if isinstance(error, InvalidOption):
                raise
            self._writes.clear()
            last = Reading(taken=self._now()) if isinstance(error, NoSuchCollection) else self.reading
            self.reading = replace(last, problem=error)
        return self.reading

    def _read_status(self) -> None:
        status, now, last = self.collection.status(), self._now(), self.reading
        if (epoch := self.collection.store().epoch) != self._epoch:  # dropped and created again
            self._epoch, last = epoch, Reading()
            self._writes.clear()
            self._past.clear()
        then, writes = _baseline(self._writes, now, status["writes"], _SMOOTHING)
        rates = [*last.rates, max(status["writes"] - writes, 0) / (now - then)] if now > then else last.rates
        self.reading = Reading(status, rates[-_RATES:], last.terms, now)

    def _read_terms(self) -> None:
        started = time.thread_time()
        with self.collection.view(**self._span) as view:
            counts, selections = view.counts, self._select(view)
            period = view.period.to_dict() if view.period else None
            terms = Terms(counts.documents, counts.terms, counts.label_sizes(), period)
        now = self._now()
        if self._versus is None:
            then, before = _baseline(self._past, now, selections, LOOK_BACK)
        else:
            with self.collection.view(**{**self._span, "until": self._versus}) as view:
                then, before = now, self._select(view)
        if self.reading.terms:  # The first reading also loads the counts, which later ones do not.
            self._rank_at = now + min(_REST * (time.thread_time() - started), _LONGEST_REST)
        places = {name: _places(before[name], selection) for name, selection in selections.items()}
        note = None if any(places.values()) else next(iter(selections.values())).note
        terms = replace(terms, places=places, moved_over=now - then, note=note)
        self.reading = replace(self.reading, terms=terms, taken=now)

    def _select(self, view: View) -> _Selections:
        try:
            return {name: rank(view.counts, query) for name, query in self._queries.items()}
        except NoSuchLabel as error:  # The crawl may not have reached it yet.
            return dict.fromkeys(self._queries, Selection([], [], [], [], 0, str(error)))


def _baseline(past: deque[tuple[float, Any]], now: float, value: Any, seconds: float) -> tuple[float, Any]:
    """Remember a value, and give the newest that is at least this old, or else the oldest."""
    past.append((now, value))
    while len(past) > 1 and past[1][0] <= now - seconds:
        past.popleft()
    return past[0]


def _places(before: Selection, now: Selection) -> list[Place]:
    changed = changes(before, now)
    moves: dict[str, int | None] = {row["term"]: None for row in changed["entering"]}
    moves |= {
        row["term"]: row["previous_rank"] - row["rank"] for row in changed["rising"] + changed["falling"]
    }
    return [Place(*row, moves.get(row[0], 0)) for row in zip(now.terms, now.scores, now.labels, strict=True)]
