import bz2
import gzip
import io
import lzma
import os
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor

import click
import msgpack
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zstandard
from click.testing import CliRunner

from streamfs.cli.file_options import file_options
from streamfs.errors import InvalidFile, InvalidOption
from streamfs.sources.files import FileOptions, FileReader

LINE = b'{"text": "wheat", "label": "grain"}\n'
COMPRESSORS = [gzip.compress, bz2.compress, lzma.compress, zstandard.compress]


@pytest.fixture
def stdin(monkeypatch):
    return lambda data: monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))


@pytest.mark.parametrize("compress", COMPRESSORS)
def test_compression_is_found_in_files_and_on_standard_input(read, write, stdin, compress):
    data = compress(LINE) + compress(LINE * 2)
    stdin(data)
    assert read(write("a", data)).pairs == read("-").pairs == [("wheat", "grain")] * 3


@pytest.mark.parametrize("compress", COMPRESSORS)
def test_a_cut_or_damaged_archive_is_an_error(read, write, compress):
    data = compress(LINE * 100)
    with pytest.raises(InvalidFile, match="cut short"):
        read(write("a", data[:-6]))
    with pytest.raises(InvalidFile):
        read(write("a", data[:12] + b"\xff" * 100))


@pytest.mark.parametrize("filler", [b"x", b"\n"])
def test_a_decompression_bomb_is_refused(read, write, filler):
    with pytest.raises(InvalidFile, match="expands past the limit"):
        read(write("a.jsonl.zst", zstandard.compress(filler * (1 << 20)) * 10_000))


def test_parquet_on_standard_input(read, stdin):
    file = io.BytesIO()
    pq.write_table(pa.table({"text": ["a"], "label": ["x"]}), file)
    stdin(file.getvalue())
    assert read("-").pairs == [("a", "x")]


def flushed_gzip(data):
    packer = zlib.compressobj(wbits=31)
    return packer.compress(data) + packer.flush(zlib.Z_SYNC_FLUSH)


@pytest.mark.parametrize(
    "data",
    [
        LINE,
        flushed_gzip(LINE),
        msgpack.packb({"text": "wheat", "label": "grain"}),
        b"text,label\nwheat,grain\n",
        b"[" + LINE,
    ],
)
def test_standard_input_yields_a_row_before_the_next_arrives(monkeypatch, data):
    output, entry = os.pipe()
    with os.fdopen(output) as pipe, ThreadPoolExecutor(1) as pool, os.fdopen(entry, "wb", 0) as writer:
        monkeypatch.setattr(sys, "stdin", pipe)
        writer.write(data)
        reader = FileReader(["-"])
        message = pool.submit(next, iter(reader)).result(10)
    assert (message.payload["text"], message.stamp, reader.bytes_total) == ("wheat", None, None)


def test_each_run_of_standard_input_has_new_ids(read, stdin):
    ids = set()
    for _ in range(2):
        stdin(LINE * 2)
        ids.update(read("-").ids)
    assert len(ids) == 4


def test_made_ids_survive_an_inserted_row_and_another_spelling_of_the_path(read, write, tmp_path):
    rows = "".join(f"t{number % 1500},x\n" for number in range(2000))
    first = read(write("a.csv", f"text,label\n{rows}")).ids
    assert len(set(first)) == 2000
    write("a.csv", f"text,label\nnew,x\n{rows}")
    (tmp_path / "link.csv").symlink_to("a.csv")
    assert read(tmp_path / "link.csv", tmp_path / "a.csv").ids[1:] == first
    assert not set(first) & set(read(write("b.csv", f"text,label\n{rows}")).ids)


@pytest.mark.parametrize("column", ["id", "url"])
def test_a_repeated_id_in_a_table_is_never_merged_silently(read, write, column):
    path = write("a.csv", f"{column},text,label\nu,a,x\nu,b,x\n")
    assert "--repeated-ids" in read(path).bad["a.csv:3"]
    assert read(path, repeated_ids="replace").ids == read(path, id_column=column).ids == ["u", "u"]
    kept = read(path, repeated_ids="keep").ids
    assert kept[0] == "u" != kept[1]
    assert len(set(read(path, id_column="none").ids)) == 2


def test_a_prefix_keeps_apart_files_that_number_from_one(read, write):
    paths = [write(name, "id,text,label\n1,a,x\n") for name in ("a.csv", "b.csv")]
    assert "--id-prefix" in read(*paths).bad["b.csv:2"]
    assert read(paths[0], id_prefix="a-").ids == ["a-1"]
    assert read(*paths, id_prefix="{file}:").ids == [f"{path.resolve()}:1" for path in paths]


def test_messages_carry_their_place_and_order(write):
    paths = [write(name, LINE + b"\n" + LINE) for name in "ab"]
    os.utime(paths[0], (1000, 1000))
    messages = list(FileReader(paths))
    assert [one.origin for one in messages] == [f"{path}:{line}" for path in paths for line in (1, 3)]
    assert [one.position for one in messages] == [1, 2, 3, 4]
    assert len({one.arrival for one in messages}) == 1
    assert messages[0].stamp == 1_000_000_000


def test_a_missing_path_is_found_before_anything_is_read(write, tmp_path):
    with pytest.raises(InvalidFile, match="absent: No such file"):
        FileReader([write("a", LINE), tmp_path / "absent"])


@pytest.mark.parametrize(
    "wrong", [{"encoding": "hex"}, {"delimiter": "ab"}, {"date_order": "x"}, {"label": " "}]
)
def test_a_wrong_option_is_named(wrong):
    with pytest.raises(InvalidOption, match=next(iter(wrong)).replace("_", "-")):
        FileOptions(**wrong)


def test_a_command_receives_the_options_as_one_argument():
    seen = []

    @click.command()
    @click.argument("path")
    @file_options
    @click.option("--other")
    def command(path, other, file_options):
        seen.append((path, other, file_options))

    CliRunner().invoke(command, "a")
    CliRunner().invoke(command, "a --other b --text-column 1 --text-column 2 --no-header --delimiter tab")
    chosen = FileOptions(text_columns=("1", "2"), no_header=True, delimiter="\t")
    assert seen == [("a", None, FileOptions()), ("a", "b", chosen)]
