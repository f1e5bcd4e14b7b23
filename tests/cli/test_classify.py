import csv
import json
import subprocess

import pytest

from streamfs import Vocabulary
from tests.streams import fill, refit, stream

PAIRS = stream(200)


@pytest.fixture
def news(collection):
    return fill(collection, PAIRS)


def test_each_line_gets_the_answer_of_a_refit(command, news):
    texts = ["grain0 grain1", "", "crude0 word3"]
    words = "classify", "-k", 20, "--alpha", 1, "--top", 5, "--format", "json"
    done = command(*words, on=news, input="\ufeff" + "\r\n".join(texts))
    expected = refit(PAIRS, news.rank(k=20).terms, texts, alpha=1)
    for line, wanted in zip(done.stdout.splitlines(), expected, strict=True):
        answer = json.loads(line)
        assert answer["labels"] == pytest.approx(wanted)
        assert answer["label"] == max(wanted, key=wanted.get)


def test_a_line_is_answered_before_the_input_ends(command, news):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with command.start("classify", "--format", "txt", on=news, **pipes) as process:
        for label in ("grain", "trade"):
            print(f"{label}0 {label}1", file=process.stdin, flush=True)
            assert process.stdout.readline() == f"{label}\n"
    assert process.returncode == 0


def test_labels_and_texts_stay_inert(command, collection):
    fill(collection, [("oil", "=1+1"), ("wheat", "a\x1b[2J")] * 3)
    table = command("classify", "oil", "wheat \x1b[31m", on=collection).stdout
    assert "\x1b" not in table
    assert [line.split()[0] for line in table.splitlines()] == ["label", "=1+1", "a\\x1b[2J"]
    rows = list(csv.reader(command("classify", "oil", "--format", "csv", on=collection).stdout.splitlines()))
    assert [row[:2] for row in rows] == [["line", "label"], ["1", "'=1+1"]]


def test_faults_are_one_line(command, make_collection, news, tmp_path):
    (tmp_path / "latin").write_bytes(b"caf\xe9\n")
    with (tmp_path / "latin").open() as latin:
        faults = {
            "not UTF-8": command("classify", on=news, stdin=latin, status=1),
            "--min-df": command("classify", "oil", on=fill(make_collection(), [("oil", "a")]), status=1),
            "no vocabulary 'x'": command("classify", "oil", "--stored", "x", on=news, status=1),
            "alpha": command("classify", "oil", "--alpha", 0, on=news, status=2),
        }
    for cause, done in faults.items():
        assert cause in done.stderr
        assert done.stderr.count("\n") == 1


def test_a_vocabulary_is_saved_exported_imported_and_used(command, news, tmp_path):
    expected, path = news.rank("chi2", 7), tmp_path / "terms.json"
    assert (
        expected.version in command("vocabularies", "save", "a", "--metric", "chi2", "-k", 7, on=news).stderr
    )
    command("vocabularies", "export", "a", path, on=news)
    assert Vocabulary.load(path) == expected
    command("vocabularies", "import", "b", path, on=news)
    command("vocabularies", "delete", "a", on=news)
    listed = {"name": "b", "version": expected.version, "terms": 7, "metric": "chi2", "documents": 200}
    assert command.json("vocabularies", on=news) == [listed]
    assert command("vocabularies", "show", "b", "--format", "txt", on=news).stdout.split() == [
        *expected.terms
    ]
    assert command.json("classify", "grain0", "--stored", "b", on=news)["label"] == "grain"


def test_a_bad_save_or_import_keeps_the_stored_vocabulary(command, news, tmp_path):
    news.vocabularies().save("a", before := news.rank())
    (tmp_path / "bad").write_text("oil\nwheat\n")
    faults = {
        "not a saved vocabulary": (1, "import", "a", tmp_path / "bad"),
        "No such file": (1, "import", "a", tmp_path / "absent"),
        "nothing was stored": (1, "save", "a", "--min-df", 999),
        "export NAME FILE": (2, "export", "a"),
        "options of a ranking": (2, "show", "a", "-k", 3),
    }
    for cause, (status, *words) in faults.items():
        assert cause in command("vocabularies", *words, on=news, status=status).stderr
    assert news.vocabularies().load("a") == before
