"""The rows of a CSV or TSV file, each a list of cells."""

import csv
import io
from collections import Counter, deque
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice

from streamfs import limits
from streamfs.errors import InvalidDocument
from streamfs.sources.files import header
from streamfs.sources.files.opening import Input, Rows, not_text, too_large

_DELIMITERS = "\t,;|"
_REREAD = 8 * limits.MESSAGE_BYTES

Line = tuple[int, str | None]
"""A line after its number. One that is too long is None."""


class Delimited:
    """Splits rows. After a broken one it goes on from the next line, so an open quote swallows nothing."""

    def __init__(self, source: Input, kind: str, stream: io.BufferedReader) -> None:
        # The module has one limit for the whole process, and its default is 128 KiB.
        csv.field_size_limit(max(csv.field_size_limit(), 2 * limits.MESSAGE_BYTES))
        self.width = 0
        """The number of columns, once known. It tells a quote that is text from one that wraps a cell."""
        self._source = source
        self._lines = self._read(stream)
        self._waiting: deque[Line] = deque()
        self._taken: list[Line] = []
        self._size = self._reread = 0
        self._quoted = False
        self._delimiter = self._sniff("\t" if kind == "tsv" else ",")

    def _read(self, stream: io.BufferedReader) -> Iterator[Line]:
        limit = limits.MESSAGE_BYTES
        read = partial(io.TextIOWrapper(stream, "utf-8", "surrogateescape", "").readline, limit + 1)
        for number, line in enumerate(iter(read, ""), 1):
            if len(line) > limit:
                while line and line[-1] not in "\r\n":
                    line = read()
                yield number, None
                continue
            try:
                line.isascii() or line.encode()
            except UnicodeEncodeError as error:
                raise self._source.error(not_text(self._source.options), number) from error
            if number == 1 and "\0" in line[:2]:  # UTF-16 with no byte-order mark
                raise self._source.error(not_text(self._source.options), number)
            yield number, line

    def _sniff(self, usual: str) -> str:
        options = self._source.options
        candidates = options.delimiter or dict.fromkeys(usual + _DELIMITERS)
        sample: list[str] = []
        for number, line in islice(
            self._lines, 1 if self._source.live and options.no_header else header.HEAD
        ):
            if number == 1 and line and len(hint := line.strip('"\r\n')) == 5 and hint.lower()[:4] == "sep=":
                return options.delimiter or hint[4]
            self._waiting.append((number, line))
            sample.append(line or "")
            for delimiter in candidates:
                if not options.no_header and header.is_certain(_split(sample[-1:], delimiter)[0], options):
                    return delimiter
            if options.delimiter or sum(map(len, sample)) > 1 << 20:
                break
        scores = {delimiter: self._fit(_split(sample, delimiter)) for delimiter in candidates}
        best = [delimiter for delimiter, score in scores.items() if score == max(scores.values())]
        if not scores[best[0]][0]:
            return options.delimiter or usual
        if len(best) > 1 and "\t" not in best:
            raise self._source.error(
                f"either {best[0]!r} or {best[1]!r} could separate cells: give --delimiter"
            )
        return "\t" if "\t" in best else best[0]

    def _fit(self, rows: list[list[str]]) -> tuple[int, int]:
        """Whether a row looks like a header, and how many rows agree on a width of several cells."""
        options = self._source.options
        widths = Counter(len(row) for row in rows if row)
        if not options.no_header and any(header.has_text(row, options) for row in rows if len(row) > 1):
            return 2, max(count for width, count in widths.items() if width > 1)
        if not widths or (common := widths.most_common(1)[0])[0] == 1:
            return 0, 0
        first = next(row for row in rows if row)
        return (0, 0) if len(first) == 1 and header.has_text(first, options) else (1, common[1])

    def __iter__(self) -> Rows:
        delimiter, waiting = self._delimiter, self._waiting
        while line := waiting.popleft() if waiting else next(self._lines, None):
            number, text = line
            if text is None:
                yield number, too_large()
            elif '"' in text:
                yield number, self._with_quotes(number, text)
            else:
                yield number, text.rstrip("\r\n").split(delimiter)

    def _with_quotes(self, number: int, text: str) -> list[str] | InvalidDocument:
        self._taken, self._size = [], len(text)
        row: list[str] | InvalidDocument
        try:
            row = self._parse(text)
        except csv.Error:
            row = InvalidDocument('a quote is not closed, or a quote inside a quoted cell is not written ""')
        except InvalidDocument as error:
            row = error
        whole = isinstance(row, list) and (len(row) == self.width or not self.width)
        if self._delimiter == "\t":  # Some programs quote TSV cells, and others write quotes as they come.
            plain = text.rstrip("\r\n").split("\t")
            if len(plain) != self.width:
                self._quoted |= whole and bool(self.width)
            elif not whole or (self._taken and not self._quoted and self._all_rows(self._taken)):
                row, whole = plain, False
        elif isinstance(row, list) and self._taken and not whole:
            row = InvalidDocument(
                f"a quote that opens here gives a row of {len(row)} cells, not {self.width}"
            )
        if not whole:
            self._put_back(number)
        return row

    def _parse(self, text: str) -> list[str]:
        # Spaces before a quote are common in typed files, but they are cells if a space is the delimiter.
        lines, spaces = chain([text], self._more()), self._delimiter not in " \t"
        return next(csv.reader(lines, delimiter=self._delimiter, strict=True, skipinitialspace=spaces))

    def _more(self) -> Iterator[str]:
        while line := self._waiting.popleft() if self._waiting else next(self._lines, None):
            self._taken.append(line)
            # Each line is charged for its overhead too, which bounds the memory that short lines take.
            self._size += len(line[1] or "") + 8
            if line[1] is None or self._size > limits.MESSAGE_BYTES:
                raise InvalidDocument(f"a quote is not closed, or {too_large()}")
            yield line[1]

    def _all_rows(self, lines: list[Line]) -> bool:
        return all(text.count("\t") + 1 == self.width for _, text in lines if text and text.strip())

    def _put_back(self, number: int) -> None:
        self._waiting.extendleft(reversed(self._taken))
        self._reread += self._size if self._taken else 0
        if self._reread > _REREAD:
            raise self._source.error("too many quotes are not closed, and the rest was not read", number)


def _split(lines: list[str], delimiter: str) -> list[list[str]]:
    return list(csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != " "))
