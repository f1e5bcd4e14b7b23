"""A selector and score functions for scikit-learn, on matrices of documents x terms."""

from collections.abc import Callable
from typing import Any, Literal, Self

import numpy as np
from scipy import sparse

from streamfs.arrays import Floats, Ints, Mask
from streamfs.document import parse_labels
from streamfs.errors import InvalidDocument, MissingExtra
from streamfs.select.metrics import Score
from streamfs.select.query import Query
from streamfs.serving.matrix import MatrixCounts

try:
    from sklearn.base import BaseEstimator
    from sklearn.feature_selection import SelectorMixin
    from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data
except ImportError as error:
    raise MissingExtra("streamfs.sklearn", "sklearn") from error

_MOST = 10**12


class TermSelector(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """Selects columns of a matrix of counts or weights. A term is present where its value is not 0.

    The parameters are those of ``Collection.rank``. The target is a label for each row, or a matrix of 0 and
    1 with a column for each label, which is then named by its position.

    Attributes
    ----------
    ranking_
        The selected columns, best first. Of equal scores the leftmost wins.
    scores_
        The score of every column. With ``round-robin``, that for its best label.

    Examples
    --------
    >>> selector = TermSelector("chi2", k=1, min_df=1).fit([[1, 2], [1, 1], [1, 0], [0, 0]], list("aabb"))
    >>> selector.get_support().tolist(), selector.scores_.round(2).tolist()
    ([False, True], [1.33, 4.0])
    """

    def __init__(
        self,
        metric: str | Score | None = None,
        k: int | Literal["all"] | None = None,
        *,
        label: Any = None,
        combine: str | None = None,
        model: str = "binary",
        negative: bool = False,
        min_df: int = 3,
        max_df: float | None = None,
        percentile: float | None = None,
        min_score: float | None = None,
        fpr: float | None = None,
        fdr: float | None = None,
        fwe: float | None = None,
    ) -> None:
        self.metric, self.k, self.label, self.combine, self.model = metric, k, label, combine, model
        self.negative, self.min_df, self.max_df, self.percentile = negative, min_df, max_df, percentile
        self.min_score, self.fpr, self.fdr, self.fwe = min_score, fpr, fdr, fwe

    def fit(self, X: Any, y: Any) -> Self:
        """Count these documents, and forget any before them."""
        self._count(X, y, reset=True)
        _ = self.ranking_  # A label that does not exist is an error now, not in transform.
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Count more documents. Any division into batches gives what ``fit`` does. ``classes`` is unused."""
        self._count(X, y, reset=not self.__sklearn_is_fitted__())
        return self

    @property
    def ranking_(self) -> Ints:
        check_is_fitted(self)
        return self._counts.ranking

    @property
    def scores_(self) -> Floats:
        check_is_fitted(self)
        return self._counts.scores()

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_counts")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _get_support_mask(self) -> Mask:
        ranking, mask = self.ranking_, np.zeros(self.n_features_in_, bool)
        mask[ranking] = True
        return mask

    def _count(self, X: Any, y: Any, reset: bool) -> None:
        label = next(iter(parse_labels(self.label)), None)
        query = Query(**{**self.get_params(deep=False), "label": label})
        X, y = validate_data(self, X, y, reset=reset, accept_sparse="csr", multi_output=True)
        check_non_negative(X, type(self).__name__)
        counts = MatrixCounts(X.shape[1], query) if reset else self._counts
        if query.model != counts.query.model:
            raise InvalidDocument(f"the counts so far are {counts.query.model}: call fit to change the model")
        counts.query = query
        counts.add(_entries(X, query.model), *_marks(y))
        self._counts: MatrixCounts = counts


def _entries(X: Any, model: str) -> Any:
    matrix = sparse.csr_matrix(X)
    if not matrix.data.all() or _has_repeats(matrix):
        matrix = matrix.copy()
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
    if model != "binary" and matrix.data.max(initial=0) >= _MOST:
        raise InvalidDocument(f"a value of {matrix.data.max():g} is too large to be a count")
    return matrix


def _has_repeats(matrix: Any) -> bool:
    """``CountVectorizer`` leaves rows unsorted, and transposing sorts them faster than sorting does."""
    if matrix.has_canonical_format:
        return False
    pattern = sparse.csr_matrix((np.ones(matrix.nnz, bool), matrix.indices, matrix.indptr), matrix.shape)
    return not pattern.tocsc().has_canonical_format


def _marks(y: Any) -> tuple[Any, list[str]]:
    """Documents x labels, and the labels' names."""
    if y.ndim == 2 and y.shape[1] > 1:
        marks = sparse.csr_matrix(y, copy=True)
        marks.eliminate_zeros()
        if (marks.data != 1).any():
            raise InvalidDocument("a target with several columns must hold only 0 and 1")
        return marks, list(map(str, range(y.shape[1])))
    y = (y.toarray() if sparse.issparse(y) else y).ravel()
    if y.dtype.kind == "f" and (y != np.floor(y)).any():
        raise InvalidDocument("Unknown label type: the target is continuous, and terms are selected by label")
    values, numbers = np.unique(y, return_inverse=True)
    names = [parse_labels(value) for value in values.tolist()]
    if not all(names):
        raise InvalidDocument("a label is blank: give every row one")
    labels, merged = np.unique([name[0] for name in names], return_inverse=True)
    marks = sparse.csr_matrix((np.ones(len(y)), merged[numbers], np.arange(len(y) + 1)))
    return marks, labels.tolist()


def scores(X: Any, y: Any, metric: str | Score = "chi2", **options: Any) -> Floats:
    """The score of every column. ``options`` are ``label``, ``combine`` and ``model``."""
    return TermSelector(metric, **options).partial_fit(X, y).scores_


def _score_function(metric: str) -> Callable[..., Floats]:
    def score(X: Any, y: Any, **options: Any) -> Floats:
        return scores(X, y, metric, **options)

    score.__name__ = score.__qualname__ = metric.replace("-", "_")  # Pickle finds it by this name.
    score.__doc__ = f"The ``{metric}`` of every column, for ``SelectKBest``. See ``scores``."
    return score


df, ig, chi2, mi, pmi = map(_score_function, ("df", "ig", "chi2", "mi", "pmi"))
bns, odds, gain_ratio, jlh = map(_score_function, ("bns", "odds", "gain-ratio", "jlh"))
