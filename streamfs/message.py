"""What every source hands over: one undecoded document, and where and when it arrived."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import msgpack
import orjson

from streamfs import limits
from streamfs.errors import InvalidDocument

Fields = Mapping[str, Any]


class Message(NamedTuple):
    """One delivery. Everything but the payload is fixed once, and is the same at a redelivery."""

    payload: bytes | Fields | InvalidDocument
    """Encoded msgpack or JSON, the fields themselves, or the reason why the source could not read it."""
    origin: str
    """Where it came from, such as ``news.csv:12``. It is the id of a document that has none."""
    arrival: int
    """Microseconds since 1970: the queue's timestamp, or the start of the run."""
    position: int = 0
    """Its order among messages with the same arrival."""
    stamp: int | None = None
    """The time of a document that gives none, such as its file's. By default, the arrival."""


def decode(payload: object) -> Fields:
    """The fields of a payload."""
    if isinstance(payload, bytes):
        if len(payload) > limits.MESSAGE_BYTES:
            raise InvalidDocument(f"the message is larger than the limit of {limits.MESSAGE_BYTES >> 20} MiB")
        try:
            if payload and (0x80 <= payload[0] <= 0x8F or payload[0] in (0xDE, 0xDF)):  # a msgpack map
                payload = msgpack.unpackb(payload, timestamp=3)
            else:
                payload = orjson.loads(payload.removeprefix(b"\xef\xbb\xbf"))
        except (ValueError, OverflowError, msgpack.UnpackException) as error:
            cause = str(error) or type(error).__name__
            raise InvalidDocument(f"the message is not valid msgpack or JSON: {cause:.200}") from error
    if type(payload) is dict or isinstance(payload, Mapping):
        return payload
    if isinstance(payload, InvalidDocument):
        raise payload
    raise InvalidDocument(f"a document must be an object with fields, not {type(payload).__name__}")
