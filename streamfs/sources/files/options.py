"""What a user can say about how files are read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from streamfs.errors import InvalidOption

FORMATS = ("jsonl", "json", "msgpack", "csv", "tsv", "parquet", "xlsx", "warc", "html")
NONE = "none"
"""As the id column, the time column or the label separator: there is no such thing."""

Column = str | int
"""A name in any letter case, or a position from 1."""

_CHOICES = {
    "input_format": FORMATS,
    "date_order": ("dmy", "mdy", "ymd"),
    "repeated_ids": ("replace", "keep"),
}
_DELIMITERS = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "space": " "}


@dataclass(frozen=True)
class FileOptions:
    """Each field is the command-line option of the same name. What is left unset is found from the file."""

    input_format: str | None = None
    text_columns: Sequence[Column] = ()
    html_column: Column | None = None
    label_column: Column | None = None
    id_column: Column | None = None
    time_column: Column | None = None
    no_header: bool = False
    delimiter: str | None = None
    label_separator: str | None = None
    encoding: str | None = None
    date_order: str | None = None
    id_prefix: str = ""
    repeated_ids: str | None = None
    label: str | None = None
    url_labels: str | Path | Mapping[str, str | Sequence[str]] | None = None
    """URL prefixes and their labels, or the path of a table of them."""
    sheet: str | int | None = None
    nested_labels: bool = False

    def __post_init__(self) -> None:
        if isinstance(self.text_columns, str | int):
            object.__setattr__(self, "text_columns", (self.text_columns,))
        for name, choices in _CHOICES.items():
            if (value := getattr(self, name)) not in (None, *choices):
                raise InvalidOption(
                    f"--{name.replace('_', '-')} is {value!r}: choose from {', '.join(choices)}"
                )
        if self.delimiter is not None:
            delimiter = _DELIMITERS.get(self.delimiter, self.delimiter)
            if len(delimiter) != 1 or delimiter in '"\r\n':
                raise InvalidOption(f"--delimiter is {delimiter!r}: give one character, or the word tab")
            object.__setattr__(self, "delimiter", delimiter)
        if self.encoding is not None:
            try:
                "a".encode(self.encoding)
            except (LookupError, ValueError) as error:
                raise InvalidOption(f"--encoding is {self.encoding!r}: give one such as cp1252") from error
        if self.label_separator == "":
            raise InvalidOption("--label-separator is empty")
        if self.label is not None and not str(self.label).strip():
            raise InvalidOption("--label is empty")
        if self.text_columns and self.html_column is not None:
            raise InvalidOption("give --text-column or --html-column, not both")
        if self.label is not None and self.label_column is not None:
            raise InvalidOption("give --label or --label-column, not both")

    @property
    def supplies_labels(self) -> bool:
        return self.label is not None or self.url_labels is not None
