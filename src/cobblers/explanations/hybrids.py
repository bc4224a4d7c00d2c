"""Rows that take some cells from the rows to explain, and the others from the background."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from cobblers.columns.containers import frame_library, is_sparse
from cobblers.columns.matrix import as_table
from cobblers.columns.rows import take_rows
from cobblers.kernels.layout import Longs

Mask = NDArray[np.bool_]


class Hybrids(Protocol):
    columns: Longs  # those that can differ; masks have an entry for each

    def differing(self) -> Mask:
        """[row, background row, column]. False only where the cells are surely equal."""

    def mix(self, rows: Longs, others: Longs, is_own: Mask) -> Any:
        """A table like X, of these rows and background rows. `is_own` is [hybrid, column]."""


def hybrids_of(X: Any, background: Any) -> Hybrids:
    X, background = as_table(X), as_table(background)
    if frame_library(X) != frame_library(background):
        raise ValueError(
            f"The background must be the same kind of table as X, {_kind(X)}, "
            f"but is {_kind(background)}."
        )
    if frame_library(X):
        return FrameHybrids(X, background)
    return SparseHybrids(X, background) if is_sparse(X) else ArrayHybrids(X, background)


class ArrayHybrids:
    def __init__(self, X: Any, background: Any) -> None:
        self._X, self.columns = np.ascontiguousarray(X), np.arange(X.shape[1])
        dense = background.toarray() if is_sparse(background) else background
        self._background = np.ascontiguousarray(dense)

    def differing(self) -> Mask:
        if object in (self._X.dtype, self._background.dtype):  # pandas' NA cannot be compared
            return np.ones((len(self._X), *self._background.shape), bool)
        return np.asarray(self._X[:, None] != self._background)

    def mix(self, rows: Longs, others: Longs, is_own: Mask) -> Any:
        return np.where(is_own, self._X.take(rows, axis=0), self._background.take(others, axis=0))


class SparseHybrids(ArrayHybrids):
    """It leaves out the columns that are 0 throughout."""

    def __init__(self, X: Any, background: Any) -> None:
        from scipy import sparse

        X, background = sparse.csr_matrix(X), sparse.csr_matrix(background)
        used = np.union1d(X.indices, background.indices)
        super().__init__(X[:, used].toarray(), background[:, used])
        self.columns, self._width = used, X.shape[1]

    def mix(self, rows: Longs, others: Longs, is_own: Mask) -> Any:
        from scipy import sparse

        narrow = sparse.csr_matrix(super().mix(rows, others, is_own))
        parts = narrow.data, self.columns[narrow.indices], narrow.indptr
        return sparse.csr_matrix(parts, shape=(len(rows), self._width))


class FrameHybrids:
    def __init__(self, X: Any, background: Any) -> None:
        self._stack, self.columns = _stacked(X, background), np.arange(X.shape[1])
        self._n_rows = X.shape[0]

    def differing(self) -> Mask:
        n_others = self._stack.shape[0] - self._n_rows
        return np.ones((self._n_rows, n_others, len(self.columns)), bool)

    def mix(self, rows: Longs, others: Longs, is_own: Mask) -> Any:
        stack, library = self._stack, frame_library(self._stack)
        picks = enumerate(np.where(np.ascontiguousarray(is_own.T), rows, self._n_rows + others))
        if library == "polars":
            return type(stack)([stack.to_series(j).gather(pick) for j, pick in picks])
        if library == "pyarrow":
            columns = [take_rows(stack.column(j), pick) for j, pick in picks]
            return type(stack).from_arrays(columns, schema=stack.schema)
        taken = {j: stack.iloc[:, j].take(pick).reset_index(drop=True) for j, pick in picks}
        return type(stack)(taken).set_axis(stack.columns, axis=1)


def _stacked(X: Any, background: Any) -> Any:
    library = frame_library(X)
    if library == "polars":
        import polars as pl

        return pl.concat([X, background], how="vertical_relaxed")
    if library == "pyarrow":
        import pyarrow as pa

        return pa.concat_tables([pa.table(X), pa.table(background)], promote_options="permissive")
    import pandas as pd

    stack = pd.concat([X, background], ignore_index=True)
    for j, dtype in enumerate(X.dtypes):  # pandas drops the type where the levels differ
        if dtype == "category" and stack.dtypes.iloc[j] != "category":
            stack.isetitem(j, stack.iloc[:, j].astype("category"))
    return stack


def _kind(table: Any) -> str:
    return f"a {library} frame" if (library := frame_library(table)) else "an array"
