"""How a vocabulary differs between two periods, and between metrics."""

from dataclasses import replace
from itertools import combinations
from typing import Any

from streamfs import clock
from streamfs.errors import NoSuchLabel
from streamfs.select.query import Query
from streamfs.select.rank import Selection, rank
from streamfs.store.handle import Handle
from streamfs.store.reader import View

COMPARED = ("df", "ig", "chi2", "mi")


def trending(
    collection: Handle,
    query: Query,
    window: clock.Duration | None,
    half_life: clock.Duration | None,
    until: clock.Moment | None,
    versus: clock.Moment | None,
) -> dict[str, Any]:
    width = collection.store().settings.bucket
    window = width / clock.SECOND if window is None else window
    with collection.view(window, half_life, until) as view:
        now, current = _ranked(view, query)
        tops = {name: set(_ranked(view, _by(query, name))[0].terms) for name in COMPARED}
        if versus is None:
            length, start = view.span.window or 1, view.timeline.start or clock.now() // width
            earlier = [bucket for bucket in view.timeline.sizes if bucket < start]
            # The window just before; or, across a gap in the crawl, the last one that has documents.
            last = start - 1 if not earlier or max(earlier) >= start - length else max(earlier)
            versus = clock.to_datetime(last * width)
    with collection.view(window, half_life, versus) as view:
        before, previous = _ranked(view, query)
    if not (now.documents or before.documents) and (label := query.label or query.under):
        raise NoSuchLabel(f"no document in either period has the label {label!r}")
    return {
        "current": current,
        "previous": previous,
        **changes(before, now),
        "metric_overlap": {
            f"{one}/{other}": overlap(tops[one], tops[other]) for one, other in combinations(COMPARED, 2)
        },
    }


def changes(before: Selection, now: Selection) -> dict[str, Any]:
    """Terms entering and leaving, best first; rising and falling, by places moved; and the overlap."""
    old, new = ({term: place for place, term in enumerate(side.terms)} for side in (before, now))

    def row(term: str) -> dict[str, Any]:
        side, place = (now, new[term]) if term in new else (before, old[term])
        return {
            "term": term,
            "label": side.labels[place],
            "rank": new[term] + 1 if term in new else None,
            "score": now.scores[new[term]] if term in new else None,
            "previous_rank": old[term] + 1 if term in old else None,
            "previous_score": before.scores[old[term]] if term in old else None,
        }

    moves = {term: old[term] - place for term, place in new.items() if term in old}
    largest_first = sorted(moves, key=lambda term: -abs(moves[term]))
    return {
        "entering": [row(term) for term in new if term not in old],
        "leaving": [row(term) for term in old if term not in new],
        "rising": [row(term) for term in largest_first if moves[term] > 0],
        "falling": [row(term) for term in largest_first if moves[term] < 0],
        "overlap": overlap(set(old), set(new)),
    }


def overlap(one: set[str], other: set[str]) -> float:
    """The terms in both, as a share of the longer list."""
    return len(one & other) / max(len(one), len(other)) if one or other else 1.0


def _by(query: Query, metric: str) -> Query:
    return replace(query, metric=metric, combine=None)


def _ranked(view: View, query: Query) -> tuple[Selection, dict[str, Any]]:
    try:
        selection = rank(view.counts, query.spelled(view.spell))
    except NoSuchLabel:  # A label may come or go between the periods.
        selection = Selection([], [], [], [], 0)
    return selection, {"period": view.period and view.period.to_dict(), "documents": view.counts.documents}
