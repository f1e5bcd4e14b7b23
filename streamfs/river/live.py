"""Estimators that follow a collection in Redis, and outlast an outage with what they last read."""

import logging
from collections import Counter
from collections.abc import Callable, Hashable
from typing import Any

from streamfs import limits
from streamfs.collection import Collection
from streamfs.errors import InvalidDocument, NoSuchCollection, StreamfsError
from streamfs.features import Features, Item, check_weighting
from streamfs.naive_bayes import ALPHA, check_alpha
from streamfs.river.base import Classifying, Model, Selecting
from streamfs.river.link import Link, Linked
from streamfs.select.metrics import Score
from streamfs.serving.classifier import MODELS, NaiveBayes, NothingToLearn, classifier
from streamfs.serving.follower import Change, Follower
from streamfs.serving.live import Live
from streamfs.serving.margin import MARGIN
from streamfs.store.server import Url
from streamfs.vocabulary import Vocabulary

log = logging.getLogger("streamfs")
_SPAN = ("window", "half_life", "until", "under")


class LiveVocabulary(Linked, Selecting):
    """Turns documents into the terms that a collection's ranking selects now. It learns nothing itself.

    It connects on first use. A pickle holds the last vocabulary, and no password.

    Parameters
    ----------
    collection
        A name, or a ``Collection``, which gives the name and the URL.
    metric, k, options
        Those of ``Collection.rank``, or ``stored`` to follow a stored vocabulary.
    margin, every
        As for ``Collection.follow``.
    weighting
        ``counts``, ``binary`` or ``tfidf``.
    on
        The field or column that holds the document, if a sample has others.
    on_change
        Called with the terms that were added and removed, before any document is given the new ones.
    """

    def __init__(
        self,
        collection: str | Collection = "default",
        metric: str | Score | None = None,
        k: Any = None,
        url: Url = None,
        margin: float = MARGIN,
        every: float = 1.0,
        weighting: str = "counts",
        on: Hashable | None = None,
        on_change: Callable[[Change], object] | None = None,
        **options: Any,
    ) -> None:
        check_weighting(weighting)
        self._link = Link(collection, url)
        self.metric, self.k, self.margin, self.every = metric, k, margin, every
        self.weighting, self.on, self.on_change, self.options = weighting, on, on_change, options
        self._follower: Follower | None = None
        self._start: tuple[Vocabulary, float] | None = None

    def __getstate__(self) -> dict[str, Any]:
        follower = self._follower
        start = (follower.vocabulary, follower.fetched) if follower else self._start
        return {**super().__getstate__(), "_follower": None, "_start": start}

    @property
    def vocabulary(self) -> Vocabulary:
        return self._following().vocabulary

    @property
    def age(self) -> float:
        """Seconds since the vocabulary was last known to be current."""
        return self._following().age

    @property
    def error(self) -> StreamfsError | None:
        """Why the last attempt to update failed, or None if it did not."""
        return self._following().error

    def refresh(self) -> Change:
        """Update now."""
        return self._told(self._following().refresh())

    def _features(self, documents: Any) -> Features:
        follower = self._follower or self._following()
        if follower.is_due:
            self._told(follower.poll())
        return follower.vocabulary.features

    def _told(self, change: Change) -> Change:
        if change and self.on_change:
            self.on_change(change)
        return change

    def _following(self) -> Follower:
        if self._follower is None:
            pace: dict[str, Any] = {"margin": self.margin, "every": self.every, "start": self._start}
            self._follower = Follower(self._link, self.metric, self.k, **pace, **self.options)
        return self._follower


