"""The compiled inner loops of the write path. numba compiles them on first use and caches the result.

They share one file because numba's cache notices a change only in the file of the function it compiled.
Readers never import this module, so a ranking does not wait for numba to load.

A *packed* document is its terms in UTF-8, each followed by its frequency in base 8, one digit a byte,
written with the bytes 0xF8 to 0xFF, which UTF-8 never uses. A *term list* is terms, each followed by NUL.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic

from streamfs.arrays import Array

# Once glibc has freed a block this large, it keeps smaller ones for reuse. Otherwise it returns the loops'
# scratch arrays to the system after each batch, and faulting them in again takes a third of the time.
np.empty(30 << 20, np.uint8)

_Function = TypeVar("_Function", bound=Callable[..., Any])


def _compiled(function: _Function) -> _Function:
    return cast(_Function, njit(cache=True, nogil=True)(function))


def _borrowing(function: _Function) -> _Function:
    """For helpers that allocate nothing: counting references to their arrays would triple the time."""
    return cast(_Function, njit(_nrt=False, forceinline=True)(function))


_APOSTROPHE, _S, _DIGIT = 0x27, 0x73, 0xF8
_MIX = np.uint64(0x9E3779B97F4A7C15)
_u = np.uint64  # An unsigned index spares numba's check for a negative one.


def _define_load(_: Any, array: Any, index: Any) -> Any:
    """Eight bytes from any offset, as one little-endian integer."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), ir.IntType(64).as_pointer())
        return builder.load(address, align=1)

    return types.uint64(array, types.int64), generate


_load = intrinsic(_define_load)


@_borrowing
def _piece(data: Array, at: Any, length: Any) -> Any:
    return _load(data, at) & (_u(0xFFFFFFFFFFFFFFFF) >> _u(64 - 8 * min(length, 8)))


@_borrowing
def _slot(slots: Array, words: Array, data: Array, at: Any, length: Any, code: Any) -> Any:
    """The slot that holds this word, or the empty one where it belongs. Bytes decide, never the hash."""
    mask = _u(len(slots) - 1)
    slot = (code >> _u(36)) & mask
    while slots[slot]:
        start = slots[slot] & 0xFFFFFFFF
        done = 0  # Both words end in NUL, which is compared too.
        while _piece(words, start + done, length + 1 - done) == _piece(data, at + done, length + 1 - done):
            done += 8
            if done > length:
                return slot
        slot = (slot + _u(1)) & mask
    return slot


@_compiled
def scan(
    source: Array,
    ends: Array,
    fold: Array,
    longest: int,
    stop_slots: Array,
    stop_words: Array,
    seed: int,
    distinct: bool,
) -> tuple[Array, Array, Array, Array, Array, Array]:
    """Cut documents into terms and number the terms.

    Document i ends at ends[i], on a separator. ``fold`` maps each byte to itself, its lower case, or 0 for
    a separator. With ``longest`` above 0 the source is text, and words lose outer apostrophes and a final
    's; otherwise it is packed. ``distinct`` sums repeats in a document; without it their order is kept.

    Returns the term list, each term's offset, each document's first entry, the entries' terms and
    frequencies, and the hash slots, which make the term list usable as stop words.
    """
    size = len(source)
    data = np.empty(size + 8, np.uint8)
    edges = np.empty(size + 2, np.uint32)
    found, inside = 0, False
    for i in range(size):
        byte = fold[source[_u(i)]]
        data[_u(i)] = byte
        edges[_u(found)] = i
        found += (byte != 0) != inside
        inside = byte != 0
    count = found // 2

    words = np.empty(size + 8, np.uint8)
    starts = np.empty(count + 1, np.int32)
    latest = np.empty(count, np.int32)  # each term's last entry
    rows = np.zeros(len(ends) + 1, np.int64)
    terms, frequencies = np.empty(count, np.int32), np.empty(count, np.int64)
    capacity = 16
    while capacity < (min(4 * count, 1 << 18) if longest else 2 * count):
        capacity *= 2
    while True:  # until the table is large enough
        slots = np.zeros(capacity, np.int64)  # (term + 1) << 32 | its offset
        word = entries = known = 0
        used: Any = 0
        for row in range(len(ends)):
            first, end = entries, ends[row]
            while word < count and edges[_u(2 * word)] < end and 2 * known < capacity:
                at, after = np.int64(edges[_u(2 * word)]), np.int64(edges[_u(2 * word + 1)])
                word += 1
                frequency = 1
                if longest:
                    while at < after and data[_u(at)] == _APOSTROPHE:
                        at += 1
                    while at < after and data[_u(after - 1)] == _APOSTROPHE:
                        after -= 1
                    if data[_u(max(after - 2, at))] == _APOSTROPHE and data[_u(max(after - 1, at))] == _S:
                        after -= 2
                    if after <= at or after - at > longest:
                        continue
                    if data[_u(after)]:
                        data[_u(after)] = 0
                        edges[_u(2 * word - 1)] = after
                else:
                    frequency, digit = 0, after
                    while digit < size and source[_u(digit)] >= _DIGIT:
                        frequency = frequency * 8 + (source[_u(digit)] & 7)
                        digit += 1
                length = after - at
                code = (_u(seed) ^ _piece(data, at, length)) * _MIX
                for done in range(8, length, 8):
                    code = (code ^ (code >> _u(32)) ^ _piece(data, at + done, length - done)) * _MIX
                code = (code ^ (code >> _u(32))) * _MIX

                slot = _slot(slots, words, data, at, length, code)
                term = (slots[slot] >> 32) - 1
                if term < 0:
                    if longest and stop_slots[_slot(stop_slots, stop_words, data, at, length, code)]:
                        continue
                    term = known
                    known += 1
                    slots[slot] = known << 32 | used
                    starts[term], latest[term] = used, -1
                    for i in range(length + 1):
                        words[_u(used + i)] = data[_u(at + i)]
                    used += length + 1
                # Without a branch: whether a term is new to its document cannot be predicted.
                seen = latest[_u(term)]
                fresh = (seen < first) | (not distinct)
                entry = seen + (entries - seen) * fresh
                frequencies[_u(entries)] = 0
                frequencies[_u(entry)] += frequency
                terms[_u(entry)] = term
                latest[_u(term)] = entry
                entries += fresh
            rows[row + 1] = entries
        if word == count:
            starts[known] = used
            return words[:used], starts[: known + 1], rows, terms[:entries], frequencies[:entries], slots
        capacity *= 8


