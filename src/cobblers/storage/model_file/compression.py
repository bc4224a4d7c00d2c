"""Lossless compression of a long column of numbers. One pass of NumPy undoes each code."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cobblers.kernels.layout import Floats
from cobblers.storage.model_file.errors import DamagedError, require
from cobblers.storage.model_file.limits import Budget

# A code's name, then its parts: numbers, arrays and other codes.
Code = list[Any]

_ESCAPE = 255  # marks a number that does not fit in a byte, and is stored separately
_MOST_ESCAPED = 0.1  # as a share of the column; more would slow the decoding for little gain


def compress_integers(column: NDArray[Any]) -> Code:
    column = column.astype(np.int64)
    steps = ["differences", _narrow(np.diff(column, prepend=0))]
    return min(_narrow(column), steps, key=_size)


def compress_floats(column: Floats) -> Code:
    bits = np.ascontiguousarray(column).view(np.int64)  # unlike values, bits tell -0.0 from 0.0
    with np.errstate(invalid="ignore"):
        whole = column.astype(np.int32)
    if np.array_equal(whole.astype(np.float64).view(np.int64), bits):
        return _narrow(whole.astype(np.int64))
    distinct, places, uses = np.unique(bits, return_inverse=True, return_counts=True)
    # The commonest come first, where their numbers fit a byte.
    order = np.argsort(-uses, kind="stable")
    listed = ["dictionary", distinct[order].view(np.float64), _narrow(order.argsort()[places])]
    return min(["plain", bits.view(np.float64)], listed, key=_size)


def decompress(code: Code, length: int, dtype: type[np.generic], budget: Budget) -> NDArray[Any]:
    """Undo a code. Integers may wrap around, so the caller must check what they come to."""
    budget.spend(length * np.dtype(dtype).itemsize)
    column: NDArray[Any]
    match code:
        case ["constant", int(value)]:
            column = np.full(length, value, dtype)
        case ["plain", np.ndarray() as stored] if stored.dtype.kind in "iu" + np.dtype(dtype).kind:
            column = stored.astype(dtype, copy=False)
        case ["bytes", int(base), np.ndarray() as stored, others] if stored.dtype == np.uint8:
            column, escaped = np.add(stored, base, dtype=dtype), np.flatnonzero(stored == _ESCAPE)
            column[escaped] = decompress(others, len(escaped), dtype, budget)
        case ["differences", steps]:
            column = decompress(steps, length, dtype, budget)
            np.cumsum(column, out=column)
        case ["dictionary", np.ndarray() as distinct, places] if distinct.dtype == dtype:
            column = distinct.take(decompress(places, length, np.intp, budget))
        case _:
            raise DamagedError("a column of the trees has an unknown code")
    require(column.shape == (length,), "a column of the trees has the wrong length")
    return column


def _narrow(column: NDArray[np.int64]) -> Code:
    low, high = (int(column.min()), int(column.max())) if len(column) else (0, 0)
    if low == high:
        return ["constant", low]
    widths = ("u1", "i1", "u2", "i2", "i4", "i8")
    dtype = next(
        width for width in widths if np.iinfo(width).min <= low and high <= np.iinfo(width).max
    )
    plain, base = ["plain", column.astype(dtype)], max(low, -127)
    escapes = (column < base) | (column >= base + _ESCAPE)
    if escapes.mean() > _MOST_ESCAPED:
        return plain
    stored = np.where(escapes, _ESCAPE, column - base).astype(np.uint8)
    return min(plain, ["bytes", base, stored, ["plain", column[escapes].astype(dtype)]], key=_size)


def _size(code: Any) -> int:
    return sum(map(_size, code)) if isinstance(code, list) else getattr(code, "nbytes", 0)
