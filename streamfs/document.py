"""A checked document, and the rules that turn a message's fields into one."""

import math
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from streamfs import clock, limits
from streamfs.errors import InvalidDocument, InvalidOption
from streamfs.message import Fields

FIELDS = ("id", "url", "text", "html", "tokens", "labels", "label", "time", "delete")
_SEQUENCES = (list, tuple, set, frozenset, np.ndarray)


class Document(NamedTuple):
    """At most one of text, html and tokens is set. None is, for a delete or an unlabelled document."""

    id: str | None
    labels: tuple[str, ...]
    time: int | None
    text: str | None = None
    html: str | bytes | None = None
    tokens: list[str] | None = None
    delete: bool = False


def parse(fields: Fields) -> Document:
    """Check the fields of a message, or raise InvalidDocument with the reason."""
    get = fields.get
    identity = get("id")
    if identity is None or identity == "":
        identity = get("url")
    if type(identity) is not str or not identity.isascii() or not 0 < len(identity) <= limits.ID_BYTES:
        identity = _identity(identity)
    time = get("time")
    time = None if time is None or time == "" else _time(time)
    if "delete" in fields and _flag(fields["delete"]):
        if identity is None:
            raise InvalidDocument("a delete needs an id")
        return Document(identity, (), time, delete=True)

    labels = parse_labels(get("labels")) or parse_labels(get("label"))
    text, html, tokens = get("text"), get("html"), get("tokens")
    if tokens is not None and ((tokens := parse_tokens(tokens)) or not (text or html)):
        return Document(identity, labels, time, tokens=tokens)
    if html is not None and (text is None or text == ""):
        return Document(identity, labels, time, html=_sized("html", html, (str, bytes)))
    if text is None:
        names = ", ".join(str(name) for name in fields if fields[name] is not None) or "none"
        raise InvalidDocument(f"no content: it needs text, html or tokens, and its fields are: {names:.200}")
    if isinstance(text, bytes):
        text = _utf8("text", text)
    return Document(identity, labels, time, _sized("text", text, (str,)))


def parse_labels(value: object) -> tuple[str, ...]:
    """Sorted distinct labels from one label or several. Blank ones are no label; 1, 1.0 and "1" are one."""
    if value is None:
        return ()
    values: Any = value if isinstance(value, _SEQUENCES) else (value,)
    if len(values) == 1 and type(only := next(iter(values))) is str and len(only) <= limits.LABEL_CHARACTERS:
        return _text_label(only)
    if len(values) > limits.LABELS:
        raise InvalidDocument(f"it has {len(values):,} labels, and the limit is {limits.LABELS:,}")
    names = (_name("a label", one).strip() for one in values if one is not None)
    return tuple(sorted({label for name in names for label in _text_label(name)}))


def parse_tokens(value: object) -> list[str]:
    if not isinstance(value, _SEQUENCES):
        raise InvalidDocument(f"tokens must be a list of strings, not {type(value).__name__}")
    tokens: Iterable[Any] = value
    try:
        joined = "".join(tokens).encode()
    except (TypeError, UnicodeEncodeError) as error:
        raise InvalidDocument(f"tokens must be a list of strings: {error}") from error
    if b"\0" in _sized("tokens", joined, (bytes,)):
        raise InvalidDocument("a token holds a NUL character")
    if max(map(len, tokens), default=0) * 4 > limits.TOKEN_BYTES and any(
        len(token.encode()) > limits.TOKEN_BYTES for token in tokens
    ):
        raise InvalidDocument(f"a token is longer than the limit of {limits.TOKEN_BYTES:,} bytes")
    return list(tokens)


@lru_cache(maxsize=65_536)
def _text_label(text: str) -> tuple[str, ...]:
    label = unicodedata.normalize("NFC", text.strip())
    if len(label) > limits.LABEL_CHARACTERS:
        raise InvalidDocument(f"a label is longer than the limit of {limits.LABEL_CHARACTERS} characters")
    _encoded("a label", label)
    return (label,) if label else ()


def _name(what: str, value: object) -> str:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, str):
        return str(value)
    if isinstance(value, bytes):
        return _utf8(what, value)
    if isinstance(value, int):
        return str(value).lower()
    if isinstance(value, float):  # NaN is how data frames spell "missing"
        return "" if math.isnan(value) else str(int(value)) if value.is_integer() else repr(value)
    raise InvalidDocument(f"{what} must be a string or a number, not {type(value).__name__}")


def _identity(value: object) -> str | None:
    name = "" if value is None else _name("the id", value)
    if len(_encoded("the id", name)) > limits.ID_BYTES:
        raise InvalidDocument(f"the id is longer than the limit of {limits.ID_BYTES:,} bytes")
    return name or None


def _time(value: object) -> int:
    try:
        time = clock.parse_time(value.item() if isinstance(value, np.number) else value)
    except InvalidOption as error:
        raise InvalidDocument(str(error)) from error
    if time > clock.now() + limits.FUTURE_SECONDS * clock.SECOND:
        raise InvalidDocument(f"its time, {clock.format_time(time)}, is more than a day in the future")
    return time


def _flag(value: object) -> bool:
    word = str(value).strip().lower()
    if word not in ("true", "1", "false", "0", "", "none"):
        raise InvalidDocument(f"delete must be true or false, not {value!r:.60}")
    return word in ("true", "1")


def _sized(what: str, value: Any, types: tuple[type, ...]) -> Any:
    if not isinstance(value, types):
        raise InvalidDocument(f"{what} must be a string, not {type(value).__name__}")
    if len(value) > limits.MESSAGE_BYTES:  # type: ignore[arg-type]
        raise InvalidDocument(f"its {what} is larger than the limit of {limits.MESSAGE_BYTES >> 20} MiB")
    return value


def _utf8(what: str, value: bytes) -> str:
    try:
        return value.decode()
    except UnicodeDecodeError as error:
        raise InvalidDocument(f"{what} is not UTF-8: {error}") from error


def _encoded(what: str, value: str) -> bytes:
    try:
        return value.encode()
    except UnicodeEncodeError as error:
        raise InvalidDocument(f"{what} is not valid Unicode: {error}") from error
