"""Recognise the user's container without importing the library that made it."""

import sys
from collections.abc import Sequence
from itertools import chain
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Library = Literal["pandas", "polars", "pyarrow"]

# Float64 holds every integer below this, and only some above.
EXACT_INTEGER_LIMIT = 2**53
# Labels of up to this many characters may have NumPy's fixed-width dtype, as in scikit-learn.
MAX_FIXED_WIDTH_CHARS = 32

_FRAME_TYPES: dict[Library, tuple[str, ...]] = {
    "pandas": ("DataFrame",),
    "polars": ("DataFrame",),
    "pyarrow": ("Table", "RecordBatch"),
}
_SERIES_TYPES: dict[Library, tuple[str, ...]] = {
    "pandas": ("Series", "Index"),
    "polars": ("Series",),
    "pyarrow": ("ChunkedArray", "Array"),
}


def frame_library(data: object) -> Library | None:
    """Name the library of a data frame; None for anything else."""
    return _library_of(data, _FRAME_TYPES)


def series_library(data: object) -> Library | None:
    """Name the library of a single frame column; None for anything else."""
    return _library_of(data, _SERIES_TYPES)


def is_sparse(data: object) -> bool:
    """Whether it is one of SciPy's sparse matrices or arrays."""
    module = sys.modules.get("scipy.sparse")
    return isinstance(data, (getattr(module, "sparray", ()), getattr(module, "spmatrix", ())))


def _library_of(data: object, types: dict[Library, tuple[str, ...]]) -> Library | None:
    if isinstance(data, np.ndarray):
        return None
    for library, names in types.items():
        # A library that has not been imported cannot have made the data.
        module = sys.modules.get(library)
        for name in names:
            if isinstance(data, getattr(module, name, ())):
                return library
    return None


def frame_column(frame: Any, position: int) -> Any:
    """Return one column of a frame as a series of the same library."""
    library = frame_library(frame)
    if library == "pandas":
        return frame.iloc[:, position]
    return frame.to_series(position) if library == "polars" else frame.column(position)


def pandas_values(frame: Any, position: int) -> Any:
    """One column of a pandas frame as an array or a series, which must not be written to."""
    # The method is private, but a series takes ten times as long to make as its array to find.
    find = getattr(type(frame), "_get_column_array", None)
    return find(frame, position) if find else frame.iloc[:, position]


def only_row(frame: Any) -> list[Any]:
    """The values of a one-row pandas or Polars frame; none for anything else."""
    library = frame_library(frame)
    if library == "pandas":
        return list(frame.iloc[0].tolist())
    return list(frame.row(0)) if library == "polars" else []


def as_array(data: Any, name: str) -> NDArray[Any]:
    """Convert an array-like without changing any value. Masked arrays keep their mask."""
    if isinstance(data, np.ma.MaskedArray):
        return data
    is_list = isinstance(data, list | tuple)
    uneven = f"The rows of {name} must all have the same length."
    try:
        # NumPy would pad every cell to the longest text, and turn numbers among them into text.
        array = np.asarray(data, object if is_list and _has_text(data) else None)
    except ValueError as error:
        raise ValueError(uneven) from error
    if not is_list:
        return array
    if array.dtype == object and array.ndim == 1 and any(map(_is_row, set(map(type, data)))):
        raise ValueError(uneven)
    # Among floats, NumPy rounds wide integers.
    is_rounded = array.dtype.kind == "f" and (np.abs(array) >= EXACT_INTEGER_LIMIT).any()
    return np.array(data, dtype=object) if is_rounded or array.dtype.kind in "US" else array


def long_text_as_objects(values: NDArray[Any]) -> NDArray[Any]:
    """Turn long fixed-width text into objects, since NumPy pads every value to the longest."""
    is_padded = values.dtype.kind in "US" and values.itemsize > 4 * MAX_FIXED_WIDTH_CHARS
    return values.astype(object) if is_padded else values


def _is_row(kind: type) -> bool:
    return issubclass(kind, list | tuple | np.ndarray)


def _has_text(values: Sequence[Any]) -> bool:
    kinds = set(map(type, values))
    if all(issubclass(kind, list | tuple) for kind in kinds):
        kinds = set(map(type, chain.from_iterable(values)))
    return any(issubclass(kind, str | bytes) for kind in kinds)
