"""Check the shape of X and convert its plain numeric columns in bulk."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, Union

import numpy as np
from numpy.typing import NDArray

from cobblers.columns.containers import (
    as_array,
    frame_column,
    frame_library,
    is_sparse,
    pandas_values,
)
from cobblers.columns.header import RESHAPE_HINT, Header
from cobblers.columns.series import read_pandas, read_series
from cobblers.columns.values import Column

if TYPE_CHECKING:
    from scipy.sparse import csc_array, csc_matrix, csr_array, csr_matrix

Matrix: TypeAlias = Union[
    NDArray[np.float32], NDArray[np.float64], "csr_matrix | csc_matrix | csr_array | csc_array"
]

# From this height, the extra copies of a bulk conversion cost more than a call per column.
_TALL_FRAME_ROWS = 20_000
_WIDE_FRAME_COLUMNS = 100  # from which pandas converts numbers more quickly in bulk


def as_table(X: Any) -> Any:
    """Return X as a frame, a sparse matrix or a 2-D array, with rows and columns."""
    table = X
    if type(X) is not np.ndarray and not frame_library(X) and not is_sparse(X):
        table = as_array(X, "X")
    shape = table.shape
    if not shape:
        hint = "Call collect() on it first." if hasattr(X, "collect") else RESHAPE_HINT
        raise ValueError(f"X must be a frame or a 2D array, got {type(X).__name__}. {hint}")
    if len(shape) != 2:
        hint = RESHAPE_HINT if len(shape) == 1 else "Flatten each row first."
        raise ValueError(f"Expected 2D array, got {len(shape)}D array of shape {shape}. {hint}")
    if 0 in shape:
        what, unit = ("columns", "feature") if shape[1] == 0 else ("rows", "sample")
        raise ValueError(
            f"X has no {what}: 0 {unit}(s) (shape={shape}) while a minimum of 1 is required."
        )
    return table


def read_column(table: Any, position: int, header: Header) -> Column:
    """Read one column with its exact values. `header` is the table's own."""
    if frame_library(table) == "pandas":
        return read_pandas(pandas_values(table, position))
    if is_sparse(table):
        return read_series(table.tocsc()[:, [position]].toarray().ravel())
    if header.labels is None:
        return read_series(table[:, position])
    return read_series(frame_column(table, position))


def convert_numbers(table: Any) -> tuple[Matrix, Sequence[int]]:
    """Return a float matrix, and the positions of the columns that are yet to be filled in.

    The matrix may be the table itself, but only if nothing is left to fill in.
    """
    if type(table) is np.ndarray and table.dtype.kind in "biuf":
        return _as_floats(table), ()
    if is_sparse(table):
        return _convert_sparse(table), ()
    matrix = np.empty(table.shape, order="F")
    plain = _fill_plain_columns(matrix, table) if len(matrix) < _TALL_FRAME_ROWS else []
    return matrix, sorted(set(range(matrix.shape[1])).difference(plain))


def float_cells(table: Any) -> Any:
    """A pandas frame of one float type as an array, if possible without a copy; else the table."""
    if frame_library(table) != "pandas" or len(table) < _TALL_FRAME_ROWS:
        return table
    first, *others = set(table.dtypes.tolist())
    is_floats = not others and isinstance(first, np.dtype) and first in (np.float32, np.float64)
    return table.to_numpy() if is_floats else table


def is_mostly_empty(X: Matrix, few_cells: int, cells_per_entry: int) -> bool:
    """Whether X is sparse, with more than `few_cells`, and more than so many for each entry."""
    if isinstance(X, np.ndarray):
        return False
    return bool(X.shape[0] * X.shape[1] > max(few_cells, cells_per_entry * X.nnz))


def by_column(matrix: Matrix) -> Matrix:
    """A sparse matrix in the format that trees read, and an array as it is."""
    return matrix if isinstance(matrix, np.ndarray) else matrix.tocsc()


def _as_floats(table: Any) -> Any:
    if table.dtype in (np.float64, np.float32):
        return table
    with np.errstate(over="ignore"):  # a long double may become infinite, which is refused later
        return table.astype(np.float32 if table.dtype.itemsize <= 2 else np.float64)


def _convert_sparse(table: Any) -> Any:
    if table.dtype.kind == "c":
        raise ValueError("X holds complex numbers. Complex data not supported.")
    # Floats first, so that duplicates of a small integer type cannot overflow when summed.
    matrix = _as_floats(table)
    if matrix.format not in ("csr", "csc"):
        matrix = matrix.tocsr()
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix


def _fill_from_pandas(matrix: NDArray[np.float64], frame: Any) -> list[int]:
    def is_plain(dtype: Any) -> bool:
        return isinstance(dtype, np.dtype) and dtype.kind in "biuf"

    if matrix.shape[1] >= _WIDE_FRAME_COLUMNS:
        plain = [i for i, dtype in enumerate(frame.dtypes.tolist()) if is_plain(dtype)]
        numbers = frame if len(plain) == matrix.shape[1] else frame.take(plain, axis=1)
        matrix[:, plain] = numbers.to_numpy(np.float64)
        return plain
    columns = [pandas_values(frame, position) for position in range(matrix.shape[1])]
    plain = [i for i, values in enumerate(columns) if is_plain(values.dtype)]
    for position in plain:
        matrix[:, position] = columns[position]
    return plain


def _fill_plain_columns(matrix: NDArray[np.float64], table: Any) -> list[int]:
    library = frame_library(table)
    plain: list[int] = []
    if library == "pandas":
        plain = _fill_from_pandas(matrix, table)
    elif library == "polars":
        polars = sys.modules["polars"]
        # Polars converts a mix of these to a type that holds every value as float64 would.
        simple = {polars.Float64, polars.Float32, polars.Int64, polars.Int32, polars.UInt8}
        plain = [i for i, dtype in enumerate(table.dtypes) if type(dtype) in simple]
        if plain:
            numbers = table if len(plain) == matrix.shape[1] else table[:, plain]
            matrix[:, plain] = numbers.to_numpy()
    elif library == "pyarrow":
        types = sys.modules["pyarrow"].types
        for position, dtype in enumerate(table.schema.types):
            if types.is_floating(dtype) or types.is_integer(dtype):
                matrix[:, position] = table.column(position).to_numpy(zero_copy_only=False)
                plain.append(position)
    return plain
