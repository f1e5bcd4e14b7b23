"""One term's 2x2 tables and scores."""

from typing import Any

import numpy as np

from streamfs.counts.cells import LABEL_BITS
from streamfs.counts.counts import DOCUMENTS, OCCURRENCES, Counts
from streamfs.select.evidence import Evidence
from streamfs.select.metrics import METRICS
from streamfs.select.scores import score_terms


def explain(counts: Counts, term: str, model: str = "binary", under: str | None = None) -> dict[str, Any]:
    """The term's overall counts and scores, and for each label its table (a, b, c, d) and scores."""
    evidence = Evidence(counts, model, under)
    number = counts.lexicon.find([term]).astype(np.int64)
    number[number >= len(evidence.df)] = 0
    seen = bool(evidence.df[number[0]])
    result: dict[str, Any] = {
        "term": term,
        "df": int(evidence.df[number[0]]),
        "occurrences": int(evidence.by_term[OCCURRENCES][number[0]]),
        "documents": evidence.documents,
    }
    for name in ("ig", "gain-ratio"):
        result[name] = float(score_terms(evidence, number, METRICS[name], None).scores.sum())
    tables = [np.broadcast_to(cell, (1, len(evidence.labels)))[0] for cell in evidence.grid(number)]
    whole = counts.get(number << LABEL_BITS | evidence.labels)
    columns = {"df": whole[DOCUMENTS] * seen, "occurrences": whole[OCCURRENCES] * seen}
    for name, cell in zip("abcd", tables, strict=True):
        columns[name] = cell if counts.weighted else cell.astype(np.int64)
    columns.update((name, METRICS[name].score(*tables)) for name in METRICS if name not in ("df", "ig"))
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    names = (counts.labels[label] for label in evidence.labels.tolist())
    result["labels"] = {
        label: dict(zip(columns, row, strict=True)) for label, row in sorted(zip(names, rows, strict=True))
    }
    return result
