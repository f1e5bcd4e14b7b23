"""A whole collection in one file.

The file is one zstd frame, with a checksum, of msgpack arrays, each led by its kind:

    ["streamfs", version, settings]
    ["documents", [[id, time, arrival, position, bucket start, labels, packed terms], ...]]   any number
    ["vocabulary", name, bytes] and ["letter", fields...]                                     any number
    ["end", number of documents and tombstones]
    ["padding", random bytes]                                                                 anywhere between

Counters are not in it: an import counts them again from the documents. The padding keeps even an export of
identical pages within the limit on how far a file may expand.
"""

import os
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import msgpack
import zstandard

from streamfs import document, limits
from streamfs.errors import InvalidFile
from streamfs.message import Containers
from streamfs.report import Report
from streamfs.settings import Settings
from streamfs.store import catalog, compaction, ledger
from streamfs.store.batch import Batch
from streamfs.store.catalog import Store
from streamfs.store.dead_letters import DeadLetter, DeadLetters
from streamfs.store.fence import Fence
from streamfs.store.server import Server
from streamfs.store.snapshot import Snapshot
from streamfs.store.writer import Writer
from streamfs.text.bags import from_packed

VERSION = 1
Progress = Callable[[int], object] | None
_LARGEST_RECORD = 16 * limits.MESSAGE_BYTES
_SMALL = 8 << 20
_DAMAGE = (zstandard.ZstdError, msgpack.UnpackException, ValueError, TypeError, KeyError, OverflowError)


