"""The arithmetic of multinomial Naive Bayes. It equals scikit-learn's ``MultinomialNB``, and stays sparse."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from streamfs.arrays import Array, Floats, Ints
from streamfs.errors import InvalidOption

ALPHA = 0.1
_CELLS = 1 << 20


def check_alpha(alpha: float) -> None:
    if not (isinstance(alpha, int | float | np.number) and 1e-100 <= alpha <= 1e100):
        raise InvalidOption(f"alpha is {alpha!r}: give a number above 0, such as {ALPHA}")


class Multinomial:
    """A model from a labels x terms matrix of counts, dense or sparse, and each label's documents.

    Its methods take a documents x terms matrix, dense or sparse. Of equal labels, the first wins.

    >>> Multinomial([[3, 0], [1, 4]], [2, 2]).predict([[1, 0], [1, 2]]).tolist()
    [0, 1]
    """

    def __init__(self, counts: Any, sizes: Any, alpha: float = ALPHA) -> None:
        check_alpha(alpha)
        by_term = sparse.csr_matrix(
            counts.T if sparse.issparse(counts) else np.transpose(counts), None, float, True
        )
        by_term.sum_duplicates()
        totals = np.bincount(by_term.indices, by_term.data, by_term.shape[1])
        # log P(term | label) is that of a term the label never had, plus a gain that is 0 for empty cells.
        self._unseen = -np.log(totals / alpha + max(by_term.shape[0], 1))
        by_term.data = np.log1p(by_term.data / alpha)
        self._gains = by_term.toarray() if by_term.shape[0] * by_term.shape[1] <= _CELLS else by_term
        with np.errstate(divide="ignore"):
            self._priors = np.log(np.asarray(sizes, float) / max(np.sum(sizes), 1e-300))

    def log_joint(self, features: Any) -> Floats:
        """Documents x labels: log P(label) + log P(document | label)."""
        features = sparse.csr_matrix(features)
        gains = features @ self._gains
        joint: Floats = gains.toarray() if sparse.issparse(gains) else gains
        joint += np.asarray(features.sum(axis=1)) * self._unseen + self._priors
        return joint

    def log_joint_one(self, columns: Ints, values: Array) -> Floats:
        """The same for one document, given as its columns and their values."""
        joint: Floats = values @ self._gains[columns] + (values.sum() * self._unseen + self._priors)
        return joint

    def log_joints(self, features: Any) -> Iterator[Floats]:
        """``log_joint`` in blocks of rows, so that many documents and many labels need little memory."""
        features = sparse.csr_matrix(features)
        step = max(_CELLS // len(self._priors), 1)
        for start in range(0, max(features.shape[0], 1), step):
            yield self.log_joint(features[start : start + step])

    def predict(self, features: Any) -> Ints:
        """The number of each document's best label."""
        return np.concatenate([joint.argmax(axis=1) for joint in self.log_joints(features)])

    def predict_proba(self, features: Any) -> Floats:
        return np.concatenate([probabilities(joint) for joint in self.log_joints(features)])


def probabilities(joint: Floats) -> Floats:
    """Log scores as shares that sum to 1 along the last axis."""
    shares = np.exp(joint - joint.max(axis=-1, keepdims=True))
    result: Floats = shares / shares.sum(axis=-1, keepdims=True)
    return result
