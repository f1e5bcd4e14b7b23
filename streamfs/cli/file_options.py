"""The options of every command that reads files."""

import functools
from collections.abc import Callable
from typing import Any

import click

# Flag, what follows it (nothing, for a switch), help.
_OPTIONS = (
    ("--text-column", "X", "Column with the text: a name, or a position from 1. Repeat it to join several."),
    ("--html-column", "X", "Column with HTML pages."),
    ("--label-column", "X", "Column with the labels."),
    ("--id-column", "X", "Column with the ids, or none."),
    ("--time-column", "X", "Column with the times, or none."),
    ("--no-header", "", "The first row is data. Give the columns by position."),
    ("--label", "LABEL", "One label for every document."),
    ("--url-labels", "FILE", "Label pages from a table of URL prefixes and labels."),
    ("--label-separator", "TEXT", "What stands between several labels in one cell, or none."),
    ("--nested-labels", "", "In a folder, label a file by its whole subfolder, such as sci/space."),
    ("--id-prefix", "TEXT", "Put this before each id that a file gives. {file} stands for the file's path."),
    ("--repeated-ids", "replace|keep", "Rows of a table that share an id: count the newest, or all."),
    ("--date-order", "dmy|mdy|ymd", "How to read dates such as 01/02/2026."),
    (
        "--input-format",
        "NAME",
        "jsonl, json, msgpack, csv, tsv, parquet, xlsx, warc or html. Found if not given.",
    ),
    ("--delimiter", "CHAR", "What stands between cells: one character, or tab. Found if not given."),
    ("--encoding", "NAME", "Text encoding, such as cp1252 or gb18030.  [default: UTF-8]"),
    ("--sheet", "X", "Sheet of a workbook: a name, or a position from 1."),
)


def file_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options to a command, which receives them as one argument, ``file_options``."""
    names = {flag: flag[2:].replace("-", "_") for flag, _, _ in _OPTIONS} | {"--text-column": "text_columns"}

    @functools.wraps(command)
    def gather(*args: Any, **kwargs: Any) -> Any:
        from streamfs.sources.files import FileOptions

        # Prefixed, so that the command's own parameters can have any name.
        given = {name: value for name in names.values() if (value := kwargs.pop(f"file_{name}")) is not None}
        return command(*args, file_options=FileOptions(**given), **kwargs)

    for flag, metavar, text in reversed(_OPTIONS):
        kind: dict[str, Any] = {"metavar": metavar} if metavar else {"is_flag": True}
        click.option(flag, f"file_{names[flag]}", multiple=flag == "--text-column", help=text, **kind)(gather)
    return gather
