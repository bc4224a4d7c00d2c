"""Drive the histogram grower, and collect the trees that it grows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cobblers.kernels.histogram.grow import add_tree, grow_tree
from cobblers.kernels.histogram.task_board import BOARD_SIZE, MOST_TASKS
from cobblers.kernels.histogram.words import HESSIAN_BITS
from cobblers.kernels.histogram.workspace import (
    GROWING_NODE,
    SLACK,
    TREE_PROGRESS,
    BinnedTable,
    BlockRows,
    GrownTree,
    HistogramSettings,
    NewtonTargets,
    SplitSearch,
    Workspace,
)
from cobblers.kernels.layout import NODE, TREE_START, Bytes, Floats, Longs, aligned
from cobblers.kernels.simd import WIDTH
from cobblers.trees.histogram.binning import count_counted_slots
from cobblers.trees.histogram.helpers import Helpers
from cobblers.trees.packed import Trees, list_variances
from cobblers.trees.settings import HistogramOptions, TreeSettings

_ROWS_PER_BLOCK = 4096  # at least
_BLOCK_LEAVES_PER_ROW = 4  # at most, since each block has a range and sums for every leaf
_SLOTS_TO_SHARE = 4096
_SLOTS_PER_STEP = 32  # that take as long to search as starting on a feature, or sorting a level
_LEAST_COUNT_BITS, _MOST_COUNT_BITS = 12, 24


class TreeBytes(NamedTuple):
    """A copy of one tree's arrays. Making `Trees` of each would take longer than growing it."""

    nodes: bytes
    values: bytes
    levels: bytes
    variances: bytes


