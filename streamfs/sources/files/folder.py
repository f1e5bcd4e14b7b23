"""A folder for each label, with one document in each file."""

import os
import re
import stat
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from streamfs import limits
from streamfs.errors import InvalidDocument, InvalidFile
from streamfs.sources.files import identity, pages
from streamfs.sources.files.opening import Input, not_text, printable, text_encoding, too_large

_PAGES = (".html", ".htm", ".xhtml")
_DATA = (".csv", ".tsv", ".jsonl", ".ndjson", ".json", ".msgpack", ".parquet", ".xlsx", ".warc", ".wet")
_CLUTTER = ("thumbs.db", "desktop.ini", "__macosx", "__pycache__")
_PAGE = re.compile(rb"(\xef\xbb\xbf)?\s*<(!doctype html|html|head|title|body)\b", re.IGNORECASE)


def walk(
    folder: Path, skipped: Counter[str], above: tuple[Path, ...] = ()
) -> Iterator[tuple[Path, os.stat_result]]:
    """Every file below a folder, in the order of their names."""
    if (real := folder.resolve()) in above:
        skipped["links to an enclosing folder"] += 1
        return
    try:
        paths = sorted(folder.iterdir())
    except OSError as error:
        raise InvalidFile(f"{printable(folder)}: cannot be read: {error.strerror}") from error
    for path in paths:
        if path.name.startswith(".") or path.name.lower() in _CLUTTER:
            skipped["hidden or system files"] += 1
            continue
        try:
            status = path.stat()
        except OSError:
            skipped["broken links"] += 1
            continue
        if stat.S_ISDIR(status.st_mode):
            yield from walk(path, skipped, (*above, real))
        elif stat.S_ISREG(status.st_mode):
            yield path, status
        else:
            skipped["files that are not text"] += 1


def documents(source: Input, root: Path) -> Iterator[tuple[str, int, dict[str, Any] | InvalidDocument]]:
    """The origin, modification time and fields of each document."""
    options = source.options
    found = False
    for path, status in walk(root, source.skipped):
        source.advance(status.st_size)
        folders = path.relative_to(root).parts[:-1]
        if not folders and options.label is None:
            source.skipped["files outside a label's folder"] += 1
            continue
        if any(suffix.lower() in _DATA for suffix in path.suffixes[-2:]):
            source.skipped["data files, which are read only when named"] += 1
            continue
        name = printable(path)
        fields: dict[str, Any] | InvalidDocument | None
        try:
            fields = _content(replace(source.again(), name=name, path=path), path)
        except (InvalidDocument, InvalidFile) as error:
            fields = InvalidDocument(str(error).removeprefix(f"{name}: "))
        if fields is None:
            source.skipped["files that are not text"] += 1
            continue
        if isinstance(fields, dict):
            label = options.label or printable("/".join(folders if options.nested_labels else folders[:1]))
            fields.update(id=identity.of_file(path), labels=label)
        found = True
        yield name, status.st_mtime_ns // 1000, fields
    if not found:
        raise source.error(
            "it has no text files in a folder for each label: give --label for the files directly in it, "
            "or name its CSV, JSON or WARC files themselves"
        )


def _content(source: Input, path: Path) -> dict[str, Any] | None:
    content = source.start(limits.MESSAGE_BYTES + 1)
    if any(suffix.lower() in _PAGES for suffix in path.suffixes[-2:]) or _PAGE.match(content):
        return pages.page(content, source)
    encoding = text_encoding(content, source.options)
    if content.startswith(b"%PDF-") or (
        encoding == "utf-8" and b"\0" in content[:512] and path.suffix != ".txt"
    ):
        return None
    if len(content) > limits.MESSAGE_BYTES:
        raise too_large("file")
    try:
        return {"text": content.decode(encoding).removeprefix("\ufeff")}
    except UnicodeError as error:
        raise InvalidDocument(not_text(source.options)) from error
