"""Split summed histograms as gradient boosting's own grower does, and with its code."""

import math

import numpy as np

from cobblers.boosting.newton import Newton
from cobblers.boosting.partitioned import LeafFit
from cobblers.distributed.bins import Bins
from cobblers.distributed.boosting.growing import (
    MOST_LEAF_ROWS,
    Split,
    SummedNode,
    SummedTree,
    in_order,
    list_routes,
)
from cobblers.distributed.boosting.messages import SumScale
from cobblers.kernels.histogram.workspace import (
    BINNED_FEATURE,
    NO_NODE,
    BinnedTable,
    NewtonTargets,
)
from cobblers.kernels.layout import Floats, Records
from cobblers.kernels.remote.newton_search import (
    RootMeasures,
    finish_summed_tree,
    split_summed_node,
    start_summed_tree,
)
from cobblers.trees.growers.native import unit_scale
from cobblers.trees.histogram.binning import count_slots
from cobblers.trees.histogram.grower import BoostingGrower
from cobblers.trees.settings import TreeSettings


class NewtonSplitter:
    """Some splits are searched and then dropped, so the workspace holds one path at a time."""

    def __init__(
        self, bins: Bins, settings: TreeSettings, method: Newton, n_rows: int, mean_weight: float
    ) -> None:
        options, no_rows = method.histograms, NewtonTargets(*np.empty((4, 1, 0)))
        assert options is not None
        table = _table_without_rows(bins)
        table.features["sign"] = settings.monotonic_cst or 0
        self._work = BoostingGrower(table, settings, options, no_rows, n_rows, 1).work
        self._settings, self._first_bins = settings, bins.layout.first_bins
        self._method, self._mean_weight = method, mean_weight
        # With a constant Hessian, the sample weights are in the first plane already.
        counts_weights = options.first_order and not method.loss.has_constant_hessian
        self.sample_weight_unit = unit_scale(n_rows * mean_weight) / 4 * counts_weights

    def start(self, root: SummedNode, metrics: np.ndarray, scale: SumScale, seed: int) -> None:
        weight_factor = math.exp(-scale.log_weight_unit - math.log(self._mean_weight))
        gradient_factor, unit = weight_factor / scale.value_unit, self.sample_weight_unit
        self._factors = weight_factor, gradient_factor, gradient_factor / scale.value_unit
        self._measures = RootMeasures(
            math.fsum(metrics["absolute"]),
            math.hypot(*np.sort(metrics["norm"])),
            math.fsum(metrics["hessian"]),
            float(metrics["heaviest"].max()),
            gradient_factor,
            1 / (unit * self._mean_weight) if unit else weight_factor,
        )
        self._work.progress["row_seed"] = seed  # random thresholds are drawn from it
        start_summed_tree(self._work, self._measures, root.totals, seed)
        # Each node's record, after those of its ancestors.
        self._paths: dict[SummedNode, Records] = {root: self._work.nodes[:1].copy()}

    def may_split(self, node: SummedNode) -> bool:
        settings = self._settings
        return node.n_rows >= settings.min_samples_split and node.depth < settings.max_depth

    def search(self, node: SummedNode, cells: Floats) -> None:
        work, depth, path = self._work, node.depth, self._paths[node]
        work.nodes[: depth + 1], cells = path, np.require(cells, requirements=["C", "A", "W"])
        if not split_summed_node(work, self._measures, depth, cells, self._first_bins):
            return
        path[depth] = record = work.nodes[depth]
        feature = int(record["feature"])
        by_code = cells[:, self._first_bins[feature] : self._first_bins[feature + 1]]
        goes_left = work.rows.sides[: by_code.shape[1]] > 0
        levels = work.tree.levels[: work.progress["n_levels"][0]].tolist()
        sides = (~goes_left).astype(np.uint8)
        split = Split(record["gain"], feature, sides, record["threshold"], levels)
        node.divide(split, by_code[:, goes_left].sum(axis=1).ravel(), cells)
        for place, child in enumerate(node.children, depth + 1):
            self._paths[child] = work.nodes[[*range(depth + 1), place]]

    def finish(
        self, root: SummedNode, splits: list[SummedNode], earlier_alphas: float
    ) -> SummedTree:
        nodes = in_order(root, splits)
        records, place_of = self._work.nodes[: len(nodes)], {n: k for k, n in enumerate(nodes)}
        for place, node in enumerate(nodes):
            records[place] = self._paths[node][-1]
        records["child"], records["n_rows"] = NO_NODE, records["n_rows"].clip(max=MOST_LEAF_ROWS)
        levels: list[int] = []
        for node in splits:
            assert node.split
            place, child = place_of[node], place_of[node.children[0]]
            records["child"][place], records["parent"][child : child + 2] = child, place
            records["first_level"][place] = len(levels)
            levels += node.split.levels
        sums = np.array([node.totals[[0, 1, -1]] for node in nodes]) * self._factors
        error = finish_summed_tree(self._work, sums, self._method.longest_leaf_value)
        kept = [node for node in splits if records["gain"][place_of[node]]]  # the rest are pruned
        tree, n_leaves = self._work.tree, len(kept) + 1
        values, variances = tree.values[:n_leaves, None].copy(), tree.variances[:n_leaves].copy()
        return SummedTree(
            tree.nodes[: 2 * n_leaves - 1].copy(),
            np.array(levels, np.int32),
            list_routes(root, kept),
            LeafFit(values, variances, error, self._method.learning_rate),
        )


def _table_without_rows(bins: Bins) -> BinnedTable:
    features = np.zeros(len(bins.features), BINNED_FEATURE)
    features["n_bins"] = np.diff(bins.layout.first_bins) - 1
    n_slots = count_slots(features["n_bins"])
    features["first_slot"], features["by_level"] = n_slots.cumsum() - n_slots, bins.layout.by_level
    lower, upper = bounds = np.zeros((2, n_slots.sum()))
    for feature, first in zip(bins.features, features["first_slot"], strict=True):
        bounds[:, first : first + feature.n_bins] = feature.bounds
    no_codes, no_wide_codes = np.empty((0, 0), np.uint8), np.empty((0, 0), np.int32)
    no_entries = np.empty(0, np.int64), np.empty(0, np.int32)
    return BinnedTable(features, no_codes, no_wide_codes, lower, upper, no_codes, *no_entries)
