"""Writing results. Terms, labels and reasons come from the open web, so here they are made inert."""

import csv
import io
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import islice
from typing import Any

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_FORMULA = ("=", "+", "-", "@", "\t", "\r", "\n")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")


def inert(text: str) -> str:
    """The text with escapes in place of characters that a terminal would act on."""
    return text if text.isprintable() else _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def say(message: str) -> None:
    """One line on standard error."""
    print(f"streamfs: {inert(message)}", file=sys.stderr, flush=True)


def width(text: str) -> int:
    """The columns that a text takes on a terminal."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.1f}" if abs(value) >= 1000 else f"{value:.4g}"
    return "" if value is None else f"{value:,}" if isinstance(value, int) else inert(str(value))


def table_lines(header: Sequence[str], rows: Sequence[Sequence[object]]) -> list[str]:
    """Aligned columns, with numbers to the right."""
    texts = [list(header), *([cell(value) for value in row] for row in rows)]
    widths = [max(map(width, column)) for column in zip(*texts, strict=True)]
    numeric = [any(isinstance(row[i], int | float) for row in rows) for i in range(len(header))]
    return [
        "  ".join(
            " " * (size - width(text)) + text if right else text + " " * (size - width(text))
            for text, size, right in zip(row, widths, numeric, strict=True)
        ).rstrip()
        for row in texts
    ]


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    print("\n".join(table_lines(header, rows)))


def print_json(value: object) -> None:
    import orjson

    text = orjson.dumps(value, option=orjson.OPT_INDENT_2 if sys.stdout.isatty() else None).decode()
    print(_CONTROL.sub(lambda found: found[0] if found[0] == "\n" else f"\\u{ord(found[0]):04x}", text))


def print_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """CSV in which text that a spreadsheet would run as a formula starts with an apostrophe."""
    safe = ([_csv_text(value) if type(value) is str else value for value in row] for row in rows)
    part: list[Sequence[object]] = [header]
    while part:  # Standard output may have no buffer.
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(part)
        sys.stdout.write(text.getvalue())
        part = list(islice(safe, 500))


@lru_cache(maxsize=16_384)
def _csv_text(text: str) -> str:
    return inert(
        f"'{text}" if text.lstrip(" ").startswith(_FORMULA) and not _NUMBER.fullmatch(text) else text
    )


def describe_period(period: dict[str, str] | None) -> str:
    return f", {period['start']} to {period['end']}".replace("T00:00:00Z", "") if period else ""


@contextmanager
def progress(verb: str, share: Callable[[], float | None] = lambda: None) -> Iterator[Callable[[int], None]]:
    """On a terminal, a live count of documents. ``share`` gives the part that is done, if that is known."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns: list[Any] = [
        TextColumn(verb),
        BarColumn(),
        TextColumn("{task.fields[note]}"),
        TimeElapsedColumn(),
    ]
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as display:
        task, total = display.add_task("", total=None, note=""), 0

        def advance(documents: int) -> None:
            nonlocal total
            total += documents
            done = share()
            rate = total / max(display.tasks[0].elapsed or 0, 1e-3)
            note = f"{total:,} documents, {rate:,.0f}/s"
            display.update(
                task, total=None if done is None else 1, completed=min(done or 0, 0.999), note=note
            )

        yield advance
