"""Finding the header of a table, below any title."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

from streamfs.errors import InvalidOption
from streamfs.sources.files import columns
from streamfs.sources.files.opening import Input, Rows
from streamfs.sources.files.options import FileOptions

HEAD = 50
"""The header is looked for in this many rows."""

COLUMNS = 100_000
_NOTES = 5


def names_of(row: Sequence[object]) -> list[object]:
    names: list[object] = [str(cell).strip() for cell in row]
    while names and not names[-1]:
        names.pop()
    return names


def is_blank(row: Sequence[object]) -> bool:
    return not any(str(cell).strip(" \t\r\n\xa0\x1a") for cell in row)


def fits(row: Sequence[object], width: int) -> bool:
    """Whether the row has this many cells, apart from any empty ones that trailing separators add."""
    return len(row) == width or (len(row) > width and is_blank(row[width:]))


def _found(row: Sequence[object], options: FileOptions) -> tuple[bool, bool]:
    """Whether the row names a text column, and another known column. Positions prove nothing."""
    keys = {columns.normal(cell) for cell in row[:COLUMNS] if len(str(cell)) <= 200}
    texts = [*options.text_columns, options.html_column]
    others = [options.label_column, options.id_column, options.time_column]
    text_names, other_names = (
        {columns.normal(name) for name in given if name is not None and not str(name).isdecimal()}
        for given in (texts, others)
    )
    text_names = text_names or columns.TEXT_NAMES
    return bool(keys & text_names), bool(keys & (other_names | columns.OTHER_NAMES) - text_names)


def has_text(row: Sequence[object], options: FileOptions) -> bool:
    return _found(row, options)[0]


def is_certain(row: Sequence[object], options: FileOptions) -> bool:
    return all(_found(row, options))


def split(source: Input, rows: Rows) -> tuple[list[object], Rows]:
    """The names of the columns, and the rows below them. With no header, the names are positions."""
    options = source.options
    head = []
    for number, row in rows:
        if isinstance(row, list) and len(row) > COLUMNS:
            raise source.error(f"the row has more than the limit of {COLUMNS:,} columns", number)
        if isinstance(row, list) and is_blank(row):
            continue
        head.append((number, row))
        if len(head) == HEAD or (options.no_header and source.live):
            break
        if isinstance(row, list) and not options.no_header and is_certain(row, options):
            break
    good = [(number, row) for number, row in head if isinstance(row, list)]
    if not good:
        return [], chain(head, rows)
    if options.no_header:
        width = Counter(len(row) for _, row in good).most_common(1)[0][0]
        return [str(place + 1) for place in range(width)], chain(head, rows)

    filled = {number: sum(not is_blank([cell]) for cell in row) for number, row in good}
    line, row = good[-1]
    if not is_certain(row, options):
        usual = Counter(filled.values()).most_common(1)[0][0]
        # A title has one cell. A header may have fewer than the data, whose first column is often unnamed.
        wide = [one for one in good if filled[one[0]] >= min(usual, 2)]
        by_position = any(str(name).isdecimal() for name in (*options.text_columns, options.html_column))
        named = [] if by_position else [one for one in wide + good[:1] if has_text(one[1], options)]
        line, row = (named or wide)[0]
    above = [number for number, _ in head if number < line]
    if sum(filled.get(number, 0) >= filled[line] for number in above) > _NOTES:
        raise source.error("this looks like the header, but rows like data stand above it: remove them", line)
    names = names_of(row)
    if not is_certain(row, options):
        _check_not_data(source, line, names, [names_of(row) for number, row in good if number > line])
    if above:
        source.skipped["lines above the header"] += len(above)
    return names, chain((one for one in head if one[0] > line), rows)


def _check_not_data(source: Input, line: int, names: list[object], below: list[list[object]]) -> None:
    """With columns given by position, a forgotten --no-header would lose the first document."""
    try:
        found = columns.find(names, replace(source.options, label=None), strict=False)
    except InvalidOption:
        return
    for place in found.labels:
        if any(row[place : place + 1] == [names[place]] for row in below):
            raise source.error(
                f"{names[place]!r:.60} is a label, so this is no header: give --no-header", line
            )
