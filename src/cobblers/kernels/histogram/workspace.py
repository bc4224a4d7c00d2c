"""What the histogram grower reads, and the arrays that it reuses from tree to tree.

A histogram is an array of `words`, with a *slot* for each bin of each feature and then one for its
missing values. The rows are cut into *blocks*, which depend on the table alone. Each block keeps
its own list of rows, grouped by node, so threads partition and count blocks without meeting.
"""

from typing import Annotated, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from cobblers.kernels.jit.signatures import Array
from cobblers.kernels.layout import (
    Bytes,
    Bytes2D,
    Floats,
    Floats2D,
    Floats3D,
    Ints,
    Ints2D,
    Longs,
    Longs2D,
    Nodes,
    Records,
    Stream,
    record_dtype,
)

# While rows are counted, dense features' slots are this far apart, which makes their addresses
# constants. With 256, all their first bins would compete for the same sets of the cache.
DENSE_STRIDE = 264
DENSE_GROUP = 4  # features counted without a loop
SLACK = 32  # items past the end of a list of rows or of slots that may be read, but are not used

ROOT, NO_NODE = 0, -1
NORMS, START, PARTITION, COUNT, SEARCH, SUM_LEAVES, ADD_SCORES, COUNT_AND_SEARCH = range(8)
CALL = 8  # a job whose tasks are done in Python


class BinnedFeature:
    n_bins: int  # also the code of a missing value
    first_slot: int  # in a kept histogram and in the bins' bounds; a multiple of the vector width
    first_counted: int  # in the histogram that a thread counts into
    common_code: int  # for a listed feature, the code that has no entries; otherwise -1
    wide_row: int  # its row of `wide_codes`, or -1 where the codes are bytes
    sign: int  # of its monotone constraint
    by_level: bool


BINNED_FEATURE = record_dtype(BinnedFeature)
BinnedFeatures: TypeAlias = Annotated[Records, Array(BINNED_FEATURE)]


class BinnedTable(NamedTuple):
    """Codes by column for partitioning, and by row for counting.

    A feature that is nearly constant, or has too many levels for a byte, is *listed*: a row has an
    entry only where its code is not the common one. The others are *dense*.
    """

    features: BinnedFeatures
    codes: Bytes2D  # [feature, row]
    wide_codes: Ints2D
    lower: Floats  # [slot]: the bin's least value, or its level
    upper: Floats
    by_row: Bytes2D  # [row, dense feature]
    entry_starts: Longs  # [row]; empty if no feature is listed
    entries: Ints  # slots, an even number for each row


class HistogramSettings(NamedTuple):
    max_depth: int
    max_leaves: int
    best_first: bool  # otherwise depth first, which keeps fewer histograms
    min_split: int
    min_leaf: int
    min_hessian: float
    min_hessian_share: float  # of the root's
    min_decrease: float  # of the gain, as a share of the root's Hessian; as is the next
    ccp_alpha: float
    l2: float
    max_features: int
    random_cuts: bool  # a feature offers one of its allowed cuts, and not the best
    most_on_path: int  # distinct features, under interaction constraints; otherwise 0
    has_signs: bool
    n_drawn: int  # rows for each tree
    gradient_bits: int
    n_threads: int


class NewtonTargets(NamedTuple):
    """The boosting state's arrays, [column, row], padded to whole vectors."""

    scores: Floats2D
    steps: Floats2D
    weights: Floats2D
    hessians: Floats2D  # that splits go by: `weights`, or one row of sample weights


class GrowingNode:
    """Its numbers are in the units of the words, until the leaves are summed."""

    word: int  # the sum over its drawn rows
    n_rows: int
    depth: int
    parent: int
    child: int  # the left one, or NO_NODE
    kept: int  # its row of `kept`, while it may still be split
    feature: int  # of its best split
    gain: float
    tied_gain: float  # the least that counts as equal to the best
    least_value: float  # under monotone constraints
    most_value: float
    threshold: float  # the rest describe it once the tree is grown
    missing_left: bool
    first_level: int
    place: int  # among the nodes that pruning leaves, or NO_NODE
    leaf: int  # its row of the value table
    value: float
    weight: float


class TreeProgress:
    """The leader's record of the tree being grown, and of the tasks that it has posted."""

    job: int
    n_tasks: int
    n_counts: int  # histograms counted so far, in all trees
    node: int
    sibling: int  # whose histogram is the parent's less `node`'s
    column: int
    row_seed: int
    gradient_scale: float
    hessian_scale: float
    phase: float  # of the offsets with which the words are rounded
    l2: float  # this and the next three are scaled as the words are
    min_hessian: float
    heaviest_row: float
    noise: float  # the gain that a split has by chance
    alpha: float
    n_nodes: int
    n_leaves: int
    n_open: int
    n_free: int
    n_levels: int


GROWING_NODE, TREE_PROGRESS = record_dtype(GrowingNode), record_dtype(TreeProgress)


class BlockRows(NamedTuple):
    """A *part* is a block's drawn rows. With a subsample, the other rows are further parts."""

    starts: Longs  # [block], with one more for the end
    lists: Ints2D  # [depth % 2, place]: a split moves a node's rows to the other list
    ranges: Annotated[NDArray[np.int32], Array(np.int32, 3)]  # [part, node, start or end]
    words: Longs  # [row]
    drawn: Bytes  # [row]: 1 or 0; empty without a subsample
    leaf_index: Longs  # [row], in the memory of the words, which a grown tree no longer needs
    sums: Floats3D  # [block, leaf, sum]
    totals: Longs  # [block]: the sum of its drawn rows' words
    sides: Bytes  # [code]: 1 if the split at hand sends it left


class SplitSearch(NamedTuple):
    counted: Longs2D  # [thread, slot]
    last_counted: Longs2D  # [thread, 0]: the `n_counts` that it last took part in
    kept: Longs2D  # [histogram, slot]: running sums within each feature
    free: Ints  # the rows of `kept` that are not in use
    allowed: Bytes2D  # [node or sibling, feature]
    gains: Floats2D  # [node or sibling, feature]
    is_shared: bool  # whether threads share the features
    shares: Longs2D  # [task, first feature or first dense one], with equally many slots in each
    groups: Bytes2D  # [group, feature], under interaction constraints
    feature_order: Ints
    on_path: Ints
    cut_gains: Annotated[NDArray[Any], Array(np.float32, 2)]  # [thread, cut]
    level_order: Ints2D  # [thread, place]
    level_keys: Floats2D
    level_sums: Longs2D


class GrownTree(NamedTuple):
    """In the layout of `layout.TreeArrays`."""

    nodes: Nodes
    levels: Ints
    values: Floats  # [leaf]
    variances: Floats


class Workspace(NamedTuple):
    table: BinnedTable
    settings: HistogramSettings
    targets: NewtonTargets
    rows: BlockRows
    search: SplitSearch
    nodes: Annotated[Records, Array(GROWING_NODE)]
    open_nodes: Ints  # leaves that have a split worth making
    progress: Annotated[Records, Array(TREE_PROGRESS)]
    board: Longs
    stream: Stream
    tree: GrownTree
