"""Minimal cost-complexity pruning."""

import heapq

import numpy as np

from cobblers.kernels.layout import TIE, Floats
from cobblers.kernels.predict.node_statistics import prune_upwards
from cobblers.trees.packed import Trees
from cobblers.trees.statistics import Statistics


def prune(tree: Trees, nodes: Statistics, alpha: float, has_variance: bool) -> Trees:
    """The subtree with the least impurity + alpha * leaves."""
    flags = np.zeros(len(nodes.child), np.int32)
    prune_upwards(nodes.child, nodes.costs, float(alpha), np.empty(len(flags)), flags)
    is_split, stays = flags > 0, np.zeros(len(flags), bool)
    stays[0] = stays[nodes.child[is_split]] = stays[nodes.child[is_split] + 1] = True
    is_leaf = stays & ~is_split

    pruned = tree.nodes.copy()
    pruned["child"][is_split] = stays.cumsum()[nodes.child[is_split]] - 1
    pruned["child"][is_leaf] = ~np.arange(is_leaf.sum())
    pruned["rule"][is_leaf] = nodes.counts[is_leaf]
    pruned["threshold"][is_leaf] = nodes.weights[is_leaf]
    values = nodes.values[is_leaf]
    if not has_variance:  # as in a grown leaf, rounding must not break a tie between classes
        most = values.max(axis=1, keepdims=True)
        values = np.where(values >= most * (1 - TIE), most, values)
    variances = nodes.impurity[is_leaf] * values.shape[1] if has_variance else None
    recorded = None if tree.recorded is None else tree.recorded[stays]
    return Trees.single(pruned[stays], tree.levels, values, variances, recorded)


def pruning_path(nodes: Statistics) -> tuple[Floats, Floats]:
    """Each alpha at which the pruned tree shrinks, and its leaves' impurity from there on."""
    costs, children = nodes.costs.tolist(), nodes.child.tolist()
    # For each subtree, a heap of the groups of splits pruned together: -alpha, gain, size.
    groups: list[list[tuple[float, float, int]]] = [[] for _ in children]
    for node in reversed(range(len(children))):
        if (left := children[node]) < 0:
            continue
        smaller, heap = sorted(groups[left : left + 2], key=len)
        while smaller:
            heapq.heappush(heap, smaller.pop())
        gain, size = max(costs[node] - costs[left] - costs[left + 1], 0.0), 1
        # Splits below this one that need a higher alpha are pruned with it.
        while heap and -heap[0][0] >= gain / size:
            _, more_gain, more_splits = heapq.heappop(heap)
            gain, size = gain + more_gain, size + more_splits
        heapq.heappush(heap, (-gain / size, gain, size))
        groups[node] = heap
    steps = np.array([(-0.0, 0.0, 0), *sorted(groups[0], reverse=True)])
    return -steps[:, 0], nodes.costs[nodes.child < 0].sum() + steps[:, 1].cumsum()
