"""Lossless compression of a long column of numbers. One pass of NumPy undoes each code."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cobblers.base.threads import slices
from cobblers.kernels.hash_table import fill_slots, find_places
from cobblers.kernels.layout import Floats, Longs
from cobblers.storage.model_file.errors import DamagedError, require
from cobblers.storage.model_file.limits import Budget

# A code's name, then its parts: numbers, arrays and other codes.
Code = list[Any]

_ESCAPE = 255  # marks a number that does not fit in a byte, and is stored separately
_MOST_ESCAPED = 0.1  # as a share of the column; more would slow the decoding for little gain
_ITEMS_PER_CALL = 2**22
_WIDTHS = {name: np.iinfo(name) for name in ("u1", "i1", "u2", "i2", "i4", "i8")}


def compress_integers(column: NDArray[Any]) -> Code:
    column = column.astype(np.int64)
    steps = column.copy()
    steps[1:] -= column[:-1]
    return min(_narrow(column), ["differences", _narrow(steps)], key=_size)


def compress_floats(column: Floats) -> Code:
    column = np.ascontiguousarray(column)
    bits = column.view(np.int64)  # unlike values, bits tell -0.0 from 0.0
    with np.errstate(invalid="ignore"):
        whole = column.astype(np.int32)
    if np.array_equal(whole.astype(np.float64).view(np.int64), bits):
        return _narrow(whole)
    ascending = np.sort(bits)
    firsts = np.flatnonzero(np.append(True, ascending[1:] != ascending[:-1]))
    plain = ["plain", column]
    if 8 * len(firsts) + len(column) * (len(firsts) > 1) >= column.nbytes:
        return plain
    # The commonest come first, where their numbers fit a byte.
    uses = np.minimum(np.diff(firsts, append=len(column)), 2**15).astype(np.uint16)
    distinct = ascending.take(firsts.take(np.argsort(~uses, kind="stable")))
    listed = ["dictionary", distinct.view(np.float64), _narrow(_places(bits, distinct))]
    return min(plain, listed, key=_size)


def _places(words: Longs, distinct: Longs) -> Longs:
    """Where each word is in `distinct`. A hash table is several times quicker than `np.unique`."""
    slots, places = np.full(2 << len(distinct).bit_length(), -1), np.empty(len(words), np.int64)
    for part in slices(len(distinct), _ITEMS_PER_CALL):
        fill_slots(distinct, part.start, part.stop, slots)
    for part in slices(len(words), _ITEMS_PER_CALL):
        find_places(words[part], distinct, slots, places[part])
    return places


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


def _narrow(column: NDArray[Any]) -> Code:
    low, high = (int(column.min()), int(column.max())) if len(column) else (0, 0)
    if low == high:
        return ["constant", low]
    dtype = next(name for name, held in _WIDTHS.items() if held.min <= low and high <= held.max)
    plain, base = column.astype(dtype), max(low, -127)
    if plain.itemsize == 1:
        return ["plain", plain]
    escapes = (plain < base) | (plain >= base + _ESCAPE)
    if np.count_nonzero(escapes) > _MOST_ESCAPED * len(plain):
        return ["plain", plain]
    stored, escaped = plain.astype(np.uint8) - np.uint8(base % 256), np.flatnonzero(escapes)
    stored[escaped] = _ESCAPE
    return ["bytes", base, stored, ["plain", plain.take(escaped)]]


def _size(code: Any) -> int:
    return sum(map(_size, code)) if isinstance(code, list) else getattr(code, "nbytes", 0)
