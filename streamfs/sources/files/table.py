"""Tables of any format: from rows of cells to the fields of messages."""

import re
import unicodedata
from datetime import date, datetime, time
from io import BufferedReader
from itertools import islice
from typing import Any

import orjson

from streamfs.errors import InvalidDocument, InvalidOption
from streamfs.sources.files import columns, header
from streamfs.sources.files.delimited import Delimited
from streamfs.sources.files.fields import picker
from streamfs.sources.files.opening import FENCE, REMARKS, Input, Rows
from streamfs.sources.files.options import NONE

_WHOLE = re.compile(r"(-?\d+)\.0+")
_EXPONENT = re.compile(r"-?\d\.\d+[eE][+-]\d\d")
_ITEM = r"""'[^'\\]*'|"[^"\\]*"|-?\d+(?:\.\d+)?"""
_LIST = re.compile(rf"\[\s*+(?:(?:{_ITEM})(?:\s*+,\s*+|\s++|(?=\])))*+\]")
_SEPARATOR = re.compile(r"[,;|]")
_TOTALS = ("Total", "TOTAL", "Total:", "Totals", "Grand Total", "合计", "总计")
_AMOUNT = re.compile(r"[-\d.,\s]*")
_UNIT = re.compile(r"\s*(?:[-–—%]|\([^()]{1,30}\)|\[[^\d'\"\[\]]{1,30}\])?\s*")
_NO_LABEL = {"NaN", "#N/A", "#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"}
_PLURALS = ("labels", "tags", "topics", "categories", "classes")


def read(source: Input, kind: str, stream: BufferedReader) -> tuple[Rows, list[object]]:
    """The fields of each row, and the names of the columns."""
    if kind == "parquet":
        from streamfs.sources.files.parquet import Parquet

        file = Parquet(source, stream)
        found = _columns(source, file.names)
        return _fields(
            source, file.names, found, file.rows({place for one in found for place in one})
        ), file.names
    names, rows = cells(source, kind, stream)
    if not names:
        return (row for row in rows if isinstance(row[1], InvalidDocument)), names
    found = _columns(source, names)
    return _fields(source, names, found, _below_units(source, found, _regular(source, names, rows))), names


def cells(source: Input, kind: str, stream: BufferedReader) -> tuple[list[object], Rows]:
    """The names of the columns of a delimited file or a workbook, and the cells below them."""
    if kind == "xlsx":
        from streamfs.sources.files.workbook import sheet_rows

        return header.split(source, sheet_rows(source, stream))
    file = Delimited(source, kind, stream)
    names, rows = header.split(source, iter(file))
    file.width = len(names)
    return names, rows


def _columns(source: Input, names: list[object]) -> columns.Columns:
    options = source.options
    try:
        found = columns.find(names, options)
    except InvalidOption as error:
        raise source.error(str(error)) from error
    hint = "" if options.no_header else ". If that is data, give --no-header and the columns' positions"
    if not found.has_content and not found.delete:
        raise source.error(columns.no_text(names) + hint)
    if not (found.labels or found.delete or options.label is not None or (options.url_labels and found.url)):
        raise source.error(columns.no_labels(names))
    return found if options.url_labels else found._replace(url=[])


def _regular(source: Input, names: list[object], rows: Rows) -> Rows:
    """The rows that hold anything, with an error in place of each whose cells do not line up."""
    width = len(names)
    held = None
    for number, row in rows:
        if type(row) is list:
            if not (row and row[0] and str(row[0]).isalnum()) and header.is_blank(row):
                continue
            if not header.fits(row, width):
                if len(row) == 1 and re.fullmatch(FENCE, str(row[0]).strip()):
                    source.skipped[REMARKS] += 1
                    continue
                cause = "a cell with a separator or a line break needs quotes"
                row = InvalidDocument(f"{width} cells are expected, and the row has {len(row):,}: {cause}")
            elif (
                row[width - 1] == names[-1] and not source.options.no_header and header.names_of(row) == names
            ):
                source.skipped["repeats of the header"] += 1
                continue
        if held:
            yield held
        held = (number, row) if type(row) is list and _is_total(row) else None
        if not held:
            yield number, row
    if held:
        yield held[0], InvalidDocument("the last row looks like a total, not a document: remove it")


