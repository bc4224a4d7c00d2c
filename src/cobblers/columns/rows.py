"""Count and pick rows of any container."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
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
