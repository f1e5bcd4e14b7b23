"""Streaming feature selection for text.

Names are imported on first use, so that the command starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from streamfs.errors import (
    InvalidDocument,
    InvalidFile,
    InvalidOption,
    NoSuchCollection,
    StreamfsError,
    Unavailable,
)

if TYPE_CHECKING:
    from streamfs.collection import Collection, collections, stop
    from streamfs.learn.evaluate import evaluate
    from streamfs.report import Report
    from streamfs.text.analyser import Analyser
    from streamfs.vocabulary import Vocabulary

__all__ = [
    "Analyser",
    "Collection",
    "InvalidDocument",
    "InvalidFile",
    "InvalidOption",
    "NoSuchCollection",
    "Report",
    "StreamfsError",
    "Unavailable",
    "Vocabulary",
    "collections",
    "evaluate",
    "stop",
]

_HOMES = {
    "Analyser": "text.analyser",
    "Collection": "collection",
    "Report": "report",
    "Vocabulary": "vocabulary",
    "collections": "collection",
    "evaluate": "learn.evaluate",
    "stop": "collection",
}


def __getattr__(name: str) -> Any:
    if name in ("river", "sklearn"):
        return import_module(f"streamfs.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'streamfs' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"streamfs.{_HOMES[name]}"), name)
    return value
