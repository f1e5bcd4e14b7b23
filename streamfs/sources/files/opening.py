"""One input as a stream of bytes: decompressed, counted, and with its format named."""

import codecs
import io
import lzma
import re
import sys
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, Any

from streamfs import limits
from streamfs.errors import InvalidDocument, InvalidFile
from streamfs.sources.files.options import FileOptions

EXPANSION_FROM = 64 << 20
"""A compressed file is refused once it has grown past this size, and to its limit of expansion."""

ROW_COST = 64
"""What a line or value adds to that size. Millions of short ones take far longer than their bytes suggest."""

FENCE = r"```[\w-]*"
REMARK = rf"(?:(?://|#)[^\n]*|{FENCE}[ \t]*)\n|/\*(?s:.*?)\*/"
"""What may stand between JSON rows: a comment, or the fence of a Markdown code block."""
REMARKS = "comments and code fences"

Rows = Iterator[tuple[int, Any]]
"""Each row after its line or record number. A row that cannot be read is an InvalidDocument."""

_CHUNK = 1 << 16
_TEXT_FORMATS = ("jsonl", "json", "csv", "tsv")
_PACKED = (".gz", ".bz2", ".xz", ".zst", ".zstd")
_SUFFIXES = {
    ".jsonl": "jsonl", ".ndjson": "jsonl", ".msgpack": "msgpack", ".mpk": "msgpack", ".csv": "csv",
    ".tsv": "tsv", ".tab": "tsv", ".html": "html", ".htm": "html", ".parquet": "parquet", ".xlsx": "xlsx",
}  # fmt: skip
_SIGNATURES = {b"PAR1\x15": "parquet", b"PK\x03\x04": "xlsx", b"WARC/": "warc"}
_DAMAGE = (OSError, zlib.error, lzma.LZMAError)
_REMARKS = re.compile(rf"(?m)^[ \t]*(?:{REMARK})")
_JSON_OVER_LINES = re.compile(rb'\[\s*(\{|\]|\Z)|\{[ \t]*[\r\n]|\{\s*"[^"]*"\s*:\s*\[\s*(\{|\n)')


def too_large(what: str = "row") -> InvalidDocument:
    return InvalidDocument(f"the {what} is larger than the limit of {limits.MESSAGE_BYTES >> 20} MiB")


def not_text(options: FileOptions) -> str:
    return f"the text is not {options.encoding or 'UTF-8'}: give its --encoding, such as cp1252 or gb18030"


def expands(packed: int, unpacked: int) -> bool:
    return unpacked > max(EXPANSION_FROM, limits.EXPANSION * packed)


def printable(path: str | Path) -> str:
    """A file's name as valid Unicode, which a name on disk need not be."""
    return str(path).encode(errors="backslashreplace").decode()


