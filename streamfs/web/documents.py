"""Routes that take documents: to count them, transform them or classify them."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from anyio import to_thread
from starlette.responses import Response

from streamfs import document
from streamfs.collection import Collection
from streamfs.errors import InvalidDocument
from streamfs.message import decode
from streamfs.text.analyser import Content
from streamfs.vocabulary import Vocabulary
from streamfs.web import parameters as given
from streamfs.web import results, schemas, wire
from streamfs.web.route import Call, Routes

if TYPE_CHECKING:
    from streamfs.serving.classifier import NaiveBayes

routes = Routes("/collections/{collection}")
MOST_DOCUMENTS = 100_000
MOST_TEXTS = 10_000
_IGNORED = set(document.FIELDS) - {"text", "html", "tokens"}
_FEW = 8
_SHORT = 8192  # bytes of one text, which take less time to answer than to hand to a thread
_Row = dict[str, Any]


@routes.add("POST /documents", schemas.REPORT, right="write", body=schemas.DOCUMENTS)
async def add(call: Call) -> Response:
    """Count one document or many, creating the collection if need be.

    The answer comes once they are on disk or on a replica. A bad document does not hold up the others; if
    all are bad, the status is 422.
    """
    collection = (await call.open(create=True)).collection

    def write() -> Response:
        return _write(call, collection, wire.items(call.request, call.body, MOST_DOCUMENTS)[0])

    return await to_thread.run_sync(write, limiter=call.state.writers)


@routes.add("DELETE /documents", schemas.REPORT, given.DELETION, right="write")
async def delete(call: Call) -> Response:
    """Remove a document by its id."""
    collection = (await call.open()).collection

    def write() -> Response:
        collection.fresh_store()  # If it has been dropped, a delete must not create it again.
        return _write(call, collection, [{**call.options, "delete": True}])

    return await to_thread.run_sync(write, limiter=call.state.writers)


def _write(call: Call, collection: Collection, documents: list[Any]) -> Response:
    # Giving a progress function keeps refusals out of the log: the client is told.
    report = collection.add_many(documents, lambda _: None, confirm=True)
    errors = sorted((int(origin.rpartition(":")[2]), reason) for origin, reason in report.errors)
    answer: _Row = {**report.to_dict(), "errors": [{"index": at, "reason": why} for at, why in errors]}
    if documents and report.refused == len(documents):
        return wire.respond(call.request, {"error": errors[0][1], **answer}, 422)
    return wire.respond(call.request, answer)


@routes.add(
    "POST /transform",
    schemas.FEATURES,
    given.RANKING,
    given.STORED,
    given.WEIGHTING,
    given.MAX_AGE,
    body=schemas.TEXTS,
)
async def transform(call: Call) -> Response:
    """The features of one text or many, by term."""
    served, options = await call.open(), call.options
    weighting, max_age = options.pop("weighting", "counts"), options.pop("max_age", 0)
    found = await served.shared(
        ("transform", given.key_of(options)),
        lambda: results.vocabulary(served.collection, options, results.ready),
    ).fresh(max_age)

    def rows(contents: list[Content]) -> Iterable[_Row]:
        if len(contents) <= _FEW:
            return ({"features": found.features.one(one, weighting)} for one in contents)
        matrix = found.transform(contents, weighting)
        terms = list(map(found.terms.__getitem__, matrix.indices.tolist()))
        values, ends = matrix.data.tolist(), matrix.indptr.tolist()
        return ({"features": dict(zip(terms[a:b], values[a:b], strict=True))} for a, b in pairwise(ends))

    return await _answer(call, found, rows)


@routes.add(
    "POST /classify",
    schemas.VERDICTS,
    given.RANKING,
    given.STORED,
    given.CLASSIFIER,
    given.MAX_AGE,
    body=schemas.TEXTS,
)
async def classify(call: Call) -> Response:
    """The likeliest labels of one text or many, by Naive Bayes on the counters.

    `terms` is how many of the vocabulary's terms a text has. At 0, the answer is only the labels' shares.
    """
    served, options = await call.open(), call.options
    top, max_age = options.pop("top", 5), options.pop("max_age", 0)
    model = await served.shared(
        ("classify", given.key_of(options)), lambda: results.classifier(served.collection, options)
    ).fresh(max_age)
    return await _answer(call, model.vocabulary, partial(_verdicts, model, top))


def _verdicts(model: "NaiveBayes", top: int, contents: list[Content]) -> Iterator[_Row]:
    features = model.vocabulary.features
    if len(contents) <= _FEW:
        ranked = (sorted(model.predict_proba(one).items(), key=lambda pair: -pair[1]) for one in contents)
        bests = [dict(pairs[:top]) for pairs in ranked]
        sizes = [len(features.one(one)) for one in contents]
    else:
        matrix = features.many(contents, model.weighting)
        bests, sizes = list(model.best_of(matrix, top)), matrix.getnnz(1).tolist()
    for best, size in zip(bests, sizes, strict=True):
        yield {"label": next(iter(best)), "probabilities": best, "terms": size}


async def _answer(call: Call, found: Vocabulary, rows: Callable[[list[Content]], Iterable[_Row]]) -> Response:
    parse = partial(wire.items, call.request, call.body, MOST_TEXTS, plain=True)

    def work(items: list[Any], single: bool) -> Response:
        answers = list(rows([_content(item, None if single else at) for at, item in enumerate(items)]))
        return wire.respond(
            call.request, {"version": found.version, **(answers[0] if single else {"results": answers})}
        )

    parsed = parse() if len(call.body) <= _SHORT else None
    if parsed and parsed[1]:
        return work(*parsed)
    return await to_thread.run_sync(lambda: work(*(parsed or parse())), abandon_on_cancel=True)


def _content(item: object, index: int | None) -> Content:
    try:
        fields = {"text": item} if isinstance(item, str) else decode(item)
        parsed = document.parse({name: value for name, value in fields.items() if name not in _IGNORED})
        if parsed.html is None:
            return parsed.tokens or parsed.text or ""
        from streamfs.text.html import extract

        return extract(parsed.html)
    except InvalidDocument as error:
        raise InvalidDocument(str(error) if index is None else f"text {index}: {error}") from error
