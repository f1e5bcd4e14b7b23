"""One source and one store: rounds of traffic, each with a fault and then a comparison with a recount."""

import random
import tempfile
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from scripts.faults.workers import PATIENCE, Workers
from streamfs import Collection, Unavailable
from tests import reference
from tests.servers import Cluster, Valkey, wait_until
from tests.sources.brokers import MockKafka, RabbitMQ
from tests.sources.queues import Queue, Stream, Topic
from tests.sources.traffic import Traffic

SOURCES = ("own-stream", "foreign-stream", "kafka", "rabbitmq")
_RATE = 1000  # messages a second


class Recount:
    """The right counts, kept current by counting again only the ids that have had messages."""

    def __init__(self, traffic):
        self._sent, self._seen = traffic.sent, 0
        self._versions, self._counts = defaultdict(list), defaultdict(lambda: [0, 0])

    def counts(self):
        new, self._seen = self._sent[self._seen :], len(self._sent)
        ids = {fields["id"] for fields in new}
        self._add(ids, -1)
        for fields in new:
            self._versions[fields["id"]].append((fields, fields["time"]))
        self._add(ids, 1)
        return {cell: list(pair) for cell, pair in self._counts.items() if pair[0]}

    def _add(self, ids, sign):
        documents = reference.newest(version for one in ids for version in self._versions[one])
        for cell, (count, occurrences) in reference.recount(documents).items():
            self._counts[cell][0] += sign * count
            self._counts[cell][1] += sign * occurrences


class Run:
    def __init__(self, stack, source, clustered, seed):
        enter = stack.enter_context
        self.chance, self.traffic = random.Random(f"{seed} faults"), Traffic(seed, bad=0.001)
        self._recount, self.messages = Recount(self.traffic), 0
        # A primary that restarts before a failover overwrites its replica, so it must have lost nothing.
        self.cluster = enter(Cluster(replicas=True, appendfsync="always")) if clustered else None
        self.nodes = self.cluster.nodes if clustered else [enter(Valkey())]
        self.reader = enter(Collection("crawl", self.nodes[0].url, shards=3 if clustered else 1))
        self.store = self.reader.create().store()
        self._sending = {}
        if source == "own-stream":
            queue = Stream.own(self.reader)
            self._sending["confirm"] = ("WAIT", 1, 2000) if clustered else ("WAITAOF", 1, 0, 2000)
        elif source == "foreign-stream":
            queue = Stream.foreign(enter(Valkey()).url)
        else:
            queue = Topic(enter(MockKafka())) if source == "kafka" else Queue(enter(RabbitMQ()))
        self._queue = enter(closing(queue))
        if clustered:
            self.cluster.await_replicas()
        folder = Path(enter(tempfile.TemporaryDirectory(prefix="streamfs-faults-")))
        self.workers = enter(closing(Workers(self.reader, queue.url, folder)))
        self._reading = enter(_beside(self._keep_reading))

    def round(self, fault, messages):
        with _beside(lambda over: self._keep_sending(over, messages)):
            afterwards = fault and fault(self)
        self._compare()
        if afterwards:
            afterwards()
            self._compare()

    def finish(self):
        self.workers.stop()
        self._compare()
        assert reference.stored(self.reader) == self.traffic.counts(), "the plain recount differs"
        assert self.reader.check().ok, "the counters differ from the ledger"

    def patiently(self, condition):
        """Wait for something true, through any outage."""

        def attempt():
            self.workers.check()
            assert not self._reading.done(), f"the reader failed: {self._reading.exception()!r}"
            with suppress(Unavailable):
                if result := condition():
                    return result
            return time.sleep(0.1)

        return wait_until(attempt, PATIENCE)

    def _compare(self):
        """RabbitMQ does not show what workers hold, so the counts are waited for as well as the queue."""
        right = self._recount.counts()

        def counted():
            return reference.stored(self.reader) == right

        def set_aside():
            return {letter.payload for letter in self.reader.dead_letters()} == self.traffic.bad

        def read_afresh():
            with Collection(self.reader.name, self.nodes[0].url) as fresh:
                return reference.stored(fresh)

        self.patiently(lambda: self._queue.left() == 0)
        self.patiently(counted)
        self.patiently(set_aside)
        assert self.patiently(read_afresh) == right, "a new reader differs from the recount"

    def _keep_sending(self, over, least):
        sent, began = 0, time.monotonic()
        while not (over.is_set() and sent >= least):
            time.sleep(0.1)
            due = min(round(_RATE * (time.monotonic() - began)) - sent, _RATE)
            count = max(due, least - sent) if over.is_set() else due
            self._queue.send(self.traffic.take(count), **self._sending)
            sent += count
        self.messages += sent

    def _keep_reading(self, over):
        while not over.wait(0.2):
            with suppress(Unavailable):
                self.reader.rank("chi2", 10)


@contextmanager
def _beside(task):
    """Run a task on a thread. It is given an event, which is set after the block."""
    over = threading.Event()
    with ThreadPoolExecutor(1) as thread:
        future = thread.submit(task, over)
        try:
            yield future
        finally:
            over.set()
        future.result()


def play(source, clustered, faults, messages, seed, tell=print):
    """Send at least so many messages through these faults, in a seeded order. Return what happened."""
    name = f"{source} into {'a cluster' if clustered else 'one server'}"
    with ExitStack() as stack:
        run = Run(stack, source, clustered, f"{seed} {name}")
        try:
            run.round(None, 200)
            for number, fault in enumerate(run.chance.sample(faults, len(faults)), 1):
                tell(f"{name}: {number} of {len(faults)}, {fault.__name__}")
                run.round(fault, -(-messages // len(faults)))
            run.finish()
        except Exception as error:
            error.add_note(f"{name}, seed {seed}. The workers' log ends:\n{run.workers.log()[-3000:]}")
            raise
        redone = run.workers.log().count("committing them again")
    return Counter(messages=run.messages, losses_redone=redone) + Counter(one.__name__ for one in faults)