def _below_units(source: Input, found: columns.Columns, rows: Rows) -> Rows:
    """The rows, without a first one that has only blanks, dashes and units in the columns that are read."""
    for number, row in islice(rows, 0 if source.options.no_header else 1):
        if type(row) is list and all(_UNIT.fullmatch(str(row[place])) for one in found for place in one):
            source.skipped["rows of units below the header"] += 1
        else:
            yield number, row
    yield from rows


def _is_total(row: list[Any]) -> bool:
    return row[0] in _TOTALS and all(_AMOUNT.fullmatch(str(cell)) for cell in row[1:])


def _fields(source: Input, names: list[object], found: columns.Columns, rows: Rows) -> Rows:
    pick = picker(found._asdict())
    separator = source.options.label_separator
    several = any(columns.normal(names[place]) in _PLURALS for place in found.labels)
    empty, filled = False, False
    for number, row in rows:
        if isinstance(row, InvalidDocument):
            yield number, row
            continue
        fields = {name: value if type(value) is str else plain(value) for name, value in pick(row).items()}
        for name in ("id", "url"):
            if type(fields.get(name)) is str:
                fields[name] = fields[name].strip()
        if type(given := fields.get("id")) is str and given.endswith(".0") and given[:-2].isdecimal():
            fields["id"] = given[:-2]  # as a data frame writes whole numbers in a column that has gaps
        if type(labels := fields.get("labels")) is str:
            if several and separator is None and not _is_list(labels) and (mark := _SEPARATOR.search(labels)):
                advice = f"give --label-separator '{mark[0]}', or --label-separator none"
                raise source.error(f"{labels!r:.60} could be one label or several: {advice}", number)
            fields["labels"] = _labels(labels, separator)
        if "tokens" in fields and type(tokens := fields["tokens"]) is str:
            # Beside a text column, one named "tokens" that holds no list is usually their number.
            alone = not (found.text or found.html)
            fields["tokens"] = _items(tokens) if _is_list(tokens) else tokens.split() if alone else None
        if not filled:
            empty, filled = True, any(fields.get(name) for name in (*columns.CONTENT, "delete"))
        yield number, fields
    if empty and not filled:
        raise source.error(f"the text column is empty: give another --text-column; {columns.listed(names)}")


def plain(value: Any) -> Any:
    """A typed cell as the text that a CSV file would hold, so that every format gives the same documents."""
    if value is None or value != value:
        return ""
    if isinstance(value, str | bytes):
        return value
    if isinstance(value, list):
        return [plain(one) for one in value]
    if isinstance(value, dict):
        return {str(name): plain(one) for name, one in value.items()}
    if isinstance(value, datetime | date | time):
        return value.isoformat()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def _is_list(cell: str) -> bool:
    """Whether the cell is a list as JSON, Python or numpy prints it."""
    return cell.startswith("[") and (bool(_LIST.fullmatch(cell)) or _json_list(cell) is not None)


def _json_list(cell: str) -> list[Any] | None:
    try:
        items: list[Any] = orjson.loads(cell)
    except ValueError:
        return None
    return items


def _items(cell: str) -> list[Any]:
    return _json_list(cell) or [item[1:-1] if item[0] in "'\"" else item for item in re.findall(_ITEM, cell)]


def _labels(cell: str, separator: str | None) -> list[Any]:
    cell = cell.strip()
    labels = (
        _items(cell) if _is_list(cell) else [cell] if separator in (None, NONE) else cell.split(separator)
    )
    return [_label(label) if isinstance(label, str) else label for label in labels]


def _label(text: str) -> str:
    text = text.strip()
    if text in _NO_LABEL:
        return ""
    if text.isdecimal():  # perhaps in full-width digits
        return unicodedata.normalize("NFKC", text)
    if _EXPONENT.fullmatch(text):
        return str(plain(float(text)))
    return whole[1] if (whole := _WHOLE.fullmatch(text)) else text
