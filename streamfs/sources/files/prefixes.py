"""Labels from a table of URL prefixes."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from streamfs.errors import InvalidDocument
from streamfs.sources.files import columns, table
from streamfs.sources.files.opening import Input
from streamfs.sources.files.options import FileOptions

_URL = re.compile(r"(?:https?://)?([^/?#]*)/?(.*)", re.IGNORECASE | re.DOTALL)
_PREFIX_NAMES = ("prefix", "urlprefix", "url", "urls", "prefixes", "site", "domain", "host")


class UrlLabels:
    """The longest prefix wins. ``http`` and ``https`` are alike, and a prefix's host must match in full."""

    def __init__(self, prefixes: str | Path | Mapping[str, str | Sequence[str]]) -> None:
        self._labels: dict[str, list[str]] = {}
        for prefix, labels in prefixes.items() if isinstance(prefixes, Mapping) else _read(Path(prefixes)):
            self._labels.setdefault(_key(prefix), []).extend([labels] if isinstance(labels, str) else labels)
        self._lengths = sorted({len(key) for key in self._labels}, reverse=True)

    def find(self, url: str) -> list[str] | None:
        key = _key(url)
        return next(filter(None, (self._labels.get(key[:length]) for length in self._lengths)), None)


def _key(url: str) -> str:
    host, rest = _URL.findall(url.strip())[0]
    return f"{host.lower()}/{rest}"


def _read(path: Path) -> Iterator[tuple[str, list[str]]]:
    """Rows of a prefix and its labels, below an optional header."""
    source = Input(str(path), path, FileOptions(no_header=True))
    column, count = 0, 0
    with source.open() as (kind, stream):
        if kind not in ("csv", "tsv", "xlsx"):
            raise source.error("--url-labels needs a CSV, TSV or xlsx table of URL prefixes and labels")
        for number, row in table.cells(source, kind, stream)[1]:
            if isinstance(row, InvalidDocument):
                raise source.error(str(row), number)
            cells = [text for cell in row if (text := table.plain(cell).strip())]
            cells = cells[0].split(None, 1) if len(cells) == 1 else cells
            if not cells or cells[0].startswith("#"):
                continue
            named = [columns.normal(cell) in _PREFIX_NAMES for cell in cells]
            if not count and any(named) and not any("." in cell for cell in cells):
                column = named.index(True)
                continue
            if len(cells) < max(2, column + 1):
                raise source.error("a row needs a URL prefix and a label", number)
            count += 1
            yield cells.pop(column), cells
    if not count:
        raise source.error("it holds no URL prefixes")
