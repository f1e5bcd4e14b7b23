"""From messages to ledger entries: all the work of a write that needs no server."""

from collections.abc import Sequence
from typing import NamedTuple

from streamfs import document, limits
from streamfs.counts import taxonomy
from streamfs.counts.table import Table
from streamfs.counts.tally import Place, tally
from streamfs.errors import InvalidDocument
from streamfs.message import Message, decode
from streamfs.settings import Settings
from streamfs.store import ledger
from streamfs.text import bags as bagging
from streamfs.text.analyser import Content


class Batch(NamedTuple):
    ids: list[bytes]
    entries: list[bytes]
    refused: list[tuple[Message, str]] = []  # noqa: RUF012 - never changed
    unlabelled: int = 0
    delta: Table | None = None
    """The counts of all the entries, if none is a tombstone: the delta to commit if all are new."""


def prepare(settings: Settings, messages: Sequence[Message]) -> Batch:
    """Decode, check and analyse messages. A bad one is set aside, and does not affect the others."""
    hierarchy, width, pack = settings.hierarchy, settings.bucket, ledger.HEADER.pack
    accepted: list[Message] = []
    refused: list[tuple[Message, str]] = []
    ids, headers, places = [], [], []
    contents: list[Content] = []
    unlabelled = 0
    for message in messages:
        payload, origin, arrival, position, stamp = message
        try:
            identity, labels, time, text, html, tokens, delete = document.parse(decode(payload))
            counted = taxonomy.expand(labels, hierarchy)
            if len(counted) == 1 and not delete:
                unlabelled += 1
                continue
            if html is not None:
                text = _extract(html)
        except InvalidDocument as error:
            refused.append((message, str(error)))
            continue
        if time is None:
            time, bucket = arrival, (arrival if stamp is None else min(stamp, arrival)) // width
        else:
            time = min(time, arrival)
            bucket = time // width
        packed = ledger.pack_labels(labels)
        accepted.append(message)
        ids.append((identity or origin).encode())
        headers.append(pack(time, arrival, position, bucket, len(packed)) + packed)
        places.append((bucket, counted))
        contents.append(tokens or text or "")
    if not ids:
        return Batch([], [], refused, unlabelled)

    bags = settings.analyser.bags(contents)
    entries = list(map(bytes.__add__, headers, bags.packed()))
    widths = [len(counted) for _, counted in places]
    if len(bags.terms) * max(widths) <= limits.CELLS:
        plain = settings.shards == 1 and min(widths) > 1
        return Batch(ids, entries, refused, unlabelled, tally(bags, places) if plain else None)
    cells = (bags.rows[1:] - bags.rows[:-1]) * widths
    for row in (cells > limits.CELLS).nonzero()[0].tolist()[::-1]:
        reason = f"its distinct terms times its labels are {cells[row]:,}, and the limit is {limits.CELLS:,}"
        refused.append((accepted[row], reason))
        del ids[row], entries[row]
    return Batch(ids, entries, refused, unlabelled)


def count_entries(entries: Sequence[bytes], signs: Sequence[int] | None, hierarchy: str | None) -> Table:
    """The counts of ledger entries, none of them a tombstone."""
    places: list[Place] = []
    documents = []
    for entry in entries:
        place, terms = ledger.place(entry, hierarchy)
        places.append(place)
        documents.append(terms)
    return tally(bagging.from_packed(documents), places, signs)


def warm_up() -> None:
    """Load the compiled loops, and on a new installation compile them, before any message waits for it."""
    bags = bagging.from_texts([b"warm"])
    bags.packed()
    tally(bags, [(0, (taxonomy.ROOT,))])


def _extract(page: str | bytes) -> str:
    from streamfs.text.html import extract

    return extract(page)
