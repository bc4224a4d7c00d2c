"""What the tree grower reads, and the scratch arrays that it reuses from tree to tree.

A node's statistics are *channels*, two to a *plane*, so that one vector addition updates both.
With class labels, a channel is the weight of one class. With numeric targets, a plane is the
weight and the weighted sum of one output. Where leaves have a least size, one more plane counts
rows.
"""

from typing import NamedTuple

import numpy as np

from cobblers.kernels.layout import Bytes, Floats, Ints, Longs, Records

SQUARES, ENTROPY, ERROR = 0, 1, 2  # Gini impurity is the squared error of one-hot labels

BATCH = 4  # features counted in one pass over a node's rows
CODES = 256  # histogram cells for one feature's byte codes


class Target(NamedTuple):
    """Either class labels or numeric outputs; the other is empty."""

    labels: Ints
    outputs: Floats  # [output, row]
    weights: Floats  # rows of weight 0 are left out
    order: Ints  # every row, grouped by class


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
        ("min_weight_share", np.float64),
        ("min_decrease", np.float64),
        ("output_scale", np.float64),  # a power of two that keeps squares in range
        ("keep_from", np.int64),  # nodes with this many rows keep their histograms
        ("n_kept", np.int64),  # how many can be kept at once
        ("best_first", np.bool_),
        ("random_cuts", np.bool_),
        ("exact", np.bool_),  # sort where a bin holds several values
        ("shuffle", np.bool_),  # ties go to a random feature, not to the lowest
        # The rest is the state of the tree in hand.
        ("weight_scale", np.float64),
        ("min_weight", np.float64),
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

# A node that is neither split nor a leaf yet. Its rows are rows[first:last].
OPEN = np.dtype(
    [
        ("gain", np.float64),  # its best split's, or higher than any until it has been searched
        ("first", np.int32),
        ("middle", np.int32),  # where the right child's rows start
        ("last", np.int32),
        ("depth", np.int32),
        ("kept", np.int32),  # its kept histogram, or -1
        ("sibling_kept", np.int32),  # the parent's, from which this node must take itself
    ],
    align=True,
)

# Rows first:last of the node add to a plane; row i's pair is number `at + i` of the amounts.
PLANE = np.dtype([("first", np.int64), ("last", np.int64), ("at", np.int64)], align=True)


class Summary(NamedTuple):
    """A node as the split search sees it. Weights are scaled so that a tree's total is below 1."""

    first: int
    n_rows: int
    n_channels: int  # without the row count
    n_planes: int  # with it
    weight: float
    impurity: float  # times the weight; 0 only if the node is pure


class Split(NamedTuple):
    gain: float
    feature: int
    cut: int  # the highest rank that goes left; for a set, the last place in Search.best_levels
    missing_left: bool
    n_levels: int  # in Search.best_levels
    threshold: float  # where one was drawn at random; otherwise NaN


class Sums(NamedTuple):
    """One node's statistics."""

    planes: Records  # PLANE
    amounts: Floats  # pairs
    totals: Floats  # [channel]


class Histograms(NamedTuple):
    """Pairs by plane and bin. Between uses `seen` is clear, and so are the scratch cells."""

    cells: Floats  # scratch, then the kept histograms
    seen: Bytes
    unread: Bytes  # takes the flags that nobody needs
    bins: Ints  # the occupied ones
    stride: int  # pairs from one scratch plane to the next
    kept_start: int
    kept_stride: int
    kept_size: int


class Candidates(NamedTuple):
    """The splits of one feature that are being compared."""

    left: Floats  # [channel, candidate]
    cuts: Floats  # what names each candidate, ascending with its threshold; -1 for none
    gains: Floats


class Search(NamedTuple):
    keys: Ints  # one feature's ranks for the node's rows
    sorting: Longs  # [2, row]
    digits: Ints
    features: Ints  # a permutation, shuffled as features are drawn
    batch: Longs  # [2, BATCH]: features, and their first cells
    constant: Ints  # [feature, 2]: a range of `rows` within which the feature does not vary
    best_levels: Ints  # the node's levels, those that go left first


class Growth(NamedTuple):
    """The tree in hand."""

    rows: Ints  # each node owns a range
    spare: Ints
    open: Records  # OPEN, by node
    queue: Ints  # the open nodes: a stack, or a heap by gain
    nodes: Records  # NODE
    values: Floats  # [value row, class or output]
    variances: Floats  # [value row], summed over the outputs
    levels: Ints
    pure_value: Ints  # [class]: the value row that its pure leaves share
    value_of_row: Ints
