"""river's samples and data frames, as documents."""

from collections.abc import Hashable, Mapping
from itertools import pairwise
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from river.utils import dataframe
from scipy import sparse

from streamfs.errors import InvalidDocument
from streamfs.features import Item, checked, term_of

_DENSE_CELLS = 1 << 24


def field(x: Any, on: Hashable | None) -> Any:
    """The part of a sample that is the document."""
    if on is None:
        return x
    if not isinstance(x, Mapping) or on not in x:
        raise InvalidDocument(f"on is {on!r}, and the sample has no such field")
    return x[on]


class Batch:
    """A series of texts or token lists, or a frame with a column for each term, from any frame library."""

    def __init__(self, data: Any, on: Hashable | None) -> None:
        self.data: Any = nw.from_native(data, eager_only=True, allow_series=True, pass_through=True)
        if not isinstance(self.data, nw.Series | nw.DataFrame):
            raise InvalidDocument(f"a mini-batch is a series or a data frame, not {type(data).__name__}")
        if on is not None:
            if isinstance(self.data, nw.Series) or on not in self.data.columns:
                raise InvalidDocument(f"on is {on!r}, and the mini-batch has no such column")
            self.data = self.data.get_column(on)
        self.is_counted = isinstance(self.data, nw.DataFrame)
        self.keys: list[Any] = self.data.columns if self.is_counted else []

    def items(self) -> list[Item]:
        if not self.is_counted:
            return [checked(one) for one in self.data.to_list()]
        matrix = self.matrix()
        keys, values = [self.keys[column] for column in matrix.indices.tolist()], matrix.data.tolist()
        rows = pairwise(matrix.indptr.tolist())
        return [checked(dict(zip(keys[a:b], values[a:b], strict=True))) for a, b in rows]

    def labelled(self, y: Any) -> list[tuple[Item, Any]]:
        """Each document with its target. A frame of targets has a column of flags for each label."""
        targets = nw.from_native(y, eager_only=True, allow_series=True, pass_through=True)
        if isinstance(targets, nw.DataFrame):
            rows = np.nan_to_num(dataframe.to_numpy(targets))
            targets = [{targets.columns[at]: True for at in np.flatnonzero(row).tolist()} for row in rows]
        elif isinstance(targets, nw.Series):
            pairs = zip(targets.to_list(), targets.is_null().to_list(), strict=True)
            targets = [None if missing else target for target, missing in pairs]
        if len(targets) != len(self.data):
            raise InvalidDocument(f"there are {len(self.data):,} documents and {len(targets):,} targets")
        return list(zip(self.items(), targets, strict=True))

    def terms(self) -> list[str]:
        return list(map(term_of, self.keys))

    def matrix(self, places: list[int] | None = None) -> Any:
        """A frame's columns, or some of them, as a sparse matrix. A missing value is 0."""
        if not (self.keys if places is None else places):
            return sparse.csr_matrix((len(self.data), 0))
        native = self.data.to_native()
        try:
            if hasattr(native, "sparse"):
                matrix = sparse.csr_matrix(
                    (native if places is None else native.iloc[:, places]).sparse.to_coo()
                )
            else:
                matrix = sparse.csr_matrix(
                    dataframe.to_numpy(self.data if places is None else self.data[:, places])
                )
        except (TypeError, ValueError) as error:
            raise InvalidDocument(
                "a frame must hold counts of terms: name a column of text with on"
            ) from error
        matrix.data[matrix.data != matrix.data] = 0
        matrix.eliminate_zeros()
        return matrix

    def frame(self, matrix: Any, columns: list[Any]) -> Any:
        """A frame like this batch. It is dense if that is small, since sparse frames are slow to read."""
        if sparse.issparse(matrix) and matrix.shape[0] * matrix.shape[1] > _DENSE_CELLS:
            return dataframe.sparse_to_native_frame(matrix, columns=columns, like=self.data)
        dense = matrix.toarray() if sparse.issparse(matrix) else matrix
        return dataframe.to_native_frame(dense, columns=columns, like=self.data)

    def series(self, values: list[Any]) -> Any:
        return dataframe.to_native_series(values, name=None, like=self.data)
