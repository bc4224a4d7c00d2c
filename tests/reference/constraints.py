"""What monotone and interaction constraints allow, node by node and without short cuts."""

from itertools import combinations

import numpy as np


def listed_groups(given, n_features):
    if given in ("pairwise", "no_interactions"):
        return [set(g) for g in combinations(range(n_features), 1 + (given == "pairwise"))]
    groups = [set(group) for group in given or ()]
    return [*groups, set(range(n_features)).difference(*groups)]


def allowed_features(used, groups):
    return sorted({j for group in groups if used <= group for j in group})


def side_means(left, y, weights):
    return [np.average(y[side], weights=weights[side]) for side in (left, ~left)]


def keeps_order(means, sign, bounds, tie=1e-13):
    inside = bounds[0] - tie <= min(means) and max(means) <= bounds[1] + tie
    return sign == 0 or (inside and sign * (means[0] - means[1]) <= tie)


def child_bounds(means, sign, bounds):
    below, above = (bounds[0], np.mean(means)), (np.mean(means), bounds[1])
    return {0: (bounds, bounds), 1: (below, above), -1: (above, below)}[sign]


def path_features(tree):
    """For each node, the features that its ancestors split on."""
    used = [set() for _ in range(tree.node_count)]
    for node in np.flatnonzero(tree.children_left >= 0):
        for child in (tree.children_left[node], tree.children_right[node]):
            used[child] = used[node] | {int(tree.feature[node])}
    return used


def step_range(predict, X, column):
    """The least and the greatest change of a prediction as one column rises through its values."""
    values = np.unique(X[:, column][~np.isnan(X[:, column])])
    values = values[:: len(values) // 40 + 1]
    grid = np.repeat(X[:30], len(values), axis=0)
    grid[:, column] = np.tile(values, len(X[:30]))
    steps = np.diff(predict(grid).reshape(-1, len(values)), axis=1)
    return steps.min(initial=0), steps.max(initial=0)
