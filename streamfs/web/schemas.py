"""JSON schemas of the bodies."""

from typing import Any

from streamfs.report import OUTCOMES

Schema = dict[str, Any]
TEXT: Schema = {"type": "string"}
WHOLE: Schema = {"type": "integer"}
NUMBER: Schema = {"type": "number"}
COMPONENTS: dict[str, Schema] = {}


def record(**fields: Schema) -> Schema:
    return {"type": "object", "properties": fields, "required": list(fields)}


def list_of(item: Schema) -> Schema:
    return {"type": "array", "items": item}


def map_of(value: Schema) -> Schema:
    return {"type": "object", "additionalProperties": value}


def either(*schemas: Schema) -> Schema:
    return {"anyOf": list(schemas)}


def _maybe(schema: Schema) -> Schema:
    return either(schema, {"type": "null"})


def _named(name: str, schema: Schema, description: str | None = None) -> Schema:
    COMPONENTS[name] = schema | ({"description": description} if description else {})
    return {"$ref": f"#/components/schemas/{name}"}


ERROR = _named("Error", record(error=TEXT))
OK = record(status=TEXT)
COLLECTIONS = record(collections=list_of(TEXT), default=TEXT)
_PERIOD = _maybe(_named("Period", record(start=TEXT, end=TEXT), "From start up to, but not including, end."))

_CONTENT = {"text": TEXT, "html": TEXT, "tokens": list_of(TEXT)}
_DOCUMENT = _named(
    "Document",
    {
        "type": "object",
        "properties": {
            "id": either(TEXT, WHOLE),
            "url": TEXT,
            **_CONTENT,
            "labels": list_of(TEXT),
            "label": TEXT,
            "time": either(TEXT, NUMBER),
            "delete": {"type": "boolean"},
        },
        "examples": [{"id": "u1", "text": "Wheat exports rose", "labels": ["grain"]}],
    },
    "One of text, html and tokens, with labels; or an id with delete. The id is id, or else url.",
)
DOCUMENTS = either(_DOCUMENT, list_of(_DOCUMENT))
_TEXT = _named(
    "Text",
    either(TEXT, {"type": "object", "properties": _CONTENT, "examples": [{"text": "Wheat exports rose"}]}),
    "A string, or an object with one of text, html and tokens.",
)
TEXTS = either(_TEXT, list_of(_TEXT))
REPORT = _named(
    "Report",
    record(**dict.fromkeys(OUTCOMES, WHOLE), errors=list_of(record(index=WHOLE, reason=TEXT))),
    "How many documents had each outcome, and the first 100 refusals, counted from 0.",
)

VOCABULARY = _named(
    "Vocabulary",
    record(
        version=TEXT,
        documents=WHOLE,
        metric=TEXT,
        combine=_maybe(TEXT),
        period=_PERIOD,
        note=_maybe(TEXT),
        analyser={"type": "object"},
        terms=list_of(record(term=TEXT, score=_maybe(NUMBER), df=WHOLE, label=_maybe(TEXT))),
    ),
    "Terms, best first. The version is a hash of the terms, in order, and the analyser.",
)
VOCABULARIES = record(vocabularies=list_of(TEXT))
_FEATURES = record(features=map_of(NUMBER))
_VERDICT = record(label=TEXT, probabilities=map_of(NUMBER), terms=WHOLE)
FEATURES, VERDICTS = (
    record(version=TEXT) | either(one, record(results=list_of(one))) for one in (_FEATURES, _VERDICT)
)

_SCORES = record(df=WHOLE, **dict.fromkeys(("a", "b", "c", "d", "chi2", "mi"), NUMBER))
EXPLANATION = record(
    term=TEXT, df=WHOLE, occurrences=WHOLE, documents=WHOLE, ig=NUMBER, labels=map_of(_SCORES), period=_PERIOD
)
HISTORY = record(history=list_of(record(time=TEXT, documents=WHOLE, df=WHOLE, labels=map_of(WHOLE))))
_MOVE = _named(
    "Move",
    record(
        term=TEXT,
        label=_maybe(TEXT),
        rank=_maybe(WHOLE),
        score=_maybe(NUMBER),
        previous_rank=_maybe(WHOLE),
        previous_score=_maybe(NUMBER),
    ),
)
TRENDING = record(
    **dict.fromkeys(("current", "previous"), record(period=_PERIOD, documents=WHOLE)),
    **dict.fromkeys(("entering", "leaving", "rising", "falling"), list_of(_MOVE)),
    overlap=NUMBER,
)
_STATUS = {
    "writes": WHOLE,
    "queue": record(waiting=WHOLE, pending=WHOLE),
    "workers": list_of(record(host=TEXT, pid=WHOLE, seen=TEXT)),
    **dict.fromkeys(("dead_letters", "dead_letters_total", "dead_letters_dropped"), WHOLE),
    "memory": record(used=WHOLE, limit=WHOLE),
}
STATUS = record(**_STATUS)
STATS = record(
    collection=TEXT,
    documents=WHOLE,
    terms=WHOLE,
    labels=map_of(WHOLE),
    period=_PERIOD,
    **_STATUS,
    settings={"type": "object"},
)
DEAD_LETTERS = record(dead_letters=list_of(record(origin=TEXT, time=TEXT, reason=TEXT, payload=TEXT)))
