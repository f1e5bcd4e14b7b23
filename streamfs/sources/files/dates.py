"""Dates as people and spreadsheets write them."""

import re
from collections.abc import Callable, Iterable
from datetime import date, datetime, timedelta
from functools import lru_cache

from streamfs.errors import InvalidDocument, InvalidOption

_NUMERIC = re.compile(r"(?<![\d:.+/-])(\d{1,2})([./-]) ?(\d{1,2})\2 ?(\d{4}|\d\d)(?![\d:])")
_EPOCH = re.compile(r"-?\d{9,13}(\.\d+)?")
# A spreadsheet's days since 1900, from 1982 to 2064. Days since 1970 and years are outside this range.
_SERIAL = re.compile(r"[345]\d{4}([.,]\d+)?")
_BARE_NUMBER = re.compile(r"[-+]?\d*[.,]?\d+([eE][-+]?\d+)?")
_COMPACT = re.compile(r"(19|20)\d{6}(\d{6})?")
_ORDERED = re.compile(r"(?i)\d{4}[-/.]\d|^\d{4}|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec")
_CHINESE = re.compile(r"(\d{4}) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日일]")
# As in "GMT+0100 (Central European Time)". dateutil would give that offset the opposite sign.
_NOISE = re.compile(r"\b(?:GMT|UTC)(?=[+-]\d)|\([^()]*\)$|^'")
_MISSING = ("", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "\\n", "-")
_ZONES = {
    "UTC": 0, "UT": 0, "GMT": 0, "Z": 0, "EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8,
    "PDT": -7, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9, "KST": 9,
}  # fmt: skip


class Dates:
    """Reads the times of one file. Whether the day or the month comes first is settled once for all rows."""

    def __init__(self, order: str | None, column: Callable[[], Iterable[object]]) -> None:
        self._order = order
        self._column = column

    def read(self, value: object) -> object:
        """What ``clock.parse_time`` accepts, or None. Raises InvalidOption if the order is in doubt."""
        if not isinstance(value, str):
            return str(value) if type(value) is int and 19_000_101 <= value <= 20_991_231 else value
        if len(value) >= 10 and value[4] == "-":
            try:
                datetime.fromisoformat(value)
            except ValueError:
                pass
            else:
                return value
        text = " ".join(value[:200].split())
        if text.lower() in _MISSING:
            return None
        if _EPOCH.fullmatch(text):
            return text
        if _SERIAL.fullmatch(text):
            seconds = round(float(text.replace(",", ".")) * 86_400)
            return (datetime(1899, 12, 30) + timedelta(seconds=seconds)).isoformat()
        try:
            if match := _NUMERIC.search(text):
                text = f"{text[: match.start()]}{self._day(match)}{text[match.end() :]}"
            return _spelled(text)
        except InvalidOption:
            raise
        except (ValueError, ArithmeticError) as error:
            cause = error if isinstance(error, InvalidDocument) else "is not a date"
            raise InvalidDocument(
                f"{value!r:.60} {cause}: write it like 2026-01-31T10:00:00Z, or give --time-column none"
            ) from error

    def _day(self, match: re.Match[str]) -> date:
        readings = _readings(*match.groups())
        if not readings:
            raise ValueError
        if self._order is None:
            orders = set(readings) - _unlikely(match)
            for other in self._column():
                if isinstance(other, str) and (found := _NUMERIC.search(other[:200])):
                    orders &= set(_readings(*found.groups()) or orders)
            if len({readings[order] for order in orders}) != 1:
                doubt = (
                    "could have the day or the month first" if orders else "and later dates differ in order"
                )
                raise InvalidOption(f"the date {match[0]!r} {doubt}: give --date-order dmy, mdy or ymd")
            if len(orders) > 1:  # such as 01/01/2026
                self._column = tuple
                return readings[orders.pop()]
            self._order = orders.pop()
        if self._order not in readings:
            raise InvalidDocument(f"is not a date in the order {self._order}")
        return readings[self._order]


def _unlikely(match: re.Match[str]) -> set[str]:
    """A short year comes first only where the date looks like ISO 8601, or the user says so."""
    return set() if match[2] == "-" else {"ymd"}


@lru_cache(maxsize=4096)
def _readings(first: str, _: str, second: str, third: str) -> dict[str, date]:
    readings = {}
    for order in ("dmy", "mdy", "ymd") if len(third) == len(first) == 2 else ("dmy", "mdy"):
        part = dict(zip(order, map(int, (first, second, third)), strict=True))
        century = 0 if len(third) == 4 else 2000 if part["y"] < 69 else 1900
        try:
            readings[order] = date(century + part["y"], part["m"], part["d"])
        except ValueError:
            continue
    return readings


@lru_cache(maxsize=4096)
def _spelled(text: str) -> str:
    text = _NOISE.sub("", _CHINESE.sub(r"\1-\2-\3 ", text)).strip()
    if _BARE_NUMBER.fullmatch(text) and not _COMPACT.fullmatch(text):
        raise InvalidDocument("is a number, but neither seconds since 1970 nor a spreadsheet's date")
    try:
        if not text.isdecimal():
            return datetime.fromisoformat(text).isoformat()
    except ValueError:
        pass
    if not _ORDERED.search(text):
        raise ValueError(text)
    from dateutil import parser

    # Whatever the text leaves out is taken from the default, so two defaults show whether it is whole.
    one, other = (
        parser.parse(text, default=default, tzinfos=_offset)
        for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
    )
    if one != other:
        raise InvalidDocument("lacks a year, a month or a day")
    return one.isoformat()


def _offset(name: str | None, seconds: int | None) -> int:
    if seconds is None and name and name not in _ZONES:
        raise InvalidDocument("has an unknown or ambiguous time zone")
    return _ZONES[name or "UTC"] * 3600 if seconds is None else seconds
