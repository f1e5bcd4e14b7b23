"""Estimators that learn in this process, with no Redis."""

from collections.abc import Hashable
from typing import Any, Literal

from streamfs.counts import taxonomy
from streamfs.document import parse_labels
from streamfs.features import Features, Item, bags_of, check_weighting, checked, term_of
from streamfs.naive_bayes import ALPHA, check_alpha
from streamfs.river.base import Classifying, Model, Selecting
from streamfs.river.inputs import Batch, field
from streamfs.select.metrics import Score
from streamfs.select.query import Query
from streamfs.serving.classifier import MODELS
from streamfs.serving.online import EVERY, Online, labels_of
from streamfs.serving.running import Running
from streamfs.text.analyser import Analyser, StopWords
from streamfs.vocabulary import Vocabulary

HalfLife = float | Literal["auto"] | None


class TermSelector(Selecting):
    """Keeps the k terms that best separate the labels so far. A term's absence counts as evidence.

    Until some term is in ``min_df`` documents there is nothing to choose from, and all terms pass.

    Parameters
    ----------
    metric, k
        As for ``Collection.rank``: by default ``mi`` with ``round-robin``, and 100 terms.
    half_life
        The documents after which one counts half. ``"auto"`` counts with several half-lives at once, and
        uses the one that has lately predicted best.
    every
        The most documents between selections. Early in a stream there are fewer.
    weighting
        ``counts``, ``binary`` or ``tfidf``.
    on
        The field or column that holds the document, if a sample has others.
    stop_words, stem, ngrams, hierarchy
        As for a collection. The first three apply to text, not to tokens or counts.
    options
        Those of ``Query``, such as ``min_df``, ``label`` and ``combine``.

    Examples
    --------
    >>> selector = TermSelector("chi2", k=2, min_df=1)
    >>> for text, label in [("wheat up", "grain"), ("oil rose", "crude"), ("wheat rose", "grain")]:
    ...     selector.learn_one(text, label)
    >>> selector.transform_one("Wheat, wheat and oil rose")
    {'wheat': 2, 'oil': 1}
    """

    def __init__(
        self,
        metric: str | Score | None = None,
        k: int | Literal["all"] | None = None,
        half_life: HalfLife = None,
        every: int = EVERY,
        weighting: str = "counts",
        on: Hashable | None = None,
        stop_words: StopWords = "en,zh",
        stem: str | None = None,
        ngrams: int = 1,
        hierarchy: str | None = None,
        **options: Any,
    ) -> None:
        check_weighting(weighting)
        self.metric, self.k, self.half_life, self.every = metric, k, half_life, every
        self.weighting, self.on, self.hierarchy, self.options = weighting, on, hierarchy, options
        self.stop_words, self.stem, self.ngrams = stop_words, stem, ngrams
        analyser = Analyser.create(stop_words, stem, ngrams)
        self._online = Online(_query(metric, k, options), analyser, half_life, every, hierarchy)

    @property
    def _supervised(self) -> bool:
        return True

    @property
    def vocabulary(self) -> Vocabulary:
        """The selection in use."""
        return self._online.vocabulary

    def refresh(self) -> Vocabulary:
        """Select now, from every document so far."""
        return self._online.refresh()

    def learn_one(self, x: Any, y: Any) -> None:
        """Count a document. ``y`` is a label, a list of labels, or a dict of flags. None is passed over."""
        document, labels = checked(field(x, self.on)), self._labels(y)
        if labels is not None:
            self._online.add(document, labels)

    def learn_many(self, X: Any, y: Any) -> None:
        """Count a series of texts or a frame of counts. If one document is bad, none is counted."""
        pairs = [(document, self._labels(target)) for document, target in Batch(X, self.on).labelled(y)]
        for document, labels in pairs:
            if labels is not None:
                self._online.add(document, labels)

    def _labels(self, target: Any) -> tuple[str, ...] | None:
        labels = labels_of(target)
        if labels and self.hierarchy:
            taxonomy.expand(labels, self.hierarchy)  # It refuses too many ancestors, and must do so now.
        return labels

    def _features(self, documents: Any) -> Features:
        online = self._online
        if online.vocabulary.terms or not online.is_cold:
            return online.vocabulary.features
        if isinstance(documents, Batch):
            terms = documents.terms() or bags_of(online.analyser, documents.items()).names()
        elif isinstance(document := checked(documents), dict):
            terms = list(map(term_of, documents))
        else:
            terms = list(online.analyser.terms(document))
        terms = [term for term in dict.fromkeys(terms) if term not in online.query.drop]
        return Features(online.analyser, terms, None, [0] * len(terms), 0)


class NaiveBayes(Classifying):
    """A selector and multinomial Naive Bayes on one set of counters.

    It always equals a model fitted afresh on every document so far, over the current vocabulary: a term that
    enters brings its whole history, and one that leaves takes its counts out of the denominators.

    Parameters
    ----------
    alpha
        Added to every count.
    weighting
        ``counts``, or ``binary`` for presence.
    metric, k, half_life, every, on, stop_words, stem, ngrams, options
        As for ``TermSelector``. The half-life applies to the model too.

    Examples
    --------
    >>> model = NaiveBayes(min_df=1)
    >>> model.learn_one("Wheat exports rose", "grain")
    >>> model.learn_one("Oil prices fell", "crude")
    >>> model.predict_one("Oil exports fell")
    'crude'
    """

    def __init__(
        self,
        metric: str | Score | None = None,
        k: int | Literal["all"] | None = None,
        half_life: HalfLife = None,
        every: int = EVERY,
        alpha: float = ALPHA,
        weighting: str = "counts",
        on: Hashable | None = None,
        stop_words: StopWords = "en,zh",
        stem: str | None = None,
        ngrams: int = 1,
        **options: Any,
    ) -> None:
        check_alpha(alpha)
        check_weighting(weighting, list(MODELS))
        self.metric, self.k, self.half_life, self.every = metric, k, half_life, every
        self.alpha, self.weighting, self.on, self.options = alpha, weighting, on, options
        self.stop_words, self.stem, self.ngrams = stop_words, stem, ngrams
        analyser = Analyser.create(stop_words, stem, ngrams)
        self._online = Online(_query(metric, k, options), analyser, half_life, every)
        self._running: Running | None = None
        self._targets = {}

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_running": None}

    @property
    def vocabulary(self) -> Vocabulary:
        """The selection in use."""
        return self._online.vocabulary

    def refresh(self) -> Vocabulary:
        """Select now, from every document so far."""
        return self._online.refresh()

    def _learn(self, documents: list[tuple[Item, tuple[str, ...]]]) -> None:
        for document, labels in documents:
            self._online.add(document, labels)

    def _model(self) -> Model | None:
        online, running = self._online, self._running
        if not online.seen:
            return None
        if running is None or running.vocabulary is not online.vocabulary:
            running = Running(online.counts, online.vocabulary, self.alpha, self.weighting, online.half_life)
            self._running = running
        running.add(online.waiting[running.added :])
        return running


def _query(metric: Any, k: Any, options: dict[str, Any]) -> Query:
    """A label is named as it is learnt, so it may be a number or a flag."""
    return Query(metric, k, **{**options, "label": next(iter(parse_labels(options.get("label"))), None)})
