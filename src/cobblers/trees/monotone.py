"""Clip a tree's values so that it is monotone in the constrained features."""

from dataclasses import replace

import numpy as np

from cobblers.kernels.layout import Floats
from cobblers.kernels.predict.node_statistics import clip_downwards
from cobblers.trees.packed import Trees
from cobblers.trees.statistics import Statistics, statistics


def clip_values(tree: Trees, nodes: Statistics, signs: tuple[int, ...]) -> Trees:
    """Clip the one output, or the second class's share. Impurities remain those of the rows."""
    values, clipped = nodes.values.copy(), nodes.values[:, -1].copy()
    clip_downwards(tree.nodes, np.array(signs, np.int64), np.empty((len(values), 2)), clipped)
    values[:, -1], values[:, :-1] = clipped, 1 - clipped[:, None]
    is_leaf, renumbered = nodes.child < 0, tree.nodes.copy()
    renumbered["child"][is_leaf] = ~np.arange(is_leaf.sum())  # pure leaves no longer share a value
    recorded = np.column_stack([values, nodes.impurity])
    return Trees.single(renumbered, tree.levels, values[is_leaf], recorded=recorded)


def with_leaf_values(tree: Trees, values: Floats, signs: tuple[int, ...] | None) -> Trees:
    """A regression tree with new values, by leaf in the order of the nodes. It stays monotone."""
    changed = replace(tree, values=values, recorded=None)
    impurity = statistics(tree, "squared_error", 1).impurity
    nodes = statistics(changed, "squared_error", 1)._replace(impurity=impurity)
    if signs:
        return clip_values(changed, nodes, signs)
    return replace(changed, recorded=np.column_stack([nodes.values, impurity]))
