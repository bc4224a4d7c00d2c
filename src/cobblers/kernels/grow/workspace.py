"""What the tree grower reads, and the scratch arrays that it reuses from tree to tree.

A node's statistics are *channels*, two to a *plane*, so that one vector addition updates both.
With class labels, a channel is the weight of one class. With numeric targets, a plane is the
weight and the weighted sum of one output. Where leaves have a least size, one more plane counts
rows.
"""

from typing import Annotated, NamedTuple, TypeAlias

import numpy as np

from cobblers.kernels.jit.signatures import Array
from cobblers.kernels.layout import (
    Bytes,
    Bytes2D,
    Features,
    Floats,
    Floats2D,
    Ints,
    Ints2D,
    Longs2D,
    Nodes,
    Records,
    Streams,
    TreeStarts,
    record_dtype,
)

SQUARES, ENTROPY, ERROR, POISSON = range(4)  # Gini impurity is the squared error of one-hot labels

BATCH = 4  # features counted in one pass over a node's rows
CODES = 256  # histogram cells for one feature's byte codes


class GrowerTable(NamedTuple):
    """`BinnedColumns` for the grower: by column for large nodes, and by row for small ones."""

    features: Features
    codes: Bytes2D  # empty where the table is small enough to stay in cache
    by_row: Bytes2D
    common: Bytes2D  # [feature // 64, 64]: the usual codes; empty unless most cells have them
    first_bins: Ints
    last_rank: Ints2D
    values: Floats
    signs: Floats  # [feature]: of the monotone constraints; empty without any


class GrowRequest(NamedTuple):
    """Some trees to grow."""

    outputs: Floats2D  # [output, row]; with class labels, their numbers
    order: Ints  # every row, grouped by class
    weights: Floats2D  # [tree, row]; rows of weight 0 are left out
    features: Ints2D  # [tree, place]: those that it may use
    streams: Streams  # [tree, 1]
    output_scale: float  # a power of two that keeps squares in range


class GrowerSettings(NamedTuple):
    """What never changes during a fit. Kernels get it as a record, so that it is one argument."""

    criterion: int
    n_classes: int  # 0 with numeric outputs
    n_outputs: int  # the user's, over which impurity is averaged
    max_features: int
    min_leaf: int
    # A search of summed histograms reads only the fields above.
    max_depth: int = 0
    max_leaves: int = 0
    min_split: int = 0
    min_weight_share: float = 0.0
    min_decrease: float = 0.0
    few_rows: int = 0  # nodes up to this size compare all pairs of rows
    by_row_below: int = 0  # smaller nodes read the table by row
    keep_from: int = 0  # nodes with this many rows keep their histograms
    n_kept: int = 0  # how many can be kept at once
    most_path_features: int = 0  # under an interaction constraint
    screens: bool = False  # two classes or one output, under squared error
    best_first: bool = False
    random_cuts: bool = False
    exact: bool = False  # sort where a bin holds several values
    always_sets: bool = False  # otherwise a node of few rows takes levels in sorted order
    shuffle: bool = False  # ties go to a random feature, not to the lowest
    resampled: bool = False  # so a weight of 2 need not give the same tree as two rows

    def as_record(self) -> "SettingsRecord":
        record = np.array([self], SETTINGS)
        record.flags.writeable = False
        return record


class GrowerState:
    """One thread's progress with a request. It is a record, so that it outlasts a pause."""

    tree: int  # the one being grown, which the other fields describe
    weight_scale: float
    output_scale: float
    min_weight: float  # of a leaf
    min_gain: float
    noise: float  # impurity below which kept sums of outputs are mostly rounding
    root_row: int
    free_kept: int  # a bit for each kept histogram that is not in use
    n_nodes: int
    n_values: int
    n_levels: int
    n_open: int
    allowed_for: int  # the `newest` of the path for which allowed features were last put first
    n_allowed: int


