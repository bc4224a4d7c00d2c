"""What a tree's inner nodes hold, worked out from its leaves, and pruning by it."""

import numpy as np

from cobblers.kernels.compiler import kernel
from cobblers.kernels.layout import TIE, Floats, Ints, Longs


@kernel
def merge_upwards(
    child: Ints, counts: Longs, weights: Floats, values: Floats, variances: Floats
) -> None:
    """Fill in each split's row count, weight, mean value and variance from its children's."""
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
            variances[node] += on_left * on_right * gap * gap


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
