"""Clip a tree's values so that it is monotone in the constrained features."""

import numpy as np

from cobblers.kernels.predict.node_statistics import clip_downwards
from cobblers.trees.packed import Trees
from cobblers.trees.statistics import Statistics


def clip_values(tree: Trees, nodes: Statistics, signs: tuple[int, ...]) -> Trees:
    """Clip the one output, or the second class's share. Impurities remain those of the rows."""
    values, clipped = nodes.values.copy(), nodes.values[:, -1].copy()
    clip_downwards(tree.nodes, np.array(signs, np.int64), np.empty((len(values), 2)), clipped)
    values[:, -1], values[:, :-1] = clipped, 1 - clipped[:, None]
    is_leaf, renumbered = nodes.child < 0, tree.nodes.copy()
    renumbered["child"][is_leaf] = ~np.arange(is_leaf.sum())  # pure leaves no longer share a value
    recorded = np.column_stack([values, nodes.impurity])
    return Trees.single(renumbered, tree.levels, values[is_leaf], recorded=recorded)
