"""Hysteresis at the cut, so that terms of nearly equal score do not flap in and out."""

import math
from collections.abc import Container, Sequence

from streamfs.errors import InvalidOption

MARGIN = 0.1


def places(k: int, margin: float) -> int:
    """The head start of a term that is already selected: a share of k, in places."""
    if not (isinstance(margin, int | float) and 0 <= margin < 1):
        raise InvalidOption(f"margin is {margin!r}: give a share of k, from 0 up to but not including 1")
    return max(min(math.ceil(round(k * margin, 6)), k - 1), 0)


def steady(ranked: Sequence[str], held: Container[str], k: int, lead: int, keep: Container[str]) -> list[int]:
    """The places of k terms from a longer ranking. To replace a held term, another must pass it by ``lead``.

    >>> steady(["a", "b", "new", "old"], {"a", "b", "old"}, 3, 1, ())
    [0, 1, 3]
    >>> steady(["a", "new", "b", "old"], {"a", "b", "old"}, 3, 1, ())
    [0, 1, 2]
    """
    keys = [
        -math.inf if term in keep else place - (lead + 0.5) * (term in held)
        for place, term in enumerate(ranked)
    ]
    return sorted(sorted(range(len(keys)), key=keys.__getitem__)[: max(k, keys.count(-math.inf))])
