"""``streamfs top`` as a process: into a pipe, and on a terminal that pyte emulates."""

import os
import select
import signal
import termios
from contextlib import contextmanager, suppress

import pyte
import pytest

from tests.servers import Valkey, wait_until


@pytest.fixture(autouse=True)
def _plain_environment(monkeypatch):
    monkeypatch.setenv("TERM", "xterm-256color")
    monkeypatch.setenv("PYTHONIOENCODING", "utf-8")
    for name in ("COLUMNS", "LINES"):
        monkeypatch.delenv(name, raising=False)


class Terminal:
    def __init__(self, width, height):
        self.keys, self.device = os.openpty()
        self.screen, self.written = pyte.Screen(width, height), b""
        self._stream = pyte.ByteStream(self.screen)
        self.resize(width, height)

    def resize(self, width, height):
        termios.tcsetwinsize(self.device, (height, width))
        self.screen.resize(height, width)

    def text(self):
        while select.select([self.keys], [], [], 0.02)[0]:
            self.written += (data := os.read(self.keys, 1 << 16))
            self._stream.feed(data)
        return "\n".join(self.screen.display)

    def shows(self, *parts):
        with suppress(AssertionError):
            wait_until(lambda: (text := self.text()) and all(part in text for part in parts))
            return
        pytest.fail(f"{parts} are not all in:\n{self.text()}")


@pytest.fixture
def top(command):
    @contextmanager
    def start(collection, *words, size=(80, 24)):
        terminal = Terminal(*size)
        terminal.modes = termios.tcgetattr(terminal.device)
        ends = dict.fromkeys(("stdin", "stdout", "stderr"), terminal.device)
        terminal.process = command.start("top", "--interval", 0.2, *words, on=collection, **ends)
        try:
            yield terminal
        finally:
            terminal.process.kill()
            terminal.process.wait()
            os.close(terminal.keys)
            os.close(terminal.device)

    return start


def test_a_pipe_gets_one_plain_frame(command, news):
    news.publish([{"text": "later", "label": "sport"}] * 5)
    lines = command("top", "--interval", 0.1, on=news).stdout.splitlines()
    assert len(lines) <= 24
    assert all(line.isprintable() and len(line) <= 80 for line in lines)
    assert lines[1].startswith("30 documents, 11 terms, 2 labels")
    assert lines[4].split()[:5] == ["0", "5", "0", "0", "0"]
    assert ["农业", "60.0%"] in [line.split()[:2] for line in lines]
    best = [news.rank(metric).terms[0] for metric in ("df", "ig", "chi2", "mi")]
    assert ["1", *best] in [line.split() for line in lines]


def test_a_frame_is_printed_in_an_ascii_locale(command, news, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    assert "wheat" in command("top", "--interval", 0.1, on=news).stdout


def test_an_empty_collection_and_an_empty_period_say_so(command, make_collection, news):
    assert "No documents yet" in command("top", "--interval", 0.1, on=make_collection().create()).stdout
    early = command("top", "--interval", 0.1, "--window", "1d", "--until", "1999-01-01", on=news)
    assert "No documents in this period" in early.stdout


@pytest.mark.parametrize(
    "words", [("--metric", "best"), ("--interval", "nan"), ("--versus", "then"), ("--window", "long")]
)
def test_a_bad_option_is_one_line(command, news, words):
    done = command("top", *words, on=news, status=2)
    assert words[1] in done.stderr
    assert (done.stdout, done.stderr.count("\n")) == ("", 1)


def test_a_frame_of_a_missing_collection_is_an_error(command, collection):
    assert "no collection" in command("top", on=collection, status=1).stderr


def test_it_follows_ingest_and_resizing(top, news):
    with top(news) as terminal:
        terminal.shows("30 documents", "马拉松", "chi2", "q quits")
        assert terminal.screen.display[0].startswith("streamfs")
        news.add_many([{"text": "comet", "label": "space"}] * 40)
        terminal.shows("70 documents", "comet new", "places moved")
        terminal.resize(150, 30)
        terminal.shows("score")


@pytest.mark.parametrize("way", ["q", signal.SIGINT, signal.SIGTERM])
def test_leaving_puts_the_terminal_back(top, news, way):
    with top(news) as terminal:
        terminal.shows("30 documents")
        os.write(terminal.keys, b"q") if way == "q" else terminal.process.send_signal(way)
        wait_until(lambda: terminal.text() and terminal.process.poll() is not None)
        terminal.text()
        assert terminal.process.returncode == 0
        assert termios.tcgetattr(terminal.device) == terminal.modes
        assert b"\x1b[?1049l" in terminal.written
        assert not terminal.screen.cursor.hidden


def test_it_says_when_the_server_is_lost_and_never_shows_the_password(top, make_collection):
    with Valkey(requirepass="hunter2", appendfsync="always") as server:
        collection = make_collection(server.url.replace("//", "//:hunter2@"))
        collection.add("wheat", "farming")
        with top(collection) as terminal:
            terminal.shows("1 document")
            server.kill()
            terminal.shows("Trying again", "farming")
            server.start()
            terminal.shows("1 document")
            assert b"hunter2" not in terminal.written


def test_hostile_terms_and_labels_stay_text_on_a_terminal(top, hostile):
    with top(hostile, "--metric", "df", size=(180, 40)) as terminal:
        terminal.shows(r"\x1b]0;title\x07", r"\x9b1A\r\nline", "[red]x[/]", "[/oops]", ":smile:", "q quits")
        for raw in ("\x1b[2J\x1b[31m", "\x1b]", "\x07", "\x9b", "\u202e"):
            assert raw.encode() not in terminal.written


def test_hostile_dead_letters_stay_text(command, hostile):
    listed = command("dead-letters", on=hostile).stdout
    assert r"\x1b[2J" in listed
    assert listed.replace("\n", "").isprintable()
