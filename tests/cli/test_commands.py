import csv
import gzip
import json
import os
import pty
import subprocess
import sys

import msgpack
import pytest

DOCUMENTS = [
    {"id": f"{label}{n}", "text": f"{text} shared", "labels": [label]}
    for label, text in (("a", "wheat 小麦"), ("b", "orbit"))
    for n in range(3)
]
LINES = "".join(json.dumps(one) + "\n" for one in DOCUMENTS)


@pytest.fixture
def filled(collection):
    collection.add_many(DOCUMENTS)
    return collection


def test_publish_consume_and_rank(command, tmp_path):
    (tmp_path / "news.msgpack.gz").write_bytes(gzip.compress(b"".join(map(msgpack.packb, DOCUMENTS))))
    assert command("publish", tmp_path / "news.msgpack.gz").stdout == "6 published\n"
    assert command.json("stats")["queue"] == {"waiting": 6, "pending": 0}
    assert command("consume", "--until-idle").stdout == "6 added\n"
    ranking = command.json("rank", "--metric", "chi2", "-k", 1)
    assert ranking["documents"] == 6
    assert ranking["terms"] == [{"term": "orbit", "score": 6.0, "df": 3, "label": "a"}]


def test_publish_stamps_the_ids_that_ingest_would(command, collection, tmp_path):
    (tmp_path / "rows.jsonl").write_text('{"text": "same", "label": "a"}\n' * 2)
    command("publish", tmp_path / "rows.jsonl", on=collection)
    assert collection.ingest(tmp_path / "rows.jsonl").added == 2
    collection.consume(until_idle=True)
    assert collection.stats()["documents"] == 2


def test_a_bad_row_is_reported_with_its_line_and_sets_the_status(command, collection):
    done = command(
        "ingest", "-", on=collection, input=LINES + "{oops\n" + '{"text": 1, "label": "a"}\n', status=1
    )
    assert done.stdout == "6 added, 2 refused\n"
    assert [line.split(":")[2] for line in done.stderr.splitlines()] == ["7", "8"]


def test_reports(command, filled):
    stats = command.json("stats", on=filled)
    assert (stats["documents"], stats["terms"], stats["labels"]) == (6, 4, {"a": 3, "b": 3})
    found = command.json("explain", "Wheat", on=filled)
    assert (found["term"], found["df"], found["labels"]["a"]["df"], found["labels"]["a"]["chi2"]) == (
        "wheat",
        3,
        3,
        6,
    )
    rows = list(csv.reader(command("counts", on=filled).stdout.splitlines()))
    assert rows[:3] == [
        ["term", "label", "documents", "occurrences"],
        ["", "", "6", "15"],
        ["", "a", "3", "9"],
    ]
    assert rows[-2:] == [["小麦", "", "3", "3"], ["小麦", "a", "3", "3"]]
    assert command("rank", "--label", "a", "--format", "txt", on=filled).stdout == "wheat\n小麦\n"
    assert "in 3 of 6 documents" in command("explain", "orbit", on=filled).stdout
    assert "entering (4)" in command("trending", on=filled).stdout
    assert "min-df" in command("rank", "--min-df", 7, on=filled).stderr


def test_create_list_and_drop(command):
    command("create", "-c", "news", "--stem", "en", "--shards", 2)
    assert "other settings" in command("create", "-c", "news", "--shards", 3, status=2).stderr
    assert command.json("list") == ["news"]
    command("drop", "-c", "news")
    assert command.json("list") == []


def test_hostile_text_stays_text(command, collection):
    hostile = ["\x1b[2J", "=cmd()", "two\nlines", "\x9b1m"]
    collection.add_many([{"tokens": hostile, "label": "@\x1b]0;x\x07"}, {"tokens": [], "label": "b"}] * 3)
    for words in (["rank"], ["rank", "--format", "txt"], ["rank", "--format", "json"], ["stats"], ["counts"]):
        assert not set("\x1b\x07\x9b") & set(command(*words, on=collection).stdout)
    cells = [
        cell
        for row in csv.reader(command("rank", "--format", "csv", on=collection).stdout.splitlines())
        for cell in row
    ]
    assert "'=cmd()" in cells and not any(cell.startswith(("=", "@")) for cell in cells)
    assert {row["term"] for row in command.json("rank", on=collection)["terms"]} == set(hostile)


@pytest.mark.parametrize(
    "words",
    [
        ["rank", "--metric", "nope"],
        ["rank", "-k", "many"],
        ["rank", "--window", "soon"],
        ["rank", "--label", "nope"],
        ["rank", "--nope"],
        ["create", "--bucket", "0d"],
    ],
)
def test_a_wrong_option_gives_one_line(command, filled, words):
    done = command(*words, on=filled, status=2)
    assert (done.stdout, done.stderr.count("\n")) == ("", 1)


def test_progress_shows_on_a_terminal(command, collection):
    screen, terminal = pty.openpty()
    with command.start("ingest", "-", on=collection, stdin=subprocess.PIPE, stderr=terminal) as process:
        os.close(terminal)
        process.stdin.write(LINES.encode())
        process.stdin.flush()
        shown = b""
        while b"6 documents" not in shown:
            shown += os.read(screen, 4096)
    os.close(screen)
    assert process.returncode == 0


def test_help_and_rank_load_nothing_heavy(filled):
    code = (
        "import sys\nfrom streamfs.cli import main\ntry: main(sys.argv[1:])\n"
        "finally: print(*{'numba', 'scipy', 'river', 'starlette'} & {*sys.modules}, end='', file=sys.stderr)"
    )
    for words in (["--help"], ["rank", "--url", filled.server.url, "-c", filled.name]):
        assert (
            subprocess.run([sys.executable, "-c", code, *words], capture_output=True, check=True).stderr
            == b""
        )


def test_the_demo_shows_rankings_change_and_leaves_nothing(command, tmp_path):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    shown = command("demo", cwd=scratch, env={**os.environ, "TMPDIR": str(scratch)}).stdout
    first, last = shown.partition("Day 2")[0], shown.partition("Day 6")[2]
    assert "generated" in first and "2,400 documents" in last
    assert any(word in last and word not in first for word in ("comet", "trophy", "quota", "robots"))
    assert list(scratch.iterdir()) == []
