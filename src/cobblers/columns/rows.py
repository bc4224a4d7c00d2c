"""Count and pick rows, or columns, of any container."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from cobblers.columns.containers import frame_library, series_library


def count_rows(X: Any) -> int:
    """Return the length of the first axis of a frame, array, sparse matrix or sequence."""
    if not hasattr(X, "shape") and hasattr(X, "__array__") and not hasattr(X, "__len__"):
        X = np.asarray(X)
    if shape := getattr(X, "shape", None):
        return int(shape[0])
    if shape is None and hasattr(X, "__len__") and not isinstance(X, str | bytes | dict | set):
        return len(X)
    raise ValueError(f"Expected a frame, an array or a sequence of rows, got {type(X).__name__}.")


def take_rows(X: Any, rows: ArrayLike) -> Any:
    """Pick rows by position (repeats allowed) or by mask, keeping the kind of container."""
    rows = np.asarray(rows)
    positions = np.flatnonzero(rows) if rows.dtype == bool else rows.astype(np.intp, copy=False)
    if library := frame_library(X) or series_library(X):
        return X[positions] if library == "polars" else X.take(positions)
    if sparse.issparse(X):
        return (X if X.format in ("csr", "csc") else X.tocsr())[positions]
    if isinstance(X, np.ndarray) or hasattr(X, "__array__"):
        return np.asanyarray(X)[positions]
    taken = [X[position] for position in positions.tolist()]
    return tuple(taken) if isinstance(X, tuple) else taken


def take_columns(X: Any, columns: NDArray[Any]) -> Any:
    """Pick columns by position. A frame stays one, so it takes each column once."""
    library = frame_library(X)
    if library is None:
        return X.tocsr()[:, columns] if sparse.issparse(X) else np.asarray(X)[:, columns]
    once = np.unique(columns).tolist()
    if library == "pandas":
        return X.iloc[:, once]
    return X[:, once] if library == "polars" else X.select(once)


def replace_column(X: Any, column: int, source: Any) -> Any:
    """A copy of X with one column taken from a table of the same kind and shape."""
    library = frame_library(X)
    if library == "polars":
        return X.with_columns(source.to_series(column))
    if library == "pyarrow":
        return X.set_column(column, X.schema.field(column), source.column(column))
    if library == "pandas":
        changed = X.copy()
        changed.isetitem(column, source.iloc[:, column].array)
        return changed
    if sparse.issparse(X):
        return sparse.hstack([X[:, :column], source[:, [column]], X[:, column + 1 :]], X.format)
    changed = np.array(X)
    changed[:, column] = np.asarray(source)[:, column]
    return changed
