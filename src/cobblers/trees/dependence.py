"""Partial dependence of a regression tree, by weighing both branches of the other features."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cobblers.columns.schema import Schema
from cobblers.kernels.layout import Floats
from cobblers.trees.structure import TreeStructure


def partial_dependence(
    tree: TreeStructure,
    schema: Schema,
    grid: NDArray[Any],
    features: Sequence[int],
    by_count: bool = False,
) -> Floats:
    """The mean prediction when the features are set to each row of the grid.

    Branches count by their weights, or by their numbers of rows.
    """
    coded = {int(j): schema.encode_column(j, grid[:, k]) for k, j in enumerate(features)}
    weights = tree.n_node_samples if by_count else tree.weighted_n_node_samples
    result = np.zeros(len(grid))
    nodes, reach = np.zeros(1, np.intp), np.ones((1, len(grid)))
    while len(nodes):
        is_leaf = tree.children_left[nodes] < 0
        result += tree.value[nodes[is_leaf], 0, 0] @ reach[is_leaf]
        nodes, reach = nodes[~is_leaf], reach[~is_leaf]
        left = tree.children_left[nodes]
        goes_left = np.repeat((weights[left] / weights[nodes])[:, None], len(grid), axis=1)
        for feature, values in coded.items():
            on_feature = np.flatnonzero(tree.feature[nodes] == feature)
            goes_left[on_feature] = values <= tree.threshold[nodes[on_feature], None]
            for k in on_feature[tree.is_categorical[nodes[on_feature]]]:
                goes_left[k] = np.isin(values, tree.left_levels(nodes[k]))
            goes_left[np.ix_(on_feature, np.isnan(values))] = tree.missing_go_to_left[
                nodes[on_feature], None
            ]
        nodes = np.concatenate([left, left + 1])
        reach = np.concatenate([reach * goes_left, reach * (1 - goes_left)])
    return result
