"""Count and pick rows, or columns, of any container."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cobblers.columns.containers import as_array, frame_library, is_sparse, series_library

# Arrow cannot take rows from its view types, so they go by way of these.
_PLAIN_TYPES = {"string_view": "large_string", "binary_view": "large_binary"}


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
        if library == "pyarrow":
            return _take_arrow(X, positions)
        return X[positions] if library == "polars" else _without_views(X).take(positions)
    if is_sparse(X):
        return (X if X.format in ("csr", "csc") else X.tocsr())[positions]
    if isinstance(X, np.ndarray) or hasattr(X, "__array__"):
        return np.asanyarray(X)[positions]
    taken = [X[position] for position in positions.tolist()]
    return tuple(taken) if isinstance(X, tuple) else taken


def take_metadata(metadata: Mapping[str, Any], rows: ArrayLike, n_rows: int) -> dict[str, Any]:
    """Pick rows from each argument that has `n_rows` entries, and pass the others on whole."""
    taken = dict(metadata)
    for name, value in metadata.items():
        is_sequence = isinstance(value, list | tuple | range) or series_library(value)
        has_axis = len(getattr(value, "shape", ())) > 0
        if (is_sequence or has_axis) and count_rows(value) == n_rows:
            taken[name] = take_rows(value, rows)
    return taken


def _take_arrow(data: Any, positions: NDArray[np.intp]) -> Any:
    if frame_library(data):
        columns = [_take_arrow(column, positions) for column in data.columns]
        return type(data).from_arrays(columns, schema=data.schema)
    if plain := _PLAIN_TYPES.get(str(data.type)):
        return data.cast(plain).take(positions).cast(data.type)
    return data.take(positions)


def _without_views(data: Any) -> Any:
    """A pandas frame whose Arrow columns all have a type that rows can be taken from."""
    for position, dtype in enumerate(data.dtypes.tolist() if data.ndim == 2 else ()):
        if plain := _PLAIN_TYPES.get(str(getattr(dtype, "pyarrow_dtype", ""))):
            column, data = data.iloc[:, position].array, data.copy(deep=False)
            data.isetitem(position, type(column)(column.__arrow_array__().cast(plain)))
    return data


def take_columns(X: Any, columns: NDArray[Any]) -> Any:
    """Pick columns by position. A frame stays one, so it takes each column once."""
    library = frame_library(X)
    if is_sparse(X):
        return (X if X.format in ("csr", "csc") else X.tocsr())[:, columns]
    if library is None:
        return as_array(X, "X")[:, columns]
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
    if is_sparse(X):
        from scipy import sparse

        return sparse.hstack([X[:, :column], source[:, [column]], X[:, column + 1 :]], X.format)
    changed = as_array(X, "X").copy("K")
    changed[:, column] = as_array(source, "X")[:, column]
    return changed
