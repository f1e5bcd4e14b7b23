import json
from datetime import UTC, datetime

import msgpack
import pytest

from streamfs import limits
from streamfs.errors import InvalidFile

ROWS = [{"id": "a", "text": "wheat [rose]", "labels": ["grain"]}, {"id": "b", "text": "café", "label": 1.0}]
PAIRS = [("wheat [rose]", "grain"), ("café", "1")]


def lines(*rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


@pytest.mark.parametrize(
    "content",
    [
        lines(*ROWS),
        "\ufeff\r\n" + lines(*ROWS).replace("\n", "\r\n\r\n").rstrip(),
        lines(*ROWS).encode("utf-16"),
        lines(*({name.upper(): value for name, value in row.items()} for row in ROWS)),
        lines(*ROWS).replace("\n", "\r"),
        lines(*ROWS).replace("\n", ",\n"),
        f"```jsonl\n// exported\n{lines(ROWS[0])}# more\n/* and */\n{lines(ROWS[1])}```",
        f"```json\n/* exported\ntoday */\n[\n// first\n{lines(ROWS[0])},{lines(ROWS[1])}]\n```",
        json.dumps(ROWS),
        json.dumps(ROWS, indent=2),
        json.dumps({"data": ROWS}),
        json.dumps({"version": 1, "data": ROWS}, indent=2),
        "".join(json.dumps(row, indent=2) for row in ROWS),
        b"".join(map(msgpack.packb, ROWS)),
        msgpack.packb(ROWS),
    ],
)
def test_every_layout_gives_the_same_documents(read, write, content):
    result = read(write("export", content))
    assert (result.pairs, result.ids, result.bad) == (PAIRS, ["a", "b"], {})


@pytest.mark.parametrize("encode", [json.dumps, msgpack.packb])
def test_rows_that_straddle_chunks_are_whole(read, write, encode):
    rows = [{"text": "é" * (number * 997 % 5000), "label": "x"} for number in range(200)]
    rows.insert(100, {"text": "long " * 200_000, "label": "x"})
    assert read(write("export", encode(rows))).pairs == [(row["text"], "x") for row in rows]


def test_bad_lines_are_reported_and_the_rest_is_read(read, write):
    bad = b'{"text": \n[1]\n{"text": "caf\xe9"}\n{"label": "x"}\n' + b"[" * 100_000 + b"\n"
    result = read(write("a.jsonl", lines(ROWS[0]).encode() + bad + lines(ROWS[1]).encode()))
    assert result.pairs == PAIRS
    causes = ["not valid JSON", "not list", "--encoding", "no text", "nested too deeply"]
    assert list(result.bad) == [f"a.jsonl:{number}" for number in range(2, 7)]
    assert all(cause in reason for cause, reason in zip(causes, result.bad.values(), strict=True))


@pytest.mark.parametrize("depth", [500, 600, 1020, 1023])
def test_a_deeply_nested_field_can_be_published_or_is_refused(write, depth):
    from streamfs.sources.files import FileReader

    row = '{"id": "c", "text": "t", "labels": ' + "[" * depth + "]" * depth + "}\n"
    for message in FileReader([write("a.jsonl", lines(ROWS[0]) + row)]):
        assert isinstance(message.payload, Exception) or msgpack.packb(message.payload)


def test_comments_are_counted_and_lines_keep_their_numbers(read, write):
    first = "// ".ljust((1 << 16) - 1, "x")  # so that a chunk ends between CR and LF
    result = read(write("a.jsonl", f"{first}\r\n{json.dumps(ROWS[0])}\roops\r\n"))
    assert (list(result.bad), result.skipped) == (["a.jsonl:3"], {"comments and code fences": 1})


def test_nan_is_a_missing_value(read, write):
    assert read(write("a.jsonl", lines(ROWS[0], {"text": "t", "label": float("nan")}))).pairs[1] == ("t",)


@pytest.mark.parametrize("join", [lambda rows: lines(*rows), lambda rows: b"".join(map(msgpack.packb, rows))])
def test_a_row_past_the_limit_is_refused_alone(read, write, monkeypatch, join):
    monkeypatch.setattr(limits, "MESSAGE_BYTES", 100_000)
    result = read(write("a", join([ROWS[0], {"text": "x" * 250_000}, ROWS[1]])))
    assert result.pairs == PAIRS
    assert "larger than the limit" in result.bad["a:2"]


def test_broken_json_names_its_line(read, write):
    with pytest.raises(InvalidFile, match=r"a\.json:3: not valid JSON"):
        read(write("a.json", '[\n{"text": "a", "label": "x"},\n{"text": oops}]'))
    with pytest.raises(InvalidFile, match="cut short"):
        read(write("a.json", json.dumps(ROWS)[:-1]))


def test_msgpack_goes_on_after_a_bad_row_and_reports_a_cut(read, write):
    dated = msgpack.packb(
        {"text": "t", "label": "x", "time": datetime(2020, 1, 1, tzinfo=UTC)}, datetime=True
    )
    result = read(write("a.msgpack", b"\x81\xa4text\xa1\xff" + dated + dated[:-3]))
    assert [one.time for one in result.documents] == [1_577_836_800_000_000]
    assert list(result.bad) == ["a.msgpack:1", "a.msgpack:3"]


def test_a_row_without_a_label_does_not_borrow_another_field(read, write):
    path = write(
        "a.jsonl", lines({"text": "a", "category": "c"}, {"text": "b", "category": "c", "label": "x"})
    )
    assert read(path).pairs == [("a",), ("b", "x")]


def test_options_name_the_fields(read, write):
    path = write("a.jsonl", lines({"h": "Oil", "b": "fell", "k": "a|b", "n": 7}))
    result = read(path, text_columns=["h", "b"], label_column="k", label_separator="|", id_column="n")
    assert (result.pairs, result.ids) == ([("Oil\nfell", "a", "b")], ["7"])
    with pytest.raises(InvalidFile, match="--label-column is 'kind'"):
        read(path, text_columns=["h"], label_column="kind")


def test_a_file_with_no_labels_or_no_text_names_its_fields(read, write):
    with pytest.raises(InvalidFile, match=r"--label-column.*'text', 'genre'"):
        read(write("a.jsonl", lines({"text": "a", "genre": "x"})))
    with pytest.raises(InvalidFile, match="no row has a label"):
        read(write("a.jsonl", lines({"text": "a", "labels": [" "]})))
    with pytest.raises(InvalidFile, match=r"--text-column.*'prose', 'label'"):
        read(write("a.jsonl", lines({"prose": "a", "label": "x"})))


def test_a_file_of_deletes_needs_no_text_or_labels(read, write):
    (gone,) = read(write("a.jsonl", lines({"id": 1, "delete": True})), id_prefix="p").documents
    assert (gone.id, gone.delete) == ("p1", True)
