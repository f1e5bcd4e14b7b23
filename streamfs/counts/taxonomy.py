"""Labels as paths in a tree. Without a separator, every label is a leaf under the root."""

from collections.abc import Iterable
from functools import lru_cache

from streamfs import limits
from streamfs.errors import InvalidDocument

ROOT = ""
"""The label that every document carries. Its counts are DF and N."""


def path(label: str, separator: str | None) -> list[str]:
    return [label] if separator is None else [part for raw in label.split(separator) if (part := raw.strip())]


def canonical(label: str, separator: str | None) -> str:
    return (separator or "").join(path(label, separator))


def parent(label: str, separator: str | None) -> str:
    return ROOT if separator is None else label.rpartition(separator)[0]


@lru_cache(maxsize=16_384)
def expand(labels: tuple[str, ...], separator: str | None) -> tuple[str, ...]:
    """The root, the labels and their ancestors, each once, in order."""
    found = {ROOT}
    for label in labels:
        parts = path(label, separator)
        found.update((separator or "").join(parts[: depth + 1]) for depth in range(len(parts)))
        if len(found) > limits.LABELS + 1:
            raise InvalidDocument(f"with their ancestors, its labels pass the limit of {limits.LABELS:,}")
    return tuple(sorted(found))


def leaves(labels: Iterable[str], separator: str | None) -> set[str]:
    names = set(labels)
    return names - {parent(name, separator) for name in names} - {ROOT}
