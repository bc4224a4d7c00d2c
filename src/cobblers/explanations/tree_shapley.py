"""The exact Shapley values of a `TreeSum`. `kernels.predict.shapley` has the mathematics."""

import math
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cobblers.base.threads import map_threads, slices
from cobblers.columns.schema import Matrix
from cobblers.explanations.quadrature import gauss_legendre
from cobblers.kernels.layout import Floats, Longs, aligned
from cobblers.kernels.predict.shapley import (
    ANCESTRY,
    SPLIT_SHARES,
    PathScratch,
    Quadratures,
    add_shapley_values,
    fill_split_shares,
)
from cobblers.kernels.simd import WIDTH
from cobblers.trees.tree_sum import TreeSum

_BLOCK = 64  # rows that follow a tree's paths together
_MOST_PATH_CELLS = 2**19  # depths x points x rows; very deep trees take fewer rows
_MOST_ROWS, _MOST_SUMS = 1024, 2**17  # for one thread at a time, so that they stay in its cache
_STEPS_PER_CALL = 2**20  # nodes x outputs x points, so that Ctrl-C is answered


class TreeShapley:
    """`players` gives each feature's player, of `n_players`. A row's values add to `base`."""

    def __init__(self, summed: TreeSum, players: Longs, n_players: int) -> None:
        self._features = summed.trees.used_features(len(players))
        self._trees = trees = summed.trees.on_features(self._features)
        self._players, renumbered = np.unique(players[self._features], return_inverse=True)
        self._n_players, self._columns, self._divisor = n_players, summed.columns, summed.divisor
        # Of two probabilities, the first moves against the second.
        self._is_pair = summed.score_classes is None and summed.task.widths == [2]
        values = summed.values
        self._values = np.ascontiguousarray(values[:, 1:]) if self._is_pair else values

        n_nodes = np.diff(trees.starts["node"])
        self._shares, self._most_nodes = np.empty(len(trees.nodes), SPLIT_SHARES), n_nodes.max()
        sizes, means = np.zeros((len(trees), 2), np.int64), np.zeros((len(trees), values.shape[1]))
        # Boosting's weights are Hessians or stress hard rows. A mean over the data needs counts.
        fill_split_shares(
            trees.arrays,
            summed.is_reweighted,
            renumbered,
            values,
            self._shares,
            sizes,
            means,
            np.empty(self._most_nodes, ANCESTRY),
        )
        totals = np.array(summed.baseline, np.float64)
        np.add.at(
            totals, summed.columns[:, None] + np.arange(values.shape[1]), means / self._divisor
        )
        self.base = totals
        n_points = _count_points(sizes[:, 1])
        self._rules = _quadratures(n_points)
        self._n_depths, self._most_points = int(sizes[:, 0].max()) + 1, int(n_points.max())
        calls = np.cumsum(n_nodes * n_points * self._values.shape[1]) // _STEPS_PER_CALL
        self._calls = list(pairwise([0, *np.flatnonzero(np.diff(calls)) + 1, len(trees)]))

    def values(self, X: Matrix, n_threads: int) -> Floats:
        """[row, player, output]"""
        n_rows, n_outputs = X.shape[0], len(self.base)
        values = np.zeros((n_rows, self._n_players, n_outputs))
        if not len(self._features):
            return values
        X = X if isinstance(X, np.ndarray) else X[:, self._features].tocsr()

        def fill(rows: slice) -> None:
            used = X[rows, self._features] if isinstance(X, np.ndarray) else X[rows].toarray()
            sums = self._sums(used) / self._divisor
            values[rows, self._players] = np.dstack([0 - sums, sums]) if self._is_pair else sums

        size = min(_MOST_ROWS, _MOST_SUMS // (len(self._features) * n_outputs) + 1)
        n_parts = n_threads * math.ceil(n_rows / size / n_threads)
        map_threads(fill, slices(n_rows, _round_up(n_rows / n_parts, _BLOCK)), n_threads)
        return values

    def _sums(self, used: NDArray[Any]) -> Floats:
        n_rows, n_features = used.shape
        most_rows = _MOST_PATH_CELLS / (self._n_depths * self._most_points)
        block = _round_up(min(_BLOCK, n_rows, most_rows), WIDTH)
        n_blocks, n_outputs = math.ceil(n_rows / block), len(self.base) - self._is_pair
        padded = np.zeros((n_blocks, block, n_features))
        padded.reshape(-1, n_features)[:n_rows] = used
        X = aligned(n_blocks, n_features, block)
        X[:] = padded.transpose(0, 2, 1)
        sums, scratch = (
            aligned(n_blocks, n_outputs, len(self._players), block),
            self._scratch(block),
        )
        for first, last in self._calls:
            add_shapley_values(
                self._trees.arrays._replace(starts=self._trees.starts[first : last + 1]),
                self._shares,
                self._values,
                self._columns[first:last],
                self._rules._replace(spans=self._rules.spans[first:last]),
                X,
                sums,
                scratch,
            )
        return sums.transpose(0, 3, 2, 1).reshape(-1, len(self._players), n_outputs)[:n_rows]

    def _scratch(self, block: int) -> PathScratch:
        n_depths, n_points = self._n_depths, self._most_points
        scratch = PathScratch(
            constants=np.empty(self._most_nodes),
            nodes=np.empty(n_depths, np.int64),
            stages=np.empty(n_depths, np.int64),
            on_path=aligned(n_depths, block),
            goes_right=aligned(n_depths, block),
            surprises=aligned(n_depths, block),
            beliefs=aligned(n_depths, _round_up(n_points, WIDTH)),
            slopes=aligned(n_depths, _round_up(n_points, WIDTH)),
            reach=aligned(n_depths, n_points * block),
            means=aligned(2 * n_depths, n_points * block),
        )
        scratch.on_path[0] = scratch.reach[0] = 1.0
        return scratch


def _count_points(n_players: Longs) -> Longs:
    """Half the players on a path are exact. Beyond 64 players, fewer are exact to rounding.

    A leaf's integrand is a product of d factors t + (1 - t) z or (1 - t) z. Bounding that on a
    Bernstein ellipse puts the error of n points near exp(-4 n^2 / d), which is exp(-64) here.
    """
    return np.asarray(np.ceil(np.minimum(n_players / 2, 4 * np.sqrt(n_players))).clip(1), np.int64)


def _quadratures(n_points: Longs) -> Quadratures:
    sizes, rule_of_tree = np.unique(n_points, return_inverse=True)
    rules = [gauss_legendre(size) for size in sizes.tolist()]
    points, weights = np.hstack([*rules, np.ones((2, WIDTH))])
    firsts = np.cumsum(sizes) - sizes
    return Quadratures(points, weights, np.column_stack([firsts[rule_of_tree], n_points]))


def _round_up(number: float, unit: int) -> int:
    return unit * math.ceil(number / unit)
