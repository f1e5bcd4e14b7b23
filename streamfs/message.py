"""What every source hands over: one undecoded document, and where and when it arrived."""

from collections.abc import Mapping
from io import BytesIO
from typing import Any, NamedTuple

import msgpack
import orjson

from streamfs import limits
from streamfs.errors import InvalidDocument

Fields = Mapping[str, Any]
_SMALL = 16 << 10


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


class Containers:
    """A hook for msgpack that refuses a value with too many arrays and maps."""

    made = 0

    def __call__(self, container: object) -> object:
        self.made += 1
        if self.made > limits.CONTAINERS:
            raise InvalidDocument(f"it has more than the limit of {limits.CONTAINERS:,} arrays and maps")
        return container


def unpack(data: bytes | bytearray) -> Any:
    """One msgpack value from outside."""
    if len(data) <= _SMALL:
        return msgpack.unpackb(data, timestamp=3)
    # A list is given room for the length that it claims, so see first that it is whole.
    msgpack.Unpacker(BytesIO(data)).skip()
    counted = Containers()
    return msgpack.unpackb(data, timestamp=3, list_hook=counted, object_hook=counted)


def decode(payload: object) -> Fields:
    """The fields of a payload."""
    if isinstance(payload, bytes):
        if len(payload) > limits.MESSAGE_BYTES:
            raise InvalidDocument(f"the message is larger than the limit of {limits.MESSAGE_BYTES >> 20} MiB")
        try:
            if payload and (0x80 <= payload[0] <= 0x8F or payload[0] in (0xDE, 0xDF)):  # a msgpack map
                payload = unpack(payload)
            else:
                payload = orjson.loads(payload.removeprefix(b"\xef\xbb\xbf"))
        except InvalidDocument:
            raise
        except (ValueError, OverflowError, msgpack.UnpackException) as error:
            cause = str(error) or type(error).__name__
            raise InvalidDocument(f"the message is not valid msgpack or JSON: {cause:.200}") from error
    if type(payload) is dict or isinstance(payload, Mapping):
        return payload
    if isinstance(payload, InvalidDocument):
        raise payload
    raise InvalidDocument(f"a document must be an object with fields, not {type(payload).__name__}")
