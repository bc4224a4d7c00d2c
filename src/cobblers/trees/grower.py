"""Drive the compiled tree grower."""

import math
import threading
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cobblers.columns.task import Task
from cobblers.kernels.grow import grow
from cobblers.kernels.lanes import WIDTH
from cobblers.kernels.layout import NODE, Columns, Floats, Ints, Records, aligned
from cobblers.kernels.sorting import MOST_DIGITS
from cobblers.kernels.workspace import (
    BATCH,
    CODES,
    ENTROPY,
    ERROR,
    OPEN,
    PLANE,
    RULES,
    SQUARES,
    Candidates,
    Growth,
    Histograms,
    Search,
    Sums,
    Target,
)
from cobblers.trees.packed import Trees
from cobblers.trees.settings import TreeSettings

_CRITERIA = {"gini": SQUARES, "squared_error": SQUARES, "entropy": ENTROPY, "error": ERROR}
_KEPT_BYTES = 2**25  # per thread
_NO_INTS, _NO_OUTPUTS = np.empty(0, np.int32), np.empty((0, 0))


class Grown(NamedTuple):
    tree: Trees
    value_rows: Ints | None  # of the rows that had weight, if known; the next tree overwrites it


class _Scratch(NamedTuple):
    growth: Growth
    sums: Sums
    histograms: Histograms
    candidates: Candidates
    search: Search
    rules: Records


