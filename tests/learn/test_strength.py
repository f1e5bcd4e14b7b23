import itertools
import math
import random
from collections import Counter

import pytest

from streamfs.learn.method import Method
from streamfs.select import strength


def plain_strengths(texts, neighbours):
    dfs = Counter(term for text in texts for term in set(text))
    vectors = [
        {
            term: (1 + math.log(n)) * math.log((len(texts) + 1) / dfs[term])
            for term, n in Counter(text).items()
        }
        for text in texts
    ]

    def cosine(pair):
        x, y = pair
        return sum(x[term] * y.get(term, 0) for term in x) / math.hypot(*x.values()) / math.hypot(*y.values())

    pairs = sorted(itertools.combinations(vectors, 2), key=cosine)[-len(texts) * neighbours // 2 :]
    ordered = [*pairs, *(pair[::-1] for pair in pairs)]
    first = Counter(term for x, _ in ordered for term in x)
    both = Counter(term for x, y in ordered for term in x if term in y)
    return {term: both[term] / (first[term] or 1) for term in dfs}


@pytest.mark.parametrize(("block", "dense"), [(1 << 21, 400), (500, 10), (1, 0)])
@pytest.mark.parametrize("neighbours", [1, 6])
def test_it_equals_a_count_over_all_pairs(counted, monkeypatch, block, dense, neighbours):
    monkeypatch.setattr(strength, "_BLOCK", block)
    monkeypatch.setattr(strength, "_DENSE", dense)
    monkeypatch.setattr(strength, "_PAIRS", 50)
    chance = random.Random(1)
    texts = [[f"t{int(90 ** chance.random())}" for _ in range(20)] for _ in range(80)]
    documents = counted([{"tokens": text, "labels": ["one"]} for text in texts])
    found = Method.create("ts", "all", neighbours, min_df=1).select(documents)
    assert dict(zip(found.terms, found.scores, strict=True)) == pytest.approx(
        plain_strengths(texts, neighbours)
    )
    assert found.scores == sorted(found.scores, reverse=True)


def test_documents_that_share_nothing_give_no_strength(counted):
    documents = counted([{"tokens": tokens, "labels": ["one"]} for tokens in (["a"], ["b"], [])])
    assert Method.create("ts", min_df=1).select(documents).scores == [0, 0]
