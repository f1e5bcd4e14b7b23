"""What a ranking is asked for."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Literal

from streamfs.errors import InvalidOption
from streamfs.select import metrics

COMBINERS = ("max", "avg", "round-robin")
MODELS = ("binary", "multinomial")
DEFAULT_K = 100
TESTS = ("fpr", "fdr", "fwe")
NEED_DOCUMENTS = {"metric": "ts", "combine": "coverage", "k": "auto"}
BEYOND_COUNTS = frozenset({"clusters", "classifier", "search", "neighbours", "sample", "seed"})
"""Options of ``Collection.rank`` that are not those of a ``Query``."""


@dataclass(frozen=True)
class Query:
    """The options of a ranking, other than its time span. All cuts that are given apply together.

    Parameters
    ----------
    metric
        A name from ``metrics.METRICS``, or a vectorised function of the 2x2 table ``(a, b, c, d)``.
        By default, ``mi`` with ``round-robin``.
    k
        How many terms, or ``"all"``. By default 100, or no limit when another cut is given.
    label
        Rank for this label alone.
    combine
        How the labels' scores become one ranking. When a per-label metric is named, ``max`` by default.
    model
        ``binary`` counts documents; ``multinomial`` counts occurrences.
    under
        In a taxonomy, rank the terms that separate this node's children, among its documents.
    negative
        With ``label``, also rank terms that are rarer in the label than outside it.
    min_df, max_df
        The fewest and most documents that a term may be in. A float ``max_df`` is a share of all documents.
    percentile, min_score
        Keep this percentage of the eligible terms, or those that score at least this.
    fpr, fdr, fwe
        Keep terms whose χ² is significant at this level: alone, by Benjamini-Hochberg, or by Bonferroni.
    keep, drop
        Terms that are always in the result, where they count towards ``k``, and terms that never are.
    """

    metric: str | metrics.Score | None = None
    k: int | Literal["all"] | None = None
    label: str | None = None
    combine: str | None = None
    model: str = "binary"
    under: str | None = None
    negative: bool = False
    min_df: int = 3
    max_df: float | None = None
    percentile: float | None = None
    min_score: float | None = None
    fpr: float | None = None
    fdr: float | None = None
    fwe: float | None = None
    keep: Collection[str] = ()
    drop: Collection[str] = ()

    def __post_init__(self) -> None:
        for name in ("keep", "drop"):
            terms = getattr(self, name)
            object.__setattr__(self, name, (terms,) if isinstance(terms, str) else tuple(sorted(set(terms))))
        if both := set(self.keep) & set(self.drop):
            raise InvalidOption(f"{min(both)!r} is both kept and dropped")
        for name, value in NEED_DOCUMENTS.items():
            if getattr(self, name) == value:
                raise InvalidOption(
                    f"{name} {value!r} reads documents, not only counts, so it is for rank alone: "
                    "store its result with rank --save NAME, and use that vocabulary"
                )
        try:
            metrics.resolve("mi" if self.metric is None else self.metric)
        except InvalidOption as error:
            raise InvalidOption(f"{error}, {NEED_DOCUMENTS['metric']}") from None
        check_choice("combine", self.combine or COMBINERS[0], (*COMBINERS, NEED_DOCUMENTS["combine"]))
        check_choice("model", self.model, MODELS)
        if self.label is not None and self.combine is not None:
            raise InvalidOption("a ranking for one label combines nothing: give label or combine, not both")
        if self.k != "all":
            check_number("k", self.k, 0, 2**62, 'a whole number from 0, "all" or "auto"', Integral)
        check_number("min_df", self.min_df, 0, 2**62, "a whole number of documents", Integral)
        most = 2**62 if isinstance(self.max_df, Integral) else 1
        check_number(
            "max_df", self.max_df, 0, most, "a whole number of documents, or a share from 0.0 to 1.0"
        )
        check_number("percentile", self.percentile, 0, 100, "a number from 0 to 100")
        check_number("min_score", self.min_score, float("-inf"), float("inf"), "a number")
        for test in TESTS:
            check_number(test, getattr(self, test), 1e-300, 1, "a level above 0 and at most 1, such as 0.05")

    @property
    def method(self) -> tuple[metrics.Metric, str | None]:
        """The metric, and the combiner, which is None for one label or for a metric's overall form."""
        metric = metrics.resolve("mi" if self.metric is None else self.metric)
        if self.label is not None or self.combine is not None or metric.overall:
            return metric, self.combine
        return metric, "round-robin" if self.metric is None else "max"

    def spelled(self, spell: Callable[[str], str]) -> "Query":
        """The query with its kept and dropped terms written as the counts write them."""
        if not self.keep and not self.drop:
            return self
        return replace(self, keep=list(map(spell, self.keep)), drop=list(map(spell, self.drop)))

    @property
    def tested(self) -> bool:
        return any(getattr(self, test) is not None for test in TESTS)

    @property
    def has_cut(self) -> bool:
        return self.tested or not (self.k is None and self.percentile is None and self.min_score is None)


def check_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise InvalidOption(f"{name} is {value!r}: choose from {', '.join(choices)}")


def check_number(name: str, value: object, low: float, high: float, wanted: str, kind: type = Real) -> None:
    if value is not None and not (isinstance(value, kind) and low <= value <= high):  # type: ignore[operator]
        raise InvalidOption(f"{name} is {value!r}: give {wanted}")
