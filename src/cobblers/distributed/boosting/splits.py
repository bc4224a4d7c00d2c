"""A node's best split, from its histograms: in codes for shards, and in values for the model."""

import numpy as np

from cobblers.boosting.partitioned import LeafSums, PartitionedMethod
from cobblers.distributed.bins import Bins, FeatureBins
from cobblers.distributed.boosting.growing import (
    MOST_LEAF_ROWS,
    Split,
    SummedNode,
    SummedTree,
    in_order,
    list_routes,
)
from cobblers.distributed.boosting.messages import SumScale
from cobblers.kernels.grow.workspace import GrowerSettings, NodeSummary, SplitCandidates
from cobblers.kernels.layout import (
    GRID,
    NO_SPLIT,
    NODE,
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


class ImpuritySplitter:
    """Splits as a decision tree does."""

    def __init__(self, bins: Bins, settings: TreeSettings, method: PartitionedMethod) -> None:
        self._method, n_classes = method, method.n_counted_classes
        self._bins, self._settings, self._n_classes = bins, settings, n_classes
        self._settings_record = GrowerSettings(
            criterion=CRITERIA[settings.criterion],
            n_classes=n_classes,
            n_outputs=1,
            max_features=settings.max_features,
            min_leaf=settings.min_samples_leaf,
        ).as_record()
        room = (max(each.n_bins for each in bins.features) // 64 + 2) * 64 + WIDTH
        self._candidates = SplitCandidates(
            aligned(n_classes + 4, room), aligned(room), aligned(room)
        )
        self._listed, self._best_bins = np.zeros((2, room), np.int32)

    def start(self, root: SummedNode, metrics: np.ndarray, scale: SumScale, seed: int) -> None:
        settings, nearly_all = self._settings, self._measure(root)[0] * (1 - TIE)
        self._value_unit = value_unit = scale.value_unit
        least_decrease = settings.min_impurity_decrease / self._method.impurity_scale
        self._least_weight = max(settings.min_weight_fraction_leaf * nearly_all, GRID)
        self._least_gain = least_decrease * value_unit * value_unit * nearly_all
        draws = settings.max_features < settings.n_features
        self._random = np.random.default_rng(seed) if draws else None

    def may_split(self, node: SummedNode) -> bool:
        settings = self._settings
        is_large = node.n_rows >= settings.min_samples_split
        return is_large and node.depth < settings.max_depth and self._measure(node)[1] > 0

    def search(self, node: SummedNode, cells: Floats) -> None:
        if not self.may_split(node):
            return
        settings, layout = self._settings, self._bins.layout
        weight, impurity = self._measure(node)
        features, n_channels = np.arange(settings.n_features), self._n_classes or 2
        gain, feature, n_filled, n_left = search_sums(
            np.require(cells, requirements=["C", "A", "W"]),
            layout,
            self._random.permutation(features) if self._random else features,
            NodeSummary(
                0, node.n_rows, n_channels, len(cells), weight, impurity, self._least_weight
            ),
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
        describe = _as_set if bins.by_level else _as_threshold
        more_left = 2 * on_left[-2] > node.n_rows
        node.divide(
            Split(gain, feature, *describe(bins, ordered, n_left, bool(more_left))), on_left, cells
        )

    def finish(
        self, root: SummedNode, splits: list[SummedNode], earlier_alphas: float
    ) -> SummedTree:
        routes, records, totals, impurities = list_routes(root, splits), [], [], []
        levels: list[int] = []
        mean_weight = self._measure(root)[0] / root.n_rows  # local members get weights of mean 1
        for node, child in zip(in_order(root, splits), routes.child.tolist(), strict=True):
            if child < 0:
                weight, impurity = self._measure(node)
                totals.append(node.totals[: self._n_classes or 2])
                impurities.append(impurity)
                records.append((child, min(node.n_rows, MOST_LEAF_ROWS), weight / mean_weight))
            elif split := node.split:
                records.append(
                    (child, split.rule, len(levels) if split.levels else split.threshold)
                )
                levels += split.levels
        sums = LeafSums(np.array(totals), np.array(impurities), self._value_unit)
        fit = self._method.fit_leaves(sums, earlier_alphas)
        return SummedTree(np.array(records, NODE), np.array(levels, np.int32), routes, fit)

    def _measure(self, node: SummedNode) -> tuple[float, float]:
        """Its weight; and Gini's impurity, the error or the squared error, times the weight."""
        *sums, n_rows, squares = node.totals.tolist()
        if not self._n_classes:
            weight, mean = sums[0], sums[1] / sums[0]
            impurity = squares - sums[1] * mean
            impurity *= impurity > 2 * n_rows * GRID * (1 + mean * mean)  # less may be rounding
        elif self._settings.criterion == "error":
            weight, impurity = sum(sums), sum(sums) - max(sums)
        else:
            weight = sum(sums)
            impurity = sum(total * (weight - total) for total in sums) / weight
        return weight, impurity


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