class NativeGrower:
    """Grows trees on one binned table, from any number of threads."""

    def __init__(self, columns: Columns, settings: TreeSettings, task: Task, exact: bool) -> None:
        self.columns, self._task = columns, task
        n_features, n_rows = columns.codes.shape
        # Several outputs of classes are grown as the numbers of their one-hot coding.
        n_classes = task.widths[0] if task.classes and task.n_outputs == 1 else 0
        self._width = sum(task.widths)
        self._n_layers = 1 if n_classes else self._width
        self._n_planes = ((n_classes + 1) // 2 or self._width) + (settings.min_samples_leaf > 1)
        self._kept_stride = int(columns.features["n_bins"].sum()) + n_features
        is_stump, every_feature = settings.max_depth == 1, settings.max_features == n_features
        keeps = every_feature and not is_stump and settings.splitter == "best"
        most_leaves = min(2 ** min(settings.max_depth, 31), n_rows)
        n_kept = min(_KEPT_BYTES // (16 * self._kept_stride * self._n_planes), most_leaves, 32)
        rules: Any = np.zeros(1, RULES)
        for name, value in {
            "criterion": _CRITERIA[settings.criterion],
            "n_classes": n_classes,
            "n_problems": task.n_outputs,
            "max_depth": settings.max_depth,
            "max_leaves": min(settings.max_leaf_nodes or most_leaves, most_leaves),
            "max_features": settings.max_features,
            "min_split": settings.min_samples_split,
            "min_leaf": settings.min_samples_leaf,
            "min_weight_share": settings.min_weight_fraction_leaf,
            # Subtracting a histogram must cost less than counting the rows would.
            "keep_from": max(64, 4 * self._kept_stride * self._n_planes // n_features),
            "n_kept": n_kept if keeps and n_kept > 1 else 0,
            "best_first": settings.max_leaf_nodes is not None,
            "random_cuts": settings.splitter == "random",
            "exact": exact or is_stump,
            "shuffle": not (is_stump and every_feature),
        }.items():
            rules[name] = value
        self._rules, self._min_decrease = rules, settings.min_impurity_decrease
        self._local = threading.local()

    def grow(self, y: NDArray[Any], weights: Floats, seed: int) -> Grown:
        local = self._local
        if not hasattr(local, "scratch"):
            local.scratch, local.y = self._allocate(), None
        if local.y is not y:
            local.y, local.target = y, self._aim(y, local.scratch.rules)
        target, stream = local.target._replace(weights=weights), np.array([seed], np.uint64)
        while not grow(self.columns, target, *local.scratch, stream):
            growth, used = local.scratch.growth, local.scratch.rules["n_levels"][0]
            if 2 * used > len(growth.levels):
                levels = np.concatenate([growth.levels, growth.levels])
                local.scratch = local.scratch._replace(growth=growth._replace(levels=levels))
        growth, used = local.scratch.growth, local.scratch.rules[0]
        variances = growth.variances[: used["n_values"]]
        tree = Trees.single(
            growth.nodes[: used["n_nodes"]].view(np.uint8).copy().view(NODE),
            growth.levels[: used["n_levels"]].copy(),
            growth.values[: used["n_values"]].copy(),
            variances.copy() if not self._task.classes and variances.any() else None,
        )
        return Grown(tree, growth.value_of_row)

    def _aim(self, y: NDArray[Any], rules: Records) -> Target:
        labels, outputs, scale = _NO_INTS, _NO_OUTPUTS, 1.0
        order = np.arange(y.shape[1], dtype=np.int32)
        if rules["n_classes"]:
            labels = y[0]
            narrow = labels.astype(np.min_scalar_type(self._width))  # so that it sorts by radix
            order = narrow.argsort(kind="stable").astype(np.int32)
        elif self._task.classes:
            pairs = zip(y, self._task.widths, strict=True)
            outputs = (
                np.vstack([codes == np.arange(width)[:, None] for codes, width in pairs]) * 1.0
            )
        else:
            outputs, scale = y, unit_scale(max(y.max(), -y.min()))
        rules["output_scale"], rules["min_decrease"] = scale, self._min_decrease * scale * scale
        return Target(labels, outputs, np.empty(0), order)

    def _allocate(self) -> _Scratch:
        features, rules = self.columns.features, self._rules[0]
        n_rows, n_leaves = self.columns.codes.shape[1], int(rules["max_leaves"])
        most_levels = int(features["n_values"].max(initial=0, where=features["by_level"]))
        n_codes = (max(CODES, most_levels + 1) // 64 + 1) * 64
        # The odd stride keeps planes from competing for the same cache sets.
        stride = BATCH * CODES + n_codes + 4
        kept_start, kept_size = stride * self._n_planes, self._kept_stride * self._n_planes
        amounts = np.empty((self._n_layers + (rules["min_leaf"] > 1), n_rows, 2))
        amounts[self._n_layers :] = 1.0, 0.0

        def ints(*shape: int) -> Ints:
            return np.zeros(shape, np.int32)

        return _Scratch(
            Growth(
                rows=ints(n_rows),
                spare=ints(n_rows),
                open=np.empty(2 * n_leaves, OPEN),
                queue=ints(n_leaves + 1),
                nodes=np.empty(2 * n_leaves, NODE),
                values=np.empty((n_leaves, self._width)),
                variances=np.empty(n_leaves),
                levels=ints(4 * n_codes),
                pure_value=ints(self._width),
                value_of_row=ints(n_rows),
            ),
            Sums(np.zeros(self._n_planes, PLANE), amounts.ravel(), np.zeros(2 * self._n_planes)),
            Histograms(
                cells=np.zeros(2 * (kept_start + rules["n_kept"] * kept_size)),
                seen=np.zeros(stride, np.uint8),
                unread=np.zeros(BATCH * CODES, np.uint8),
                bins=ints(n_codes),
                stride=stride,
                kept_start=kept_start,
                kept_stride=self._kept_stride,
                kept_size=kept_size,
            ),
            Candidates(
                aligned(2 * self._n_planes, n_codes + WIDTH),
                aligned(n_codes),
                aligned(n_codes),
            ),
            Search(
                keys=ints(n_rows + WIDTH),
                sorting=np.empty((2, n_rows if rules["exact"] else 0), np.int64),
                digits=ints(MOST_DIGITS),
                features=ints(len(features)),
                batch=np.zeros((2, BATCH), np.int64),
                constant=ints(len(features), 2),
                best_levels=ints(n_codes),
            ),
            self._rules.copy(),
        )


def unit_scale(size: float) -> float:
    """The power of two that brings a size into [0.5, 1). Multiplying by it is exact."""
    return math.ldexp(1.0, min(-math.frexp(size)[1], 1000))
