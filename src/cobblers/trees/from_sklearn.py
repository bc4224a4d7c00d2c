"""A scikit-learn `tree_` in our layout, where siblings are adjacent."""

from typing import Any

import numpy as np

from cobblers.kernels.layout import NODE, Floats, Ints, Longs
from cobblers.trees.packed import Trees


def split_nodes(fitted: Any) -> Longs:
    return np.flatnonzero(fitted.children_left >= 0)


def node_order(fitted: Any) -> Longs:
    """scikit-learn's number for each of our nodes."""
    splits = split_nodes(fitted)
    return np.append(
        0, np.column_stack([fitted.children_left[splits], fitted.children_right[splits]])
    )


def import_tree(
    fitted: Any,
    *,
    rules: Longs,
    thresholds: Floats,
    levels: Ints,
    weights: Floats,
    values: Floats,
    impurity: Floats | None = None,
    variances: Floats | None = None,
) -> Trees:
    """Renumber the nodes. `rules` and `thresholds` are by split, and the figures by node.

    Give `impurity` where the leaves do not determine the inner nodes, so that all are recorded.
    """
    splits, nodes = split_nodes(fitted), np.zeros(fitted.node_count, NODE)
    nodes["rule"], nodes["threshold"] = fitted.n_node_samples, weights
    nodes["rule"][splits], nodes["threshold"][splits] = rules, thresholds
    nodes["child"][splits] = 1 + 2 * np.arange(len(splits))
    order = node_order(fitted)
    nodes, is_leaf = nodes[order], fitted.children_left[order] < 0
    leaves = order[is_leaf]
    # As in our own trees, the pure leaves of a class share a row of values.
    is_pure = (
        (variances is None and values.shape[1] > 1)
        & (values[leaves].max(axis=1) == 1)
        & (np.abs(values[leaves]).sum(axis=1) == 1)
    )
    kinds = np.where(is_pure, ~values[leaves].argmax(axis=1), np.arange(len(leaves)))
    _, distinct, value_rows = np.unique(kinds, return_index=True, return_inverse=True)
    nodes["child"][is_leaf], leaves = ~value_rows, leaves[distinct]
    return Trees.single(
        nodes,
        levels,
        values[leaves],
        None if variances is None else variances[leaves],
        None if impurity is None else np.column_stack([values, impurity])[order],
    )
