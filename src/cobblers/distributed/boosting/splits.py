"""A node's best split, from its histograms: in codes for shards, and in values for the model."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from cobblers.distributed.bins import Bins, FeatureBins
from cobblers.kernels.grow.workspace import GrowerSettings, NodeSummary, SplitCandidates
from cobblers.kernels.layout import (
    BY_LEVEL,
    GRID,
    MISSING_LEFT,
    NO_SPLIT,
    RULE_SHIFT,
    TIE,
    Bytes,
    Floats,
    Ints,
    aligned,
)
from cobblers.kernels.levels import LIST_SLACK
from cobblers.kernels.remote.summed_search import search_sums, write_levels
from cobblers.kernels.simd import WIDTH
from cobblers.trees.growers.native import CRITERIA
from cobblers.trees.settings import TreeSettings


class Split(NamedTuple):
    gain: float
    feature: int
    sides: Bytes  # by code: 1 for the right
    threshold: float
    levels: list[int]  # a set, as `Trees` lists it

    @property
    def rule(self) -> int:
        flags = BY_LEVEL * bool(self.levels) | MISSING_LEFT * (not self.sides[-1])
        return self.feature << RULE_SHIFT | flags


@dataclass(eq=False)
class GrowingNode:
    """A node with the sums over its rows.

    `totals` starts with the class weights or, for regression, the weight and the weighted sum.
    Its last two entries are the number of rows and the weighted sum of squares.
    """

    totals: Floats
    weight: float
    n_rows: int
    impurity: float  # Gini's, the error or the squared error, times the weight
    depth: int
    cells: Floats = field(default_factory=lambda: np.empty(0))
    split: Split | None = None
    children: tuple["GrowingNode", ...] = ()
    is_open: bool = False  # its children have been searched


class HistogramSplitter:
    def __init__(self, bins: Bins, settings: TreeSettings, n_classes: int) -> None:
        self._bins, self._settings, self._n_classes = bins, settings, n_classes
        self._settings_record = GrowerSettings(
            criterion=CRITERIA[settings.criterion],
            n_classes=n_classes,
            n_outputs=1,
            max_features=settings.max_features,
            min_leaf=1 if settings.sizes_by_weight else settings.min_samples_leaf,
        ).as_record()
        room = (max(each.n_bins for each in bins.features) // 64 + 2) * 64 + WIDTH
        self._candidates = SplitCandidates(
            aligned(n_classes + 4, room), aligned(room), aligned(room)
        )
        self._listed, self._best_bins = np.zeros((2, room), np.int32)

    def start(self, cells: Floats, value_unit: float, seed: int) -> GrowingNode:
        """The root of a new tree, searched."""
        root = self._node(cells[:, : self._bins.layout.first_bins[1]].sum(axis=1).ravel(), 0)
        settings, nearly_all = self._settings, root.weight * (1 - TIE)
        self._least_weight = max(settings.min_weight_fraction_leaf * nearly_all, GRID)
        self._least_gain = settings.min_impurity_decrease * value_unit * value_unit * nearly_all
        draws = settings.max_features < settings.n_features
        self._random = np.random.default_rng(seed) if draws else None
        self.search(root, cells)
        return root

    def may_split(self, node: GrowingNode) -> bool:
        settings = self._settings
        is_large = node.n_rows >= settings.min_samples_split
        return is_large and node.depth < settings.max_depth and node.impurity > 0

    def search(self, node: GrowingNode, cells: Floats) -> None:
        """Give the node its split and children, if it is to have any."""
        if not self.may_split(node):
            return
        settings, layout = self._settings, self._bins.layout
        by_weight = (settings.min_samples_leaf - 0.5) * node.weight / node.n_rows
        counts_weight = settings.sizes_by_weight and settings.min_samples_leaf > 1
        least = max(self._least_weight, by_weight * counts_weight)
        features, n_channels = np.arange(settings.n_features), self._n_classes or 2
        gain, feature, n_filled, n_left = search_sums(
            np.require(cells, requirements=["C", "A", "W"]),
            layout,
            self._random.permutation(features) if self._random else features,
            NodeSummary(0, node.n_rows, n_channels, len(cells), node.weight, node.impurity, least),
            node.totals,
            self._settings_record,
            self._candidates,
            self._listed,
            self._best_bins,
        )
        if gain == NO_SPLIT or max(gain, 0.0) < self._least_gain:
            return
        ordered, bins = self._best_bins[:n_filled], self._bins.features[feature]
        on_left = cells[:, layout.first_bins[feature] + ordered[:n_left]].sum(axis=1).ravel()
        left = self._node(on_left, node.depth + 1)
        node.children = left, self._node(node.totals - on_left, node.depth + 1)
        describe = _as_set if bins.by_level else _as_threshold
        more_left = 2 * left.n_rows > node.n_rows
        node.split = Split(gain, feature, *describe(bins, ordered, n_left, more_left))
        node.cells = cells

    def _node(self, totals: Floats, depth: int) -> GrowingNode:
        *sums, n_rows, squares = totals.tolist()
        if not self._n_classes:
            weight, impurity = sums[0], squares - sums[1] ** 2 / sums[0]
            impurity *= impurity > 2 * n_rows * GRID  # anything less may be rounding error
        elif self._settings.criterion == "error":
            weight, impurity = sum(sums), sum(sums) - max(sums)
        else:
            weight = sum(sums)
            impurity = sum(total * (weight - total) for total in sums) / weight
        return GrowingNode(totals, weight, int(n_rows), impurity, depth)


def _as_threshold(
    bins: FeatureBins, ordered: Ints, n_left: int, more_left: bool
) -> tuple[Bytes, float, list[int]]:
    lower, upper, missing = int(ordered[n_left - 1]), int(ordered[n_left]), bins.n_bins
    threshold, last = (np.inf, missing) if upper == missing else bins.cut_between(lower, upper)
    sides = (np.arange(missing + 1) > last).astype(np.uint8)
    sides[missing] = ordered[-1] == missing or not (ordered[0] == missing or more_left)
    return sides, threshold, []


def _as_set(
    bins: FeatureBins, ordered: Ints, n_left: int, more_left: bool
) -> tuple[Bytes, float, list[int]]:
    missing = bins.n_bins
    seen, levels = np.zeros(missing + 128, np.uint8), np.zeros(missing + 1 + LIST_SLACK, np.int32)
    missing_left = write_levels(ordered, n_left, missing, more_left, seen, levels)
    sides = np.full(missing + 1, not missing_left, np.uint8)
    sides[levels[1 : levels[0] + 1]] = missing_left
    return sides, np.nan, levels[: levels[0] + 1].tolist()
