"""Labels take turns to give their best term not yet taken (Forman 2004)."""

import numpy as np

from streamfs.arrays import Floats, Ints
from streamfs.counts.counts import DOCUMENTS, WEIGHTED
from streamfs.select.evidence import Evidence
from streamfs.select.order import Scored, best_first, rounded
from streamfs.select.search import Search

_ENOUGH = 10


def shares(evidence: Evidence) -> Floats:
    """For each label in play, its turns a round: 1, or less for one too small to give evidence.

    A label is too small with fewer than 10 documents and fewer than half those of the largest label.
    """
    counts = evidence.counts
    sizes = counts.by_label[DOCUMENTS + WEIGHTED * counts.weighted][evidence.labels]
    enough = max(min(_ENOUGH, sizes.max() / 2), 1e-300)
    result: Floats = np.clip(sizes / enough, 1e-9, 1)
    return result


def round_robin(search: Search, k: int, min_score: float | None = None) -> Scored:
    """Up to k terms in the order they were chosen; fewer once no label has a positive term left."""
    evidence = search.evidence
    thresholds, attempt = search.first_thresholds(), 0
    while True:
        pairs = best_first(search.positive(thresholds), evidence.counts.lexicon)
        if min_score is not None:
            pairs = pairs.take(pairs.scores >= min_score)
        pairs = pairs.take(
            np.argsort(pairs.labels.astype(np.min_scalar_type(len(evidence.sizes))), kind="stable")
        )
        starts, ends = (np.searchsorted(pairs.labels, evidence.labels, side) for side in ("left", "right"))
        picks, reached, dry = _take_turns(evidence, pairs, starts, ends, k)
        # A score just under a threshold may tie with one just over it, so that is as bad as running dry.
        last = np.append(pairs.scores, 0.0)[np.minimum(reached, ends - 1)]
        unsure = (dry | (starts < ends) & (last < thresholds * (1 + 1e-9))) & (thresholds > (min_score or 0))
        unsure &= thresholds > 0
        if not unsure.any():
            search.remember(np.where(reached < ends, np.maximum(last, 0), thresholds))
            return pairs.take(np.array(picks, np.int64))
        thresholds = np.where(unsure, search.lowered(thresholds, attempt), thresholds)
        attempt += 1


def _take_turns(
    evidence: Evidence, pairs: Scored, starts: Ints, ends: Ints, k: int
) -> tuple[list[int], Ints, Ints]:
    """The pairs picked, how far each label got in its own, and which labels wanted one more."""
    terms, keys = pairs.terms.tolist(), (-rounded(pairs.scores)).tolist()
    at, end, rates = starts.tolist(), ends.tolist(), shares(evidence).tolist()
    playing = np.argsort(evidence.counts.label_order()[evidence.labels]).tolist()
    due = [1 / rate for rate in rates]  # the round of each label's next turn
    dry = np.zeros(len(at), bool)
    taken: set[int] = set()
    picks: list[int] = []

    def has_term(label: int) -> bool:
        index, stop = at[label], end[label]
        while index < stop and terms[index] in taken:
            index += 1
        at[label] = index
        if index == stop:
            dry[label], due[label] = True, np.inf
        return bool(index < stop)

    while len(picks) < k and (first := min(due)) < np.inf:
        this_round = np.ceil(first - 1e-6) + 1e-6
        turns = [label for label in playing if due[label] <= this_round and has_term(label)]
        turns.sort(key=lambda label: keys[at[label]])
        for label in turns:
            if len(picks) < k and (terms[at[label]] not in taken or has_term(label)):
                taken.add(terms[at[label]])
                picks.append(at[label])
                due[label] += 1 / rates[label]
    return picks, np.array(at, np.int64), dry
