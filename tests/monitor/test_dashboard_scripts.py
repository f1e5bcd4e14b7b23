"""The scripts in scripts/dashboards, copied elsewhere as a user would."""

import ast
import shutil
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import pytest

import streamfs
from tests.servers import Valkey

FOLDER = Path(__file__).parents[2] / "scripts" / "dashboards"


@pytest.fixture
def run(tmp_path):
    def run(script, collection, *words):
        place = ["--url", collection.server.url, "-c", collection.name]
        line = [sys.executable, shutil.copy(FOLDER / f"{script}.py", tmp_path), *place, *map(str, words)]
        done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, timeout=120)
        assert "Traceback" not in done.stderr
        return done.returncode, done.stdout + done.stderr

    return run


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.texts = [], set(), {}
        self.feed(path.read_bytes().decode())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, text):
        if text.strip():
            self.texts.setdefault(self.tags[-1], []).append(text)


@pytest.mark.parametrize("script", sorted(FOLDER.glob("*.py")), ids=lambda path: path.name)
def test_they_use_only_the_public_api(script):
    nodes = list(ast.walk(ast.parse(script.read_text(encoding="utf-8"))))
    modules = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    modules |= {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    assert {name for name in modules if name.split(".")[0] not in sys.stdlib_module_names} == {"streamfs"}
    used = [(ast.unparse(node.value), node.attr) for node in nodes if isinstance(node, ast.Attribute)]
    assert {name for owner, name in used if owner == "streamfs"} <= set(streamfs.__all__)
    assert {name for owner, name in used if owner == "collection"} <= set(vars(streamfs.Collection))
    assert not [name for _, name in used if name.startswith("_")]


def test_a_well_collection(run, news):
    assert run("health_check", news) == (0, "OK no problems\n")
    assert run("health_check", news, "--quiet") == (0, "")


def test_dead_letters_are_a_warning(run, hostile):
    assert run("health_check", hostile, "--quiet") == (1, "WARNING dead letters: 1\n")
    assert run("health_check", hostile, "--max-dead-letters", 1)[0] == 0


def test_a_queue_with_no_worker_is_critical(run, news):
    assert run("health_check", news, "--min-workers", 1) == (2, "CRITICAL workers: 0, below 1\n")
    news.publish([{"text": "later", "label": "sport"}] * 3)
    expected = "CRITICAL queued: 3, with no worker; queued: 3, above 2\n"
    assert run("health_check", news, "--max-queued", 2) == (2, expected)


def test_a_missing_collection_full_memory_and_a_lost_server_are_critical(run, make_collection):
    with Valkey(requirepass="hunter2") as server:
        collection = make_collection(server.url.replace("//", "//:hunter2@"))
        said = [run("health_check", collection)]
        collection.create()
        server.client.config_set("maxmemory", server.client.info()["used_memory"] // 2)
        said.append(run("health_check", collection))
        server.kill()
        said.append(run("health_check", collection))
    for (status, line), cause in zip(said, ["no collection", "of maxmemory", str(server.port)], strict=True):
        assert status == 2
        assert cause in line
        assert "hunter2" not in line


@pytest.mark.parametrize("words", [("--max-queued", "many"), ("--colour",), ("-c", "no spaces")])
def test_misuse_is_not_critical(run, news, words):
    assert run("health_check", news, *words)[0] == 3


def test_the_report_has_each_window_against_the_one_before(run, news, tmp_path):
    assert run("drift_report", news, "drift.html", "--metric", "df") == (0, "")
    page = Page(tmp_path / "drift.html")
    assert page.texts["h2"] == ["2020-01-03 to 2020-01-04", "2020-01-02 to 2020-01-03"]
    entering, leaving = (tmp_path / "drift.html").read_text(encoding="utf-8").split("<article>")[1:3]
    assert "Entering" in entering and "关税" in entering and "locusts" not in entering
    assert "Leaving" in leaving and "locusts" in leaving


def test_a_report_of_one_window_says_so(run, news, tmp_path):
    assert run("drift_report", news, "drift.html", "--window", "30d") == (0, "")
    assert "not yet two windows" in Page(tmp_path / "drift.html").texts["section"][0]


def test_hostile_terms_and_labels_stay_text_in_the_report(run, hostile, hostile_names, tmp_path):
    assert run("drift_report", hostile, "drift.html") == (0, "")
    page = Page(tmp_path / "drift.html")
    assert set(page.texts["bdi"]) == {*hostile_names, "old", "past"}
    assert not {"script", "img", "link"} & set(page.tags)
    assert not {"src", "href"} & page.attributes


def test_a_failed_report_is_one_line_and_keeps_the_last_one(run, news, tmp_path):
    (tmp_path / "drift.html").write_text("the last one")
    status, line = run("drift_report", news, "drift.html", "--metric", "best")
    assert (status, line.count("\n"), (tmp_path / "drift.html").read_text()) == (1, 1, "the last one")
