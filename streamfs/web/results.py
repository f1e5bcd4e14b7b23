"""Functions that give a current vocabulary or classifier, and compute it only when its source has changed."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from streamfs.collection import Collection
from streamfs.errors import InvalidOption
from streamfs.select.query import TESTS
from streamfs.serving.stored import refuse_ranking
from streamfs.vocabulary import Vocabulary
from streamfs.web.parameters import MOST_TERMS, SPAN

if TYPE_CHECKING:
    from streamfs.serving.classifier import NaiveBayes

_Value = TypeVar("_Value")
Options = dict[str, Any]


class _Last(Generic[_Value]):
    """The last value computed, with a stamp of what it was computed from."""

    def __init__(self) -> None:
        self._held: tuple[object, _Value] | None = None

    def get(self, stamp: object, compute: Callable[[], _Value]) -> _Value:
        if self._held is None or self._held[0] != stamp:
            self._held = stamp, compute()
        return self._held[1]

    def of_counts(
        self, collection: Collection, options: Options, compute: Callable[[], _Value], also: object = None
    ) -> _Value:
        with collection.view(**{name: options.get(name) for name in SPAN}) as view:
            return self.get((view.store.epoch, *view.positions, also), compute)


def vocabulary(
    collection: Collection, options: Options, shape: Callable[[Vocabulary], _Value]
) -> Callable[[], _Value]:
    """A ranking or a stored vocabulary, in the shape that a route needs."""
    last: _Last[_Value] = _Last()
    ranking = dict(options)
    if (name := ranking.pop("stored", None)) is None:
        return lambda: last.of_counts(collection, ranking, lambda: shape(_rank(collection, ranking)))
    refuse_ranking("stored", **ranking)
    return lambda: last.get(_saved(collection, name), lambda: shape(collection.vocabularies().load(name)))


def classifier(collection: Collection, options: Options) -> "Callable[[], NaiveBayes]":
    last: _Last[NaiveBayes] = _Last()

    def build() -> "NaiveBayes":
        model = collection.classifier(**(options if "stored" in options else bounded(options)))
        check_size(len(ready(model.vocabulary)))
        return model

    def find() -> "NaiveBayes":
        saved = _saved(collection, options["stored"]) if "stored" in options else None
        return last.of_counts(collection, options, build, saved)

    return find


def ready(found: Vocabulary) -> Vocabulary:
    """Do now, on a thread, what the first text would do on the event loop."""
    found.features.one(found.version, "tfidf")
    return found


def bounded(options: Options) -> Options:
    """With a cut that could keep any number of terms, ask for one more than the limit."""
    cut = any(name in options for name in ("percentile", "min_score", *TESTS))
    return {**options, "k": MOST_TERMS + 1} if options.get("k", "all" if cut else 0) == "all" else options


def check_size(terms: int) -> None:
    if terms > MOST_TERMS:
        raise InvalidOption(f"more than the limit of {MOST_TERMS:,} terms pass these cuts: give a lower k")


def _saved(collection: Collection, name: str) -> object:
    """A stamp that changes with a stored vocabulary, and is far cheaper than loading it."""
    return collection.vocabularies().saved().get(name) or object()


def _rank(collection: Collection, options: Options) -> Vocabulary:
    ranked = collection.rank(**bounded(options))
    check_size(len(ranked))
    return ranked
