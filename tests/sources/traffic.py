"""Seeded crawl traffic with the counts that it must give, and a consumer to run beside a test."""

import json
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import msgpack

from tests import reference

_TERMS = [f"w{rank}x" for rank in range(1, 601)]
_WEIGHTS = [1 / rank for rank in range(1, 601)]


class Traffic:
    """New pages, re-crawls, deletes, exact duplicates, late old copies, and a few bad messages."""

    def __init__(self, seed=0, bad=0.0):
        self._random, self._bad_share = random.Random(seed), bad
        self.sent, self.bad = [], set()

    def take(self, count):
        return [self._next() for _ in range(count)]

    def counts(self):
        return reference.recount(reference.newest((fields, fields["time"]) for fields in self.sent))

    def _next(self):
        chance, number = self._random, len(self.sent)
        if chance.random() < self._bad_share:
            self.bad.add(payload := b"not a document %d" % len(self.bad))
            return payload
        kind = chance.random() if self.sent else 1
        # Half of the repeats are of a recent page, so that they race with it.
        earlier = (
            self.sent and self.sent[chance.randrange(max(0, number - chance.choice([300, number])), number)]
        )
        if kind < 0.1:
            fields = earlier
        else:
            # No two versions share a time, so the right counts do not depend on the order of delivery.
            late = kind < 0.15
            identity = earlier["id"] if kind < 0.5 else f"page{number}"
            fields = {"id": identity, "time": 1_700_000_000 + 2 * number - late * 1001}
            if 0.4 <= kind < 0.5:
                fields["delete"] = True
            else:
                fields["labels"] = chance.sample("abcde", chance.choice([1, 1, 1, 2]))
                fields["tokens"] = chance.choices(_TERMS, _WEIGHTS, k=chance.randint(1, 10))
        self.sent.append(fields)
        wire = dict(fields)
        if "tokens" in wire and number % 2:
            wire["text"] = " ".join(wire.pop("tokens"))
        return msgpack.packb(wire) if number % 3 else json.dumps(wire).encode()


def encoded(*documents):
    return [json.dumps(one).encode() for one in documents]


@contextmanager
def consuming(collection, source=None, **options):
    """A consumer on another thread, which is stopped after the block. Its future gives its report."""
    stop = threading.Event()
    with ThreadPoolExecutor(1) as thread:
        future = thread.submit(collection.create().consume, source, stop=stop, **options)
        try:
            yield future
        finally:
            stop.set()
            future.result()