SETTINGS, STATE = record_dtype(GrowerSettings), record_dtype(GrowerState)
SettingsRecord: TypeAlias = Annotated[Records, Array(SETTINGS)]
StateRecord: TypeAlias = Annotated[Records, Array(STATE)]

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
        ("sibling_kept", np.int32),  # the parent's, from which this node's is to be subtracted
    ],
    align=True,
)

# The way from the root to a node. Its means and bounds are of scaled outputs.
PATH = np.dtype(
    [
        ("mean", np.float64),
        ("lowest", np.float64),
        ("highest", np.float64),
        ("newest", np.int32),  # the last ancestor to split on a feature new to the path, or -1
        ("feature", np.int32),  # of the node's own split
    ],
    align=True,
)

# Rows first:last of the node add to a plane; row i's pair is number `at + i` of the terms.
PLANE = np.dtype([("first", np.int64), ("last", np.int64), ("at", np.int64)], align=True)

# The best split so far of the current node.
SPLIT = np.dtype(
    [
        ("gain", np.float64),
        ("to_beat", np.float64),  # the gain less its handicap, plus a tie
        ("threshold", np.float64),  # where one was drawn at random; otherwise NaN
        ("feature", np.int64),
        ("cut", np.int64),  # the highest rank on the left; for a set, place in `best_levels`
        ("n_levels", np.int64),  # in `best_levels`; 0 unless it is a set
        ("least_shift", np.float64),  # from the node's mean to a child's, on a monotone feature
        ("most_shift", np.float64),
        ("missing_left", np.bool_),
    ],
    align=True,
)


class NodeSummary(NamedTuple):
    """A node as the split search sees it. Weights are scaled so that a tree's total is below 1."""

    first: int
    n_rows: int
    n_channels: int  # without the row count
    n_planes: int  # with it
    weight: float
    impurity: float  # times the weight; 0 only if the node is pure
    min_weight: float  # of a child


class NodeSums(NamedTuple):
    """One node's statistics."""

    planes: Annotated[Records, Array(PLANE)]
    terms: Floats  # pairs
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


class SplitCandidates(NamedTuple):
    """The splits that are being compared."""

    left: Floats2D  # [channel, candidate]
    cuts: Floats  # each candidate's number or rank, ascending with its threshold; -1 for none
    gains: Floats


class SearchScratch(NamedTuple):
    best: Annotated[Records, Array(SPLIT)]  # just one
    best_levels: Ints  # the node's levels, those that go left first
    features: Ints  # a permutation of those that the tree may use
    constant: Ints2D  # [feature, 2]: a range of the samples within which it does not vary
    screened: Floats  # [feature]: the gain that `screen` found
    batch: Longs2D  # [2, lane]: the current features, and their first cells
    keys: Ints  # one feature's ranks for the node's rows
    sorting: Longs2D  # [2, row]
    digits: Ints
    fields: Ints2D  # [3, lane]: where the batch's ranks are in a row, their masks, missing's rank
    lane_keys: Floats2D  # [row, lane]: the batch's ranks
    lane_scratch: Floats2D  # [2, lane]
    lane_ranges: Ints2D  # [2, lane]


class GrowingTree(NamedTuple):
    """The tree being grown. A split moves its samples from one side of the arrays to the other."""

    rows: Ints2D  # [side, place]
    samples: Floats2D  # [side, 2 * place]: each row's weight and first output
    open: Annotated[Records, Array(OPEN)]  # by node
    queue: Ints  # the open nodes: a stack, or a heap by gain
    pure_value: Ints  # [class]: the value row that its pure leaves share
    value_of_row: Ints  # empty if not wanted


class Constraints(NamedTuple):
    """Both are empty for a tree without constraints."""

    groups: Longs2D  # [group // 64, feature]: a bit for each interaction group that has the feature
    paths: Annotated[Records, Array(PATH)]  # by node


class TreeBuffers(NamedTuple):
    """The grown trees, as in `TreeArrays`."""

    starts: TreeStarts
    nodes: Nodes
    levels: Ints
    values: Floats2D  # [value row, class or output]
    variances: Floats  # [value row], summed over the outputs