class LiveNaiveBayes(Linked, Classifying):
    """Multinomial Naive Bayes from a collection's counters, which always equals a refit.

    ``learn_one`` adds a document to the collection, and the next prediction includes it. What others add
    is included within ``every`` seconds. A pickle holds the last model, and no password.

    Parameters
    ----------
    collection
        A name, or a ``Collection``, which gives the name and the URL.
    metric, k, options
        Those of ``Collection.classifier``, such as ``window``, ``half_life`` and ``stored``.
    every
        The seconds between selections of terms.
    alpha
        Added to every count.
    weighting
        ``counts``, or ``binary`` for presence.
    on
        The field or column that holds the document, if a sample has others.
    """

    def __init__(
        self,
        collection: str | Collection = "default",
        metric: str | Score | None = None,
        k: Any = None,
        url: Url = None,
        every: float = 1.0,
        alpha: float = ALPHA,
        weighting: str = "counts",
        on: Hashable | None = None,
        **options: Any,
    ) -> None:
        check_alpha(alpha)
        check_weighting(weighting, list(MODELS))
        self._link = Link(collection, url)
        self.metric, self.k, self.every, self.alpha = metric, k, every, alpha
        self.weighting, self.on, self.options = weighting, on, options
        self._live = Live(self._fetch, every)
        self._current: NaiveBayes | None = None
        self._targets, self._unseen, self._warned = {}, 0, False

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_live": self._live.fetched}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _live=Live(self._fetch, state["every"], state["_live"]))

    @property
    def vocabulary(self) -> Vocabulary | None:
        model = self._model()
        return None if model is None else model.vocabulary

    @property
    def age(self) -> float:
        """Seconds since the model was last known to be current."""
        return self._live.age

    @property
    def error(self) -> StreamfsError | None:
        """Why the last attempt to update failed, or None if it did not."""
        return self._live.error

    def refresh(self) -> None:
        """Select terms and read the counters now."""
        self._unseen = 0
        self._take(self._live.refresh)

    def _learn(self, documents: list[tuple[Item, tuple[str, ...]]]) -> None:
        fields = [{**_content(document), "labels": labels} for document, labels in documents]
        collection = self._link.collection
        self._unseen += len(fields)
        if len(fields) == 1:
            collection.add(**fields[0])
        elif fields and (report := collection.add_many(fields, lambda _: None)).errors:
            raise InvalidDocument(
                f"{report.refused} were refused, and the rest counted: {report.errors[0][1]}"
            )

    def _model(self) -> Model | None:
        current = self._current
        if not self._unseen:
            self._take(self._live.poll)
        elif current is None or self._live.is_due or self.error or self._has_grown(current):
            self.refresh()
        else:
            self._recount(current)
        return self._current

    def _has_grown(self, current: NaiveBayes) -> bool:
        """Early in a stream, terms go out of date in far less than ``every`` seconds."""
        return "stored" not in self.options and (
            current.documents + self._unseen > 1.1 * current.vocabulary.documents
        )

    def _recount(self, current: NaiveBayes) -> None:
        span = {name: self.options[name] for name in _SPAN if name in self.options}
        try:
            self._current = classifier(
                self._link, vocabulary=current.vocabulary, alpha=self.alpha, weighting=self.weighting, **span
            )
        except StreamfsError as error:
            self._live.failed(error)
        self._unseen = 0

    def _fetch(self) -> NaiveBayes:
        return classifier(
            self._link, self.metric, self.k, alpha=self.alpha, weighting=self.weighting, **self.options
        )

    def _take(self, get: Callable[[], NaiveBayes | None]) -> None:
        try:
            self._current = get() or self._current
        except (NoSuchCollection, NothingToLearn) as error:  # river predicts before it has learnt anything.
            if not self._warned:
                log.warning("nothing to predict from yet: %s", error)
            self._live.error, self._warned = error, True


def _content(document: Item) -> dict[str, Any]:
    if isinstance(document, dict):
        if sum(document.values()) > limits.MESSAGE_BYTES:
            raise InvalidDocument(f"its counts sum to more than the limit of {limits.MESSAGE_BYTES:,}")
        return {"tokens": list(Counter(document).elements())}
    return {"text" if isinstance(document, str) else "tokens": document}
