import unicodedata
from dataclasses import replace

import pytest

from streamfs import Unavailable
from streamfs.cli.output import inert
from streamfs.monitor.screen import Screen
from streamfs.monitor.watch import Place, Reading, Terms

STATUS = {
    "writes": 1000,
    "queue": {"waiting": 1_234_567, "pending": 4000},
    "workers": [{}, {}, {}],
    "dead_letters": 17,
    "memory": {"used": 3 << 30, "limit": 4 << 30},
}
MIXED = ["wheat", "中华人民共和国国务院新闻办公室发言人", "小麦", "x" * 200, "a股", "ｗｉｄｅ", "cafe\u0301"]


def reading(words=MIXED, metrics=("df", "ig", "chi2", "mi")):
    places = [
        Place(words[row % len(words)], 10.0 ** (6 - row), words[row % len(words)], [0, 2, -13, None][row % 4])
        for row in range(100)
    ]
    labels = {word: 100 - row for row, word in enumerate(words)}
    terms = Terms(1000, 5000, labels, None, dict.fromkeys(metrics, places), 60)
    return Reading(STATUS, [0, 50, 12_345], terms)


def frame(shown, width=80, height=24, **options):
    screen = Screen("news", "redis://example", "", None, inert)
    return [line.plain for line in screen.lines(shown, width, height, **options)]


def columns(text):
    return sum(
        0 if unicodedata.combining(char) else 1 + (unicodedata.east_asian_width(char) in "WF")
        for char in text
    )


@pytest.mark.parametrize("width", [1, 7, 20, 39, 60, 80, 81, 120, 161, 300])
@pytest.mark.parametrize("height", [1, 5, 16, 24, 60])
def test_every_state_fits_any_screen(width, height):
    full = reading()
    states = [Reading(), Reading(STATUS), replace(full, terms=Terms()), full, reading(metrics="abcdefghi")]
    for state in [*states, replace(full, problem=Unavailable("no answer " * 50))]:
        lines = frame(state, width, height, keys="q quits")
        assert len(lines) == height
        assert max(map(columns, lines)) <= width


def test_80_by_24_has_every_figure_and_ten_terms_for_each_metric():
    lines = frame(reading(), keys="q quits")
    names = next(row for row, line in enumerate(lines) if line.startswith("documents/s"))
    figures = {
        "documents/s": "12,345",
        "waiting": "1,234,567",
        "pending": "4,000",
        "workers": "3",
        "dead letters": "17",
        "memory": "3.0 GiB 75%",
    }
    for name, figure in figures.items():
        assert lines[names + 1][lines[names].index(name) :].startswith(figure)
    assert any(line.split()[:2] == ["wheat", "10.0%"] for line in lines)
    assert ["df", "ig", "chi2", "mi"] in [line.split() for line in lines]
    assert ["10", *["小麦", "↑2"] * 4] in [line.split() for line in lines]
    assert ["3", *["小麦", "↓13"] * 4] in [line.split() for line in lines]


def test_a_narrow_screen_keeps_every_figure_and_metric():
    text = "\n".join(frame(reading(), 40))
    for part in (
        "documents/s 12,345",
        "waiting 1,234,567",
        "dead letters 17",
        "75%",
        "df",
        "ig",
        "chi2",
        "mi",
    ):
        assert part in text


@pytest.mark.parametrize("width", [80, 81, 82, 120, 180])
def test_chinese_lines_up_under_the_headings(width):
    lines = frame(reading(), width)
    top = next(row for row, line in enumerate(lines) if "chi2" in line)
    starts = [lines[top].index(name) for name in ("df", "ig", "chi2", "mi")]
    for line, word in zip(lines[top + 1 :], MIXED, strict=False):
        at = {columns(line[:index]): line[index - 1 : index + 1] for index in range(1, len(line))}
        assert [at[start] for start in starts] == [" " + word[0]] * 4


def test_a_wide_screen_adds_labels_and_scores():
    lines = frame(reading(["wheat"], ["chi2"]), 120)
    assert ["4", "wheat", "new", "wheat", "1,000"] in [line.split() for line in lines]


def test_old_figures_are_marked():
    assert "these figures are 9 s late" in frame(reading(), late=9)[1]
    assert "Trying again: no answer" in frame(replace(reading(), problem=Unavailable("no answer")))[1]


def test_hostile_names_and_errors_stay_text(hostile_names):
    shown = replace(reading(hostile_names), problem=Unavailable("".join(hostile_names)))
    screen = Screen(*[hostile_names[0]] * 4, inert)
    lines = [line.plain for line in screen.lines(shown, 180, 40)]
    assert all(line.isprintable() for line in lines)
    for text in (r"\x1b[2J\x1b[31m", r"\u202eesrever", "[red]x[/]", "[/oops]", ":smile:"):
        assert any(text in line for line in lines[-20:])
