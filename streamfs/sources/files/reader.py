"""Files, folders and standard input as one stream of messages."""

from collections import Counter
from collections.abc import Iterator, Sequence
from io import BufferedReader
from pathlib import Path
from typing import Any

from streamfs import clock
from streamfs.errors import InvalidDocument, InvalidFile
from streamfs.message import Message
from streamfs.sources.files import columns, identity, records
from streamfs.sources.files.fields import Records, with_times
from streamfs.sources.files.opening import Input, Rows, printable
from streamfs.sources.files.options import NONE, FileOptions

_RECORDS = {"jsonl": records.json_lines, "json": records.json_values, "msgpack": records.msgpack_values}
_TABLES = ("csv", "tsv", "parquet", "xlsx")
_DEFAULTS = FileOptions()


class FileReader:
    """Iterates over the documents of files and folders, lazily. The path ``-`` is standard input.

    A bad row is a message whose payload is an InvalidDocument. A file that cannot be read, or is ambiguous,
    raises InvalidFile. Every other payload has an id, which is the same each time that a file is read.

    Attributes
    ----------
    skipped
        What was passed over because it is not a document, such as a WARC request, counted by reason.
    bytes_total, bytes_read
        The size of the input as it is stored (None for a pipe), and how much of that has been read.
    """

    def __init__(self, paths: Sequence[str | Path], options: FileOptions = _DEFAULTS) -> None:
        self.options = options
        self.skipped: Counter[str] = Counter()
        self.bytes_read = 0
        inputs: dict[Path | None, Input] = {}  # a file that is named twice is read once
        sizes: dict[Path | None, int | None] = {}
        for given in [paths] if isinstance(paths, str | Path) else paths:
            path = None if given == "-" else Path(given)
            name = printable(given) if path else "stdin"
            try:
                size = _size(path) if path else None
            except OSError as error:
                raise InvalidFile(f"{name}: {error.strerror}") from error
            key = path.resolve() if path else None
            inputs[key], sizes[key] = Input(name, path, options, self.skipped, self._advance), size
        self._inputs = list(inputs.values())
        self._sizes = {inputs[key].name: size or 0 for key, size in sizes.items()}
        self.bytes_total = None if None in sizes.values() else sum(filter(None, sizes.values()))
        self._by_url = None
        if options.url_labels is not None:
            from streamfs.sources.files.prefixes import UrlLabels

            self._by_url = UrlLabels(options.url_labels)

    def _advance(self, size: int) -> None:
        self.bytes_read += size
        if self.bytes_total is not None:
            self.bytes_read = min(self.bytes_read, self.bytes_total)

    def __iter__(self) -> Iterator[Message]:
        self.skipped.clear()
        self.bytes_read = self._position = 0
        self._start = clock.now()
        self._table_ids = identity.Occurrences()
        for source in self._inputs:
            if source.path and source.path.is_dir():
                from streamfs.sources.files.folder import documents

                for origin, stamp, payload in documents(source, source.path):
                    self._position += 1
                    yield Message(payload, origin, self._start, self._position, stamp)
                continue
            done = self.bytes_read
            with source.open() as (kind, stream):
                rows, names = _rows(source, kind, stream)
                yield from self._messages(source, with_times(source, rows, _reread), names, kind in _TABLES)
            if source.path and not source.live:  # Parquet and xlsx are not read from start to end.
                self.bytes_read = done + self._sizes[source.name]

    def _messages(self, source: Input, rows: Rows, names: list[object], table: bool) -> Iterator[Message]:
        options, name, live = self.options, source.name, source.live
        stamp = None if live or source.path is None else source.path.stat().st_mtime_ns // 1000
        prefix = options.id_prefix
        if source.path and "{file}" in prefix:
            prefix = prefix.replace(
                "{file}", identity.location(source.path).decode(errors="backslashreplace")
            )
        relabel = options.supplies_labels or options.label_separator not in (None, NONE)
        # Naming the id column says that it identifies documents. One that was only found by name may not.
        repeats = options.repeated_ids or ("replace" if options.id_column or not table else "refuse")
        watch = repeats != "replace"
        make_id = identity.id_maker(source)
        position, arrival, new = self._position, self._start, tuple.__new__
        labelled = unlabelled = bad = False
        for number, fields in rows:
            position += 1
            try:
                if type(fields) is not dict:
                    raise fields.with_traceback(None)
                if relabel:
                    self._label(fields)
                given = fields.get("id")
                if type(given) is not str:
                    given = identity.id_text(given)
                if given is None or given == "":
                    if not _deletes(fields):  # which must name its document
                        fields["id"] = make_id(fields, position)
                elif type(given) is str:
                    fields["id"] = given = prefix + given
                    if watch and not _deletes(fields):
                        fields["id"] = self._distinct(given, repeats)
                if not labelled:
                    labelled = _has_label(fields.get("labels")) or _deletes(fields)
                    unlabelled = True
            except InvalidDocument as error:
                fields, bad = error, True
            yield new(
                Message, (fields, f"{name}:{number}", clock.now() if live else arrival, position, stamp)
            )
        self._position = position
        if unlabelled and not labelled:
            matched = "no URL starts with a prefix of --url-labels"
            raise source.error(matched if self._by_url else columns.no_labels(names))
        if bad and not unlabelled and names and not columns.find(names, options, False).has_content:
            raise source.error(columns.no_text(names))

    def _label(self, fields: dict[str, Any]) -> None:
        url, labels, separator = fields.pop("url", None), fields.get("labels"), self.options.label_separator
        if self._by_url and isinstance(url, str) and (found := self._by_url.find(url)):
            fields["labels"] = found
        elif self.options.label is not None:
            fields["labels"] = self.options.label
        elif isinstance(labels, str) and separator not in (None, NONE):
            fields["labels"] = labels.split(separator)

    def _distinct(self, given: str, repeats: str) -> str:
        earlier = self._table_ids.before(identity.digest(given.encode()))
        if earlier and repeats == "refuse":
            raise InvalidDocument(
                f"an earlier row also has the id {given!r:.100}: give --repeated-ids replace to count the "
                "newest, --repeated-ids keep to count both, or --id-prefix '{file}:' to keep files apart"
            )
        return f"{given}\x1f{earlier + 1}" if earlier else given


def _size(path: Path) -> int | None:
    size = path.stat().st_size
    if path.is_dir():
        from streamfs.sources.files.folder import walk

        return sum(status.st_size for _, status in walk(path, Counter()))
    return size if path.is_file() else None


def _rows(source: Input, kind: str, stream: BufferedReader) -> tuple[Rows, list[object]]:
    """The fields of each row, and the file's own names for them, which are known once rows have been read."""
    if kind in _RECORDS:
        mapper = Records(source, _RECORDS[kind])
        return mapper.read(stream), mapper.names
    if kind in _TABLES:
        from streamfs.sources.files import table

        return table.read(source, kind, stream)
    from streamfs.sources.files import pages

    return pages.read(source, kind, stream), []


def _reread(source: Input) -> Rows:
    with source.open() as (kind, stream):
        yield from _rows(source, kind, stream)[0]


def _has_label(labels: object) -> bool:
    values = labels if isinstance(labels, list) else [labels]
    return any(value is not None and value == value and str(value).strip() for value in values)


def _deletes(fields: dict[str, Any]) -> bool:
    return "delete" in fields and str(fields["delete"]).strip().lower() in ("true", "1")
