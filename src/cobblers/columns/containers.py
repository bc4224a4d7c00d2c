"""Recognise the user's container without importing the library that made it."""

import sys
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Library = Literal["pandas", "polars", "pyarrow"]

# Float64 holds every integer below this, and only some above.
EXACT_INTEGER_LIMIT = 2**53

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


def frame_column(frame: Any, position: int, label: object = None) -> Any:
    """Return one column of a frame as a series of the same library."""
    library = frame_library(frame)
    if library == "pandas":
        # Looking up a name takes half the time of looking up a position.
        by_name = isinstance(label, str) and frame.columns.is_unique
        return frame[label] if by_name else frame.iloc[:, position]
    return frame.to_series(position) if library == "polars" else frame.column(position)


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
    try:
        array = np.asarray(data)
    except ValueError as error:
        raise ValueError(f"The rows of {name} must all have the same length.") from error
    if isinstance(data, list | tuple):
        # Given mixed values, NumPy turns numbers into text and rounds wide integers.
        kind = array.dtype.kind
        if kind in "US" or (kind == "f" and (np.abs(array) >= EXACT_INTEGER_LIMIT).any()):
            return np.array(data, dtype=object)
    return array
