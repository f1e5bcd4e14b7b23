"""Query parameters. One table both parses them and describes them."""

import math
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from streamfs.errors import InvalidOption
from streamfs.select.metrics import METRICS
from streamfs.select.query import COMBINERS, MODELS, NEED_DOCUMENTS

MOST_TERMS = 100_000
_SLOW = {**NEED_DOCUMENTS, "half_life": "auto"}
_FLAGS = {"true": True, "1": True, "false": False, "0": False}


class Parameter(NamedTuple):
    description: str
    schema: dict[str, Any]
    required: bool = False


def _text(description: str, example: str | None = None, required: bool = False) -> Parameter:
    schema = {"type": "string", "minLength": 1} | ({"examples": [example]} if example else {})
    return Parameter(description, schema, required)


def _choice(description: str, choices: Iterable[str]) -> Parameter:
    return Parameter(description, {"type": "string", "enum": list(choices)})


def _range(description: str, kind: str, low: float, high: float) -> Parameter:
    return Parameter(description, {"type": kind, "minimum": low, "maximum": high})


def _terms(description: str) -> Parameter:
    return Parameter(description, {"type": "array", "items": {"type": "string"}})


Parameters = Mapping[str, Parameter]

WINDOW = {
    "window": _text("Only the newest documents.", "7d"),
    "until": _text("End with the bucket of this time, not the newest.", "2027-01-02T10:00:00Z"),
}
SPAN = {**WINDOW, "half_life": _text("Halve a document's weight with each such age.", "2d")}
TABLE = {
    "model": _choice("Count documents, or occurrences.", MODELS),
    "under": _text("In a taxonomy: this node's children, among its documents."),
}
RANKING = {
    "metric": _choice("By default, mi with round-robin.", METRICS),
    "k": _range("How many terms: 100 unless another cut is given.", "integer", 0, MOST_TERMS),
    "label": _text("Rank for this label alone."),
    "combine": _choice("How the labels' scores become one ranking.", COMBINERS),
    "negative": Parameter("With label, also terms that are rarer in it than outside.", {"type": "boolean"}),
    "min_df": _range("The fewest documents that a term is in: 3 by default.", "integer", 0, 2**53),
    "max_df": _range("The most: a whole number, or a share with a decimal point.", "number", 0, 2**53),
    "percentile": _range("Keep this percentage of the terms.", "number", 0, 100),
    "min_score": Parameter("Keep terms that score at least this.", {"type": "number"}),
    "fpr": _range("Keep terms whose chi2 is significant at this level.", "number", 0, 1),
    "fdr": _range("The same, at this false discovery rate.", "number", 0, 1),
    "fwe": _range("The same, at this family-wise error rate.", "number", 0, 1),
    "keep": _terms("Always select these terms."),
    "drop": _terms("Never select these terms."),
    **TABLE,
    **SPAN,
}
STORED = {"stored": _text("The name of a stored vocabulary, to use in place of a ranking.")}
TERM = {"term": _text("A word, as it is written or as it is counted.", "wheat", required=True)}
VERSUS = {"versus": _text("End the other period here, not just before this one.", "2027-01-01")}
WAIT = {"wait": _range("With If-None-Match: the most seconds to wait for a change.", "number", 0, 300)}
WEIGHTING = {"weighting": _choice("The value of a term: counts by default.", ("binary", "counts", "tfidf"))}
MAX_AGE = {"max_age": _range("Accept counts this many seconds old: 0 by default.", "number", 0, 3600)}
CLASSIFIER = {
    "top": _range("How many labels to give for a text: 5 by default.", "integer", 1, 1000),
    "alpha": _range("Added to every count: 0.1 by default.", "number", 0, 1e6),
    "weighting": _choice("The value of a term: counts by default.", ("binary", "counts")),
}
LIMIT = {"limit": _range("How many: 50 by default.", "integer", 0, 1000)}
DELETION = {
    "id": _text("The document's id.", required=True),
    "time": _text("Copies older than this stay out: now by default.", "2027-01-02T10:00:00Z"),
}


def parse(query: bytes, known: Parameters) -> dict[str, Any]:
    """The values that were given. A misspelt name is refused, since ignoring it would change the answer."""
    values: dict[str, Any] = {}
    try:
        pairs = parse_qsl(query.decode(), keep_blank_values=True, errors="strict")
    except UnicodeDecodeError as error:
        raise InvalidOption("the query string is not UTF-8") from error
    for name, text in pairs:
        if name not in known:
            raise InvalidOption(
                f"there is no parameter {name!r:.60} here: it takes {', '.join(known) or 'none'}"
            )
        if "\0" in text:
            raise InvalidOption(f"{name} holds a NUL character")
        if known[name].schema["type"] == "array":
            values[name] = (*values.get(name, ()), text)
        elif name in values:
            raise InvalidOption(f"{name} is given twice")
        else:
            values[name] = _value(name, text, known[name].schema)
    for name, parameter in known.items():
        if parameter.required and name not in values:
            raise InvalidOption(f"the parameter {name} is missing")
    return values


def key_of(options: dict[str, Any]) -> str:
    return repr(sorted(options.items()))  # As text, because max_df=1 and max_df=1.0 are not the same cut.


def _value(name: str, text: str, schema: dict[str, Any]) -> Any:
    if _SLOW.get(name) == text:
        raise InvalidOption(
            f"{name}={text} studies sample documents, which is too slow for a request: "
            "store its result with streamfs rank --save NAME, and ask for it as stored=NAME"
        )
    if not text:
        raise InvalidOption(f"{name} is empty")
    if text not in schema.get("enum", [text]):
        raise InvalidOption(f"{name} is {text!r:.60}: choose from {', '.join(schema['enum'])}")
    if schema["type"] == "string" or (name, text) == ("k", "all"):
        return text
    if schema["type"] == "boolean":
        if text.lower() not in _FLAGS:
            raise InvalidOption(f"{name} is {text!r:.60}: give true or false")
        return _FLAGS[text.lower()]
    low, high, whole = (
        schema.get("minimum", -math.inf),
        schema.get("maximum", math.inf),
        schema["type"] == "integer",
    )
    try:
        number = int(text) if whole or (text.isdigit() and len(text) < 19) else float(text)
        if low <= number <= high:
            return number
    except ValueError:
        pass
    bounds = f" from {low:,} to {high:,}" if "minimum" in schema else ""
    raise InvalidOption(f"{name} is {text!r:.60}: give a {'whole ' * whole}number{bounds}")
