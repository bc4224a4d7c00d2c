"""When the Gini grower can stand in for the general one, and its scratch arrays."""

from typing import Any, NamedTuple

import numpy as np

from cobblers.kernels.grow.gini.partition import ORDERS
from cobblers.kernels.grow.gini.workspace import (
    FEW_ROWS,
    MOST_CLASSES,
    PLANE,
    ROW,
    WAITING,
    CountSums,
    GiniScratch,
    Sums,
    WeightSums,
)
from cobblers.kernels.grow.workspace import (
    CODES,
    SPLIT,
    SQUARES,
    STATE,
    GrowerSettings,
    GrowerTable,
    StateRecord,
)
from cobblers.kernels.layout import aligned
from cobblers.kernels.simd import WIDTH

_CACHED_CELLS = 2**18
_MOST_WAITING = 34  # the smaller child goes first, so each one that waits halves the rows


class GiniArguments(NamedTuple):
    """One thread's last arguments to `grow_gini`."""

    state: StateRecord
    sums: Sums
    growing: GiniScratch


def suits_gini(table: GrowerTable, settings: GrowerSettings) -> bool:
    """Whether the trees have classes, thresholds that may be binned, and no limit but depth."""
    limits_leaves = settings.min_leaf > 1 or settings.min_weight_share or settings.best_first
    limits_splits = settings.min_decrease or settings.most_path_features or table.signs.size
    needs_more = settings.exact or table.features["by_level"].any()
    is_gini = settings.criterion == SQUARES and 0 < settings.n_classes <= MOST_CLASSES
    return is_gini and not (limits_leaves or limits_splits or needs_more)


def adapt_to_gini(
    table: GrowerTable, settings: GrowerSettings
) -> tuple[GrowerTable, GrowerSettings]:
    """Pad each feature's kept bins to whole vectors, and set the sizes at which searches change."""
    sizes = (table.features["n_bins"] // WIDTH + 1) * WIDTH
    first_bins = np.append(0, sizes.cumsum()).astype(np.int32)
    # Clearing and subtracting a cell costs half as much as counting one, while it stays in cache.
    n_cells = settings.n_classes * int(first_bins[-1])
    keep_from = max(64, int((0.5 if n_cells < _CACHED_CELLS else 2) * n_cells / len(sizes)))
    settings = settings._replace(few_rows=FEW_ROWS, keep_from=keep_from)
    return table._replace(first_bins=first_bins), settings


def _allocate_sums(
    table: GrowerTable, settings: GrowerSettings, n_rows: int, are_counts: bool
) -> Sums:
    kind, whole, real = (
        (CountSums, np.int32, np.float32) if are_counts else (WeightSums, np.int64, np.float64)
    )
    n_classes, n_cuts = settings.n_classes, n_rows * WIDTH if settings.random_cuts else ROW
    cells: Any = np.empty(n_classes * (PLANE + settings.n_kept * int(table.first_bins[-1])), whole)
    cells[: n_classes * PLANE] = 0
    sizes = (n_classes + 1) * ROW, n_classes + 1, n_cuts, ROW
    floats: list[Any] = [aligned(size).view(real) for size in sizes]
    return kind._make([cells, *floats, np.empty(0 if are_counts else n_rows, np.int64)])


def allocate_gini(
    table: GrowerTable,
    settings: GrowerSettings,
    shape: tuple[int, int],
    track_rows: bool,
    are_counts: bool,
) -> GiniArguments:
    """`shape` has the rows of the table, and the features that each tree may use."""
    n_rows, n_features = shape
    scratch = GiniScratch(
        samples=np.empty((2, n_rows), np.int64),
        waiting=np.empty(_MOST_WAITING, WAITING),
        best=np.zeros(1, SPLIT),
        features=np.empty(n_features, np.int32),
        constant=np.zeros((len(table.features) + 1, 2), np.int32),
        batch=np.zeros((2, WIDTH), np.int64),
        codes=np.empty(n_rows, np.uint8),
        seen=np.zeros(CODES, np.uint8),
        places=np.empty(CODES, np.uint8),
        fields=np.zeros((3, WIDTH), np.int32),
        lane_scratch=np.zeros((2, WIDTH)),
        lane_ranges=np.zeros((2, WIDTH), np.int32),
        starts=np.empty(CODES + WIDTH, np.int32),
        keys=np.empty(n_rows, np.int32),
        floats=np.empty(2 * n_rows),
        by_class=np.empty(-(-2 * settings.n_classes // WIDTH) * WIDTH),
        pure_value=np.empty(settings.n_classes, np.int32),
        value_of_row=np.zeros(n_rows * track_rows, np.int32),
        orders=ORDERS,
    )
    sums = _allocate_sums(table, settings, n_rows, are_counts)
    return GiniArguments(np.zeros(1, STATE), sums, scratch)
