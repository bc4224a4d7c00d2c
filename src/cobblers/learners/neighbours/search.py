"""Find each row's nearest points, exactly."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from cobblers.kernels.layout import Floats, Longs
from cobblers.learners.distances import as_queries, as_references

# From rows and a count to the places and squared distances of so many points, nearest first.
Search: TypeAlias = Callable[[Floats, int], tuple[Longs, Floats]]

_MOST_TREE_INPUTS, _LEAST_TREE_POINTS = 5, 4000
_PAIRS_WORTH_A_TREE = 10**7  # SciPy is slow to import
_LEAST_GROUP = 4


def searcher(points: Floats, n_rows: int) -> Search:
    """The quickest search of these points for so many rows in all."""
    is_worth = len(points) >= _LEAST_TREE_POINTS and n_rows * len(points) >= _PAIRS_WORTH_A_TREE
    if is_worth and points.shape[1] <= _MOST_TREE_INPUTS:
        from scipy.spatial import KDTree

        return partial(_search_tree, KDTree(points, 24, balanced_tree=False))
    return partial(_search_all, as_references(points))


def _search_tree(tree: Any, rows: Floats, count: int) -> tuple[Longs, Floats]:
    distances, places = tree.query(rows, count)
    return places.reshape(-1, count), distances.reshape(-1, count) ** 2


def _search_all(references: Floats, rows: Floats, count: int) -> tuple[Longs, Floats]:
    squares = as_queries(rows) @ references
    if (size := math.isqrt(squares.shape[1] // count)) >= _LEAST_GROUP:
        places = _candidates(squares, count, size)
        places = _take(places, _lowest(_take(squares, places), count))
    else:
        places = _lowest(squares, count)
    least = _take(squares, places)
    return _take(places, least.argsort(axis=1)), np.sort(least).clip(0)


def _candidates(squares: Floats, count: int, size: int) -> Longs:
    """The lowest values all lie in as many groups, those with the lowest minima, or in no group."""
    n_rows, n_points = squares.shape
    n_groups = n_points // size
    minima = squares[:, : size * n_groups].reshape(n_rows, size, n_groups).min(axis=1)
    members = _lowest(minima, count)[:, None] + n_groups * np.arange(size)[:, None]
    others = np.tile(np.arange(size * n_groups, n_points), (n_rows, 1))
    return np.hstack([members.reshape(n_rows, -1), others])


def _lowest(values: Floats, count: int) -> Longs:
    return np.ascontiguousarray(np.argpartition(values, count - 1, axis=1)[:, :count])


def _take(table: Any, places: Longs) -> Any:
    """As `take_along_axis`, which is several times as slow."""
    return table.take(places + table.shape[1] * np.arange(len(table))[:, None])
