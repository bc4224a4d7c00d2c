"""The arrays that kernels share with their callers, declared once."""

import math
from typing import Annotated, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from cobblers.kernels.jit.signatures import Array

# A kernel is compiled ahead of time for the dtype and dimensions in its annotations. Outside
# kernels' signatures, the names without a suffix stand for arrays of any shape.
Floats: TypeAlias = Annotated[NDArray[np.float64], Array(np.float64)]
Floats2D: TypeAlias = Annotated[NDArray[np.float64], Array(np.float64, 2)]
Floats3D: TypeAlias = Annotated[NDArray[np.float64], Array(np.float64, 3)]
Floats4D: TypeAlias = Annotated[NDArray[np.float64], Array(np.float64, 4)]
Ints: TypeAlias = Annotated[NDArray[np.int32], Array(np.int32)]
Ints2D: TypeAlias = Annotated[NDArray[np.int32], Array(np.int32, 2)]
Longs: TypeAlias = Annotated[NDArray[np.int64], Array(np.int64)]
Longs2D: TypeAlias = Annotated[NDArray[np.int64], Array(np.int64, 2)]
Bytes: TypeAlias = Annotated[NDArray[np.uint8], Array(np.uint8)]
Bytes2D: TypeAlias = Annotated[NDArray[np.uint8], Array(np.uint8, 2)]
Flags: TypeAlias = Annotated[NDArray[np.int8], Array(np.int8)]
Bools: TypeAlias = Annotated[NDArray[np.bool_], Array(np.bool_)]
Stream: TypeAlias = Annotated[NDArray[np.uint64], Array(np.uint64)]  # see `random`
Streams: TypeAlias = Annotated[NDArray[np.uint64], Array(np.uint64, 2)]
Records: TypeAlias = NDArray[Any]

# Gains, errors and class weights that agree this closely, relative to their size, are tied.
TIE = 1e-12

NO_SPLIT = -np.inf  # the gain where no split is allowed

# Weights are scaled to a total below 1 and rounded to multiples of this, so their sums are exact.
GRID = 2.0**-52

# A byte code names one of at most this many bins; the next code means missing.
MAX_BINS = 255

FEATURE = np.dtype(
    [
        ("n_values", np.int64),  # distinct values, or levels; also the rank of a missing value
        ("n_bins", np.int64),  # also the code of a missing value
        ("first_value", np.int64),  # offset into BinnedColumns.values
        ("ranked", np.int64),  # row of BinnedColumns.ranks, or -1 where the code is the rank
        ("rank_size", np.int64),  # bytes that a rank needs
        ("rank_offset", np.int64),  # within a row of `by_row`
        ("has_missing", np.bool_),
        ("by_level", np.bool_),  # splits as a set; a level's rank is its number
    ],
    align=True,
)
Features: TypeAlias = Annotated[Records, Array(FEATURE)]


class BinnedColumns(NamedTuple):
    """A training table, coded once for all the trees that grow on it."""

    features: Features
    codes: Bytes2D  # [feature, row]
    ranks: Ints2D  # [ranked feature, row]: place among the distinct values
    last_rank: Ints2D  # [ranked feature, bin]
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
Nodes: TypeAlias = Annotated[Records, Array(NODE)]
Nodes2D: TypeAlias = Annotated[Records, Array(NODE, 2)]

# The variance, summed over the outputs, of a leaf that has any.
VARIANCE = np.dtype([("value", np.int64), ("variance", np.float64)])

TREE_START = np.dtype([("node", np.int64), ("value", np.int64), ("level", np.int64)], align=True)
TreeStarts: TypeAlias = Annotated[Records, Array(TREE_START)]


class TreeArrays(NamedTuple):
    """Trees end to end. Each counts nodes, value rows and levels from its own start."""

    starts: TreeStarts  # with one more for the end
    nodes: Nodes
    levels: Ints


def record_dtype(fields: type) -> np.dtype[np.void]:
    """The dtype with a class's annotated fields. In a kernel, the class is such a record's type."""
    return np.dtype(list(fields.__annotations__.items()), align=True)


def aligned(*shape: int, fill: float = 0.0) -> Floats:
    """An array that starts on a cache line: a vector that straddles two costs twice or more."""
    size = math.prod(shape)
    spacious = np.full(size + 8, fill) if fill else np.zeros(size + 8)
    start = -spacious.ctypes.data % 64 // 8
    return spacious[start : start + size].reshape(shape)
