"""From a grown tree to a stored one: prune it, give the leaves their values, and write it."""

from typing import Any

import numpy as np

from cobblers.kernels.histogram.splits import gain_unit
from cobblers.kernels.histogram.workspace import NO_NODE, ROOT, Workspace
from cobblers.kernels.jit import step, u
from cobblers.kernels.layout import BY_LEVEL, MISSING_LEFT, RULE_SHIFT


@step
def prune(work: Workspace) -> None:
    """Keep the splits that gain more than `ccp_alpha` each, and number the nodes and leaves left.

    A pruned split's `gain` becomes 0. The nodes below it take its leaf, so their rows stay listed.
    """
    nodes, progress, alpha = work.nodes, work.progress[0], work.settings.ccp_alpha
    for index in range(progress.n_nodes - 1, -1, -1):
        node = nodes[index]
        if node.child == NO_NODE:
            node.gain = 0.0
        elif alpha > 0:
            below = nodes[u(node.child)].gain + nodes[u(node.child + 1)].gain
            node.gain = max(node.gain + below - alpha * gain_unit(work), 0.0)
    n_places, n_leaves = 0, 0
    for index in range(progress.n_nodes):
        node = nodes[index]
        if index != ROOT and not nodes[u(node.parent)].gain:
            node.gain, node.place, node.leaf = 0.0, NO_NODE, nodes[u(node.parent)].leaf
        else:
            node.place, node.leaf = n_places, n_leaves
            n_places, n_leaves = n_places + 1, n_leaves + (node.gain == 0)
    progress.n_leaves = n_leaves


@step
def set_values(work: Workspace) -> None:
    """Add up the blocks' sums, and give each leaf its Newton step."""
    sums, tree, settings = work.rows.sums, work.tree, work.settings
    for leaf in range(work.progress[0].n_leaves):
        for block in range(1, len(sums)):
            for k in range(3):
                sums[0, leaf, k] += sums[block, leaf, k]
        weight, summed, squares = sums[0, leaf, 0], sums[0, leaf, 1], sums[0, leaf, 2]
        # The rounded sums may have let a leaf through that has less than the least Hessian.
        tree.values[leaf] = summed / max(weight + settings.l2, settings.min_hessian)
        tree.variances[leaf] = squares / weight - (summed / weight) ** 2


@step
def bound_children(work: Workspace, node: Any) -> None:
    """Pass the node's bounds down. A constrained split adds one, between its children's values."""
    left, right = work.nodes[u(node.child)], work.nodes[u(node.child + 1)]
    least, most, sign = node.least_value, node.most_value, work.table.features[u(node.feature)].sign
    middle = min(max(left.value, least), most) / 2 + min(max(right.value, least), most) / 2
    left.least_value, left.most_value = middle if sign < 0 else least, middle if sign > 0 else most
    right.least_value, right.most_value = (
        middle if sign > 0 else least,
        middle if sign < 0 else most,
    )


@step
def make_monotone(work: Workspace) -> None:
    """Clip the leaves so that, under each constrained split, one side is nowhere above the other.

    The search has done the like with rounded Newton steps. This holds for any leaf values.
    """
    nodes, n_nodes, values = work.nodes, work.progress[0].n_nodes, work.tree.values
    for index in range(n_nodes - 1, -1, -1):
        node = nodes[index]
        if node.gain:
            left, right = nodes[u(node.child)], nodes[u(node.child + 1)]
            node.weight = left.weight + right.weight
            node.value = left.value + right.weight / node.weight * (right.value - left.value)
        else:
            node.value, node.weight = values[u(node.leaf)], work.rows.sums[0, u(node.leaf), 0]
    nodes[ROOT].least_value, nodes[ROOT].most_value = -np.inf, np.inf
    for index in range(n_nodes):
        node = nodes[index]
        if node.gain:
            bound_children(work, node)
        elif node.place != NO_NODE:
            values[u(node.leaf)] = min(max(node.value, node.least_value), node.most_value)


@step
def write_nodes(work: Workspace) -> float:
    """Return the tree's weighted mean squared error on the steps."""
    nodes, sums, error, weight = work.nodes, work.rows.sums[0], 0.0, 0.0
    for index in range(work.progress[0].n_nodes):
        node = nodes[index]
        if node.place == NO_NODE:
            continue
        stored, leaf = work.tree.nodes[u(node.place)], u(node.leaf)
        if node.gain:
            by_level = work.table.features[u(node.feature)].by_level
            stored.child = nodes[u(node.child)].place
            stored.rule = (
                node.feature << RULE_SHIFT | BY_LEVEL * by_level | MISSING_LEFT * node.missing_left
            )
            stored.threshold = node.first_level if by_level else node.threshold
        else:
            stored.child, stored.rule, stored.threshold = ~node.leaf, node.n_rows, sums[leaf, 0]
            value = work.tree.values[leaf]
            error += sums[leaf, 2] - value * (2 * sums[leaf, 1] - value * sums[leaf, 0])
            weight += sums[leaf, 0]
    return max(error, 0.0) / weight
