"""The result of a ranking."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from streamfs.counts.timeline import Period
from streamfs.select.query import Query
from streamfs.select.rank import Selection
from streamfs.text.analyser import Analyser


class ScoredTerm(NamedTuple):
    term: str
    score: float
    df: int
    label: str | None


@dataclass(frozen=True, repr=False)
class Vocabulary:
    """Selected terms, best first. Iterating gives each with its score, DF and label."""

    terms: tuple[str, ...]
    scores: tuple[float, ...]
    dfs: tuple[int, ...]
    labels: tuple[str | None, ...]
    documents: int
    analyser: Analyser
    metric: str
    combine: str | None = None
    period: Period | None = None
    note: str | None = None

    @classmethod
    def of(
        cls, selection: Selection, query: Query, analyser: Analyser, period: Period | None
    ) -> "Vocabulary":
        terms, scores, dfs, labels, documents, note = selection
        metric, combine = query.method
        columns = tuple(terms), tuple(scores), tuple(dfs), tuple(labels)
        return cls(*columns, documents, analyser, metric.name, combine, period, note)

    def __len__(self) -> int:
        return len(self.terms)

    def __iter__(self) -> Iterator[ScoredTerm]:
        return map(ScoredTerm, self.terms, self.scores, self.dfs, self.labels)

    def __getitem__(self, index: int) -> ScoredTerm:
        return ScoredTerm(self.terms[index], self.scores[index], self.dfs[index], self.labels[index])

    def __contains__(self, term: object) -> bool:
        return term in self.terms

    def __repr__(self) -> str:
        first = ", ".join(map(repr, self.terms[:5])) + (", ..." if len(self) > 5 else "")
        return f"<Vocabulary of {len(self)} terms by {self.metric} from {self.documents} documents: {first}>"

    def to_dict(self) -> dict[str, Any]:
        return {
            "documents": self.documents,
            "metric": self.metric,
            "combine": self.combine,
            "period": self.period and self.period.to_dict(),
            "note": self.note,
            "terms": [term._asdict() for term in self],
        }
