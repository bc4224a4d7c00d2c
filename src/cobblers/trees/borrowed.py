"""Grow with scikit-learn's tree what ours does not: two criteria, constraints, huge sparse data.

It works in float32 with absolute tolerances, so it is given ranks and a rescaled target, and its
splits are then put back in the data's own terms.
"""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from cobblers.base.threads import interruptibly
from cobblers.columns.schema import Matrix
from cobblers.columns.task import Task
from cobblers.kernels.layout import BY_LEVEL, MISSING_LEFT, RULE_SHIFT, Floats, Ints, Longs
from cobblers.kernels.walk_sparse import Spans, fill_spans
from cobblers.trees.grower import Grown, unit_scale
from cobblers.trees.imported import import_tree, split_nodes
from cobblers.trees.packed import Trees, as_sparse_columns
from cobblers.trees.settings import TreeSettings

_MOST_RANKS = 2**24  # float32 holds no more
_POWER_OF_UNIT = {"absolute_error": 1, "poisson": 1, "squared_error": 2}


class BorrowedGrower:
    def __init__(self, X: Matrix, n_levels: Longs, settings: TreeSettings, task: Task) -> None:
        if not isinstance(X, np.ndarray):
            X = X.toarray() if np.isnan(X.data).any() else _without_zeros(X)
        self._X, self._n_levels, self._settings, self._task = X, n_levels, settings, task
        self._ranks = _dense_ranks(X) if isinstance(X, np.ndarray) else _sparse_ranks(X)

    def grow(self, y: NDArray[Any], weights: Floats, seed: int) -> Grown:
        settings, task = self._settings, self._task
        origin, scale = (0.0, 1.0) if task.classes else _rescaling(y, weights, settings.criterion)
        impurity_scale = scale ** _POWER_OF_UNIT.get(settings.criterion, 0)
        kind = DecisionTreeClassifier if task.classes else DecisionTreeRegressor
        parameters = {name: value for name, value in vars(settings).items() if name in vars(kind())}
        parameters |= {"ccp_alpha": 0.0, "random_state": seed}
        parameters["min_impurity_decrease"] *= impurity_scale
        model = kind(**parameters)

        ranks, categories = self._ranks, np.flatnonzero(self._n_levels > 2)
        ranks = ranks.copy() if len(categories) else ranks
        for j in categories:
            ranks[:, j] = _ranks_by_mean(self._X[:, j], y[0], weights)
        weight_scale = unit_scale(weights.mean())
        fit = partial(model.fit, ranks, (y.T - origin) * scale, weights * weight_scale)
        interruptibly(fit, is_long=ranks.size > 2**14)
        fitted = model.tree_

        splits = split_nodes(fitted)
        rules = (
            fitted.feature[splits] << RULE_SHIFT | MISSING_LEFT * fitted.missing_go_to_left[splits]
        )
        thresholds, levels = fitted.threshold[splits], np.empty(0, np.int32)
        if isinstance(ranks, np.ndarray) and len(splits):
            rows = np.flatnonzero(weights)
            visits = fitted.decision_path(ranks[rows]).tocsc()
            by_level, thresholds, levels = self._translate(fitted, visits, rows)
            rules |= BY_LEVEL * by_level
        values = np.hstack([fitted.value[:, k, :n] for k, n in enumerate(task.widths)])
        tree = import_tree(
            fitted,
            rules=rules,
            thresholds=thresholds,
            levels=levels,
            weights=fitted.weighted_n_node_samples / weight_scale,
            values=values / scale + origin,
            impurity=fitted.impurity / impurity_scale,
        )
        if not isinstance(ranks, np.ndarray):
            self._translate_sparse(tree, fitted, weights)
        return Grown(tree, None)

    def _translate_sparse(self, tree: Trees, fitted: Any, weights: Floats) -> None:
        """Rewrite the thresholds. Listing each row's path would cost half as much as the fit."""
        nodes, splits, size = tree.nodes, split_nodes(fitted), len(tree.nodes)
        spans = Spans(
            np.asarray(self._X.data),
            np.full(size, np.inf),
            np.full(size, -np.inf),
            np.zeros(size, np.int64),
        )
        labels, ranks = (
            np.where(weights > 0, 0, -1).astype(np.int32),
            as_sparse_columns(self._ranks),
        )
        fill_spans(nodes, tree.levels, ranks, labels, np.empty(size, np.int32), spans)
        children = np.column_stack([fitted.children_left[splits], fitted.children_right[splits]])
        zeros = np.where(
            spans.counts[1:].reshape(-1, 2) < fitted.n_node_samples[children], 0, np.nan
        )
        lower, upper = np.fmax(spans.high[1::2], zeros[:, 0]), np.fmin(spans.low[2::2], zeros[:, 1])
        is_split = nodes["child"] >= 0
        nodes["threshold"][is_split] = _between(lower, upper)[nodes["child"][is_split] >> 1]

    def _translate(self, fitted: Any, visits: Any, rows: Longs) -> tuple[Any, Floats, Ints]:
        """Which splits are sets, thresholds from the values on their two sides, and the sets."""
        splits = split_nodes(fitted)
        features, missing_left = fitted.feature[splits], fitted.missing_go_to_left[splits] > 0
        sides = []
        for children in (fitted.children_left[splits], fitted.children_right[splits]):
            side = visits[:, children]
            values = self._X[rows[side.indices], np.repeat(features, np.diff(side.indptr))]
            sides.append((np.asarray(values, np.float64).ravel(), side.indptr))
        lower = np.fmax.reduceat(sides[0][0], sides[0][1][:-1])
        upper = np.fmin.reduceat(sides[1][0], sides[1][1][:-1])
        thresholds = _between(lower, upper)
        thresholds[np.isnan(upper)], thresholds[np.isnan(lower)] = np.inf, -np.inf

        levels: list[int] = []
        by_level = self._n_levels[features] > 2
        for k in np.flatnonzero(by_level):
            values, starts = sides[int(missing_left[k])]
            codes = np.unique(values[starts[k] : starts[k + 1]])
            members = codes[~np.isnan(codes)].astype(int).tolist()
            members = members or [self._n_levels[features[k]]]  # a set is never empty
            thresholds[k] = len(levels)
            levels += [len(members), *members]
        return by_level, thresholds, np.array(levels, np.int32)


