"""Partial dependence of a sum of regression trees."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cobblers.base.threads import slices
from cobblers.columns.schema import Schema
from cobblers.kernels.layout import Floats
from cobblers.kernels.predict.dependence import DependenceScratch, add_dependence
from cobblers.trees.packed import Trees

_VISITS_PER_CALL = 2**27  # at most


def partial_dependence(
    trees: Trees,
    alphas: Floats,
    schema: Schema,
    grid: Any,
    features: Sequence[int],
    by_count: bool = False,
) -> Floats:
    """The mean scores, [point, column], when the features are set to each row of the grid.

    `alphas` is [round, column]. Branches count by their weights, or by their numbers of rows.
    """
    grid, places = np.asarray(grid), np.full(len(schema.n_levels), -1, np.int32)
    coded, scores = np.empty(grid.shape), np.zeros((len(grid), alphas.shape[1]))
    for place, feature in enumerate(map(int, features)):
        places[feature], coded[:, place] = place, schema.encode_column(feature, grid[:, place])
    size = np.diff(trees.starts["node"]).max(initial=0)
    weights, means, shares = np.empty((3, size))
    depends, waiting = np.empty(size, np.int8), np.empty(size, np.int32)
    scratch = DependenceScratch(weights, means, depends, waiting, shares)
    summed = trees.arrays, trees.values, alphas.flatten()
    for part in slices(len(grid), _VISITS_PER_CALL // (len(trees.nodes) + 1)):
        add_dependence(*summed, places, coded[part], by_count, scratch, scores[part])
    return scores