@_compiled
def pack(
    words: Array, starts: Array, rows: Array, terms: Array, frequencies: Array, grams: int
) -> tuple[Array, Array]:
    """Packed documents and their ends. Each run of up to ``grams`` entries is a term, joined by spaces."""
    size = 0
    for entry in range(len(terms)):
        term = _u(terms[entry])
        size += starts[term + _u(1)] - starts[term] + (21 if frequencies[entry] > 7 else 0)
    out = np.empty(size * grams * (grams + 1) // 2, np.uint8)
    ends = np.empty(len(rows) - 1, np.int64)
    used = 0
    for row in range(len(ends)):
        for entry in range(rows[row], rows[row + 1]):
            frequency = frequencies[entry]
            for last in range(entry, min(entry + grams, rows[row + 1])):
                for part in range(entry, last + 1):
                    term = _u(terms[_u(part)])
                    start, length = starts[term], starts[term + _u(1)] - starts[term]
                    for i in range(length):
                        out[_u(used + i)] = words[_u(start + i)]
                    used += length
                    out[_u(used - 1)] = 0x20
                used -= 1
                shift = 0
                while frequency >> shift > 7:
                    shift += 3
                while shift >= 0:
                    out[_u(used)] = _DIGIT | (frequency >> shift) & 7
                    used += 1
                    shift -= 3
        ends[row] = used
    return out[:used], ends


@_compiled
def tally(
    words: Array,
    starts: Array,
    rows: Array,
    terms: Array,
    documents: Array,
    occurrences: Array,
    members: Array,
    signs: Array,
    groups: Array,
    scratch: Array,
) -> tuple[Array, Array, Array, Array, Array, Array]:
    """Sum rows into columns: column j is the sum of the next groups[j] members, each times its row's sign.

    An empty ``documents`` stands for 1 in every entry. Zero cells, and terms left with no cell, are
    dropped. Returns the new term list, each column's number of cells and of occurrences, and the cells'
    terms, documents and occurrences.

    ``scratch`` is two rows of zeros, one for each term. It is left so, and a small sum has a small cost.
    """
    known = len(starts) - 1
    size = 0
    for row in members:
        size += rows[row + 1] - rows[row]
    size = min(size, known * len(groups)) + 1
    out_terms = np.empty(size, np.int32)
    out_documents, out_occurrences = np.empty(size, np.int64), np.empty(size, np.int64)
    originals = np.empty(min(size, known), np.int32)
    cells, tokens = np.zeros(len(groups), np.int64), np.zeros(len(groups), np.int64)
    place, number = scratch[0], scratch[1]  # both count from 1
    member = filled = numbered = used = 0
    for column in range(len(groups)):
        first = filled
        for _ in range(groups[column]):
            row = members[member]
            member += 1
            sign = signs[row]
            for entry in range(rows[row], rows[row + 1]):
                term = _u(terms[_u(entry)])
                fresh = place[term] == 0
                cell = _u(filled if fresh else place[term] - 1)
                out_documents[_u(filled)] = out_occurrences[_u(filled)] = 0
                place[term] = cell + _u(1)
                out_terms[cell] = term
                out_documents[cell] += sign * documents[_u(entry)] if len(documents) else sign
                out_occurrences[cell] += sign * occurrences[_u(entry)]
                filled += fresh
        last, filled = filled, first
        for old in range(first, last):
            term = _u(out_terms[old])
            place[term] = 0
            if out_documents[old] or out_occurrences[old]:
                if number[term] == 0:
                    originals[numbered] = term
                    numbered += 1
                    number[term] = numbered
                    used += starts[term + _u(1)] - starts[term]
                out_terms[filled] = number[term] - 1
                out_documents[filled], out_occurrences[filled] = out_documents[old], out_occurrences[old]
                tokens[column] += out_occurrences[old]
                filled += 1
        cells[column] = filled - first
    out_words, used = np.empty(used, np.uint8), 0
    for original in originals[:numbered]:
        number[_u(original)] = 0
        for i in range(starts[_u(original)], starts[_u(original + 1)]):
            out_words[_u(used)] = words[_u(i)]
            used += 1
    return (
        out_words,
        cells,
        tokens,
        out_terms[:filled],
        out_documents[:filled],
        out_occurrences[:filled],
    )
