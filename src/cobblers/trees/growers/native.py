"""Drive the compiled tree grower."""

import math
import threading
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cobblers.base.threads import interruptibly
from cobblers.columns.binning import lay_out_by_row
from cobblers.columns.entries import with_scratch
from cobblers.columns.task import Task
from cobblers.kernels.grow.gini.trees import grow_gini
from cobblers.kernels.grow.gini.workspace import MOST_COUNT
from cobblers.kernels.grow.progress import DONE, NEEDS_LEVELS, PAUSED
from cobblers.kernels.grow.sparse.workspace import Entries, EntryTable
from cobblers.kernels.grow.trees import grow
from cobblers.kernels.grow.workspace import (
    BATCH,
    CODES,
    ENTROPY,
    ERROR,
    OPEN,
    PATH,
    PLANE,
    POISSON,
    SPLIT,
    SQUARES,
    STATE,
    Constraints,
    GrowerSettings,
    GrowerTable,
    GrowingTree,
    GrowRequest,
    Histograms,
    NodeSums,
    SearchScratch,
    SplitCandidates,
    StateRecord,
    TreeBuffers,
)
from cobblers.kernels.layout import (
    NODE,
    TREE_START,
    BinnedColumns,
    Bytes,
    Floats,
    Ints,
    Longs,
    Records,
    aligned,
)
from cobblers.kernels.levels import LIST_SLACK
from cobblers.kernels.simd import WIDTH
from cobblers.kernels.sorting import MOST_DIGITS
from cobblers.trees.constraints import Interactions
from cobblers.trees.growers.gini import GiniArguments, adapt_to_gini, allocate_gini, suits_gini
from cobblers.trees.packed import Trees, list_variances
from cobblers.trees.settings import TreeSettings

CRITERIA = {
    "gini": SQUARES,
    "squared_error": SQUARES,
    "entropy": ENTROPY,
    "error": ERROR,
    "poisson": POISSON,
}
_KEPT_BYTES = 2**25  # per thread
_CACHED_BYTES = 2**23
_LONG_NODE_CELLS = 10**7  # the kernel pauses only between nodes
_SMALL_TABLE = 255  # rows


class Grown(NamedTuple):
    tree: Trees
    value_rows: Ints | None  # of the rows that had weight, if known; the next tree overwrites it


class _Scratch(NamedTuple):
    state: StateRecord
    growing: GrowingTree
    sums: NodeSums
    histograms: Histograms
    candidates: SplitCandidates
    search: SearchScratch
    constraints: Constraints
    entries: Entries | None


