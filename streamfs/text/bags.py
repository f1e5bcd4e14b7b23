"""Bags of terms for a batch of documents, and their packed form, which the ledger stores."""

import secrets
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from streamfs import kernels, limits
from streamfs.arrays import Array, Ints

# The token rule for bytes. Whatever is beyond ASCII has been through `normalise`, and is part of a word.
TEXT_BYTES = np.array(
    [b if b > 127 or b == ord("'") else ord(chr(b).lower()) * chr(b).isalnum() for b in range(256)], np.uint8
)
_PACKED = np.array([b if b < 0xF8 else 0 for b in range(256)], np.uint8)
_SEED = secrets.randbits(63)  # unknown to a page that would fill one hash slot

StopTable = tuple[Array, Array]
_NO_STOPS: StopTable = (np.zeros(1, np.int64), np.zeros(8, np.uint8))


class Bags(NamedTuple):
    """A sparse documents x terms matrix: document i has the entries ``rows[i]:rows[i + 1]``."""

    words: Array
    """The batch's distinct terms in UTF-8, each followed by NUL."""
    starts: Ints
    rows: Ints
    terms: Ints
    """For each entry, the number of its term in ``words``."""
    frequencies: Ints

    def names(self) -> list[str]:
        """The distinct terms, in the order of their numbers."""
        return self.words.tobytes().decode().split("\0")[:-1]

    def dicts(self) -> list[dict[str, int]]:
        names = self.names()
        terms, frequencies = [names[term] for term in self.terms.tolist()], self.frequencies.tolist()
        return [dict(zip(terms[a:b], frequencies[a:b], strict=True)) for a, b in pairwise(self.rows.tolist())]

    def packed(self, grams: int = 1) -> list[bytes]:
        out, ends = kernels.pack(*self, grams)
        data = out.tobytes()
        return [data[a:b] for a, b in pairwise([0, *ends.tolist()])]


def from_texts(texts: Sequence[bytes], stops: StopTable = _NO_STOPS, distinct: bool = True) -> Bags:
    """Cut normalised texts into words."""
    return Bags(*_scan(texts, TEXT_BYTES, limits.WORD_BYTES, stops, distinct)[:5])


def from_packed(documents: Sequence[bytes], distinct: bool = True) -> Bags:
    """Read packed documents, or term lists."""
    return Bags(*_scan(documents, _PACKED, 0, _NO_STOPS, distinct)[:5])


def pack_tokens(tokens: Iterable[str]) -> bytes:
    """A packed document in which each token occurs once more. Empty tokens are no terms."""
    return "\0".join([*filter(None, tokens), ""]).encode().replace(b"\0", b"\xf9")


def stop_table(normalised: bytes) -> StopTable:
    words, *_, slots = _scan([normalised], TEXT_BYTES, limits.WORD_BYTES, _NO_STOPS, True)
    return slots, np.append(words, np.zeros(8 + limits.WORD_BYTES, np.uint8))


def _scan(
    parts: Sequence[bytes], fold: Array, longest: int, stops: StopTable, distinct: bool
) -> tuple[Array, ...]:
    source = np.frombuffer(b"\0".join([*parts, b""]), np.uint8)
    ends = np.array(list(accumulate([len(part) + 1 for part in parts])), np.int64)
    result: tuple[Array, ...] = kernels.scan(source, ends, fold, longest, *stops, _SEED, distinct)
    return result