def join_trees(grown: Sequence[TreeBytes]) -> Trees:
    sizes = np.array([(0, 0, 0), *(tuple(map(len, tree[:3])) for tree in grown)], np.int64)
    starts = (sizes // [NODE.itemsize, 8, 4]).cumsum(axis=0).view(TREE_START)[:, 0]
    nodes, values, levels, variances = map(bytearray().join, zip(*grown, strict=True))
    return Trees(
        starts,
        np.frombuffer(nodes, NODE),
        np.frombuffer(levels, np.int32),
        np.frombuffer(values)[:, None],
        list_variances(np.frombuffer(variances)),
    )


class BoostingGrower:
    """Grows one tree at a time on the targets' steps, with `n_threads` inside it."""

    def __init__(
        self,
        table: BinnedTable,
        tree: TreeSettings,
        options: HistogramOptions,
        targets: NewtonTargets,
        n_drawn: int,
        n_threads: int,
    ) -> None:
        n_threads = min(n_threads, MOST_TASKS)
        settings = _settings(tree, options, n_drawn, n_threads)
        n_leaves, features = settings.max_leaves, table.features
        most_levels = features["n_bins"].max(initial=-2, where=features["by_level"]) + 2
        self.work = work = Workspace(
            table,
            settings,
            targets,
            _block_rows(table, settings),
            _split_search(table, tree, settings),
            np.empty(2 * n_leaves, GROWING_NODE),
            np.empty(n_leaves, np.int32),
            np.zeros(1, TREE_PROGRESS),
            _aligned_words(BOARD_SIZE),
            np.zeros(1, np.uint64),
            GrownTree(
                np.empty(2 * n_leaves, NODE),
                np.empty(n_leaves * most_levels, np.int32),
                *np.empty((2, n_leaves)),
            ),
        )
        self.helpers = Helpers(work)
        self.leaf_index: Longs = work.rows.leaf_index  # of the latest tree, as is the next
        self.drawn: Bytes | None = work.rows.drawn if len(work.rows.drawn) else None

    def grow(self, column: int, row_seed: int, seed: int) -> Floats:
        """Return the leaves' values, which the caller may change before `add_to_scores`."""
        with self.helpers:
            self._n_leaves, self._n_levels = grow_tree(self.work, column, row_seed, seed)
        return self.work.tree.values[: self._n_leaves]

    def add_to_scores(self, alpha: float) -> tuple[TreeBytes, float]:
        """Return the tree, and its weighted mean squared error on the steps."""
        error, n_leaves = add_tree(self.work, alpha), self._n_leaves
        nodes, levels, values, variances = self.work.tree
        parts = (
            nodes[: 2 * n_leaves - 1],
            values[:n_leaves],
            levels[: self._n_levels],
            variances[:n_leaves],
        )
        return TreeBytes(*map(np.ndarray.tobytes, parts)), error


def _settings(
    tree: TreeSettings, options: HistogramOptions, n_drawn: int, n_threads: int
) -> HistogramSettings:
    possible = max(min(n_drawn // tree.min_samples_leaf, 2 ** min(tree.max_depth, 31)), 1)
    max_leaves = min(tree.max_leaf_nodes or possible, possible)
    # A count that wraps around hides a leaf's size, so it gets room for many leaves' rows.
    count_bits = min(tree.min_samples_leaf.bit_length() + 5, n_drawn.bit_length(), _MOST_COUNT_BITS)
    return HistogramSettings(
        max_depth=tree.max_depth,
        max_leaves=max_leaves,
        best_first=max_leaves < possible,
        min_split=tree.min_samples_split,
        min_leaf=tree.min_samples_leaf,
        min_hessian=options.min_hessian,
        min_hessian_share=tree.min_weight_fraction_leaf,
        min_decrease=tree.min_impurity_decrease,
        ccp_alpha=tree.ccp_alpha,
        l2=options.l2_regularization,
        max_features=tree.max_features,
        random_cuts=tree.splitter == "random",
        most_on_path=tree.interaction_cst.most_features if tree.interaction_cst else 0,
        has_signs=bool(tree.monotonic_cst),
        n_drawn=n_drawn,
        gradient_bits=64 - HESSIAN_BITS - max(count_bits, _LEAST_COUNT_BITS),
        n_threads=n_threads,
    )


def _aligned_words(*shape: int) -> Longs:
    return aligned(*shape).view(np.int64)


def _block_rows(table: BinnedTable, settings: HistogramSettings) -> BlockRows:
    n_rows = len(table.by_row)
    most_blocks = min(
        n_rows // _ROWS_PER_BLOCK, _BLOCK_LEAVES_PER_ROW * n_rows // settings.max_leaves, MOST_TASKS
    )
    n_blocks = 2 ** (most_blocks // 2).bit_length()  # a power of two divides well among threads
    starts = np.arange(n_blocks + 1) * n_rows // n_blocks
    starts[:-1] -= starts[:-1] % (2 * WIDTH)  # whole cache lines of each array
    is_sampled, words = settings.n_drawn < n_rows, _aligned_words(n_rows + WIDTH)
    return BlockRows(
        starts=starts,
        lists=np.zeros((2, n_rows + SLACK), np.int32),
        ranges=np.empty(
            (n_blocks * (1 + is_sampled), 2 * settings.max_leaves + WIDTH, 2), np.int32
        ),
        words=words,
        drawn=np.empty(n_rows * is_sampled, np.uint8),
        leaf_index=words[:n_rows],
        sums=np.empty((n_blocks, settings.max_leaves + 2, 3)),
        totals=np.empty(n_blocks, np.int64),
        sides=np.empty(table.features["n_bins"].max() + 1, np.uint8),
    )


def _split_search(
    table: BinnedTable, tree: TreeSettings, settings: HistogramSettings
) -> SplitSearch:
    features, n_threads, n_slots = table.features, settings.n_threads, len(table.lower)
    # Depth first, a node waits only while its smaller sibling grows, which halves the rows.
    n_kept = settings.max_leaves if settings.best_first else min(settings.max_depth, 31) + 1
    groups = tree.interaction_cst.groups if tree.interaction_cst else ()
    members = np.zeros((len(groups), len(features)), np.uint8)
    for flags, group in zip(members, groups, strict=True):
        flags[list(group)] = 1
    firsts = features["first_slot"].searchsorted(np.arange(n_threads + 1) * n_slots // n_threads)
    dense_before = np.append(0, (features["common_code"] < 0).cumsum())
    most_codes = (int(features["n_bins"].max()) // SLACK + 2) * SLACK
    n_steps = len(features) + features["n_bins"].sum(where=features["by_level"])
    return SplitSearch(
        counted=_aligned_words(n_threads, count_counted_slots(table)),
        last_counted=_aligned_words(n_threads, WIDTH),
        kept=_aligned_words(n_kept + 1, n_slots + WIDTH),
        free=np.empty(n_kept + 2, np.int32),
        allowed=np.empty((2, len(features)), np.uint8),
        gains=np.empty((2, len(features))),
        is_shared=bool(n_slots + _SLOTS_PER_STEP * n_steps >= _SLOTS_TO_SHARE),
        shares=np.column_stack([firsts, dense_before[firsts]]).astype(np.int64),
        groups=members,
        feature_order=np.empty(len(features), np.int32),
        on_path=np.empty(len(features) + 1, np.int32),
        cut_gains=np.empty((n_threads, most_codes), np.float32),
        level_order=np.empty((n_threads, most_codes), np.int32),
        level_keys=np.empty((n_threads, most_codes)),
        level_sums=np.zeros((n_threads, most_codes), np.int64),
    )
