"""Random trees that no grower would make, and their sum by a plain walk."""

import numpy as np

from cobblers.kernels.layout import BY_LEVEL, MISSING_LEFT, NODE, RULE_SHIFT
from cobblers.trees.packed import Trees


def random_tree(rng, n_leaves, thresholds, n_levels, width):
    """`thresholds` has each feature's choices. Some trees are chains, and leaves share values."""
    n_values, is_chain = rng.integers(1, 2 * n_leaves), rng.random() < 0.2 and n_leaves < 70
    nodes, levels, leaves = np.zeros(2 * n_leaves - 1, NODE), [], [0]
    for child in range(1, len(nodes), 2):
        feature = rng.integers(len(thresholds))
        rule = feature << RULE_SHIFT | MISSING_LEFT * rng.integers(2)
        threshold = thresholds[feature][rng.integers(len(thresholds[feature]))]
        if n_levels[feature] and rng.random() < 0.7:
            members = np.unique(rng.integers(n_levels[feature], size=n_levels[feature] // 2 + 1))
            rule, threshold = rule | BY_LEVEL, len(levels)
            levels += [len(members), *members]
        parent = leaves.pop(
            -rng.integers(1, 3) % len(leaves) if is_chain else rng.integers(len(leaves))
        )
        nodes[parent] = child, rule, threshold
        leaves += [child, child + 1]
    nodes["child"][leaves] = ~rng.integers(n_values, size=n_leaves)
    values = rng.normal(size=(n_values, width)) * 10.0 ** rng.integers(-3, 4)
    return Trees.single(nodes, np.array(levels, np.int32), values)


def leaf_values(tree, X):
    found, rows_at = np.empty((len(X), tree.values.shape[1])), {0: np.arange(len(X))}
    for at, (child, rule, threshold) in enumerate(tree.nodes.tolist()):
        rows = rows_at.pop(at)
        if child < 0:
            found[rows] = tree.values[~child]
            continue
        x, missing_left = X[rows, rule >> RULE_SHIFT].astype(float), bool(rule & MISSING_LEFT)
        if rule & BY_LEVEL:
            size, *rest = tree.levels[int(threshold) :].tolist()
            left = np.isin(x, rest[:size]) != missing_left
        else:
            left = np.where(np.isnan(x), missing_left, x <= threshold)
        rows_at[child], rows_at[child + 1] = rows[left], rows[~left]
    return found


def tree_sum(trees, columns, baseline, divisor, X):
    sums = np.tile(baseline, (len(X), 1))
    for tree, column in zip(trees.each(), columns, strict=True):
        sums[:, column : column + tree.values.shape[1]] += leaf_values(tree, X)
    return sums / divisor
