"""Naive Bayes read from the counters, so that it always equals a refit on the current vocabulary."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from scipy import sparse

from streamfs.arrays import Floats
from streamfs.clock import Duration, Moment
from streamfs.counts.counts import DOCUMENTS, WEIGHTED, Counts
from streamfs.errors import InvalidOption, StreamfsError
from streamfs.features import Document, check_weighting
from streamfs.naive_bayes import ALPHA, Multinomial, check_alpha, probabilities
from streamfs.select.evidence import Evidence
from streamfs.select.metrics import Score
from streamfs.serving.ranker import Ranker
from streamfs.serving.stored import check_analyser, refuse_ranking
from streamfs.vocabulary import Vocabulary

MODELS = {"counts": "multinomial", "binary": "binary"}


class NothingToLearn(StreamfsError):
    """There is no labelled document to build a classifier from."""


class NaiveBayes:
    """Multinomial Naive Bayes over a vocabulary. It is a snapshot: it needs no Redis, and never changes.

    ``labels`` are the leaves, or the children of ``under``, by name. A document with several labels is an
    example of each. With ``weighting="binary"`` a term counts once in a document.
    """

    def __init__(
        self,
        counts: Counts,
        vocabulary: Vocabulary,
        alpha: float = ALPHA,
        weighting: str = "counts",
        under: str | None = None,
    ) -> None:
        self.labels, table, sizes = read_counters(counts, vocabulary, weighting, under)
        self.vocabulary, self.alpha, self.weighting = vocabulary, alpha, weighting
        root = 0 if under is None else Evidence(counts, under=under).root
        self.documents = int(counts.by_label[DOCUMENTS][root])
        self._model = Multinomial(table, sizes, alpha)

    def __repr__(self) -> str:
        sizes = f"{len(self.labels)} labels and {len(self.vocabulary)} terms"
        return f"<NaiveBayes of {sizes} from {self.documents} documents>"

    def predict(self, text: Document) -> str:
        """The likeliest label of a text, a list of tokens, or a dict of term counts."""
        return self.labels[int(self.log_joint(text).argmax())]

    def predict_proba(self, text: Document) -> dict[str, float]:
        return dict(zip(self.labels, probabilities(self.log_joint(text)).tolist(), strict=True))

    def predict_many(self, texts: Iterable[Document]) -> list[str]:
        best = self._model.predict(self.vocabulary.features.many(texts, self.weighting))
        return [self.labels[number] for number in best.tolist()]

    def predict_proba_many(self, texts: Iterable[Document]) -> Floats:
        """An array of texts x ``labels``."""
        return self._model.predict_proba(self.vocabulary.features.many(texts, self.weighting))

    def best_many(self, texts: Iterable[Document], top: int = 1) -> Iterator[dict[str, float]]:
        """For each text, its ``top`` labels with their probabilities, likeliest first."""
        return self.best_of(self.vocabulary.features.many(texts, self.weighting), top)

    def best_of(self, features: Any, top: int = 1) -> Iterator[dict[str, float]]:
        """The same for the rows of a matrix from ``vocabulary.transform``, in this model's weighting."""
        for joint in self._model.log_joints(features):
            best = joint.argmax(axis=1)[:, None] if top == 1 else np.argsort(-joint, kind="stable")[:, :top]
            shares = np.take_along_axis(probabilities(joint), best, axis=1)
            for numbers, row in zip(best.tolist(), shares.tolist(), strict=True):
                yield dict(zip(map(self.labels.__getitem__, numbers), row, strict=True))

    def log_joint(self, text: Document) -> Floats:
        """For each label, log P(label) + log P(text | label)."""
        return self._model.log_joint_one(*self.vocabulary.features.vector(text, self.weighting))


def read_counters(
    counts: Counts, vocabulary: Vocabulary, weighting: str, under: str | None = None
) -> tuple[tuple[str, ...], Any, Floats]:
    """The labels by name, a sparse matrix of labels x columns, and each label's documents."""
    check_weighting(weighting, list(MODELS))
    if weighting == "binary" and vocabulary.groups is not None:
        raise InvalidOption("the counters cannot say how many documents have a group: weigh by counts")
    evidence = Evidence(counts, MODELS[weighting], under)
    if not len(evidence.labels):
        raise NothingToLearn("there are no labelled documents to classify by")
    numbers = evidence.labels[np.argsort(counts.label_order()[evidence.labels])]
    rows = np.zeros(len(evidence.sizes), np.int64)
    rows[numbers] = np.arange(len(numbers))
    members = vocabulary.features.columns
    columns = np.fromiter(members.values(), np.int64, len(members))
    owners, cells = evidence.cells(counts.lexicon.find(members))
    table = sparse.coo_matrix(
        (np.maximum(cells.values[evidence.channel], 0.0), (rows[cells.labels], columns[owners])),
        shape=(len(numbers), len(vocabulary)),
    )
    sizes = np.maximum(counts.by_label[DOCUMENTS + WEIGHTED * counts.weighted][numbers], 1e-300)
    return tuple(map(counts.labels.__getitem__, numbers.tolist())), table, sizes


def classifier(
    collection: Ranker,
    metric: str | Score | None = None,
    k: Any = None,
    *,
    stored: str | None = None,
    vocabulary: Vocabulary | None = None,
    alpha: float = ALPHA,
    weighting: str = "counts",
    window: Duration | None = None,
    half_life: Duration | None = None,
    until: Moment | None = None,
    under: str | None = None,
    **options: Any,
) -> NaiveBayes:
    """A classifier from the counters of a span, over a ranking, a stored vocabulary or a given one."""
    check_alpha(alpha)
    if stored is not None:
        refuse_ranking("stored", metric=metric, k=k, vocabulary=vocabulary, **options)
        vocabulary = collection.vocabularies().load(stored)
    elif vocabulary is not None:
        refuse_ranking("vocabulary", metric=metric, k=k, **options)
    options.update(window=window, half_life=half_life, until=until, under=under)
    if half_life == "auto":
        vocabulary = collection.rank(metric, k, **options) if vocabulary is None else vocabulary
        if "half_life" not in vocabulary.details:
            raise InvalidOption("this vocabulary did not choose a half-life: give one, such as 2d")
        half_life = vocabulary.details["half_life"]
    with collection.view(window, half_life, until) as view:
        if vocabulary is None:  # The ranking reads this same view, which no other thread can now advance.
            vocabulary = collection.rank(metric, k, **options)
        check_analyser(view.store, vocabulary)
        return NaiveBayes(view.counts, vocabulary, alpha, weighting, under)
