"""What a tree's inner nodes hold, worked out from its leaves, and pruning by it."""

import numpy as np

from cobblers.kernels.deviance import half_deviance
from cobblers.kernels.jit import kernel, step, u
from cobblers.kernels.layout import (
    RULE_SHIFT,
    TIE,
    Floats,
    Floats2D,
    Ints,
    Longs,
    Nodes,
    TreeArrays,
)
from cobblers.kernels.simd import WIDTH, load, splat, store, total


@kernel
def merge_upwards(
    child: Ints,
    counts: Longs,
    weights: Floats,
    values: Floats2D,
    variances: Floats,
    is_poisson: bool,
) -> None:
    """Fill in each split's row count, weight, mean value and variance from its children's.

    Under the Poisson criterion, half the mean deviance takes the place of the variance.
    """
    for node in range(len(child) - 1, -1, -1):
        left, right = child[node], child[node] + 1
        if left < 0:
            continue
        counts[node], weights[node] = counts[left] + counts[right], weights[left] + weights[right]
        on_left, on_right = weights[left] / weights[node], weights[right] / weights[node]
        variances[node] = on_left * variances[left] + on_right * variances[right]
        for k in range(values.shape[1]):
            gap = values[right, k] - values[left, k]
            values[node, k] = on_left * values[left, k] + on_right * values[right, k]
            if is_poisson:
                variances[node] += on_left * half_deviance(values[left, k], values[node, k])
                variances[node] += on_right * half_deviance(values[right, k], values[node, k])
            else:
                variances[node] += on_left * on_right * gap * gap


@kernel
def count_rows_below(nodes: Nodes, counts: Longs) -> None:
    """Count one more for each leaf, so that a split always has more than either child."""
    for back in range(len(nodes)):
        at = u(len(nodes) - 1 - back)
        counts[at], left = max(nodes[at].rule, 0) + 1, max(nodes[at].child, 0)
        below = counts[u(left)] + counts[u(left + (left > 0))]
        counts[at] = below if left else counts[at]


@kernel
def clip_downwards(nodes: Nodes, signs: Longs, bounds: Floats2D, values: Floats) -> None:
    """Keep all values below a split on a monotone feature to their side of its children's midpoint.

    `bounds` is scratch, for each node's lowest and highest value.
    """
    bounds[0, 0], bounds[0, 1] = -np.inf, np.inf
    for node in range(len(nodes)):
        left, lowest, highest = nodes[node].child, bounds[node, 0], bounds[node, 1]
        values[node] = min(max(values[node], lowest), highest)
        if left < 0:
            continue
        bounds[left, 0] = bounds[left + 1, 0] = lowest
        bounds[left, 1] = bounds[left + 1, 1] = highest
        sign = signs[nodes[node].rule >> RULE_SHIFT]
        if sign:
            middle = min(max(values[left] / 2 + values[left + 1] / 2, lowest), highest)
            bounds[left + (sign < 0), 1] = bounds[left + (sign > 0), 0] = middle


@step
def _merge_means(left: Floats, right: Floats, right_share: float, mean: Floats) -> float:
    """Fill in `mean`, and return the squared distance between the two sides."""
    squares, in_vectors = 0.0, len(mean) // WIDTH * WIDTH
    if in_vectors:
        sums = splat(0.0)
        for k in range(0, in_vectors, WIDTH):
            gaps = load(right, k) - load(left, k)
            store(mean, k, load(left, k) + gaps * right_share)
            sums = sums + gaps * gaps
        squares = total(sums)
    for k in range(u(in_vectors), u(len(mean))):
        gap = right[k] - left[k]
        mean[k], squares = left[k] + right_share * gap, squares + gap * gap
    return squares


@kernel
def add_variance_decreases(
    trees: TreeArrays, values: Floats2D, means: Floats2D, weights: Floats, decreases: Floats2D
) -> None:
    """Add to decreases[tree, feature] the weighted variance between the children of each split.

    That is the fall in squared error or Gini impurity, and needs no node's impurity. `means` and
    `weights` are scratch, with a row for each pair of children.
    """
    for tree in range(len(decreases)):
        nodes = trees.nodes[trees.starts[tree].node : trees.starts[tree + 1].node]
        tree_values = values[trees.starts[tree].value :]
        for index in range(len(nodes) - 1, -1, -1):
            node = nodes[index]
            if node.child < 0:
                continue
            one, other = nodes[u(node.child)], nodes[u(node.child + 1)]
            left = tree_values[u(~one.child)] if one.child < 0 else means[u(one.child >> 1)]
            right = tree_values[u(~other.child)] if other.child < 0 else means[u(other.child >> 1)]
            on_left = one.threshold if one.child < 0 else weights[u(one.child >> 1)]
            on_right = other.threshold if other.child < 0 else weights[u(other.child >> 1)]
            weights[u(node.child >> 1)] = on_left + on_right
            share = on_right / (on_left + on_right)
            squares = _merge_means(left, right, share, means[u(node.child >> 1)])
            decreases[tree, u(node.rule >> RULE_SHIFT)] += on_left * share * squares


@kernel
def fill_paths(parents: Longs, leaves: Longs, ends: Longs, visited: Ints) -> None:
    """Write each leaf's path from the root, between its two `ends`."""
    for k in range(len(leaves)):
        node = leaves[k]
        for place in range(ends[k + 1] - 1, ends[k] - 1, -1):
            visited[u(place)], node = node, parents[u(node)]


@kernel
def fill_ancestry(child: Ints, parents: Longs, depths: Longs) -> None:
    for node in range(len(child)):
        if child[node] >= 0:
            parents[child[node]] = parents[child[node] + 1] = node
            depths[child[node]] = depths[child[node] + 1] = depths[node] + 1


@kernel
def prune_upwards(child: Ints, costs: Floats, alpha: float, best: Floats, kept: Ints) -> None:
    """Flag the splits of the subtree with the least impurity + alpha * leaves."""
    for node in range(len(child) - 1, -1, -1):
        as_split = np.inf if child[node] < 0 else best[child[node]] + best[child[node] + 1]
        kept[node] = as_split < (costs[node] + alpha) * (1 - TIE)
        best[node] = min(as_split, costs[node] + alpha)
    for node in range(len(child)):
        if child[node] >= 0 and not kept[node]:
            kept[child[node]] = kept[child[node] + 1] = 0
