import random

import numpy as np

from streamfs.counts.lexicon import Lexicon


def test_numbers_names_and_order_agree_with_a_dict():
    chance, lexicon, numbers = random.Random(0), Lexicon(), {}
    for size in (0, 1, 5, 3000, 40, 50_000, 2):
        terms = [
            "x" * chance.choice([0, 7, 14]) + "".join(chance.choices("ab é猫", k=chance.randrange(1, 9)))
            for _ in range(size)
        ]
        found = lexicon.intern("".join(f"{term}\0" for term in terms).encode())
        assert all(
            numbers.setdefault(term, number) == number for term, number in zip(terms, found, strict=True)
        )
        assert lexicon.names(found) == terms
    assert sorted(numbers.values()) == list(range(1, len(lexicon)))
    every = lexicon.find(numbers)
    assert lexicon.names(every[np.lexsort(lexicon.sort_keys(every))]) == sorted(numbers)
    assert lexicon.find(["unknown", "", "a\0", "y" * 40]).tolist() == [0, 0, 0, 0]