def text_encoding(head: bytes, options: FileOptions) -> str:
    return options.encoding or ("utf-16" if head[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8")


@dataclass
class Input:
    """A file, or standard input if there is no path."""

    name: str
    path: Path | None
    options: FileOptions
    skipped: Counter[str] = field(default_factory=Counter)
    advance: Callable[[int], None] = lambda size: None
    """Told of the bytes taken from the file."""
    _files: ExitStack = field(default_factory=ExitStack, init=False)

    @property
    def live(self) -> bool:
        """Whether it is a pipe, which can be read only once and may keep the reader waiting."""
        return self.path is None or not self.path.is_file()

    def again(self) -> "Input":
        """The same file for a look ahead, which counts toward nothing."""
        return replace(self, skipped=Counter(), advance=lambda size: None)

    def error(self, cause: str, line: int | None = None) -> InvalidFile:
        return InvalidFile(f"{self.name}:{line}: {cause}" if line else f"{self.name}: {cause}")

    def check_expansion(self, packed: int, unpacked: int, advice: str = "save it as CSV") -> None:
        if expands(packed, unpacked):
            raise self.error(f"it expands past the limit of {limits.EXPANSION} times its size: {advice}")

    @contextmanager
    def open(self) -> Iterator[tuple[str, io.BufferedReader]]:
        """The name of the format, and the content. Text formats come as UTF-8 with no byte-order mark."""
        self._try_start()
        with self._chunks() as content:
            head, chunks = _peek(content)
            encoding = text_encoding(head, self.options)
            kind = self.options.input_format or self._format(head, encoding)
            if kind in _TEXT_FORMATS:
                if encoding != "utf-8":
                    chunks = (text.encode() for text in codecs.iterdecode(chunks, encoding))
                chunks = chain([next(chunks, b"").removeprefix(codecs.BOM_UTF8)], chunks)
            if kind in ("json", "jsonl"):
                chunks = _line_feeds(chunks)
            yield kind, io.BufferedReader(_Stream(chunks), _CHUNK)

    def start(self, size: int) -> bytes:
        """The content, up to this many bytes."""
        with self._chunks() as chunks:
            return io.BufferedReader(_Stream(chunks)).read(size)

    def seekable(self, stream: io.BufferedReader, signature: bytes) -> IO[bytes]:
        """For a format with its index at the end: the file, or a copy if it is compressed or a pipe."""
        if self.path and not self.live:
            file = self._files.enter_context(self.path.open("rb"))
            if file.peek().startswith(signature):
                return file
        import shutil
        import tempfile

        copy = self._files.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        shutil.copyfileobj(stream, copy)
        copy.seek(0)
        return copy

    def _try_start(self) -> None:
        """Refuse a file that expands hugely from its start before any of its rows is counted."""
        if self.path and not self.live:
            with suppress(EOFError, *_DAMAGE), self.path.open("rb") as file:  # Reading it reports those.
                for _ in self.again()._unpacked(
                    io.BytesIO(file.read(2 * EXPANSION_FROM // limits.EXPANSION))
                ):
                    pass

    @contextmanager
    def _chunks(self) -> Iterator[Iterator[bytes]]:
        try:
            with ExitStack() as self._files:
                yield self._unpacked(
                    self._files.enter_context(self.path.open("rb")) if self.path else sys.stdin.buffer
                )
        except UnicodeError as error:
            raise self.error(not_text(self.options)) from error
        except EOFError as error:
            raise self.error("the compressed data is cut short") from error
        except _DAMAGE as error:
            raise self.error(f"cannot be read: {getattr(error, 'strerror', None) or error}") from error

    def _format(self, head: bytes, encoding: str) -> str:
        for signature, kind in _SIGNATURES.items():
            if head.startswith(signature):
                return kind
        if head.startswith(b"\xd0\xcf\x11\xe0") or head[257:262] == b"ustar":
            raise self.error("a tar archive must be unpacked, and an xls or locked workbook saved as xlsx")
        name = Path(self.name.lower())
        named = _SUFFIXES.get((name.with_suffix("") if name.suffix in _PACKED else name).suffix)
        if named and named != "jsonl":
            return named
        text = head[:4096].decode(encoding, "replace").replace("\r", "\n").lstrip("\ufeff \t\n")
        start = _REMARKS.sub("", text).lstrip().encode()
        if _JSON_OVER_LINES.match(start) and not (named and start.startswith(b'{"')):
            return "json"
        if named or not text or start.startswith((b"{", b"[{")) or ".json" in name.suffixes:
            return "jsonl"
        return "msgpack" if 0x80 <= head[0] <= 0x9F or 0xDC <= head[0] <= 0xDF else "csv"

    def _unpacked(self, file: Any) -> Iterator[bytes]:
        taken = given = lines = 0

        def read() -> bytes:
            nonlocal taken
            chunk: bytes = file.read1(_CHUNK)
            taken += len(chunk)
            self.advance(len(chunk))
            return chunk

        for chunk in _decompressed(*_peek(iter(read, b""))):
            given += len(chunk)
            if given > 8 * taken:  # more than ordinary text is compressed
                lines += max(chunk.count(b"\n"), chunk.count(b"\r"))
                self.check_expansion(taken, given + ROW_COST * lines, "decompress it first")
            yield chunk


def _line_feeds(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """The same text, with every line ended by a line feed alone."""
    after_return = False
    for chunk in filter(None, chunks):
        rest = chunk.removeprefix(b"\n") if after_return else chunk
        after_return = chunk.endswith(b"\r")
        yield rest.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in rest else rest


def _peek(chunks: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    """Enough of the start to tell its format, without waiting for more than one row; and all the chunks."""
    head = b""
    for chunk in chunks:
        head += chunk
        if len(head.lstrip()) >= 8 or len(head) >= _CHUNK:
            break
    return head, chain([head], chunks)


def _decompressed(head: bytes, chunks: Iterator[bytes]) -> Iterator[bytes]:
    module: Any
    if head.startswith(b"\x1f\x8b"):
        import gzip as module
    elif head.startswith(b"BZh") and head[4:7] in (b"1AY", b"\x17rE"):
        import bz2 as module
    elif head.startswith(b"\xfd7zXZ"):
        module = lzma
    else:
        skippable = head[1:4] == b"\x2a\x4d\x18"  # pzstd starts with such a frame
        yield from _zstd(chunks) if head.startswith(b"\x28\xb5\x2f\xfd") or skippable else chunks
        return
    with module.open(_Stream(chunks)) as file:
        yield from iter(partial(file.read1, _CHUNK), b"")


def _zstd(chunks: Iterator[bytes]) -> Iterator[bytes]:
    # The library's own reader takes a file that is cut short for a whole one.
    import zstandard

    context = zstandard.ZstdDecompressor()
    frame = None
    try:
        for chunk in chunks:
            for start in range(0, len(chunk), 1024):  # 1 KiB expands to 32 MiB at most
                data = chunk[start : start + 1024]
                while data:
                    frame = frame or context.decompressobj()
                    yield frame.decompress(data)
                    data, frame = (frame.unused_data, None) if frame.eof else (b"", frame)
    except zstandard.ZstdError as error:
        raise OSError(str(error)) from error
    if frame:
        raise EOFError


class _Stream(io.RawIOBase):
    """Chunks as a file whose reads return as soon as there is anything."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = filter(None, chunks)
        self._rest = memoryview(b"")
        self._given = 0

    def tell(self) -> int:
        return self._given

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        rest = self._rest or memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(rest))
        buffer[:size] = rest[:size]
        self._rest = rest[size:]
        self._given += size
        return size
