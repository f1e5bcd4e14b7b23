"""The wrapper method for the half-life: keep the one that best predicts the newest documents."""

import numpy as np

from streamfs.arrays import Floats
from streamfs.learn.classifiers import Classes, Classifier
from streamfs.learn.method import Method
from streamfs.learn.stream import STEP, replay, steps
from streamfs.select.documents import Documents

CLASSIFIER = "nb-presence"
SHORTEST = 100
"""In documents."""
TESTED = 20
"""The number of newest parts that judge a half-life."""
_FADING = 0.7
_NOISE = 0.5  # in standard deviations of a count of errors
_RATIO = 3
_FEWEST = 50


def candidates(shortest: float, span: float) -> list[float | None]:
    """No forgetting, then half-lives from the longest down."""
    lives: list[float | None] = []
    while shortest < span:
        lives.append(shortest)
        shortest *= _RATIO
    return [None, *lives[::-1]]


def best(errors: Floats) -> int:
    """A candidate's place, from the errors of candidates x parts, oldest first. Newer errors count more.

    Forgetting must beat not forgetting. Of the candidates that are within noise of the best, the middle
    one is the least likely to be far too long or too short.
    """
    recent = errors[:, -TESTED:]
    faded = np.round(recent @ _FADING ** np.arange(recent.shape[1])[::-1], 9)
    if faded[0] == (fewest := faded.min()):
        return 0
    near = np.flatnonzero(faded <= fewest + _NOISE * np.sqrt(max(fewest, 0)))
    return int(near[(len(near) - 1) // 2])


def choose(
    documents: Documents, method: Method, classifier: Classifier = CLASSIFIER, whole: bool = False
) -> tuple[float | None, dict[float | None, float]]:
    """A half-life in the unit of the documents' times, and each candidate's error rate on the newest.

    With ``whole``, the unit is a bucket, which cannot be split.
    """
    classes = Classes(documents, method.query)
    documents = classes.known(documents)
    if len(documents) < _FEWEST or len(classes) < 2:
        return None, {}
    span = float(documents.times[-1] - documents.times[0])
    shortest = float(SHORTEST)
    if whole:
        # The time in which that many documents have lately arrived, so that a stray date does not count.
        lately = documents.times[len(documents) // 2 :]
        shortest = max(round(SHORTEST * (lately[-1] - lately[0]) / documents.scale[-len(lately) :].sum()), 1)
        span = min(span, shortest * _RATIO**8)
    lives = candidates(shortest, span)
    if len(lives) == 1:
        return None, {}
    step = min(STEP, max(len(documents) // (2 * TESTED), 10))
    parts = steps(max(len(documents) - TESTED * step, len(documents) // 2), len(documents), step)
    runs = [replay(documents, classes, method, classifier, parts, life) for life in lives]
    errors = np.array([[marks.errors for marks in run] for run in runs])
    tested = sum(marks.documents for marks in runs[0])
    rates = [max(1 - sum(marks.right for marks in run) / tested, 0.0) for run in runs]
    return lives[best(errors)], dict(zip(lives, rates, strict=True))
