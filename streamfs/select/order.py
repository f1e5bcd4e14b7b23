"""The order of a ranking: by score to 12 significant digits, then by term."""

from typing import NamedTuple

import numpy as np

from streamfs.arrays import Floats, Ints, Mask, run_starts
from streamfs.counts.lexicon import Lexicon


class Scored(NamedTuple):
    """Terms, their scores, and the label that each score is for, or 0."""

    terms: Ints
    scores: Floats
    labels: Ints

    def take(self, which: Ints | Mask | slice) -> "Scored":
        return Scored(self.terms[which], self.scores[which], self.labels[which])


NOTHING = Scored(np.empty(0, np.int64), np.empty(0), np.empty(0, np.int64))


def join(*parts: Scored) -> Scored:
    return Scored(*(np.concatenate(field) for field in zip(*parts, strict=True)))


def rounded(scores: Floats) -> Floats:
    exponents = np.floor(np.log10(np.clip(np.abs(scores), 1e-290, 1e300)))
    scales = 10.0 ** (11 - exponents)
    result: Floats = np.round(scores * scales) / scales
    return result


def best_first(scored: Scored, lexicon: Lexicon, k: int | None = None) -> Scored:
    """The first k in order."""
    if k is not None and 0 < k < len(scored.terms):
        cut = np.partition(scored.scores, -k)[-k]
        scored = scored.take(np.flatnonzero(scored.scores >= min(cut * (1 - 1e-10), cut * (1 + 1e-10))))
    keys = -rounded(scored.scores)
    order = np.argsort(keys)
    keys = keys[order]
    same = keys[1:] == keys[:-1]
    tied = np.flatnonzero(np.append(same, False) | np.append(False, same))
    if len(tied):
        members = order[tied]
        order[tied] = members[np.lexsort([*lexicon.sort_keys(scored.terms[members]), keys[tied]])]
    return scored.take(order[:k])


def best_per_term(scored: Scored, name_order: Ints) -> Scored:
    """Each term once, in the order of term numbers, with its best score. Equal labels go by name."""
    scored = scored.take(np.argsort(scored.terms, kind="stable"))
    first = run_starts(scored.terms)
    if len(first) == len(scored.terms):
        return scored
    best = np.maximum.reduceat(scored.scores, first)
    near = np.minimum(best * (1 - 1e-12), best * (1 + 1e-12))
    reaches = scored.scores >= np.repeat(near, np.diff(first, append=len(scored.terms)))
    ranks = np.minimum.reduceat(np.where(reaches, name_order[scored.labels], len(name_order)), first)
    return Scored(scored.terms[first], best, np.argsort(name_order)[ranks])
