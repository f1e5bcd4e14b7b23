import math
import random

import pytest

from streamfs.learn.method import Method
from tests import reference


def select(documents, k, **options):
    return Method.create(k=k, combine="coverage", min_df=1, **options).select(documents)


def plain_coverage(documents, metric, k):
    """The definition in docs/methods.md, for labels that all have a full share."""
    terms = sorted({term for one in documents for term in one["tokens"]})
    labels = sorted({label for one in documents for label in one["labels"]})
    weights = {label: [1.0] * len(documents) for label in labels}
    having = {term: {i for i, one in enumerate(documents) if term in one["tokens"]} for term in terms}
    inside = {label: {i for i, one in enumerate(documents) if label in one["labels"]} for label in labels}
    chosen = {}

    def likeness(one, other, label):
        first, second = having[one] & inside[label], having[other] & inside[label]
        low, high = sorted([len(having[one]), len(having[other])])
        return len(first & second) / len(first | second) * low / high

    def offer(label):
        offers = []
        for term in terms:
            whole = reference.table(documents, [1] * len(documents), term, label)
            a, b, c, d = reference.table(documents, weights[label], term, label)
            if term not in chosen and whole[0] * whole[3] > whole[1] * whole[2] and a * d > b * c:
                alike = max((likeness(term, t, label) for t in chosen if chosen[t][0] == label), default=0)
                if alike < 1:
                    score = reference.score(metric, a, b, c, d) * (1 - alike**4)
                    offers.append((-float(f"{score:.12g}"), term))
        return min(offers, default=None)

    while len(chosen) < k:
        for _, label in sorted((offer(label)[0], label) for label in labels):
            score, term = offer(label)
            chosen[term] = label, -score
            own = having[term] & inside[label]
            for i in own:
                repeats = documents[i]["tokens"].count(term)
                weights[label][i] *= (1 - len(own) / len(having[term]) / 2) ** (1 + math.log(repeats))
    return chosen


@pytest.mark.parametrize("metric", ["mi", "chi2"])
@pytest.mark.parametrize("seed", range(3))
def test_it_follows_its_definition(counted, metric, seed):
    documents = reference.generate(random.Random(seed), 150, terms=60)
    found, wanted = select(counted(documents), 20, metric=metric), plain_coverage(documents, metric, 20)
    assert list(zip(found.terms, found.labels, strict=True)) == [
        (term, one[0]) for term, one in wanted.items()
    ]
    assert found.scores == pytest.approx([score for _, score in wanted.values()])


def test_a_term_that_only_comes_with_a_chosen_one_is_passed_over(counted):
    rows = [("asia", "hong kong")] * 40 + [("asia", "tokyo")] * 6 + [("europe", "paris")] * 30
    documents = counted([{"labels": [label], "tokens": text.split()} for label, text in rows])
    assert Method.create(k=3).select(documents).terms == ["paris", "hong", "kong"]
    assert select(documents, 3).terms == ["paris", "hong", "tokyo"]
    assert select(documents, 2, label="asia").terms == ["hong", "tokyo"]
    assert select(documents, "all").terms == ["paris", "hong", "tokyo", "kong"]


def test_a_smaller_selection_is_the_start_of_a_larger(counted, topics):
    documents = counted(topics(300))
    everything = select(documents, "all").terms
    assert len(everything) == len(set(everything)) == documents.counts.terms
    for k in (0, 1, 7, 200):
        assert select(documents, k).terms == everything[:k]


def test_a_typing_slip_gets_no_full_share(counted, topics):
    documents = counted([*topics(300), {"labels": ["aa"], "tokens": [f"slip{n}" for n in range(30)]}])
    assert select(documents, 30).labels.count("aa") <= 1


@pytest.mark.parametrize("model", ["binary", "multinomial"])
def test_the_cuts_apply(counted, topics, model):
    documents = counted(topics(300))
    first = select(documents, 10, model=model)
    assert all(term.startswith("s") for term in first.terms)
    cut = select(documents, 10, model=model, drop=first.terms[0], keep="n1").terms
    assert len(cut) == 10 and "n1" in cut and first.terms[0] not in cut
    assert min(select(documents, None, model=model, min_score=first.scores[4]).scores) >= first.scores[4]
    significant = Method.create("chi2", fwe=0.05, model=model, min_df=1).select(documents).terms
    assert sorted(select(documents, None, model=model, fwe=0.05).terms) == sorted(significant) != []


def test_under_a_node_only_its_children_take_turns(counted, topics):
    documents = counted(topics(300, labels=["x/a", "x/b", "y"]), "/")
    found = select(documents, 6, under="x")
    assert set(found.labels) == {"x/a", "x/b"}
    assert {term[:2] for term in found.terms} == {"s0", "s1"}
