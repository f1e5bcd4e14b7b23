"""Formats whose rows are objects with their own field names: JSON Lines, JSON and msgpack."""

import codecs
import json
import re
from functools import partial
from io import BufferedReader

import msgpack
import orjson

from streamfs import limits
from streamfs.errors import InvalidDocument
from streamfs.message import unpack
from streamfs.sources.files.columns import CONTENT, normal
from streamfs.sources.files.opening import REMARK, REMARKS, Input, Rows, not_text, too_large

_CHUNK = 1 << 16
_REMARK = re.compile(REMARK)
_BETWEEN = re.compile(r"[\s,\ufeff]*")


def json_lines(source: Input, stream: BufferedReader) -> Rows:
    limit, loads = limits.MESSAGE_BYTES, orjson.loads
    read = partial(stream.readline, limit + 1)
    for number, line in enumerate(iter(read, b""), 1):
        if len(line) > limit:
            while line and not line.endswith(b"\n"):
                line = read()
            yield number, too_large()
            continue
        if line == b"\n":
            continue
        try:
            row = loads(line)
        except ValueError:
            if not (line := line.removeprefix(codecs.BOM_UTF8).strip(b" \t\n\x1a,")):
                continue
            if _REMARK.fullmatch(line.decode(errors="replace") + "\n" * (not line.startswith(b"/*"))):
                source.skipped[REMARKS] += 1
                continue
            row = _lenient(source, line)
        yield number, row


def _lenient(source: Input, line: bytes) -> object:
    """Python and pandas write a missing value as NaN, which is not JSON."""
    try:
        return _checked(json.loads(line.decode()))
    except UnicodeDecodeError:
        return InvalidDocument(not_text(source.options))
    except (ValueError, RecursionError) as error:
        return InvalidDocument(f"the line is not valid JSON: {_cause(error)}")


def _checked(value: object) -> object:
    """The value with null for NaN, unless it holds what no message can, such as half a surrogate pair."""
    try:
        data = orjson.dumps(value)
    except TypeError as error:
        return InvalidDocument(f"the row is not valid JSON: {error}")
    return too_large() if len(data) > limits.MESSAGE_BYTES else orjson.loads(data)


def _cause(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"{error.msg.removesuffix(' at')} at column {error.colno}"
    return "it is nested too deeply" if isinstance(error, RecursionError) else str(error)


def json_values(source: Input, stream: BufferedReader) -> Rows:
    """The items of an array, or objects that follow one another, however they are spread over lines."""
    decode, decoder = json.JSONDecoder().raw_decode, codecs.getincrementaldecoder("utf-8")()
    text, at, line = "", 0, 1
    in_array = ended = False
    while True:
        start = _BETWEEN.match(text, at).end()  # type: ignore[union-attr]
        line += text.count("\n", at, start)
        at = start
        if text.startswith("]" if in_array else "[", at):
            in_array, at = not in_array, at + 1
            continue
        if remark := _REMARK.match(text, at):
            source.skipped[REMARKS] += 1
            line, at = line + remark[0].count("\n"), remark.end()
            continue
        if at < len(text):
            try:
                value, end = decode(text, at)
            except (ValueError, RecursionError) as error:
                if len(text) - at > limits.MESSAGE_BYTES:
                    raise source.error(f"{too_large()}, or is not valid JSON", line) from error
                if ended or not isinstance(error, json.JSONDecodeError):
                    line += text.count("\n", at, getattr(error, "pos", at))
                    cause = getattr(error, "msg", None) or _cause(error)
                    raise source.error(f"not valid JSON, and the rest was not read: {cause}", line) from error
            else:
                for row in [value] if in_array else _unwrapped(value):
                    yield line, _checked(row)
                line += text.count("\n", at, end)
                at = end
                continue
        elif ended:
            if in_array:
                raise source.error("the JSON array is cut short", line)
            return
        waiting = len(text) - at  # doubled for a long row, so that it is parsed only a few times
        chunk = stream.read(waiting) if waiting > _CHUNK else stream.read1(_CHUNK)
        ended = not chunk
        text, at = text[at:] + decoder.decode(chunk, ended), 0
        if ended and text.startswith(("//", "#", "`")):
            text += "\n"


def _unwrapped(value: object) -> list[object]:
    """The rows of an object such as ``{"data": [...]}``. Any other value is one row."""
    if isinstance(value, dict) and not any(normal(name) in CONTENT for name in value):
        lists = [one for one in value.values() if isinstance(one, list) and one and isinstance(one[0], dict)]
        if len(lists) == 1:
            return lists[0]
    return [value]


def msgpack_values(source: Input, stream: BufferedReader) -> Rows:
    """Maps that follow one another, or the items of one array."""
    limit = limits.MESSAGE_BYTES
    # The framer only finds where each value ends, so one that cannot be decoded does not hide the next.
    framer = msgpack.Unpacker(max_buffer_size=4 * limit + _CHUNK)
    pending, offset, number, expected = bytearray(), 0, 0, 0
    for chunk in iter(partial(stream.read1, _CHUNK), b""):
        if len(pending) > 4 * limit:
            raise source.error(f"{too_large()}, and the rest was not read", number + 1)
        pending += chunk
        framer.feed(chunk)
        while pending:
            listing = not offset and (0x90 <= pending[0] <= 0x9F or pending[0] in (0xDC, 0xDD))
            try:
                if listing:
                    expected = framer.read_array_header()
                else:
                    framer.skip()
            except msgpack.OutOfData:
                break
            except ValueError as error:
                cause = (
                    "it is nested too deeply" if type(error) is msgpack.StackError else "not valid msgpack"
                )
                raise source.error(f"{cause}, and the rest was not read", number + 1) from error
            size = framer.tell() - offset
            offset += size
            if not listing:
                number += 1
                yield number, too_large() if size > limit else _unpacked(pending[:size])
            del pending[:size]
    if pending or number < expected:
        yield number + 1, InvalidDocument("the msgpack data is cut short")


def _unpacked(data: bytearray) -> object:
    try:
        return unpack(data)
    except InvalidDocument as error:
        return error.with_traceback(None)
    except (ValueError, OverflowError, TypeError) as error:
        return InvalidDocument(f"the row is not valid msgpack: {error!s:.200}")
