"""From a row with any column names to the fields of a message."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any

from streamfs.errors import InvalidDocument, InvalidOption
from streamfs.sources.files import columns
from streamfs.sources.files.dates import Dates
from streamfs.sources.files.opening import Input, Rows

_LOOK_AHEAD = 1000
_SHAPES = 4096
_CLOCK = re.compile(r"\s*\d\d?:\d\d")

Picker = Callable[[Any], dict[str, Any]]


def picker(keys: dict[str, list[Any]]) -> Picker:
    """A function that takes each field from a row, given the field's keys or positions there."""
    direct = [(name, found[0]) for name, found in keys.items() if len(found) == 1]
    merged = [(name, found, _MERGES.get(name, _first)) for name, found in keys.items() if len(found) > 1]

    def pick(row: Any) -> dict[str, Any]:
        fields = {}
        for name, key in direct:
            fields[name] = row[key]
        for name, found, merge in merged:
            fields[name] = merge([row[key] for key in found])
        return fields

    return pick


def _first(values: list[Any]) -> object:
    for value in values:
        if value is not None and value != "" and value != []:
            return value
    return None


def _joined(values: list[Any]) -> object:
    wrong = [value for value in values if not isinstance(value, str | int | float | None)]
    return wrong[0] if wrong else "\n".join(str(value) for value in values if value not in (None, ""))


def _moment(values: list[Any]) -> object:
    """A time column may hold only the time of day, beside a date column."""
    time, day = values
    if isinstance(time, str) and _CLOCK.match(time) and isinstance(day, str):
        return f"{day.strip().removesuffix('T00:00:00')} {time.strip()}"
    return _first(values)


_MERGES = {"text": _joined, "time": _moment}


def with_times(source: Input, rows: Rows, reread: Callable[[Input], Rows]) -> Rows:
    """The same rows, each with a time that ``clock.parse_time`` accepts."""

    def column() -> Iterator[object]:
        if not source.live:
            yield from (fields.get("time") for _, fields in reread(source.again()) if type(fields) is dict)

    read = Dates(source.options.date_order, column).read
    for row in rows:
        number, fields = row
        if type(fields) is dict and "time" in fields:
            try:
                fields["time"] = read(fields["time"])
            except InvalidDocument as error:
                row = number, error
            except InvalidOption as error:
                raise source.error(str(error), number) from error
        yield row


class Records:
    """Maps objects, whose fields may differ from one to the next.

    Columns are chosen from the names seen in the whole file so far, so that a row without ``label`` is
    unlabelled even if it has a ``category``.
    """

    def __init__(self, source: Input, parse: Callable[[Input, Any], Rows]) -> None:
        self.names: list[object] = []
        self._source = source
        self._parse = parse
        self._known: set[str] = set()
        self._looked_ahead = source.live

    def read(self, stream: Any) -> Rows:
        pickers: dict[tuple[object, ...], Picker | InvalidDocument] = {}
        for number, row in self._parse(self._source, stream):
            if type(row) is not dict:
                if not isinstance(row, InvalidDocument):
                    row = InvalidDocument(
                        f"a document must be an object with fields, not {type(row).__name__}"
                    )
                yield number, row
                continue
            pick = pickers.get(shape := tuple(row))
            if pick is None:
                if self._learn(shape) or len(pickers) > _SHAPES:
                    pickers.clear()
                pick = pickers[shape] = self._picker(shape)
            yield number, pick if isinstance(pick, InvalidDocument) else pick(row)

    def _learn(self, shape: Sequence[object]) -> bool:
        """Note the names that are new, and say whether there were any."""
        before = len(self.names)
        for name in shape:
            if (key := columns.normal(name)) not in self._known and len(self.names) < _SHAPES:
                self._known.add(key)
                self.names.append(name)
        return len(self.names) > before

    def _picker(self, shape: Sequence[object]) -> Picker | InvalidDocument:
        options = self._source.options
        plain = not self._known.isdisjoint(columns.CONTENT) and not self._known.isdisjoint(
            ("label", "labels")
        )
        chosen = options.text_columns or options.html_column or options.label_column
        strict = not self._looked_ahead and bool(
            chosen or options.id_column or options.time_column or not plain
        )
        if strict:
            self._look_ahead()
        try:
            found = columns.find(self.names, options, strict)
        except InvalidOption as error:
            raise self._source.error(str(error)) from error
        if strict and not found.has_content and not found.delete:
            raise self._source.error(columns.no_text(self.names))
        own = {columns.normal(name): name for name in shape}
        keys = {
            field: [
                name if name in shape else own[columns.normal(name)]
                for name in (self.names[place] for place in places)
                if columns.normal(name) in own
            ]
            for field, places in found._asdict().items()
        }
        if not any(keys[field] for field in (*columns.CONTENT, "delete")):
            return InvalidDocument(f"the row has no text field; {columns.listed(shape)}")
        if options.url_labels is None:
            del keys["url"]
        return picker(keys)

    def _look_ahead(self) -> None:
        self._looked_ahead = True
        source = self._source.again()
        with source.open() as (_, stream):
            shapes = (row for _, row in islice(self._parse(source, stream), _LOOK_AHEAD) if type(row) is dict)
            for shape in dict.fromkeys(map(tuple, shapes)):
                self._learn(shape)
