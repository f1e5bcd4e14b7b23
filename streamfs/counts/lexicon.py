"""Term <-> number, held in arrays: a Python dict would take five times the memory."""

import secrets
from collections.abc import Iterable

import numpy as np

from streamfs.arrays import Array, Ints

_KEY = 16
_MASKS = np.array([(1 << 8 * size) - 1 for size in range(9)], np.uint64)
_STEP = 1 << 18


class Lexicon:
    """Numbers terms from 1. Number 0 is the empty term, which stands for "any term" and "not found".

    A term of up to 16 bytes is its own key in an open-addressed table; longer ones go in a dict.
    """

    def __init__(self) -> None:
        self._size = 1
        self._low, self._high = np.zeros(64, "<u8"), np.zeros(64, "<u8")
        self._is_long = np.zeros(64, bool)
        self._slots = np.zeros(256, np.int32)
        self._mixers = [np.uint64(secrets.randbits(64) | 1) for _ in range(3)]
        self._long_numbers: dict[bytes, int] = {}
        self._long_terms: dict[int, bytes] = {}

    def __len__(self) -> int:
        return self._size

    def intern(self, words: bytes) -> Ints:
        """The numbers of NUL-terminated terms. New terms get new numbers."""
        parts, start = [], 0
        while len(words) - start > _STEP:  # in steps, which bounds the scratch arrays
            end = words.index(0, start + _STEP - 1) + 1
            parts.append(self._numbers(words[start:end], True))
            start = end
        return np.concatenate([*parts, self._numbers(words[start:], True)])

    def find(self, terms: Iterable[str]) -> Ints:
        """The numbers of terms, and 0 for each that is unknown."""
        encoded = (term.encode(errors="replace").replace(b"\0", b"\xff") or b"\xff" for term in terms)
        return self._numbers(b"\0".join([*encoded, b""]), False)

    def names(self, numbers: Ints) -> list[str]:
        keys = np.stack([self._low[numbers], self._high[numbers]], 1)
        terms = keys.view(f"S{_KEY}").ravel().tolist()
        for index in np.flatnonzero(self._is_long[numbers]).tolist():
            terms[index] = self._long_terms[int(numbers[index])]
        return b"\0".join(terms).decode().split("\0") if terms else []

    def sort_keys(self, numbers: Ints) -> list[Array]:
        """Keys for ``np.lexsort`` that put terms in code point order."""
        tail = np.zeros(len(numbers), np.int64)
        long = np.flatnonzero(self._is_long[numbers]).tolist()
        long.sort(key=lambda index: self._long_terms[int(numbers[index])])
        tail[long] = np.arange(1, len(long) + 1)
        return [tail, self._high[numbers].byteswap(), self._low[numbers].byteswap()]

    def _numbers(self, words: bytes, add: bool) -> Ints:
        ends = np.flatnonzero(np.frombuffer(words, np.uint8) == 0)
        starts = np.concatenate([[0], ends + 1])[:-1]
        lengths = ends - starts
        eights: Array = np.ndarray(len(words) + 9, "<u8", words + bytes(_KEY), strides=(1,))
        low = eights[starts] & _MASKS[np.minimum(lengths, 8)]
        high = eights[starts + 8] & _MASKS[np.minimum(np.maximum(lengths - 8, 0), 8)]
        if add:
            self._reserve(len(ends))
        numbers = np.zeros(len(ends), np.int32)
        short = np.flatnonzero(lengths <= _KEY)
        self._probe(short, low[short], high[short], numbers, add)
        long = np.flatnonzero(lengths > _KEY)
        for index, start, end in zip(long.tolist(), starts[long].tolist(), ends[long].tolist(), strict=True):
            term = words[start:end]
            if add and term not in self._long_numbers:
                self._long_numbers[term], self._long_terms[self._size] = self._size, term
                self._low[self._size], self._high[self._size] = low[index], high[index]
                self._is_long[self._size] = True
                self._size += 1
            numbers[index] = self._long_numbers.get(term, 0)
        return numbers

    def _probe(self, where: Ints, low: Array, high: Array, numbers: Ints, add: bool) -> None:
        """Walk all keys along the table together, until each has met itself or an empty slot."""
        slots, at = self._slots, self._home(low, high)
        while len(where):
            held = slots[at]
            if add and len(empty := np.flatnonzero(held == 0)):
                # Several keys may want one slot: each writes its mark, and the mark that stays has won.
                wanted, marks = at[empty], -1 - empty
                slots[wanted] = marks
                won = empty[slots[wanted] == marks]
                new = slice(self._size, self._size + len(won))
                self._low[new], self._high[new] = low[won], high[won]
                slots[at[won]] = np.arange(new.start, new.stop)
                self._size = new.stop
                held = slots[at]
            numbers[where] = held
            rest = np.flatnonzero(((self._low[held] != low) | (self._high[held] != high)) & (held != 0))
            where, low, high, at = where[rest], low[rest], high[rest], (at[rest] + 1) & (len(slots) - 1)

    def _home(self, low: Array, high: Array) -> Ints:
        first, second, third = self._mixers
        mixed = high * first
        mixed = (low ^ mixed ^ (mixed >> np.uint64(32))) * second
        mixed = (mixed ^ (mixed >> np.uint64(32))) * third
        home: Ints = (mixed >> np.uint64(65 - len(self._slots).bit_length())).view(np.int64)
        return home

    def _reserve(self, more: int) -> None:
        needed = self._size + more
        self._low, self._high = grown(self._low, needed), grown(self._high, needed)
        self._is_long = grown(self._is_long, needed)
        if 5 * needed > 2 * len(self._slots):
            slots = self._slots = np.zeros(1 << (3 * needed).bit_length(), np.int32)
            numbers = np.flatnonzero(~self._is_long[: self._size])[1:]
            at = self._home(self._low[numbers], self._high[numbers])
            while len(numbers):
                free = slots[at] == 0
                slots[at[free]] = numbers[free]
                rest = slots[at] != numbers
                numbers, at = numbers[rest], (at[rest] + 1) & (len(slots) - 1)


def grown(array: Array, size: int) -> Array:
    """The array itself if it has this size, or else a longer copy with zeros at the end."""
    if size <= len(array):
        return array
    longer = np.zeros(size + size // 8, array.dtype)
    longer[: len(array)] = array
    return longer
