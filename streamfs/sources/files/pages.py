"""Crawled pages: the records of a WARC or WET file, or one HTML file."""

import re
from io import BufferedReader, BytesIO
from typing import Any

from streamfs import limits
from streamfs.errors import InvalidDocument
from streamfs.sources.files import identity
from streamfs.sources.files.opening import Input, Rows, not_text, too_large

_CHUNK_SIZE = re.compile(rb"[0-9a-fA-F]+ *(;[^\r\n]*)?\r\n")
_MARKUP = re.compile(rb"(\xef\xbb\xbf)?\s*<[!?a-zA-Z]")
_DECODERS = {
    "chunked": "ChunkedReader", "gzip": "GzipReader", "x-gzip": "GzipReader", "deflate": "GzipReader",
    "br": "BrotliReader", "zstd": "ZstdReader",
}  # fmt: skip
_HTML = ("text/html", "application/xhtml+xml")


def read(source: Input, kind: str, stream: BufferedReader) -> Rows:
    if kind == "warc":
        if not source.options.supplies_labels:
            raise source.error("a WARC file has no labels of its own: give --url-labels or --label")
        return _records(source, stream)
    if source.options.label is None:
        raise source.error("a page has no label of its own: give --label, or a folder for each label")
    try:
        fields = page(stream.read(limits.MESSAGE_BYTES + 1), source)
    except InvalidDocument as error:
        return iter([(1, error)])
    if source.path and not source.live:
        fields["id"] = identity.of_file(source.path)
    return iter([(1, fields)])


def page(content: bytes, source: Input) -> dict[str, Any]:
    """The fields of an HTML file. It stays bytes, and so names its own charset, unless the user names one."""
    if len(content) > limits.MESSAGE_BYTES:
        raise too_large("page")
    try:
        return {"html": content.decode(source.options.encoding) if source.options.encoding else content}
    except UnicodeError as error:
        raise InvalidDocument(not_text(source.options)) from error


def _records(source: Input, stream: BufferedReader) -> Rows:
    from fastwarc.warc import ArchiveIterator

    number = 0
    try:
        for number, record in enumerate(ArchiveIterator(stream, parse_http=False, stream_detect=False), 1):
            try:
                outcome = _document(record)
            except (OSError, ValueError) as error:
                yield number, InvalidDocument(f"the record cannot be read: {error}")
                continue
            if isinstance(outcome, str):
                source.skipped[outcome] += 1
            else:
                yield number, outcome
    except (OSError, ValueError) as error:
        raise source.error(
            f"not a valid WARC record, and the rest was not read: {error}", number + 1
        ) from error


def _body(record: Any) -> bytes:
    """It stops just past the limit. The library's own decoding would hold all of a body that expands."""
    from fastwarc import stream_io

    body: bytes = record.reader.read(limits.MESSAGE_BYTES + 1)
    if not record.is_http:
        return body
    header = record.http_headers.get
    codings = f"{header('Content-Encoding') or ''},{header('Transfer-Encoding') or ''}".lower()
    for coding in reversed(re.findall(r"[\w-]+", codings)[:4]):
        # Some crawlers store a decoded body below the headers of the encoded one.
        decoded = not _CHUNK_SIZE.match(body) if coding == "chunked" else _MARKUP.match(body)
        if decoded or coding == "identity" or not 0 < len(body) <= limits.MESSAGE_BYTES:
            continue
        if coding not in _DECODERS:
            raise ValueError(f"its encoding, {coding!r:.40}, is not known")
        options = {"zlib": True} if coding == "deflate" else {}
        reader, content = getattr(stream_io, _DECODERS[coding])(BytesIO(body), **options), bytearray()
        while len(content) <= limits.MESSAGE_BYTES and (chunk := reader.read(1 << 16)):
            content += chunk
        body = bytes(content)
    return body


def _document(record: Any) -> dict[str, Any] | InvalidDocument | str:
    """The fields of a record, or what is wrong with it, or the reason why it is no document."""
    from resiliparse.parse.encoding import map_encoding_to_html5

    from streamfs.text.html import decode

    headers = record.headers
    if headers.get("Content-Length") is None:
        return InvalidDocument("the record is cut short")
    kind = (headers.get("WARC-Type") or "untyped").lower()[:20]
    if kind not in ("response", "conversion", "resource"):
        return f"{kind} records"
    url = (headers.get("WARC-Target-URI") or "").strip("<> ")
    if not url.lower().startswith(("http://", "https://")):
        return "records with no web address"
    size = record.content_length
    if size <= limits.MESSAGE_BYTES:  # The library takes a record that is cut short for a whole one.
        block = record.reader.read(size)
        if len(block) < size:
            return InvalidDocument("the record is cut short")
        record.set_bytes_content(block)
    charset = "utf-8" if kind == "conversion" else None
    media = headers.get("Content-Type")
    if record.is_http:
        record.parse_http(auto_decode="none", quirks_mode=True, strict_mode=False)
        status = record.http_headers.status_code
        if status not in (200, 203):
            return f"responses with status {status}"
        media = record.http_content_type or headers.get("WARC-Identified-Payload-Type")
        charset = record.http_charset and map_encoding_to_html5(record.http_charset, fallback_utf8=False)
    media = (media or "").partition(";")[0].strip().lower()
    if media not in (*_HTML, "text/plain"):
        return "responses that are not HTML or plain text"
    if size > limits.MESSAGE_BYTES or len(content := _body(record)) > limits.MESSAGE_BYTES:
        return too_large("page")
    field = "html" if media in _HTML else "text"
    return {"id": url, "url": url, "time": headers.get("WARC-Date"), field: decode(content, charset)}