def _between(lower: Floats, upper: Floats) -> Floats:
    middle = lower / 2 + upper / 2
    return np.where(middle < upper, middle, lower)


def _without_zeros(X: Any) -> Any:
    X = sparse.csc_array(X, dtype=np.float64, copy=True)
    X.eliminate_zeros()
    return X


def _rescaling(y: Floats, weights: Floats, criterion: str) -> tuple[Any, float]:
    """An origin for each output and one scale, which bring the targets near 1."""
    used = y[:, weights > 0]
    if criterion == "poisson" and (used.min() < 0 or used.max() == 0):
        raise ValueError("The poisson criterion needs a y that is never negative and not all 0.")
    origin = (
        np.zeros(len(y)) if criterion == "poisson" else np.quantile(used, 0.5, 1, method="lower")
    )
    return origin, unit_scale(np.abs(used.T - origin).max())


def _as_float32(ranks: NDArray[Any]) -> NDArray[np.float32]:
    if np.abs(ranks).max(initial=0) > _MOST_RANKS:
        raise ValueError(f"These settings allow at most {_MOST_RANKS} distinct values per column.")
    return ranks.astype(np.float32)


def _dense_ranks(X: NDArray[Any]) -> NDArray[np.float32]:
    ranks = np.array([_as_float32(np.unique(column, return_inverse=True)[1]) for column in X.T]).T
    ranks[np.isnan(X)] = np.nan
    return ranks


def _sparse_ranks(X: Any) -> Any:
    """Ranks within each column, counted from zero both ways so that zeros stay zeros."""
    column = np.repeat(np.arange(X.shape[1]), np.diff(X.indptr))
    group = 2 * column + (X.data > 0)
    order = np.lexsort((np.abs(X.data), group))
    counted = np.cumsum(np.diff(X.data[order], prepend=np.nan) != 0)
    ranks = np.empty(X.nnz)
    ranks[order] = counted - counted[np.searchsorted(group[order], group[order])] + 1
    parts = (
        _as_float32(ranks * np.sign(X.data)),
        X.indices.astype(np.int32),
        X.indptr.astype(np.int32),
    )
    return sparse.csc_array(parts, X.shape)


def _ranks_by_mean(codes: NDArray[Any], y: NDArray[Any], weights: Floats) -> Floats:
    """Order a category's levels by their mean target, shrunk by one row of the overall mean."""
    present = ~np.isnan(codes)
    levels = codes[present].astype(np.intp)
    sums = np.bincount(levels, (weights * (y - np.average(y, weights=weights)))[present])
    means = sums / (np.bincount(levels, weights[present]) + weights.mean())
    ranks = codes.copy()
    ranks[present] = means.argsort(kind="stable").argsort()[levels]
    return ranks
