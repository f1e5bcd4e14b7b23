"""The memory that a workbook would take, found before the library tries to hold it."""

import re
import zipfile
from abc import ABC, abstractmethod
from array import array
from functools import lru_cache, reduce
from typing import IO
from xml.parsers import expat

from streamfs.sources.files.opening import Input, expands

UNPACKED_BYTES = 1 << 30
CELLS = 50_000_000
"""The rectangles from A1 to each sheet's last value. The library holds all of them, at 32 bytes a cell."""

_ADDRESS = re.compile(r"([A-Za-z]{1,7})(\d{1,12})")


def check(source: Input, file: IO[bytes]) -> None:
    with zipfile.ZipFile(file) as archive:
        parts = archive.infolist()
        if not any(part.filename.lower().startswith("xl/") for part in parts):
            raise source.error("a zip archive must be unpacked first, unless it is an xlsx workbook")
        packed, size = sum(part.compress_size for part in parts), sum(part.file_size for part in parts)
        _check_unpacked(source, packed, size)
        strings, cells = _Strings(), 0
        for part in parts:
            if part.filename.lower().endswith("sharedstrings.xml"):
                strings.read(archive.open(part))
        for part in parts:
            if "worksheets/" in part.filename.lower() and not part.filename.lower().endswith(
                (".bin", ".rels")
            ):
                sheet = _Sheet(strings.sizes)
                sheet.read(archive.open(part))
                size, cells = size + sheet.copied, cells + sheet.height * sheet.width
    if cells > CELLS or expands(packed, 8 * cells):
        raise source.error(
            f"it spans more than the limit for its size, with {cells:,} cells from A1 to the last value: "
            "delete any stray cells far from the table, or save it as CSV"
        )
    _check_unpacked(source, packed, size)


def _check_unpacked(source: Input, packed: int, size: int) -> None:
    if size > UNPACKED_BYTES:
        raise source.error(f"it unpacks to more than the limit of {UNPACKED_BYTES >> 30} GiB: save it as CSV")
    source.check_expansion(packed, size)


class _Part(ABC):
    def read(self, content: IO[bytes]) -> None:
        self._parser = parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler = self._start
        with content:
            while chunk := content.read(1 << 20):
                parser.Parse(chunk)

    @abstractmethod
    def _start(self, name: str, attributes: dict[str, str]) -> None: ...


class _Strings(_Part):
    """The bytes of each shared string, with its markup."""

    def __init__(self) -> None:
        self.sizes = array("Q")
        self._begun = 0

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        if name.endswith("si"):
            self._begun, self._parser.EndElementHandler = self._parser.CurrentByteIndex, self._end

    def _end(self, name: str) -> None:
        if name.endswith("si"):
            self.sizes.append(self._parser.CurrentByteIndex - self._begun)


class _Sheet(_Part):
    """A sheet's extent, and the bytes of its shared strings, which the library copies into each cell.

    The extent that a sheet declares may count empty cells, or be absent.
    """

    def __init__(self, sizes: "array[int]") -> None:
        self.height = self.width = self.copied = 0
        self._sizes = sizes
        self._row = self._column = 0
        self._shared = False

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        name = name.rpartition(":")[2]
        if name == "c":
            self._shared = attributes.get("t") == "s"
            if address := _ADDRESS.fullmatch(attributes.get("r", "")):
                self._column, self._row = _column(address[1]), int(address[2])
            else:
                self._column += 1
        elif name in ("v", "is"):
            self.height, self.width = max(self.height, self._row), max(self.width, self._column)
        elif name == "row":
            self._column, self._row = 0, _number(attributes.get("r", "")) or self._row + 1
        self._parser.CharacterDataHandler = self._copy if self._shared and name == "v" else None

    def _copy(self, text: str) -> None:
        if not text.isspace() and (index := _number(text)) < len(self._sizes):
            self.copied += self._sizes[index]


def _number(text: str) -> int:
    return int(text[:20]) if text.isdecimal() else 0


@lru_cache(maxsize=1024)
def _column(letters: str) -> int:
    return reduce(lambda number, letter: 26 * number + ord(letter) - 64, letters.upper(), 0)
