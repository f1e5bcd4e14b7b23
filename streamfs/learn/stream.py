"""Test-then-train: each part of a stream is predicted from what came before it, and then counted."""

from dataclasses import replace

import numpy as np

from streamfs.errors import NoSuchLabel
from streamfs.learn.classifiers import Classes, Classifier, Columns, scores
from streamfs.learn.measures import Marks
from streamfs.learn.method import Method
from streamfs.select.documents import Documents

STEP = 200


def steps(start: int, stop: int, step: int = STEP) -> list[slice]:
    return [slice(first, min(first + step, stop)) for first in range(start, stop, step)]


def replay(
    documents: Documents,
    classes: Classes,
    method: Method,
    classifier: Classifier,
    parts: list[slice],
    half_life: float | None = None,
    frozen: Columns | None = None,
) -> list[Marks]:
    """The marks of each part. All before the first is training, and terms are selected anew before each."""
    now = documents.times[parts[0].start]
    past = documents.take(slice(parts[0].start)).decayed(half_life, now)
    weighted = half_life is not None or bool((documents.importance != 1).any())
    past = past.recounted(weighted)
    counts, marks = past.counts, []
    rereads = method.reads_documents or not (isinstance(classifier, str) and classifier.startswith("nb"))
    for rows in parts:
        if rereads:
            past = replace(documents.take(slice(rows.start)).decayed(half_life, now), counts=counts)
        part = documents.take(rows)
        try:
            columns = frozen or method.columns(past)
        except NoSuchLabel:  # It is yet to come.
            columns = Columns(np.empty(0, np.int64))
        predicted = scores(classifier, classes, past, columns, part.terms)
        marks.append(Marks(len(classes)).add(predicted, classes.truth(part), part.scale))
        before, now = now, part.times[-1]
        if half_life is not None:
            counts.scale(0.5 ** ((now - before) / half_life))
        counts.add(replace(part, weights=part.importance).decayed(half_life, now).cells(weighted))
    return marks
