"""Counting and selecting in this process, as documents arrive. Time is counted in documents."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from streamfs.counts.counts import DOCUMENTS, Counts
from streamfs.document import parse_labels
from streamfs.errors import InvalidOption
from streamfs.features import Item, bags_of
from streamfs.learn import half_life as lives
from streamfs.learn.classifiers import Classes, scores
from streamfs.learn.measures import Marks
from streamfs.learn.method import Method
from streamfs.select.documents import Documents
from streamfs.select.query import Query, check_number
from streamfs.select.rank import Selection, rank
from streamfs.text.analyser import Analyser
from streamfs.vocabulary import Vocabulary

log = logging.getLogger("streamfs")
EVERY = 200
_LONGEST_LIFE = 10_000
_BACKLOG = 4 << 20  # About the characters that may wait to be counted.


class Online:
    """Selects after ``every`` documents, or sooner while the stream grows by a tenth in fewer.

    Documents wait and are counted in batches, and a selection is made only when it is asked for. Neither
    changes a result: the vocabulary is always that of the documents up to the last point of the schedule.
    """

    def __init__(
        self,
        query: Query,
        analyser: Analyser,
        half_life: float | str | None = None,
        every: int = EVERY,
        hierarchy: str | None = None,
    ) -> None:
        check_number("every", every or 0, 1, 100_000, "a number of documents from 1 to 100,000", Integral)
        if half_life != "auto":
            check_number("half_life", half_life, 1, 1e18, 'a number of documents from 1, or "auto"')
        if half_life is not None and query.tested:
            raise InvalidOption("a significance cut cannot be used with a half-life: give one or the other")
        if hierarchy == "" or (query.under is not None and hierarchy is None):
            raise InvalidOption("give hierarchy as the text between the levels of a label, such as /")
        self.query, self.analyser, self._every = query.spelled(analyser.spell), analyser, every
        candidates: list[Any] = (
            lives.candidates(lives.SHORTEST, _LONGEST_LIFE) if half_life == "auto" else [half_life]
        )
        self._counts = {life: Counts(hierarchy, life is not None) for life in candidates}
        self._life: float | None = candidates[0]
        for counts in self._counts.values():
            counts.lexicon = self._counts[self._life].lexicon
        self._errors: list[list[float]] = []
        self.waiting: list[tuple[Item, tuple[str, ...]]] = []
        """The documents that are not yet in ``counts``, with their labels."""
        self.seen, self._due, self._ready, self._backlog = 0, 1, 0, 0
        self._vocabulary: Vocabulary | None = None
        self._warned = False

    def add(self, item: Item, labels: tuple[str, ...]) -> None:
        self.waiting.append((item, labels))
        self.seen += 1
        self._backlog += len(item) + 500
        if self.seen >= self._due:
            self._due = self.seen + min(self._every, self.seen // 10 + 1)
            self._ready, self._vocabulary = len(self.waiting), None
            if self._backlog > _BACKLOG or len(self._counts) > 1:
                self._count()

    def refresh(self) -> Vocabulary:
        """Select now, from every document so far."""
        if self.waiting:
            self._ready, self._vocabulary = len(self.waiting), None
        return self.vocabulary

    @property
    def counts(self) -> Counts:
        """The counts that ``vocabulary`` is selected from."""
        self._count()
        return self._counts[self._life]

    @property
    def half_life(self) -> float | None:
        """The half-life in use."""
        return self._life

    @property
    def vocabulary(self) -> Vocabulary:
        if self._vocabulary is None:
            counts = self.counts
            try:
                selection = rank(counts, self.query)
            except InvalidOption as error:  # The label or the node's children may be yet to come.
                selection = Selection([], [], [], [], counts.documents, str(error))
                if counts.documents >= EVERY and not self._warned:
                    self._warned = True
                    log.warning("no terms are selected: %s", error)
            vocabulary = Vocabulary.of(selection, self.query, self.analyser, None)
            details = {"half_life": self._life} if len(self._counts) > 1 else {}
            self._vocabulary = replace(vocabulary, details=details)
        return self._vocabulary

    @property
    def is_cold(self) -> bool:
        """Whether nothing is selected only because no term is yet in ``min_df`` documents."""
        if len(self.vocabulary) or self.query.k == 0:
            return False
        return bool(self.counts.by_term[DOCUMENTS].max() < max(self.query.min_df, 1))

    def _count(self) -> None:
        if not self._ready:
            return
        items, labels = zip(*self.waiting[: self._ready], strict=True)
        first, *others = self._counts.values()
        part = Documents.of(bags_of(self.analyser, items), labels, first)
        for counts in others:
            counts.number_labels(first.labels[len(counts.labels) :])
            counts.add(part.take(slice(0)).cells(counts.weighted))
        if others and first.documents >= lives.SHORTEST:
            self._choose_half_life(part)
        for life, counts in self._counts.items():
            if life is not None:
                counts.scale(0.5 ** (len(part) / life))
            counts.add(part.decayed(life, len(part) - 1).cells(counts.weighted))
        del self.waiting[: self._ready]
        self._ready = self._backlog = 0

    def _choose_half_life(self, part: Documents) -> None:
        """Let each candidate predict documents that none has counted."""
        try:
            classes = Classes(part, self.query)
        except InvalidOption:
            return
        part = classes.known(part)
        if len(classes) < 2 or not len(part):
            return
        errors, truth = [], classes.truth(part)
        for counts in self._counts.values():
            past = replace(part, counts=counts)
            predicted = scores(lives.CLASSIFIER, classes, past, Method(self.query).columns(past), part.terms)
            errors.append(Marks(len(classes)).add(predicted, truth, part.scale).errors)
        self._errors = [*self._errors, errors][-lives.TESTED :]
        self._life = list(self._counts)[lives.best(np.array(self._errors).T)]


def labels_of(target: object) -> tuple[str, ...] | None:
    """The labels in one label, a list of them, or a dict of flags. None means that it is unlabelled."""
    if isinstance(target, Mapping):  # With every flag false, it is a negative example of all.
        return parse_labels([label for label, flag in target.items() if flag and flag == flag])
    return parse_labels(target) or None
