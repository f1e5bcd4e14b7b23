"""Every Redis key. The part in braces is the cluster hash tag: keys that share one share a node."""

import re
from typing import NamedTuple

from streamfs.errors import InvalidOption

COLLECTIONS = "streamfs:collections"
STAGED = "streamfs:staged"
GROUP = "streamfs"
_NAME = re.compile(r"\w[\w.\-]{0,99}")


class CollectionKeys(NamedTuple):
    meta: str
    """String: the format version, the epoch and the settings, as JSON."""
    stream: str
    """Stream: the collection's own queue."""
    letters: str
    """Hash: origin -> dead letter."""
    letter_order: str
    """Sorted set: the origins of dead letters, oldest first."""
    letter_totals: str
    """Hash: the dead letters' ``bytes``, and how many were ever ``stored`` and ``dropped``."""
    vocabularies: str
    """Hash: name -> stored vocabulary, and @name -> when it was stored."""
    workers: str
    """Hash: worker -> its last heartbeat."""


class ShardKeys(NamedTuple):
    """The epoch is in every name, so a collection that is dropped and created again shares nothing."""

    state: str
    """Hash: the log's head and its nonce, the manifest and its id, their weights, and the horizon."""
    ledger: str
    """Hash: document id -> entry."""
    log: str
    """Stream: one delta a commit, numbered from 1 without gaps."""
    chunks: str
    """Hash: chunk name -> a piece of a block."""
    ages: str
    """Sorted set: document ids by time bucket. It is kept only under a retention."""
    lease: str
    """String: held while a worker compacts, so that others do not repeat its work."""
    fences: str
    """Sorted set: writer -> its last commit. It shows which commits a failover has lost."""
    snapshot: str
    """Hash: while a snapshot is being read, the entries that have changed since it began, as they were."""


def of_collection(name: str) -> CollectionKeys:
    if not isinstance(name, str) or not _NAME.fullmatch(name):
        raise InvalidOption(
            f"{name!r:.110} cannot name a collection: use up to 100 letters, digits, _ . and -"
        )
    return CollectionKeys(*(f"streamfs:{{{name}}}:{part}" for part in CollectionKeys._fields))


def of_shard(name: str, epoch: str, shard: int) -> ShardKeys:
    return ShardKeys(*(f"streamfs:{{{name}:{shard}}}:{epoch}:{part}" for part in ShardKeys._fields))
