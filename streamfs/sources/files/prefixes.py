"""Labels from a table of URL prefixes."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from streamfs.errors import InvalidDocument
from streamfs.sources.files import columns, header, table
from streamfs.sources.files.opening import FENCE, Input
from streamfs.sources.files.options import FileOptions

_URL = re.compile(r"(?:https?://)?([^/?#]*)/?(.*)", re.IGNORECASE | re.DOTALL)
_PREFIX_NAMES = ("prefix", "urlprefix", "url", "urls", "prefixes", "site", "domain", "host")


class UrlLabels:
    """The longest prefix wins. ``http`` and ``https`` are alike, and a prefix's host must match in full."""

    def __init__(self, prefixes: str | Path | Mapping[str, str | Sequence[str]]) -> None:
        self._labels: dict[str, list[str]] = {}
        for prefix, labels in prefixes.items() if isinstance(prefixes, Mapping) else _read(Path(prefixes)):
            known = self._labels.setdefault(_key(prefix.strip().removesuffix("*")), [])
            known.extend([labels] if isinstance(labels, str) else labels)
        self._lengths = sorted({len(key) for key in self._labels}, reverse=True)

    def find(self, url: str) -> list[str] | None:
        key = _key(url)
        return next(filter(None, (self._labels.get(key[:length]) for length in self._lengths)), None)


def _key(url: str) -> str:
    """People write ``café`` where a crawler has ``caf%C3%A9``, or in a host, ``xn--caf-dma``."""
    host, rest = _URL.findall(url.strip())[0]
    if not host.isascii():
        with suppress(UnicodeError):
            host = host.encode("idna").decode()
    return f"{host.lower()}/{unicodedata.normalize('NFC', unquote(rest, errors='surrogateescape'))}"


def _read(path: Path) -> Iterator[tuple[str, list[str]]]:
    """Rows of a prefix and its labels, below an optional header."""
    source = Input(str(path), path, FileOptions(no_header=True))
    rows = list(_rows(source))
    column, wanted = (
        min((next(at for at, cell in enumerate(row) if cell) for _, row in rows), default=0),
        None,
    )
    for index, (number, cells) in enumerate(rows[: header.HEAD]):
        names = [columns.normal(cell) for cell in cells]
        places = [place for place, name in enumerate(names) if name in _PREFIX_NAMES]
        if places and not any("." in name or "/" in name for name in names):
            column, rows = places[0], rows[index + 1 :]
            wanted = _label_columns(source, number, names, column)
            break
    if not rows:
        raise source.error("it holds no URL prefixes")
    for number, cells in rows:
        labels = [
            cell for place, cell in enumerate(cells) if place != column and place in (wanted or [place])
        ]
        if not (any(cells[column : column + 1]) and any(labels)):
            raise source.error(f"a row needs a URL prefix and a label, and this has {cells!r:.200}", number)
        yield cells[column], list(filter(None, labels))


def _rows(source: Input) -> Iterator[tuple[int, list[str]]]:
    with source.open() as (kind, stream):
        if kind not in ("csv", "tsv", "xlsx"):
            raise source.error("--url-labels needs a CSV, TSV or xlsx table of URL prefixes and labels")
        for number, row in table.cells(source, kind, stream)[1]:
            if isinstance(row, InvalidDocument):
                raise source.error(str(row), number)
            cells = [table.plain(cell).strip() for cell in row]
            first = next(filter(None, cells), "#")
            if not first.startswith("#") and not re.fullmatch(FENCE, first):
                yield number, first.split(None, 1) if len(cells) == 1 else cells


def _label_columns(source: Input, line: int, names: list[str], column: int) -> list[int] | None:
    """Their positions, or None for every cell but the prefix."""
    others = {
        place: name.rstrip("0123456789") for place, name in enumerate(names) if name and place != column
    }
    if len(others) <= 1:
        return None
    for usual in columns.LABEL_NAMES:
        if places := [place for place, name in others.items() if name in usual]:
            return places
    raise source.error("several columns could hold the labels: name each one that does 'label'", line)
