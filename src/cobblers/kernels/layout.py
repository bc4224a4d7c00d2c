"""The arrays that kernels share with their callers, declared once."""

import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int32]
Longs: TypeAlias = NDArray[np.int64]
Bytes: TypeAlias = NDArray[np.uint8]
Records: TypeAlias = NDArray[Any]

# Gains, errors and class weights that agree this closely, relative to their size, are tied.
TIE = 1e-12

# A byte code names one of at most this many bins; the next code means missing.
MAX_BINS = 255

FEATURE = np.dtype(
    [
        ("n_values", np.int64),  # distinct values, or levels; also the rank of a missing value
        ("n_bins", np.int64),  # also the code of a missing value
        ("first_value", np.int64),  # offset into Columns.values
        ("ranked", np.int64),  # row of Columns.ranks, or -1 where the code is the rank
        ("rank_size", np.int64),  # bytes that a rank needs
        ("rank_offset", np.int64),  # within a row of `by_row`
        ("has_missing", np.bool_),
        ("by_level", np.bool_),  # splits as a set; a level's rank is its own number
    ],
    align=True,
)


class BinnedColumns(NamedTuple):
    """A training table, coded once for all the trees that grow on it."""

    features: Records  # FEATURE
    codes: Bytes  # [feature, row]
    ranks: Ints  # [ranked feature, row]: place among the distinct values
    last_rank: Ints  # [ranked feature, bin]
    values: Floats  # each feature's distinct values or level numbers, ascending


# A split sends a row to `child` (left) or `child + 1`; children come after their parent.
#
#              split                                      leaf
#   child      the left child                             ~(its row of the value table)
#   rule       feature << RULE_SHIFT | flags              its count of training rows
#   threshold  left if x <= threshold; with BY_LEVEL,     its training weight
#              the offset of a set in `levels`
#
# A set is its size, then its levels, ascending. They go the way that missing values do not.
NODE = np.dtype([("child", np.int32), ("rule", np.int32), ("threshold", np.float64)], align=True)
MISSING_LEFT, BY_LEVEL, RULE_SHIFT = 1, 2, 2

# The variance, summed over the outputs, of a leaf that has any.
VARIANCE = np.dtype([("value", np.int64), ("variance", np.float64)])

TREE_START = np.dtype([("node", np.int64), ("value", np.int64), ("level", np.int64)], align=True)


class Packed(NamedTuple):
    """Trees end to end. Each counts nodes, value rows and levels from its own start."""

    starts: Records  # TREE_START, with one more for the end
    nodes: Records  # NODE
    levels: Ints


def aligned(*shape: int, fill: float = 0.0) -> Floats:
    """An array that starts on a cache line: a vector that straddles two costs twice or more."""
    size = math.prod(shape)
    spacious = np.full(size + 8, fill) if fill else np.zeros(size + 8)
    start = -spacious.ctypes.data % 64 // 8
    return spacious[start : start + size].reshape(shape)
