"""Run gradient boosting's own search on histograms that were summed elsewhere.

The workspace has no rows. The sums are rounded to its words here, and all that follows is the local
grower's code. Their planes are those of `count_nodes`, and the last but one starts with the Hessian
that splits go by.
"""

from typing import NamedTuple

import numpy as np

from cobblers.kernels.histogram.grow import add_children, add_root, may_split, set_scales
from cobblers.kernels.histogram.leaves import make_monotone, prune, set_values, write_nodes
from cobblers.kernels.histogram.search import NO_GAIN, limits_of, search_feature
from cobblers.kernels.histogram.splits import choose_features, choose_split, route_codes
from cobblers.kernels.histogram.words import HESSIAN_BITS
from cobblers.kernels.histogram.workspace import NO_NODE, Workspace
from cobblers.kernels.jit import kernel, step
from cobblers.kernels.layout import Floats, Floats2D, Floats3D, Longs


class RootMeasures(NamedTuple):
    """Of all training rows, in units of a row of mean weight."""

    absolute: float  # the sum of the absolute gradients
    norm: float  # the root of the sum of their squares
    hessian: float
    heaviest: float  # the largest Hessian
    gradient_factor: float  # from a histogram's units to these, as is the next
    hessian_factor: float


@step
def _to_word(
    work: Workspace, measures: RootMeasures, gradient: float, hessian: float, n_rows: float
) -> int:
    progress = work.progress[0]
    low = int(np.rint(hessian * measures.hessian_factor * progress.hessian_scale))
    middle = int(np.rint(gradient * measures.gradient_factor * progress.gradient_scale))
    return low + (middle + (int(n_rows) << work.settings.gradient_bits) << HESSIAN_BITS)


@kernel
def start_summed_tree(work: Workspace, measures: RootMeasures, totals: Floats, seed: int) -> None:
    work.stream[0], n_rows = seed, totals[len(totals) - 2]
    set_scales(work, measures.absolute, measures.hessian)
    word = _to_word(work, measures, totals[1], totals[len(totals) - 4], n_rows)
    squares = (measures.norm * work.progress[0].gradient_scale) ** 2
    add_root(work, word, int(n_rows), measures.hessian, measures.heaviest, squares)


@kernel
def split_summed_node(
    work: Workspace, measures: RootMeasures, index: int, cells: Floats3D, first_bins: Longs
) -> bool:
    """Search a node that follows its ancestors in `nodes`. If it splits, its children follow it."""
    node, progress, search = work.nodes[index], work.progress[0], work.search
    progress.n_nodes, progress.n_leaves, progress.n_levels, node.kept = index + 1, index + 1, 0, 0
    if not may_split(work, node):
        return False
    choose_features(work, node, search.allowed[0])
    limits, last = limits_of(work, node), len(cells) - 1
    for feature in range(len(first_bins) - 1):
        search.gains[0, feature] = NO_GAIN
        if search.allowed[0, feature]:
            # The running sums are exact, so rounding them keeps each feature's total the node's.
            slot, gradient, hessian, n_rows = work.table.features[feature].first_slot, 0.0, 0.0, 0.0
            for place in range(first_bins[feature], first_bins[feature + 1]):
                gradient, hessian = (
                    gradient + cells[0, place, 1],
                    hessian + cells[last - 1, place, 0],
                )
                n_rows += cells[last, place, 0]
                search.kept[0, slot] = _to_word(work, measures, gradient, hessian, n_rows)
                slot += 1
            search.gains[0, feature] = search_feature(work, feature, node, limits, 0, -NO_GAIN)[0]
    if not choose_split(work, node, 0):
        return False
    left_word, n_left, first = route_codes(work, node), 0.0, first_bins[node.feature]
    for code in range(first_bins[node.feature + 1] - first):
        n_left += cells[last, first + code, 0] * work.rows.sides[code]
    node.child = index + 1
    add_children(work, index, left_word, int(n_left))
    return True


@kernel
def finish_summed_tree(work: Workspace, sums: Floats2D, longest: float) -> float:
    """Prune and write the tree in `nodes`, and return its mean squared error on the steps.

    `sums` has each node's weight, weighted steps and weighted squares. Values are cut to `longest`.
    """
    work.progress[0].n_nodes, by_leaf = len(sums), work.rows.sums[0]
    prune(work)
    for index in range(len(sums)):
        node = work.nodes[index]
        for k in range(3 if node.place != NO_NODE and not node.gain else 0):
            by_leaf[node.leaf, k] = sums[index, k]
    set_values(work)
    for leaf in range(work.progress[0].n_leaves):
        work.tree.values[leaf] = min(max(work.tree.values[leaf], -longest), longest)
    if work.settings.has_signs:
        make_monotone(work)
    return write_nodes(work)
