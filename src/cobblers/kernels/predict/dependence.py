"""Partial dependence of regression trees, by weighing both branches of the other features."""

from typing import NamedTuple

from cobblers.kernels.jit import kernel, step, u
from cobblers.kernels.layout import RULE_SHIFT, Flags, Floats, Floats2D, Ints, Nodes, TreeArrays
from cobblers.kernels.predict.walk import child_of


class DependenceScratch(NamedTuple):
    """Each array has room for any tree's nodes."""

    weights: Floats
    means: Floats
    depends: Flags  # 1 where a split on a feature of the grid is at the node or below it
    waiting: Ints  # a stack of nodes
    shares: Floats  # of the rows that reach those


@step
def _merge(
    nodes: Nodes, values: Floats2D, places: Ints, by_count: bool, scratch: DependenceScratch
) -> None:
    weights, means, depends = scratch.weights, scratch.means, scratch.depends
    for index in range(len(nodes) - 1, -1, -1):
        node = nodes[index]
        if node.child < 0:
            weights[index] = node.rule if by_count else node.threshold
            means[index], depends[index] = values[u(~node.child), 0], 0
            continue
        left, right = u(node.child), u(node.child + 1)
        weights[index] = weights[left] + weights[right]
        on_left = weights[left] / weights[index]
        means[index] = on_left * means[left] + (1 - on_left) * means[right]
        depends[index] = (places[u(node.rule >> RULE_SHIFT)] >= 0) | depends[left] | depends[right]


@step
def _mean_at(
    nodes: Nodes, levels: Ints, places: Ints, point: Floats, scratch: DependenceScratch
) -> float:
    waiting, shares, count, mean = scratch.waiting, scratch.shares, 1, 0.0
    waiting[0], shares[0] = 0, 1.0
    while count:
        count -= 1
        index, share = u(waiting[u(count)]), shares[u(count)]
        while scratch.depends[index]:
            node = nodes[index]
            place = places[u(node.rule >> RULE_SHIFT)]
            if place >= 0:
                index = u(child_of(node, levels, point[u(place)]))
                continue
            on_left = scratch.weights[u(node.child)] / scratch.weights[index]
            waiting[u(count)], shares[u(count)] = node.child + 1, share * (1 - on_left)
            index, share, count = u(node.child), share * on_left, count + 1
        mean += share * scratch.means[index]
    return mean


@kernel
def add_dependence(
    trees: TreeArrays,
    values: Floats2D,
    alphas: Floats,
    places: Ints,
    grid: Floats2D,
    by_count: bool,
    scratch: DependenceScratch,
    scores: Floats2D,
) -> None:
    """Add each tree's mean at each point of the grid. Trees take the columns of `scores` in turn.

    `places` has each feature's column of the grid, or -1.
    """
    for tree in range(len(alphas)):
        start = trees.starts[tree]
        nodes = trees.nodes[start.node : trees.starts[tree + 1].node]
        _merge(nodes, values[start.value :], places, by_count, scratch)
        for point in range(len(grid)):
            mean = _mean_at(nodes, trees.levels[start.level :], places, grid[point], scratch)
            scores[point, tree % scores.shape[1]] += alphas[tree] * mean
