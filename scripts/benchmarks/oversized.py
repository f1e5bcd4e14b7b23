"""Small files that go past a stated limit, and a way to give one to streamfs under a memory cap, on Linux."""

import bz2
import gzip
import io
import lzma
import struct
import subprocess
import sys
import time
import zipfile
from collections.abc import Callable, Iterable
from itertools import chain, repeat
from pathlib import Path
from typing import Any, NamedTuple

import msgpack
import openpyxl
import orjson
import pyarrow as pa
import pyarrow.parquet as pq
import zstandard

from streamfs import limits
from streamfs.settings import Settings

MIB = 1 << 20
CAP = 1024 * MIB
"""The most that the process may allocate. Past it, an allocation fails."""

_CAPPED = f"""
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, ({CAP}, {CAP}))
from streamfs.cli import main
try:
    main(sys.argv[1:])
finally:
    print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


class Case(NamedTuple):
    file: str
    make: Callable[[], bytes]
    cause: str
    """What the refusal must say."""
    command: tuple[str, ...] = ("ingest",)


class Outcome(NamedTuple):
    status: int
    errors: str
    seconds: float
    peak: int
    """Resident bytes, or 0 if the process crashed."""


def run(case: Case, folder: Path, *options: str) -> Outcome:
    (folder / case.file).write_bytes(case.make())
    line = [sys.executable, "-c", _CAPPED, *case.command, case.file, *options]
    start = time.perf_counter()
    done = subprocess.run(line, cwd=folder, capture_output=True, text=True, timeout=120)
    peak = done.stdout.split()[-1] if done.stdout else "0"
    return Outcome(done.returncode, done.stderr, time.perf_counter() - start, int(peak) << 10)


def line(**fields: Any) -> bytes:
    return orjson.dumps({"text": "wheat", "label": "grain", **fields}) + b"\n"


def page(html: str) -> bytes:
    return line(text=None, html=html)


def members(compress: Callable[[bytes], bytes], start: bytes, filler: bytes, mebibytes: int = 4096) -> bytes:
    """A compressed file of many members: the start, and then the filler over and over."""
    return compress(start) + compress(filler * (4 * MIB // len(filler))) * (mebibytes // 4)


def frame(parts: Iterable[bytes]) -> bytes:
    compressor = zstandard.ZstdCompressor(level=1, write_checksum=True).compressobj()
    return b"".join(map(compressor.compress, parts)) + compressor.flush()


def response(headers: bytes, body: bytes = b"", size: int = 0) -> bytes:
    """A WARC record, or with a size, the start of one whose body has that many bytes."""
    block = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n" + headers + b"\r\n" + body
    return (
        b"WARC/1.0\r\nWARC-Type: response\r\nWARC-Target-URI: http://example.org/\r\n"
        b"Content-Type: application/http; msgtype=response\r\n"
        b"Content-Length: %d\r\n\r\n%b%b" % (len(block) + size, block, b"" if size else b"\r\n\r\n")
    )


def workbook(rows: Iterable[bytes], shared: bytes = b"") -> bytes:
    """A text and a label column over these rows of XML, with one shared string."""
    book, plain, packed = openpyxl.Workbook(), io.BytesIO(), io.BytesIO()
    book.save(plain)
    names = b'<row r="1">%b%b</row>' % (cell("A1", b"text"), cell("B1", b"label"))
    parts = {
        "xl/worksheets/sheet1.xml": chain(
            [b"<worksheet><sheetData>", names], rows, [b"</sheetData></worksheet>"]
        ),
        "xl/sharedStrings.xml": [b"<sst><si><t>%b</t></si></sst>" % shared],
    }
    with zipfile.ZipFile(plain) as old, zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as new:
        for name, chunks in ({name: [old.read(name)] for name in old.namelist()} | parts).items():
            with new.open(name, "w") as part:
                part.writelines(chunks)
    return packed.getvalue()


def cell(place: str, text: bytes) -> bytes:
    return b'<c r="%b" t="inlineStr"><is><t>%b</t></is></c>' % (place.encode(), text)


def parquet(name: str, column: Any, **options: Any) -> bytes:
    file = io.BytesIO()
    table = pa.table({name: column, "label": pa.repeat("grain", len(column))})
    pq.write_table(table, file, compression="zstd", store_schema=False, write_statistics=False, **options)
    return file.getvalue()


def repeated(text: str, rows: int) -> Any:
    return pa.DictionaryArray.from_arrays(pa.repeat(pa.scalar(0, pa.int32()), rows), [text])


def export(*parts: Iterable[bytes]) -> bytes:
    return frame(chain([msgpack.packb(["streamfs", 1, Settings.create().to_dict()])], *parts))


def array(length: int) -> bytes:
    return b"\xdd" + struct.pack(">I", length)


def packed(name: str, value: bytes) -> bytes:
    """A msgpack document with one more field, which is already encoded."""
    return b"\x83" + b"".join(map(msgpack.packb, ("text", "wheat", "label", "grain", name))) + value


_OPEN = b'{"label": "grain", "text": "'
_CRAWL, _IMPORT = ("ingest", "--label", "grain"), ("import",)
_LARGE, _EXPANDS = "larger than the limit of 16 MiB", "expands past the limit"
_PAST = limits.MESSAGE_BYTES + 1
_DOCUMENTS = b"\x92" + msgpack.packb("documents")

CASES = {
    "row, JSON Lines": Case("a.jsonl", lambda: line(text="a" * 4 * _PAST), _LARGE),
    "row, JSON": Case("a.json", lambda: b"[%b]" % line(text="a" * 4 * _PAST), _LARGE),
    "row, msgpack": Case("a.msgpack", lambda: packed("more", msgpack.packb("a" * 5 * _PAST)), _LARGE),
    "row, CSV": Case("a.csv", lambda: b"text,label\n%b,grain\n" % (b"a" * 4 * _PAST), _LARGE),
    "page": Case("a.html", lambda: b"<p>" + b"a" * 4 * _PAST, _LARGE, _CRAWL),
    "id": Case("a.jsonl", lambda: line(id="a" * (limits.ID_BYTES + 1)), "the id is longer than the limit"),
    "labels": Case("a.jsonl", lambda: line(label=list(range(1_000_000))), "1,000,000 labels"),
    "label": Case("a.jsonl", lambda: line(label="a" * 8 * MIB), "a label is longer than the limit"),
    "token": Case("a.jsonl", lambda: line(tokens=["a" * (limits.TOKEN_BYTES + 1)]), "a token is longer"),
    "terms times labels": Case(
        "a.jsonl",
        lambda: line(text=" ".join(map(hex, range(1_000_000))), label=list(range(999))),
        "terms times its labels",
    ),
    "future time": Case("a.jsonl", lambda: line(time="9999-01-01"), "in the future"),
    "columns": Case("a.csv", lambda: b"text,label" + b",ab" * 5_000_000, "100,000 columns"),
    "columns, below the header": Case(
        "a.csv", lambda: b"text,label\nwheat,grain\n" + b"ab," * 5_000_000, "2 cells are expected"
    ),
    "gzip, one row of 4 GiB": Case("a.jsonl.gz", lambda: members(gzip.compress, _OPEN, b"a"), _EXPANDS),
    "gzip, 4 GiB of empty lines": Case("a.jsonl.gz", lambda: members(gzip.compress, line(), b"\n"), _EXPANDS),
    "bzip2, one row of 4 GiB": Case("a.jsonl.bz2", lambda: members(bz2.compress, _OPEN, b"a"), _EXPANDS),
    "xz, one row of 4 GiB": Case("a.jsonl.xz", lambda: members(lzma.compress, _OPEN, b"a"), _EXPANDS),
    "zstd, one row of 2 GiB": Case(
        "a.jsonl.zst", lambda: frame([_OPEN, *repeat(b"a" * MIB, 2048)]), _EXPANDS
    ),
    "zstd, 4 GiB of short rows": Case(
        "a.csv.zst", lambda: members(zstandard.compress, b"text,label\n", b"a,b\n"), _EXPANDS
    ),
    "zstd, 4 GiB of msgpack nulls": Case(
        "a.msgpack.zst", lambda: members(zstandard.compress, packed("more", b"\1"), b"\xc0"), _EXPANDS
    ),
    "zstd, 4 GiB of JSON objects": Case(
        "a.json.zst", lambda: members(zstandard.compress, b"[" + line(), b",{}"), _EXPANDS
    ),
    "xlsx, a sheet of 256 MiB": Case("a.xlsx", lambda: workbook(repeat(b" " * MIB, 256)), _EXPANDS),
    "xlsx, one far cell": Case(
        "a.xlsx", lambda: workbook([b'<row r="1048576">%b</row>' % cell("XFD1048576", b"a")]), "spans more"
    ),
    "xlsx, a far cell with no address": Case(
        "a.xlsx",
        lambda: workbook([b'<row r="1048576">%b</row>' % (b"<c><v>1</v></c>" * 16_000)]),
        "spans more",
    ),
    "xlsx, 8 MiB shared by 1,000 cells": Case(
        "a.xlsx", lambda: workbook(repeat(b'<row><c t="s"><v>0</v></c></row>', 1000), b"a" * 8 * MIB), "limit"
    ),
    "Parquet, one cell of 256 MiB": Case("a.parquet", lambda: parquet("text", ["a" * 256 * MIB]), "limit"),
    "Parquet, the same among 100 rows": Case(
        "a.parquet", lambda: parquet("text", ["a" * 256 * MIB, *"b" * 99]), "limit"
    ),
    "Parquet, 15 MiB shared by 1,000 rows": Case(
        "a.parquet",
        lambda: parquet("text", repeated("a" * 15 * MIB, 1000), dictionary_pagesize_limit=64 * MIB),
        _EXPANDS,
    ),
    "Parquet, 20 million equal rows": Case(
        "a.parquet", lambda: parquet("text", repeated("wheat", 20_000_000)), _EXPANDS
    ),
    "Parquet, 30 million tokens in a row": Case(
        "a.parquet",
        lambda: parquet("tokens", pa.ListArray.from_arrays([0, 30_000_000], repeated("ab", 30_000_000))),
        "limit",
    ),
    "WARC, a record of 4 GiB": Case(
        "a.warc.gz", lambda: members(gzip.compress, response(b"", size=4096 * MIB), b"a"), _EXPANDS, _CRAWL
    ),
    "WARC, a gzip body of 1 GiB": Case(
        "a.warc",
        lambda: response(b"Content-Encoding: gzip\r\n", members(gzip.compress, b"a" * 2 * _PAST, b"a", 1024)),
        _LARGE,
        _CRAWL,
    ),
    "WARC, a zstd body of 2 GiB": Case(
        "a.warc",
        lambda: response(b"Content-Encoding: zstd\r\n", frame(repeat(b"a" * MIB, 2048))),
        _LARGE,
        _CRAWL,
    ),
    "WARC, a header of 4 GiB": Case(
        "a.warc.gz", lambda: members(gzip.compress, b"WARC/1.0\r\nWARC-Type: ", b"a"), "limit", _CRAWL
    ),
    "export, one value of 2 GiB": Case(
        "a.streamfs",
        lambda: export([_DOCUMENTS, b"\xc6\x80\0\0\0"], repeat(bytes(MIB), 2048)),
        "limit",
        _IMPORT,
    ),
    "export, 2 GiB of nested arrays": Case(
        "a.streamfs",
        lambda: export([_DOCUMENTS, array(2048)], repeat(array(MIB) + b"\x90" * MIB, 2048)),
        "limit",
        _IMPORT,
    ),
    "export, 2 GiB of vocabularies": Case(
        "a.streamfs",
        lambda: export(repeat(msgpack.packb(["vocabulary", b"a", bytes(MIB)]), 2048)),
        "limit",
        _IMPORT,
    ),
    "export, nested a million deep": Case(
        "a.streamfs", lambda: export([_DOCUMENTS, b"\x91" * 1_000_000]), "damaged", _IMPORT
    ),
    "HTML, nested a million deep": Case(
        "a.jsonl", lambda: page("<div>" * 1_000_000), "deeper than the limit"
    ),
    "HTML, nested tables": Case("a.jsonl", lambda: page("<table><td>" * 200_000), "deeper than the limit"),
    "HTML, end tags that close nothing": Case(
        "a.jsonl", lambda: page("<span><div></span></b>" * 500_000), "deeper than the limit"
    ),
    "HTML, end tags in comments": Case(
        "a.jsonl", lambda: page("<div><!--</div>-->" * 200_000), "deeper than the limit"
    ),
    "HTML, end tags in attributes": Case(
        "a.jsonl", lambda: page("<div title='</div>'>" * 200_000), "deeper than the limit"
    ),
    "HTML, unclosed formatting": Case(
        "a.jsonl",
        lambda: page("<p>" + "".join(f"<b id={n}>" for n in range(1000)) + "<p>a" * 200_000),
        "unclosed formatting",
    ),
    "HTML, a copied attribute of 4 MiB": Case(
        "a.jsonl", lambda: page(f"<p><b title='{'a' * 4 * MIB}'>" + "<p>a" * 2000), "unclosed formatting"
    ),
    "HTML, a million attributes": Case(
        "a.jsonl", lambda: page(f"<p {' '.join(map(hex, range(1_000_000)))}>"), "10,000 attributes"
    ),
    "JSON Lines, nested 8 million deep": Case(
        "a.jsonl", lambda: line() + b"[" * 8 * MIB, "nested too deeply"
    ),
    "JSON, nested 8 million deep": Case(
        "a.json", lambda: b"[%b," % line() + b"[" * 8 * MIB, "nested too deeply"
    ),
    "msgpack, nested 8 million deep": Case(
        "a.msgpack", lambda: packed("more", b"\x91" * 8 * MIB + b"\1"), "nested too deeply"
    ),
    "msgpack, 15 million arrays in a row": Case(
        "a.msgpack", lambda: packed("labels", array(15 * MIB) + b"\x90" * 15 * MIB), "limit"
    ),
    "JSON Lines, 5 million arrays in a row": Case(
        "a.jsonl", lambda: b'{"text": "a", "labels": [%b[]]}' % (b"[]," * 5 * MIB), "limit"
    ),
}
