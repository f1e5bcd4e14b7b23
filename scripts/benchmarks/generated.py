"""Generated documents: Zipf-distributed terms, a fifth of them drawn from the label's own order of terms."""

from collections.abc import Iterator
from typing import Any

import numpy as np

_LETTERS = np.frombuffer(b"abcdefghijklmnopqrstuvwxyz", np.uint8)


def term_numbers(
    count: int, labels: int, length: int = 80, seed: int = 0, universe: int = 6_000_000
) -> tuple[np.ndarray, np.ndarray]:
    """For each document, a row of term numbers and a label. A million of them have 5 million terms."""
    chance = np.random.default_rng(seed)
    classes = chance.integers(labels, size=count)
    ranks = (universe ** chance.random((count, length))).astype(np.int32)
    ranks[:, : length // 5] += (1000 + 97 * classes[:, None]).astype(np.int32)
    return ranks, classes


def documents(rows: np.ndarray, classes: np.ndarray, first_id: int = 0) -> Iterator[dict[str, Any]]:
    """Each term number becomes a word of seven letters."""
    for start in range(0, len(rows), 10_000):
        part = rows[start : start + 10_000].astype(np.int64) * 2_654_435_761 % 26**7
        spelled = np.full((*part.shape, 8), ord(" "), np.uint8)
        for place in range(7):
            spelled[..., place] = _LETTERS[part // 26**place % 26]
        for row, letters in enumerate(spelled, start):
            yield {
                "id": str(first_id + row),
                "text": letters.tobytes().decode(),
                "labels": [f"c{classes[row]}"],
            }