def export_to_path(store: Store, path: str | os.PathLike[str], progress: Progress = None) -> int:
    """Write beside the path and then rename, so that a failed export spoils no earlier one."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():  # a pipe or a device must not be replaced
        with target.open("wb") as file:
            return export(store, file, progress)
    handle, temporary = tempfile.mkstemp(dir=target.parent, prefix=f".{target.name}.")
    try:
        with os.fdopen(handle, "wb") as file:
            count = export(store, file, progress)
            file.flush()
            os.fsync(handle)
        Path(temporary).replace(target)
        return count
    finally:
        Path(temporary).unlink(missing_ok=True)


def export(store: Store, file: BinaryIO, progress: Progress = None) -> int:
    """Write each shard as it was at one commit, and return the number of documents and tombstones."""
    compressor, count = zstandard.ZstdCompressor(level=1, write_checksum=True).compressobj(), 0

    def write(*record: Any) -> None:
        data = msgpack.packb(record)
        padding = msgpack.packb(["padding", os.urandom(len(data) // (limits.EXPANSION - 50) + 1)])
        file.write(compressor.compress(padding) + compressor.compress(data))

    file.write(compressor.compress(msgpack.packb(["streamfs", VERSION, store.settings.to_dict()])))
    for shard in store.shards:
        with Snapshot(store, shard) as snapshot:
            for batch in snapshot.batches():
                write("documents", [_row(*pair, store.settings.bucket) for pair in batch])
                count += len(batch)
                if progress:
                    progress(len(batch))
    for name in store.server.call("HKEYS", store.keys.vocabularies):
        if data := store.server.call("HGET", store.keys.vocabularies, name):
            write("vocabulary", name, data)
    for letter in DeadLetters(store):
        write("letter", *letter)
    write("end", count)
    file.write(compressor.flush())
    return count


def restore(
    server: Server, name: str, file: BinaryIO, changes: dict[str, int], progress: Progress = None
) -> Report:
    """Make a new collection from a file. It gets its name only once the whole file has been read."""
    if catalog.find(server, name):
        raise catalog.AlreadyExists(
            f"the collection {name!r} already exists: drop it, or import under another name"
        )
    records = _records(file, changes)
    settings, report, extras = next(records), Report(), []
    with catalog.staged(server, name, settings) as store:
        fence = Fence(store)
        writer = Writer(store, fence)
        try:
            for record in records:
                if isinstance(record, Batch):
                    report.merge(writer.commit(record))
                    catalog.keep_staged(store)
                    if progress:
                        progress(len(record.ids))
                else:
                    extras.append(record)
        finally:
            writer.finish()
        for shard in store.shards:
            compaction.compact(store, shard)
        fence.confirm(fence.marks())
        fence.close()
    for extra in extras:
        if isinstance(extra, DeadLetter):
            DeadLetters(store).put([extra])
        else:
            server.call("HSET", store.keys.vocabularies, *extra)
    return report


def _row(identity: bytes, entry: bytes, width: int) -> tuple[Any, ...]:
    bucket, labels, terms = ledger.contents(entry)
    return identity.decode(), *ledger.HEADER.unpack_from(entry)[:3], bucket * width, labels, terms


def _records(file: BinaryIO, changes: dict[str, int]) -> Iterator[Any]:
    """The settings, then batches, letters and vocabularies. Only a whole file ends without an error."""
    source, containers = _Frame(file), Containers()
    unpacker = msgpack.Unpacker(
        source,
        max_buffer_size=_LARGEST_RECORD,
        max_array_len=1 << 20,
        max_map_len=100,
        read_size=1 << 20,
        list_hook=containers,
        object_hook=containers,
    )
    name, count = source.name, 0
    try:
        kind, version, stored = next(unpacker)
        if kind != "streamfs":
            raise ValueError
        if version > VERSION:
            raise InvalidFile(
                f"{name} is in export format {version}, and this streamfs reads up to {VERSION}: upgrade"
            )
        old = Settings.from_dict(stored)
    except (*_DAMAGE, StopIteration) as error:
        raise InvalidFile(f"{name} is not a streamfs export, or is cut short") from error
    settings = replace(old, **changes)  # type: ignore[arg-type]
    yield settings
    try:
        for kind, *fields in unpacker:
            containers.made = 0
            if kind == "padding":
                continue
            if kind == "documents":
                count += len(fields[0])
                yield _batch(fields[0], old.bucket, settings.bucket)
            elif kind == "letter":
                yield DeadLetter(*fields)
            elif kind == "vocabulary":
                key, data = fields
                yield bytes(key), bytes(data)
            elif [kind, *fields] == ["end", count] and next(unpacker, None) is None and source.complete:
                return
            else:
                break
    except _DAMAGE as error:
        cause = str(error) or type(error).__name__
        raise InvalidFile(f"{name} is damaged, so nothing was imported: {cause}") from error
    raise InvalidFile(f"{name} is cut short, so nothing was imported")


def _batch(rows: list[list[Any]], old_width: int, width: int) -> Batch:
    bags = from_packed([row[-1] for row in rows])
    if "" in bags.names() or bags.frequencies.min(initial=1) < 1:
        raise ValueError("a term has no frequency")
    ids, entries = [], []
    for (identity, time, arrival, position, start, labels, _), terms in zip(rows, bags.packed(), strict=True):
        packed = ledger.pack_labels(document.parse_labels(labels))
        # A document with no time of its own is dated only by its bucket.
        dated = time if start <= time < start + old_width else start
        if not identity or max(map(abs, (time, arrival, position, start))) >= 1 << 63:
            raise ValueError("a document has no id, or an impossible time")
        ids.append(str(identity).encode())
        header = ledger.HEADER.pack(time, arrival, position, dated // width, len(packed))
        entries.append(header + packed + terms if packed else header)
    return Batch(ids, entries)


class _Frame:
    """Reads one zstd frame, and knows whether it reached the frame's end and its checksum."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._stream = file, zstandard.ZstdDecompressor().decompressobj()
        self.name = getattr(file, "name", "the file")
        self._data, self._taken, self._given = memoryview(b""), 0, 0

    @property
    def complete(self) -> bool:
        return self._stream.eof and not self._stream.unused_data and not self._file.read(1)

    def read(self, size: int) -> bytes:
        # Small reads, since zstd can expand 30,000 times.
        while not self._data and not self._stream.eof and (compressed := self._file.read(1024)):
            self._data = memoryview(self._stream.decompress(compressed))
            self._taken, self._given = self._taken + len(compressed), self._given + len(self._data)
            if self._given > _SMALL + limits.EXPANSION * self._taken:
                raise InvalidFile(f"{self.name} expands past the limit of {limits.EXPANSION} times its size")
        part, self._data = self._data[:size], self._data[size:]
        return bytes(part)
