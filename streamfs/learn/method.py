"""One way to choose terms, whether from counts alone or from documents too."""

from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np

from streamfs.arrays import Mask
from streamfs.errors import InvalidOption
from streamfs.learn.classifiers import Columns
from streamfs.select.coverage import cover
from streamfs.select.documents import Documents
from streamfs.select.evidence import Evidence
from streamfs.select.order import NOTHING, Scored, best_first, join
from streamfs.select.query import Query, check_number
from streamfs.select.rank import Selection, eligible_terms, finish, rank, size_of
from streamfs.select.strength import strengths

NEIGHBOURS = 10
STRENGTH_SAMPLE = 10_000


@dataclass(frozen=True)
class Method:
    """A query, and what the counts cannot answer: for that, the query has the nearest thing that they can."""

    query: Query
    coverage: bool = False
    neighbours: float | None = None
    """Set for term strength: the mean number of documents that one is similar to."""

    @classmethod
    def create(
        cls, metric: Any = None, k: Any = None, neighbours: float | None = None, **options: Any
    ) -> "Method":
        if metric == "ts":
            if used := [name for name in ("label", "combine", "negative") if options.get(name)]:
                raise InvalidOption(f"ts does not look at labels, so it cannot be used with {used[0]}")
            if options.get("model") == "multinomial":
                raise InvalidOption("ts counts documents, so it has no multinomial model")
            check_number("neighbours", neighbours, 0.01, 200, "a number of documents from 0.01 to 200")
            return cls(Query("df", k, **options), neighbours=neighbours or NEIGHBOURS)
        if neighbours is not None:
            raise InvalidOption("neighbours is an option of the metric ts")
        if options.get("combine") != "coverage":
            return cls(Query(metric, k, **options))
        combine = "round-robin" if options.get("label") is None else None
        return cls(Query(metric, k, **{**options, "combine": combine}), coverage=True)

    @property
    def reads_documents(self) -> bool:
        return self.coverage or self.neighbours is not None

    @property
    def names(self) -> tuple[str, str | None]:
        """The metric and the combiner."""
        metric, combine = self.query.method
        return "ts" if self.neighbours else metric.name, "coverage" if self.coverage else combine

    def sized(self, k: Any) -> "Method":
        return replace(self, query=replace(self.query, k=k))

    def select(self, documents: Documents) -> Selection:
        query = self.query
        if not self.reads_documents:
            return rank(documents.counts, query)
        evidence = Evidence(documents.counts, query.model, query.under, query.label)
        eligible = eligible_terms(evidence, query)
        k = size_of(query, eligible)
        if query.tested:
            significant = replace(query, metric="chi2", k="all", combine=None, negative=True)
            eligible = self._among(documents, replace(significant, percentile=None, min_score=None, keep=()))
        if evidence.root:
            documents = documents.take(documents.having([evidence.root]))
        best, strength = NOTHING, None
        if self.neighbours is not None:
            strength = strengths(_thinned(documents), self.neighbours)
            terms = np.flatnonzero(eligible)
            best = best_first(Scored(terms, strength[terms], terms * 0), documents.counts.lexicon, k)
        elif k and len(evidence.labels):
            best = self._covered(documents, evidence, eligible, k)
        if query.min_score is not None:
            best = best.take(best.scores >= query.min_score - abs(query.min_score) * 1e-12)
        selection = finish(evidence, query, best, k, query.method[0], "max")
        if strength is None:
            return selection
        return selection._replace(scores=strength[documents.counts.lexicon.find(selection.terms)].tolist())

    def columns(self, documents: Documents) -> Columns:
        """The selection as features. Kept terms come first, so that any first part is a selection too."""
        terms = self.select(documents).terms
        if keep := set(self.query.keep):
            terms.sort(key=lambda term: term not in keep)
        numbers = documents.counts.lexicon.find(terms)
        return Columns(numbers[numbers > 0])

    def _covered(self, documents: Documents, evidence: Evidence, eligible: Mask, k: int) -> Scored:
        chosen = cover(documents, evidence, self.query.method[0], eligible, k)
        if len(chosen.terms) == k or self.query.min_score is not None:
            return chosen
        counts = documents.counts
        plain = rank(counts, replace(self.query, keep=()))
        labels = np.array([counts.label_numbers[label or ""] for label in plain.labels], np.int64)
        rest = Scored(counts.lexicon.find(plain.terms), np.array(plain.scores), labels)
        return join(chosen, rest.take(~np.isin(rest.terms, chosen.terms))).take(slice(k))

    @staticmethod
    def _among(documents: Documents, query: Query) -> Mask:
        among = np.zeros(len(documents.counts.by_term[0]), bool)
        among[documents.counts.lexicon.find(rank(documents.counts, query).terms)] = True
        return among


def check_sample(size: object, seed: object) -> None:
    check_number("sample", 0 if size is None else size, 10, 1_000_000, "10 to 1,000,000 documents", Integral)
    check_number("seed", -1 if seed is None else seed, 0, 2**62, "a whole number from 0", Integral)


def _thinned(documents: Documents) -> Documents:
    """Comparing documents takes time that grows with the square of their number."""
    if len(documents) <= STRENGTH_SAMPLE:
        return documents
    return documents.take(np.linspace(0, len(documents) - 1, STRENGTH_SAMPLE).astype(np.int64))
