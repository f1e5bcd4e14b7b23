"""The faults. Each is called while messages flow, and may return a step to take once they are all counted."""

import os
import signal
import time

from scripts.faults.workers import PATIENCE
from tests.servers import memory_full, wait_until


def worker_killed(run):
    if moment := run.chance.choice(["before-commit", "after-commit", None]):
        pid = run.workers.trap(moment, "SIGKILL")
    else:
        os.kill(pid := run.chance.choice(run.workers.pids()), signal.SIGKILL)
    run.workers.replace(pid)


def worker_paused(run):
    """It stays paused until the other has counted everything, and then goes on with its stale batch."""
    return run.workers.pause(run.chance.choice(["before-commit", "after-commit"]))


def compaction_killed(run):
    moments = ["after-write_chunks", "before-publish_manifest", "after-publish_manifest"]
    run.workers.replace(run.workers.trap(run.chance.choice(moments), "SIGKILL"))
    for shard in run.store.shards:  # The dead worker's lease would hold up compaction for 20 seconds.
        run.patiently(lambda shard=shard: run.store.server.call("DEL", shard.lease) + 1)


def server_killed(run):
    node = run.cluster.owner(_some_key(run)) if run.cluster else run.nodes[0]
    run.workers.trap("after-commit", "nothing")
    node.kill()
    time.sleep(run.chance.random() / 2)
    node.start()
    if run.cluster:
        run.cluster.await_replicas()


def reply_lost(run):
    run.workers.trap("after-commit", "lose-reply")


def memory_filled(run):
    resume, before = run.workers.pause("before-commit"), run.workers.log().count("is full")
    with memory_full(run.nodes):
        resume()
        wait_until(lambda: run.workers.log().count("is full") > before, PATIENCE)
        assert run.patiently(lambda: run.reader.rank("df", 1)).documents
        time.sleep(run.chance.random())


def failover(run):
    """The replica has every write that it confirmed, and lacks those of the last moments."""
    resume = run.workers.pause("before-commit")
    with run.cluster.failover(_some_key(run)):
        resume()
        time.sleep(0.2 + run.chance.random() / 2)


def slot_migrated(run):
    run.cluster.migrate(_some_key(run), between=lambda: time.sleep(0.1))


def _some_key(run):
    """A shard's key, or the one whose slot has the collection's own stream and its dead letters."""
    return run.chance.choice([run.store.keys.stream, *(shard.state for shard in run.store.shards)])


ANYWHERE = (worker_killed, worker_paused, compaction_killed, server_killed, reply_lost, memory_filled)
IN_A_CLUSTER = (failover, slot_migrated)
