"""The OpenAPI description, made from the routes themselves."""

import inspect
from collections.abc import Iterable
from importlib.metadata import version
from typing import Any

from streamfs.web import schemas, wire
from streamfs.web.route import Route

_COLLECTION = {
    "name": "collection",
    "in": "path",
    "required": True,
    "description": "Up to 100 letters, digits, _ . and -",
    "schema": {"type": "string", "minLength": 1, "maxLength": 100, "examples": ["default"]},
}
_IF_NONE_MATCH = {
    "name": "If-None-Match",
    "in": "header",
    "description": "The ETag, or the version, that the client has.",
    "schema": schemas.TEXT,
}
_ERRORS = {
    400: "A parameter or the body cannot be used.",
    401: "The token is missing or wrong.",
    403: "The token is read-only, or the request comes from another web site.",
    404: "There is no such collection or stored vocabulary.",
    408: "The body did not arrive.",
    409: "There are no labelled documents to classify by.",
    413: "The body is past a limit.",
    415: "The body is compressed.",
    422: "A text, or every document, is refused.",
    503: "Redis is away or full. The same request may succeed later.",
}


def describe(routes: Iterable[Route]) -> dict[str, Any]:
    paths: dict[str, dict[str, Any]] = {}
    for route in routes:
        paths.setdefault(route.path, {})[route.method.lower()] = _operation(route)
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "streamfs",
            "version": version("streamfs"),
            "description": "Exact, live term rankings for a stream of labelled documents.",
        },
        "paths": paths,
        "components": {
            "schemas": schemas.COMPONENTS,
            "responses": {str(status): _data(text, schemas.ERROR) for status, text in _ERRORS.items()},
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(route: Route) -> dict[str, Any]:
    name = route.handler.__name__
    summary, _, details = (inspect.getdoc(route.handler) or "").partition("\n\n")
    parameters: list[Any] = [
        {"name": key, "in": "query", **one._asdict()} for key, one in route.parameters.items()
    ]
    answers: dict[str, Any] = {"200": _data(summary, route.answer)}
    statuses = [400, *((401, 403) if route.right != "none" else ())]
    if route.right != "none" or name == "ready":
        statuses.append(503)
    if "{collection}" in route.path:
        parameters.insert(0, _COLLECTION)
        statuses.append(404)
    if "wait" in route.parameters:
        parameters.append(_IF_NONE_MATCH)
        answers["200"]["headers"] = {"ETag": {"schema": schemas.TEXT}}
        answers["304"] = {"description": "The version is the one that the client has."}
    statuses += [408, 413, 415] * bool(route.body) + [409] * (name == "classify")
    statuses += [422] * (route.method != "GET")
    answers |= {str(status): {"$ref": f"#/components/responses/{status}"} for status in sorted(statuses)}
    operation = {"operationId": name, "summary": summary, "parameters": parameters, "responses": answers}
    if details:
        operation["description"] = details
    if route.right != "none":
        operation["security"] = [{"token": []}, {}]
    if route.body:
        content = {kind: {"schema": route.body} for kind in (wire.JSON, wire.MSGPACK)}
        content[wire.LINES] = {"schema": schemas.TEXT}
        if route.right == "read":
            content[wire.PLAIN] = {"schema": schemas.TEXT}
        operation["requestBody"] = {"required": True, "content": content}
    return operation


def _data(description: str, answer: schemas.Schema | str) -> dict[str, Any]:
    if isinstance(answer, str):
        return {"description": description, "content": {answer: {"schema": schemas.TEXT}}}
    return {
        "description": description,
        "content": {kind: {"schema": answer} for kind in (wire.JSON, wire.MSGPACK)},
    }
