"""The rows of one sheet of an xlsx workbook."""

import zipfile
from collections import defaultdict
from collections.abc import Iterator
from io import BufferedReader
from itertools import islice
from typing import Any
from xml.parsers import expat

from streamfs.errors import MissingExtra
from streamfs.sources.files import header, workbook_size
from streamfs.sources.files.opening import Input, Rows

try:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum
except ImportError as error:
    raise MissingExtra("Reading xlsx", "xlsx") from error


def sheet_rows(source: Input, stream: BufferedReader) -> Rows:
    file = source.seekable(stream, b"PK")
    try:
        workbook_size.check(source, file)
        file.seek(0)
        with CalamineWorkbook.from_filelike(file) as book:
            sheet = _choose(source, book)
    except (CalamineError, zipfile.BadZipFile, expat.ExpatError, RuntimeError) as error:
        raise source.error(f"not a valid xlsx workbook: {error}") from error
    if sheet is not None:
        margin = [""] * sheet.start[1]  # so that column B is position 2
        yield from enumerate((margin + row for row in _unmerged(sheet)), 1)


def _unmerged(sheet: Any) -> Iterator[list[Any]]:
    """The rows, with the value of a cell that is merged downward, such as a group's label, in each."""
    left = sheet.start[1]
    ends = {start: end[0] for start, end in sheet.merged_cell_ranges or () if start[1] == end[1] >= left}
    starts: defaultdict[int, list[int]] = defaultdict(list)
    for top, column in ends:
        starts[top].append(column)
    held: list[tuple[int, int, Any]] = []
    for index, row in enumerate(sheet.iter_rows()):
        held = [one for one in held if one[0] >= index]
        for _, place, value in held if held and not header.is_blank(row) else ():
            row[place] = value
        places = [(ends[index, column], column - left) for column in starts.get(index, ())]
        held += [(end, place, row[place]) for end, place in places if place < len(row)]
        yield row


def _choose(source: Input, book: Any) -> Any:
    names, wanted = book.sheet_names, source.options.sheet
    if wanted is not None:
        found = [name for name in names if name.casefold() == str(wanted).casefold()]
        if not found and str(wanted).isdecimal() and 1 <= int(wanted) <= len(names):
            found = [names[int(wanted) - 1]]
        if not found:
            raise source.error(f"--sheet is {wanted!r}, but its sheets are: {', '.join(map(repr, names))}")
    else:
        found = [one.name for one in book.sheets_metadata if one.visible == SheetVisibleEnum.Visible]
    loaded = (book.get_sheet_by_name(name, load_merged_cells=True) for name in found)
    sheets = [sheet for sheet in loaded if sheet.start is not None]
    tables = [
        sheet
        for sheet in sheets
        if any(header.has_text(row, source.options) for row in islice(sheet.iter_rows(), header.HEAD))
    ] or sheets
    if len(tables) > 1:
        rivals = ", ".join(repr(sheet.name) for sheet in tables)
        raise source.error(f"several sheets could hold the documents: choose with --sheet from {rivals}")
    if len(sheets) > 1:
        source.skipped["sheets with no text column"] += len(sheets) - 1
    return tables[0] if tables else None