class NativeGrower:
    """Grows trees on one binned table, from any number of threads."""

    def __init__(
        self,
        columns: BinnedColumns,
        settings: TreeSettings,
        task: Task,
        exact: bool,
        track_rows: bool,
        resampled: bool,
        entries: EntryTable | None = None,
    ) -> None:
        self._entries = entries
        features, codes, _, last_rank, values = columns
        by_row = codes if entries else lay_out_by_row(columns)
        by_column = codes if by_row.nbytes > _CACHED_BYTES else np.empty((0, 0), np.uint8)
        first_bins = np.append(0, (features["n_bins"] + 1).cumsum()).astype(np.int32)
        signs, interactions = (
            np.array(settings.monotonic_cst or (), float),
            settings.interaction_cst,
        )
        self._groups = _group_bits(interactions, len(features))
        self._table = GrowerTable(
            features,
            by_column,
            by_row,
            np.empty((0, 64), np.uint8),
            first_bins,
            last_rank,
            values,
            signs,
        )
        self._task, self._settings, self._track_rows = task, settings, track_rows
        n_features, n_rows = len(features), codes.shape[1]
        self._n_rows, self._every_row = n_rows, np.arange(n_rows, dtype=np.int32)
        # Several outputs of classes are grown as the numbers of their one-hot coding.
        n_classes = task.widths[0] if task.classes and task.n_outputs == 1 else 0
        self._width = sum(task.widths)
        self._n_layers = 1 if n_classes else self._width
        self._n_planes = ((n_classes + 1) // 2 or self._width) + (settings.min_samples_leaf > 1)
        self._kept_stride = int(first_bins[-1])
        is_stump = settings.max_depth == 1
        every_feature = settings.max_features == settings.n_features
        keeps = (
            every_feature and not (is_stump or settings.has_subsets) and settings.splitter == "best"
        )
        # Interactions leave few features in play, and each node rounds Poisson sums its own way.
        keeps &= not (interactions or entries) and settings.criterion != "poisson"
        most_leaves = min(
            2 ** min(settings.max_depth, 31), settings.max_leaf_nodes or n_rows, n_rows
        )
        n_pairs = self._kept_stride * self._n_planes
        n_kept = min(_KEPT_BYTES // (16 * n_pairs), most_leaves, 32)
        screens = CRITERIA[settings.criterion] == SQUARES and self._width == (2 if n_classes else 1)
        screens &= not settings.monotonic_cst
        self._kernel_settings = GrowerSettings(
            criterion=CRITERIA[settings.criterion],
            n_classes=n_classes,
            n_outputs=task.n_outputs,
            max_depth=settings.max_depth,
            max_leaves=most_leaves,
            max_features=settings.max_features,
            min_split=settings.min_samples_split,
            min_leaf=settings.min_samples_leaf,
            min_weight_share=settings.min_weight_fraction_leaf,
            min_decrease=settings.min_impurity_decrease,
            few_rows=8 + 2 * min(settings.max_features, WIDTH),
            by_row_below=n_rows // 32 if by_column.size else n_rows + 1,
            # Subtracting a histogram must cost less than counting the rows would.
            keep_from=max(64, (1 if screens else 3) * n_pairs // n_features),
            most_path_features=interactions.most_features if interactions else 0,
            screens=screens,
            n_kept=n_kept if keeps and n_kept > 1 else 0,
            best_first=settings.max_leaf_nodes is not None,
            random_cuts=settings.splitter == "random",
            exact=exact or is_stump,
            always_sets=exact or is_stump or n_rows <= _SMALL_TABLE,
            resampled=resampled,
            shuffle=not (is_stump and every_feature),
        )
        if self._kernel_settings.n_kept:
            self._table = self._table._replace(common=_common_codes(codes))
        self._is_gini = not entries and suits_gini(self._table, self._kernel_settings)
        if self._is_gini:
            self._table, self._kernel_settings = adapt_to_gini(self._table, self._kernel_settings)
        self._settings_record = self._kernel_settings.as_record()
        self._local = threading.local()

    def grow(
        self,
        y: NDArray[Any],
        weights: Floats,
        seeds: Sequence[int],
        features: Ints,
        are_counts: bool = False,
    ) -> Grown:
        local, n_trees = self._local, len(seeds)
        if not hasattr(local, "scratch"):
            local.scratch, local.y, local.buffers = {}, None, None
        are_counts = are_counts and self._is_gini
        are_counts = are_counts and max(self._n_rows, weights.sum(axis=1).max()) <= MOST_COUNT
        if are_counts not in local.scratch:
            local.scratch[are_counts] = self._allocate(are_counts)
        if local.y is not y:
            local.y, local.targets = y, self._prepare_targets(y)
        if local.buffers is None or len(local.buffers.starts) <= n_trees:
            local.buffers = self._allocate_buffers(n_trees)
        scratch, (outputs, order, scale) = local.scratch[are_counts], local.targets
        streams = np.array([[seed] for seed in seeds], np.uint64)
        request = GrowRequest(outputs, order, weights, features, streams, scale)
        scratch.state["tree"] = 0
        n_cells = self._n_rows * self._settings.max_features
        n_cells = min(n_cells, self._entries.row_starts[-1]) if self._entries else n_cells
        is_long, status = n_cells > _LONG_NODE_CELLS, PAUSED
        while status != DONE:
            if status == NEEDS_LEVELS:
                more = np.empty(
                    len(local.buffers.levels) + 2 * len(scratch.histograms.bins), np.int32
                )
                local.buffers = local.buffers._replace(levels=np.append(local.buffers.levels, more))
            call = partial(
                grow_gini if self._is_gini else grow,
                self._table,
                self._settings_record,
                request,
                local.buffers,
                *scratch,
            )
            status = interruptibly(call, is_long)
        starts, nodes, levels, values, variances = local.buffers
        n_nodes, n_values, n_levels = starts[n_trees].item()
        trees = Trees(
            _copy_records(starts[: n_trees + 1]),
            _copy_records(nodes[:n_nodes]),
            levels[:n_levels].copy(),
            values[:n_values].copy(),
            list_variances(None if self._task.classes else variances[:n_values]),
        )
        return Grown(trees, scratch.growing.value_of_row if self._track_rows else None)

    def _prepare_targets(self, y: NDArray[Any]) -> tuple[Floats, Ints, float]:
        """The `outputs`, `order` and `output_scale` of a request."""
        outputs, order, scale = y, self._every_row, 1.0
        if not self._task.classes:
            scale = unit_scale(max(y.max(), -y.min()))
        elif self._task.n_outputs == 1:
            narrow = y[0].astype(np.min_scalar_type(self._width))  # so that it sorts by radix
            outputs, order = y.astype(np.float64), narrow.argsort(kind="stable").astype(np.int32)
        else:
            pairs = zip(y, self._task.widths, strict=True)
            outputs = 1.0 * np.vstack(
                [codes == np.arange(width)[:, None] for codes, width in pairs]
            )
        return outputs, order, scale

    def _allocate_buffers(self, n_trees: int) -> TreeBuffers:
        """Room for the largest possible trees. Pages that are never touched cost no memory."""
        n_leaves = n_trees * self._kernel_settings.max_leaves
        return TreeBuffers(
            np.zeros(n_trees + 1, TREE_START),
            np.empty(2 * n_leaves, NODE),
            np.empty(4 * CODES, np.int32),
            np.empty((n_leaves, self._width)),
            np.empty(n_leaves),
        )

    def _allocate(self, are_counts: bool) -> _Scratch | GiniArguments:
        features, settings = self._table.features, self._kernel_settings
        if self._is_gini:
            shape = self._n_rows, self._settings.n_features
            return allocate_gini(self._table, settings, shape, self._track_rows, are_counts)
        n_rows, n_leaves = self._n_rows, settings.max_leaves
        most_levels = int(features["n_values"].max(initial=0, where=features["by_level"]))
        n_codes = (max(CODES, most_levels + 1) // 64 + 1) * 64
        n_candidates = max(n_codes, 2 * WIDTH * settings.few_rows) + WIDTH
        # The odd stride keeps planes from competing for the same cache sets.
        stride = BATCH * CODES + n_codes + 4
        kept_start, kept_size = stride * self._n_planes, self._kept_stride * self._n_planes
        terms = np.empty((self._n_layers + (settings.min_leaf > 1), n_rows + WIDTH, 2))
        terms[self._n_layers :] = 1.0, 0.0

        paths = np.zeros(2 * n_leaves if len(self._table.signs) or len(self._groups) else 0, PATH)
        paths[:1] = 0.0, -np.inf, np.inf, -1, 0

        def ints(*shape: int) -> Ints:
            return np.zeros(shape, np.int32)

        return _Scratch(
            np.zeros(1, STATE),
            GrowingTree(
                rows=ints(2, n_rows),
                samples=np.zeros((2, 2 * n_rows + WIDTH)),
                open=np.empty(2 * n_leaves, OPEN),
                queue=ints(n_leaves + 1),
                pure_value=ints(self._width),
                value_of_row=ints(n_rows * self._track_rows),
            ),
            NodeSums(np.zeros(self._n_planes, PLANE), terms.ravel(), np.zeros(2 * self._n_planes)),
            Histograms(
                cells=np.zeros(2 * (kept_start + settings.n_kept * kept_size + WIDTH)),
                seen=np.zeros(stride, np.uint8),
                bins=ints(n_codes + LIST_SLACK),
                stride=stride,
                kept_start=kept_start,
                kept_stride=self._kept_stride,
                kept_size=kept_size,
            ),
            SplitCandidates(
                aligned(2 * self._n_planes, n_candidates),
                aligned(n_candidates),
                aligned(n_candidates),
            ),
            SearchScratch(
                best=np.zeros(1, SPLIT),
                best_levels=ints(n_codes),
                features=ints(self._settings.n_features),
                constant=ints(len(features) + 1, 2),
                screened=np.zeros(len(features)),
                batch=np.zeros((2, WIDTH), np.int64),
                keys=ints(n_rows + WIDTH),
                sorting=np.empty((2, n_rows if settings.exact else 0), np.int64),
                digits=ints(MOST_DIGITS),
                fields=ints(3, WIDTH),
                lane_keys=aligned(n_rows if settings.random_cuts else settings.few_rows, WIDTH),
                lane_scratch=aligned(2, WIDTH),
                lane_ranges=ints(2, WIDTH),
            ),
            Constraints(self._groups, paths),
            self._entries and with_scratch(self._entries, self._n_planes),
        )


def _common_codes(codes: Bytes) -> Bytes:
    """Each feature's usual code, if skipping those saves time. A sample of the rows tells."""
    sample = codes[:, :: codes.shape[1] // 64 + 1]
    common = np.sort(sample, axis=1, kind="stable")[:, sample.shape[1] // 2]
    # Finding the others costs a mispredicted branch for every 64 features.
    n_chunks = -(-len(common) // 64)
    cost = (sample != common[:, None]).sum() / sample.shape[1] + 6 * n_chunks
    return np.resize(common, (n_chunks if cost < 0.7 * len(common) else 0, 64))


def _group_bits(interactions: Interactions | None, n_features: int) -> Longs:
    groups = interactions.groups if interactions else ()
    words = np.zeros((-(-len(groups) // 64), n_features), np.uint64)
    for number, group in enumerate(groups):
        words[number // 64, list(group)] |= np.uint64(1 << number % 64)
    return words.view(np.int64)


def _copy_records(records: Records) -> Records:
    """As bytes, since NumPy copies records field by field."""
    return records.view(np.uint8).copy().view(records.dtype)


def unit_scale(size: float) -> float:
    """The power of two that brings a size into [0.5, 1). Multiplying by it is exact."""
    return math.ldexp(1.0, min(-math.frexp(size)[1], 1000))
