"""Times and durations. Inside streamfs both are whole microseconds, and times count from 1970 in UTC."""

import re
import time
from datetime import UTC, date, datetime, timedelta

from streamfs.errors import InvalidOption

SECOND = 1_000_000
Duration = str | float | timedelta
Moment = str | float | date

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_UNITS = {"y": 365 * 86_400, "w": 7 * 86_400, "d": 86_400, "h": 3600, "m": 60, "s": 1}
_DURATION = re.compile(r"(\d{1,12}(?:\.\d{1,12})?) ?([ywdhms])")
_NUMBER = re.compile(r"-?\d{9,19}(\.\d+)?")
_RANGE = range(-30_610_224_000 * SECOND, 253_402_300_800 * SECOND)  # the years 1000 to 9999
_last = 0


def now() -> int:
    """The wall clock, never earlier than the last reading, so that a later write is a newer one."""
    global _last
    _last = max(_last + 1, time.time_ns() // 1000)
    return _last


def parse_time(value: object) -> int:
    """Read ISO 8601 text, a date, a datetime, or seconds or milliseconds since 1970. No zone means UTC."""
    try:
        moment: object = value
        if isinstance(value, str):
            text = value.strip()
            moment = float(text) if _NUMBER.fullmatch(text) else datetime.fromisoformat(text)
        if isinstance(moment, date):
            full = moment if isinstance(moment, datetime) else datetime(moment.year, moment.month, moment.day)
            micros = ((full if full.tzinfo else full.replace(tzinfo=UTC)) - _EPOCH) // _MICROSECOND
        elif isinstance(moment, int | float) and not isinstance(moment, bool):
            # As seconds, 1e11 would be in the year 5138; as milliseconds it is in 1973.
            micros = round(moment * (1000 if abs(moment) >= 1e11 else SECOND))
        else:
            raise ValueError
        if type(micros) is int and micros in _RANGE:
            return micros
    except (ValueError, OverflowError):
        pass
    raise InvalidOption(
        f"{value!r:.60} is not a time: give ISO 8601, such as 2027-01-02T10:00:00Z, or seconds since 1970"
    )


def parse_duration(value: Duration, name: str) -> int:
    """Read text such as ``90d``, a timedelta, or a number of seconds."""
    seconds = 0.0
    if isinstance(value, timedelta):
        seconds = value.total_seconds()
    elif isinstance(value, int | float):
        seconds = value
    elif isinstance(value, str) and (match := _DURATION.fullmatch(value.strip().lower())):
        seconds = float(match[1]) * _UNITS[match[2]]
    if not 1e-6 <= seconds <= 1000 * _UNITS["y"]:
        raise InvalidOption(f"{name} is {value!r:.60}: give a positive duration such as 30m, 12h, 7d or 2w")
    return round(seconds * SECOND)


def to_datetime(micros: int) -> datetime:
    return _EPOCH + timedelta(microseconds=min(max(micros, _RANGE.start), _RANGE.stop - 1))


def format_time(micros: int) -> str:
    return to_datetime(micros).isoformat().replace("+00:00", "Z")


def format_duration(micros: int) -> str:
    for unit in "dhm":
        if micros % (_UNITS[unit] * SECOND) == 0:
            return f"{micros // (_UNITS[unit] * SECOND)}{unit}"
    return f"{micros / SECOND:.6f}".rstrip("0").rstrip(".") + "s"
