"""Bodies on the wire: JSON, JSON lines and msgpack."""

import asyncio
import re
from collections.abc import Iterator, Mapping
from io import BytesIO
from itertools import islice
from typing import Any

import msgpack
import orjson
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from streamfs.errors import InvalidDocument
from streamfs.limits import CONTAINERS
from streamfs.message import Containers

JSON, LINES, MSGPACK = "application/json", "application/x-ndjson", "application/msgpack"
PLAIN = "text/plain"
BODY_BYTES = 32 << 20
BODY_SECONDS = 120
_CROWDED = f"the body has more than the limit of {CONTAINERS:,} lists and objects: split it"
_CAUSES = {msgpack.StackError: "it is nested too deeply", msgpack.FormatError: "a byte starts no value"}
HEADERS = {"cache-control": "no-store", "x-content-type-options": "nosniff"}


async def read(request: Request) -> bytes:
    """The body, which is refused as soon as it is known to be too large."""
    if request.headers.get("content-encoding", "identity") != "identity":
        raise HTTPException(415, "send the body with no Content-Encoding")
    declared, body = int(request.headers.get("content-length", 0)), bytearray()
    if declared <= BODY_BYTES:
        try:
            async with asyncio.timeout(BODY_SECONDS):
                async for chunk in request.stream():
                    body += chunk
                    if len(body) > BODY_BYTES:
                        break
        except (TimeoutError, ClientDisconnect) as error:
            raise HTTPException(408, f"the body did not arrive whole in {BODY_SECONDS} seconds") from error
    if max(declared, len(body)) > BODY_BYTES:
        raise HTTPException(413, f"the body is larger than the limit of {BODY_BYTES >> 20} MiB: split it")
    return bytes(body)


def is_large(request: Request) -> bool:
    """Whether the body may take much memory."""
    headers = request.headers
    return "transfer-encoding" in headers or 1 << 20 < int(headers.get("content-length", 0)) <= BODY_BYTES


def items(request: Request, body: bytes, most: int, plain: bool = False) -> tuple[list[Any], bool]:
    """The objects in a body, and whether it was a single one. JSON lines are left for ``message.decode``.

    With ``plain``, a body of type text/plain is one text.
    """
    kind = request.headers.get("content-type", "").lower()
    if plain and kind.startswith(PLAIN):
        return [{"text": body}], True
    if "msgpack" not in kind and len(body) > CONTAINERS and body.count(b"[") + body.count(b"{") > CONTAINERS:
        raise HTTPException(413, _CROWDED)
    if "ndjson" in kind or "jsonl" in kind:
        found, single = [line[0] for line in islice(re.finditer(rb"\S.*", body), most + 1)], False
    else:
        try:
            if "msgpack" in kind:
                found = list(islice(_unpack(body), most + 1))
            else:
                found = [orjson.loads(body.removeprefix(b"\xef\xbb\xbf"))]
        except InvalidDocument as error:
            raise HTTPException(413, _CROWDED) from error
        except (ValueError, OverflowError, msgpack.UnpackException) as error:
            name = "msgpack" if "msgpack" in kind else f"JSON (for JSON lines, send the type {LINES})"
            cause = str(error) or _CAUSES.get(type(error), type(error).__name__)
            raise HTTPException(400, f"the body is not valid {name}: {cause:.200}") from error
        single = len(found) == 1
        if single and isinstance(found[0], list):
            found, single = found[0], False
    if len(found) > most:
        raise HTTPException(413, f"the body has more than the limit of {most:,} documents: split it")
    return found, single


def respond(
    request: Request, value: Any, status: int = 200, headers: Mapping[str, str] | None = None
) -> Response:
    """A value in the format that the client accepts."""
    kind = accepted(request)
    return Response(encode(value, kind), status, {**HEADERS, **(headers or {})}, kind)


def accepted(request: Request) -> str:
    return MSGPACK if "msgpack" in request.headers.get("accept", "") else JSON


def encode(value: Any, kind: str) -> bytes:
    if kind == MSGPACK:
        return bytes(msgpack.packb(value))
    return orjson.dumps(value, option=orjson.OPT_APPEND_NEWLINE)


def _unpack(body: bytes) -> Iterator[Any]:
    def refuse(code: int, _: bytes) -> None:
        raise ValueError(f"it holds the extension type {code}")

    scout, counted = msgpack.Unpacker(BytesIO(body)), Containers()
    unpacker = msgpack.Unpacker(
        BytesIO(body), timestamp=3, list_hook=counted, object_hook=counted, ext_hook=refuse
    )
    try:
        while True:
            scout.skip()  # A list is given room for the length that it claims, so see first that it is whole.
            yield unpacker.unpack()
            if unpacker.tell() == len(body):
                return
    except msgpack.OutOfData as error:
        raise ValueError("it is cut short") from error
