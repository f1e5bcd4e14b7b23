"""The result of an evaluation."""

import os
from dataclasses import dataclass
from typing import Any, NamedTuple

from streamfs.learn import plot
from streamfs.select.query import check_choice

MEASURES = {
    "accuracy": "accuracy",
    "micro_f1": "micro-F1",
    "macro_f1": "macro-F1",
    "precision": "11-point average precision",
}


class Row(NamedTuple):
    """One method at one size. The measures are on held-out documents, and are those of ``Measures``."""

    method: str
    size: str
    """As it was asked for, such as ``2%`` or ``auto``."""
    k: int
    half_life: float | str | None
    accuracy: float
    micro_f1: float
    macro_f1: float
    precision: float
    training_accuracy: float | None
    """On up to 3,000 of the training documents. A stream has none."""

    @property
    def forgetting(self) -> str:
        return f"{self.half_life:g}" if isinstance(self.half_life, float) else self.half_life or "none"


@dataclass(frozen=True)
class Evaluation:
    rows: tuple[Row, ...]
    classifier: str
    protocol: str
    trained: int
    """The training documents; for a stream, those before the first test."""
    tested: int
    refused: tuple[str, ...] = ()
    """The place of each row of a file that could not be read, and the reason."""

    @property
    def title(self) -> str:
        if self.protocol == "stream":
            return f"{self.classifier}: test-then-train on {self.tested:,} documents, after {self.trained:,}"
        return f"{self.classifier}: {self.trained:,} training and {self.tested:,} held-out documents"

    def best(self, measure: str = "macro_f1") -> Row:
        """The row with the highest measure, and of equal rows the smallest."""
        check_choice("measure", measure, tuple(MEASURES))
        return max(self.rows, key=lambda row: (getattr(row, measure), -row.k))

    def to_dict(self) -> dict[str, Any]:
        return {**vars(self), "rows": [row._asdict() for row in self.rows], "refused": len(self.refused)}

    def chart(self, measure: str = "macro_f1") -> plot.Chart:
        """A measure against k. Accuracy has the training accuracy beside it."""
        check_choice("measure", measure, tuple(MEASURES))
        groups: dict[str, list[Row]] = {}
        for row in sorted(self.rows, key=lambda row: row.k):
            name = row.method if row.half_life is None else f"{row.method}, {row.forgetting}"
            groups.setdefault(name, []).append(row)
        lines = [
            plot.Line(
                name,
                [(row.k, getattr(row, measure)) for row in rows if row.k],
                [
                    (row.k, score)
                    for row in rows
                    if measure == "accuracy" and row.k and (score := row.training_accuracy)
                ],
            )
            for name, rows in groups.items()
        ]
        return plot.Chart(self.title, MEASURES[measure], [line for line in lines if line.points])

    def plot(self, path: str | os.PathLike[str], measure: str = "macro_f1") -> None:
        """Write the chart as SVG or, with the ``plot`` extra, as PNG or PDF."""
        self.chart(measure).save(path)

    def _repr_svg_(self) -> str:
        return self.chart().svg()
