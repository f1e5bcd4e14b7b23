"""Which column holds the text, the labels, the id and the time."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from streamfs.errors import InvalidOption
from streamfs.sources.files.options import NONE, Column, FileOptions

CONTENT = ("text", "html", "tokens")
_BODIES = (
    "content", "contents", "body", "message", "review", "reviewtext", "sentence", "tweet", "comment",
    "commenttext", "document", "article", "fulltext", "正文", "内容", "文本",
)  # fmt: skip
_SUMMARIES = ("abstract", "description", "summary")
_TITLES = ("title", "headline", "subject", "标题")
_LABELS = ("labels", "label")
_OTHER_LABELS = (
    "category", "categories", "class", "classes", "classindex", "topic", "topics", "tag", "tags", "target",
    "sentiment", "标签", "类别", "分类",
)  # fmt: skip
_IDS = ("id", "docid", "documentid")
_TIMES = (
    "time",
    "timestamp",
    "datetime",
    "date",
    "publishedat",
    "published",
    "createdat",
    "created",
    "时间",
    "日期",
)
LABEL_NAMES = (_LABELS, _OTHER_LABELS)
TEXT_NAMES = {*CONTENT, *_BODIES, *_SUMMARIES, *_TITLES}
OTHER_NAMES = {*_LABELS, *_OTHER_LABELS, *_IDS, *_TIMES, "url", "delete"}
_PUNCTUATION = re.compile(r"[\s_\-\ufeff\u200b]+")


class Columns(NamedTuple):
    """The positions, from 0, that supply each field. Texts are joined; of others, the first value counts."""

    text: list[int]
    html: list[int]
    tokens: list[int]
    labels: list[int]
    id: list[int]
    url: list[int]
    time: list[int]
    delete: list[int]

    @property
    def has_content(self) -> bool:
        return bool(self.text or self.html or self.tokens)


def normal(name: object) -> str:
    """A column's name without its letter case, spaces, hyphens and underscores."""
    return _PUNCTUATION.sub("", str(name)).casefold()


def listed(names: Sequence[object]) -> str:
    return f"its fields are: {', '.join(repr(name) for name in names if name != '') or 'none':.400}"


def no_text(names: Sequence[object]) -> str:
    return f"no text column was found: give --text-column or --html-column; {listed(names)}"


def no_labels(names: Sequence[object]) -> str:
    return f"no row has a label: give --label-column, --label or --url-labels; {listed(names)}"


def find(names: Sequence[object], options: FileOptions, strict: bool = True) -> Columns:
    """Match the options, then the usual names, or raise InvalidOption where that leaves a doubt.

    Unless strict, a column that an option names may be absent: a later record can still bring it.
    """
    keys = [normal(name) for name in names]
    taken: set[int] = set()

    def named(flag: str, *columns: Column | None) -> list[int]:
        places = []
        for column in columns:
            if column is None or (column == NONE and flag in ("id", "time")):
                continue
            found = [place for place, name in enumerate(names) if name == column]
            found = found or [place for place, key in enumerate(keys) if key == normal(column)]
            if not found and str(column).isdecimal() and 1 <= int(column) <= len(names):
                found = [int(column) - 1]
            if not found and strict:
                raise InvalidOption(f"--{flag}-column is {column!r}, but {listed(names)}")
            places += single(flag, found)
        taken.update(places)
        return places

    def usual(*wanted: str) -> list[int]:
        return [
            place for name in wanted for place, key in enumerate(keys) if key == name and place not in taken
        ]

    def single(flag: str, places: list[int]) -> list[int]:
        if len(places) > 1:
            rivals = " and ".join(f"{names[place]!r} (column {place + 1})" for place in places[:5])
            raise InvalidOption(f"{rivals} could each be the {flag} column: choose with --{flag}-column")
        return places

    text, html = named("text", *options.text_columns), named("html", options.html_column)
    labels = named("label", options.label_column)
    identity, time = named("id", options.id_column), named("time", options.time_column)
    tokens: list[int] = []
    if not options.text_columns and options.html_column is None:
        text, html, tokens = single("text", usual("text")), single("html", usual("html")), usual("tokens")
        if not (text or html or tokens):
            text = usual(*_TITLES) + single("text", usual(*_BODIES) or usual(*_SUMMARIES))
    if options.label_column is None and options.label is None:
        labels = [place for name in _LABELS for place in single("label", usual(name))]
        labels = labels or single("label", usual(*_OTHER_LABELS))
    url = usual("url")[:1]
    if options.id_column is None:
        identity = usual(*_IDS)[:1] + url
    if options.time_column is None:
        time = usual(*_TIMES)[:1]
        if time and keys[time[0]] == "time":
            time += usual("date")[:1]
    return Columns(text, html, tokens, labels, identity, url, time, usual("delete")[:1])
