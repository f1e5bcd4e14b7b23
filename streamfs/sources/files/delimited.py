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
_SAMPLED_LINES = 1000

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
        self._size = self._allowance = 0
        self._samples: set[tuple[int, str]] = set()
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
            self._allowance += 4 * (len(line) + 8)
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
        scores = {delimiter: self._fit(sample, delimiter) for delimiter in candidates}
        top = max(score[:2] for score in scores.values())
        best = [delimiter for delimiter, score in scores.items() if score[:2] == top]
        if top[0] and len(best) > 1 and "\t" not in best:
            raise self._source.error(
                f"either {best[0]!r} or {best[1]!r} could separate cells: give --delimiter"
            )
        delimiter = "\t" if top[0] and "\t" in best else best[0]
        self.width = scores[delimiter][2]
        return delimiter

    def _fit(self, sample: list[str], delimiter: str) -> tuple[int, int, int]:
        """How like a table the sample is (0 to 2), how many rows have the usual width, and that width."""
        options = self._source.options
        rows = [row for row in _split(sample, delimiter) if row]
        plain = [line.split("\t") for line in sample if line.strip()] if delimiter == "\t" else []
        widths = Counter(map(len, rows)) | Counter(len(row) for row in plain if len(row) > 1)
        width, count = widths.most_common(1)[0] if widths else (1, 0)
        named = [] if options.no_header else [row for row in rows if header.has_text(row, options)]
        if named and (wide := len(max(named, key=len))) > 1:
            return 2, widths[wide], wide
        return (0, 0, 1) if width == 1 or (named and named[0] is rows[0]) else (1, count, width)

    def __iter__(self) -> Rows:
        delimiter, waiting = self._delimiter, self._waiting
        while line := waiting.popleft() if waiting else next(self._lines, None):
            number, text = line
            if text is None:
                yield number, too_large()
                continue
            row = self._with_quotes(number, text) if '"' in text else text.rstrip("\r\n").split(delimiter)
            if number <= _SAMPLED_LINES and isinstance(row, list):
                self._samples.update(one for one in enumerate(row[:100]) if 0 < len(one[1]) <= 100)
            yield number, row

    def _with_quotes(self, number: int, text: str) -> list[str] | InvalidDocument:
        self._taken, self._size = [], len(text)
        row: list[str] | InvalidDocument
        try:
            row = self._parse(text)
        except csv.Error:
            row = InvalidDocument('a quote is not closed, or a quote inside a quoted cell is not written ""')
        except InvalidDocument as error:
            row = error
        whole = isinstance(row, list) and self._fits(row)
        if whole and not self._taken:
            return row
        plain = self._plain(text)
        if self._delimiter == "\t" and self._fits(plain):
            # Some programs quote TSV cells, and others write quotes as they come.
            if (
                isinstance(row, InvalidDocument)
                or not whole
                or self._swallows(row, plain)
                or self._is_bare(text)
            ):
                row, whole = plain, False
        elif isinstance(row, list) and self._taken and (not whole or self._swallows(row, plain)):
            row, whole = (
                InvalidDocument("a quote that opens here is not closed, or closes in another row"),
                False,
            )
        self._quoted |= whole
        if not whole:
            self._put_back(number)
        return row

    def _plain(self, text: str) -> list[str]:
        return text.rstrip("\r\n").split(self._delimiter)

    def _fits(self, row: list[str]) -> bool:
        return not self.width or header.fits(row, self.width)

    def _is_bare(self, text: str) -> bool:
        """Whether the lines between two quotes of a TSV file are likelier to be rows than one cell."""
        escaped = '""' in text or any('""' in (line or "") for _, line in self._taken)
        return (
            not (self._quoted or escaped) and text.count("\t") < self.width and self._share_of_rows() >= 0.8
        )

    def _share_of_rows(self) -> float:
        """How many of the lines that an open quote took in could be rows of their own."""
        fitting = [self._fits(self._plain(text)) for _, text in self._taken if text and text.strip()]
        return sum(fitting) / max(1, len(fitting))

    def _swallows(self, row: list[str], first: list[str]) -> bool:
        """Whether two stray quotes joined rows: each line fits, and another column's value is inside."""
        if not self._fits(first) or self._share_of_rows() < 1:
            return False
        lines = [first, *(self._plain(text) for _, text in self._taken if text and text.strip())]
        known = self._samples.union(enumerate(row))
        joined = next((place for place, cell in enumerate(row) if "\n" in cell or "\r" in cell), 0)
        inside = [(place, cell) for line in lines[:-1] for place, cell in enumerate(line) if place > joined]
        inside += [(place, cell) for line in lines[1:] for place, cell in enumerate(line[:joined])]
        return any(cell and (place, cell) in known for place, cell in inside)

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

    def _put_back(self, number: int) -> None:
        self._waiting.extendleft(reversed(self._taken))
        self._allowance -= self._size if self._taken else 0
        if self._allowance < -limits.MESSAGE_BYTES:  # or the time would grow with the square of the file
            raise self._source.error("too many quotes are not closed, and the rest was not read", number)


def _split(lines: list[str], delimiter: str) -> list[list[str]]:
    return list(csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != " "))
