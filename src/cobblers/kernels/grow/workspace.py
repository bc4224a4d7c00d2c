"""What the tree grower reads, and the scratch arrays that it reuses from tree to tree.

A node's statistics are *channels*, two to a *plane*, so that one vector addition updates both.
With class labels, a channel is the weight of one class. With numeric targets, a plane is the
weight and the weighted sum of one output. Where leaves have a least size, one more plane counts
rows.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cobblers.kernels.layout import Bytes, Floats, Ints, Longs, Records

SQUARES, ENTROPY, ERROR = 0, 1, 2  # Gini impurity is the squared error of one-hot labels

BATCH = 4  # features counted in one pass over a node's rows
CODES = 256  # histogram cells for one feature's byte codes


class GrowerTable(NamedTuple):
    """`BinnedColumns` as the grower reads it: by column for large nodes, and by row for small ones."""

    features: Records
    codes: Bytes  # empty where the table is small enough to stay in cache
    by_row: Bytes
    common: Bytes  # [feature // 64, 64]: the usual codes; empty unless most cells have them
    first_bins: Ints
    last_rank: Ints
    values: Floats


class GrowRequest(NamedTuple):
    """Some trees to grow."""

    outputs: Floats  # [output, row]; with class labels, their numbers
    order: Ints  # every row, grouped by class
    weights: Floats  # [tree, row]; rows of weight 0 are left out
    features: Ints  # [tree, place]: those that it may use
    streams: NDArray[np.uint64]  # [tree, 1]


RULES = np.dtype(
    [
        ("criterion", np.int64),
        ("n_classes", np.int64),  # 0 with numeric outputs
        ("n_problems", np.int64),  # the user's outputs, over which impurity is averaged
        ("max_depth", np.int64),
        ("max_leaves", np.int64),
        ("max_features", np.int64),
        ("min_split", np.int64),
        ("min_leaf", np.int64),
        ("min_leaf_by_weight", np.int64),  # in rows of the node's mean weight
        ("min_weight_share", np.float64),
        ("min_decrease", np.float64),
        ("output_scale", np.float64),  # a power of two that keeps squares in range
        ("few_rows", np.int64),  # nodes up to this size compare all pairs of rows
        ("by_row_below", np.int64),
        ("keep_from", np.int64),  # nodes with this many rows keep their histograms
        ("n_kept", np.int64),  # how many can be kept at once
        ("screens", np.bool_),  # two classes or one output, under squared error
        ("best_first", np.bool_),
        ("random_cuts", np.bool_),
        ("exact", np.bool_),  # sort where a bin holds several values
        ("always_sets", np.bool_),  # otherwise a node of few rows takes levels in their own order
        ("shuffle", np.bool_),  # ties go to a random feature, not to the lowest
        ("resampled", np.bool_),  # so a weight of 2 need not give the same tree as two rows
        # The rest is the state of the job in hand.
        ("tree", np.int64),
        ("weight_scale", np.float64),
        ("min_tree_weight", np.float64),
        ("min_weight", np.float64),  # of a child of the node in hand
        ("min_gain", np.float64),
        ("noise", np.float64),  # impurity below which kept sums of outputs are mostly rounding
        ("root_row", np.int64),
        ("free_kept", np.int64),  # a bit for each
        ("n_nodes", np.int64),
        ("n_values", np.int64),
        ("n_levels", np.int64),
        ("n_open", np.int64),
    ],
    align=True,
)

# A node that is neither split nor a leaf yet. It owns places first:last of the samples.
OPEN = np.dtype(
    [
        ("gain", np.float64),  # its best split's, or higher than any until it has been searched
        ("first", np.int32),
        ("middle", np.int32),  # where the right child's rows start
        ("last", np.int32),
        ("depth", np.int32),
        ("lower", np.int32),  # the ranks next to its threshold, or -1 if that is already written
        ("upper", np.int32),
        ("kept", np.int32),  # its kept histogram, or -1
        ("sibling_kept", np.int32),  # the parent's, from which this node must take itself
    ],
    align=True,
)

# Rows first:last of the node add to a plane; row i's pair is number `at + i` of the amounts.
PLANE = np.dtype([("first", np.int64), ("last", np.int64), ("at", np.int64)], align=True)

# The best split so far of the node in hand.
SPLIT = np.dtype(
    [
        ("gain", np.float64),
        ("to_beat", np.float64),  # the gain less its handicap, plus a tie
        ("threshold", np.float64),  # where one was drawn at random; otherwise NaN
        ("feature", np.int64),
        ("cut", np.int64),  # the highest rank on the left; for a set, place in `best_levels`
        ("n_levels", np.int64),  # in `best_levels`; 0 unless it is a set
        ("missing_left", np.bool_),
    ],
    align=True,
)


class Summary(NamedTuple):
    """A node as the split search sees it. Weights are scaled so that a tree's total is below 1."""

    first: int
    n_rows: int
    n_channels: int  # without the row count
    n_planes: int  # with it
    weight: float
    impurity: float  # times the weight; 0 only if the node is pure


class Sums(NamedTuple):
    """One node's statistics."""

    planes: Records  # PLANE
    amounts: Floats  # pairs
    totals: Floats  # [channel]


class Histograms(NamedTuple):
    """Pairs by plane and bin. Between uses `seen` is clear, and so are the scratch cells."""

    cells: Floats  # scratch, then the kept histograms
    seen: Bytes
    bins: Ints  # the occupied ones
    stride: int  # pairs from one scratch plane to the next
    kept_start: int
    kept_stride: int
    kept_size: int


class Candidates(NamedTuple):
    """The splits that are being compared."""

    left: Floats  # [channel, candidate]
    cuts: Floats  # what names each candidate, ascending with its threshold; -1 for none
    gains: Floats


class Search(NamedTuple):
    best: Records  # one SPLIT
    best_levels: Ints  # the node's levels, those that go left first
    features: Ints  # a permutation of the tree's own
    constant: Ints  # [feature, 2]: a range of the samples within which it does not vary
    promise: Floats  # [feature]: see `screen`
    batch: Longs  # [2, lane]: the features in hand, and their first cells
    keys: Ints  # one feature's ranks for the node's rows
    sorting: Longs  # [2, row]
    digits: Ints
    fields: Ints  # [3, lane]: where the batch's ranks are in a row, their masks, missing's rank
    lane_keys: Floats  # [row, lane]: the batch's ranks
    lane_scratch: Floats  # [2, lane]


class Growth(NamedTuple):
    """The tree in hand. A split moves its samples from one side of the arrays to the other."""

    rows: Ints  # [side, place]
    samples: Floats  # [side, 2 * place]: each row's weight and first output
    open: Records  # OPEN, by node
    queue: Ints  # the open nodes: a stack, or a heap by gain
    pure_value: Ints  # [class]: the value row that its pure leaves share
    value_of_row: Ints  # empty if not wanted


class TreeBuffers(NamedTuple):
    """The grown trees, as in `Packed`."""

    starts: Records
    nodes: Records
    levels: Ints
    values: Floats  # [value row, class or output]
    variances: Floats  # [value row], summed over the outputs
