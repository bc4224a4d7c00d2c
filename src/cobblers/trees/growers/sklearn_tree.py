"""Use scikit-learn's tree for absolute error.

It works in float32 with absolute tolerances, so it is given ranks and a rescaled target, and its
splits are then put back in the data's own terms.
"""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.tree import DecisionTreeRegressor

from cobblers.base.threads import interruptibly
from cobblers.columns.binning import midway
from cobblers.columns.schema import Matrix
from cobblers.kernels.layout import BY_LEVEL, MISSING_LEFT, RULE_SHIFT, Floats, Ints, Longs
from cobblers.kernels.predict.walk import fill_ranges
from cobblers.kernels.predict.walk_sparse import Spans, fill_spans
from cobblers.trees.from_sklearn import import_tree, node_order, split_nodes
from cobblers.trees.growers.native import Grown, unit_scale
from cobblers.trees.packed import Trees, as_sparse_columns
from cobblers.trees.settings import TreeSettings

_MOST_RANKS = 2**24  # float32 holds no more


class SklearnGrower:
    def __init__(self, X: Matrix, n_levels: Longs, settings: TreeSettings) -> None:
        if not isinstance(X, np.ndarray):
            X = X.toarray() if np.isnan(X.data).any() else _without_zeros(X)
        if isinstance(X, np.ndarray):
            X = np.require(X, np.float64, ["C", "A", "W"])
        self._X: Any = X
        # scikit-learn finds the missing values only while it checks its input.
        self._needs_check = not isinstance(X, np.ndarray) or bool(np.isnan(X).any())
        self._n_levels, self._settings = n_levels, settings
        self._ranks = _dense_ranks(X) if isinstance(X, np.ndarray) else _sparse_ranks(X)

    def grow(self, y: NDArray[Any], weights: Floats, seed: int, features: Ints) -> Grown:
        settings, known = self._settings, vars(DecisionTreeRegressor())
        origin, scale = _rescaling(y, weights)
        parameters = {name: value for name, value in vars(settings).items() if name in known}
        parameters |= {"ccp_alpha": 0.0, "random_state": seed}
        parameters["min_impurity_decrease"] *= scale
        if settings.monotonic_cst:
            parameters["monotonic_cst"] = np.take(settings.monotonic_cst, features)
        model = DecisionTreeRegressor(**parameters)

        ranks, categories = self._ranks, np.flatnonzero(self._n_levels > 2)
        ranks = ranks.copy("F") if len(categories) else ranks
        for j in categories:
            ranks[:, j] = _ranks_by_mean(self._X[:, j], y[0], weights)
        own = ranks[:, features] if settings.has_subsets else ranks
        weight_scale = unit_scale(weights.mean())
        fit = partial(
            model.fit, own, (y.T - origin) * scale, weights * weight_scale, self._needs_check
        )
        interruptibly(fit, is_long=own.size > 2**14)
        fitted = model.tree_

        splits = split_nodes(fitted)
        flags = MISSING_LEFT * fitted.missing_go_to_left[splits]
        tree = import_tree(
            fitted,
            rules=features[fitted.feature[splits]] << RULE_SHIFT | flags,
            thresholds=fitted.threshold[splits],
            levels=np.empty(0, np.int32),
            weights=fitted.weighted_n_node_samples / weight_scale,
            values=fitted.value[:, :, 0] / scale + origin,
            impurity=fitted.impurity / scale,
        )
        return Grown(self._translate(tree, fitted, ranks, own, np.flatnonzero(weights)), None)

    def _translate(self, tree: Trees, fitted: Any, ranks: Any, own: Any, rows: Longs) -> Trees:
        """Turn thresholds on ranks into sets, or ones midway between the two sides' values.

        `own` has the columns of `ranks` that the tree was given.
        """
        nodes = tree.nodes
        low, high = np.full(len(nodes), np.inf), np.full(len(nodes), -np.inf)
        if isinstance(ranks, np.ndarray):
            fill_ranges(nodes, tree.levels, ranks, self._X, rows, low, high)
        else:
            labels = np.full(ranks.shape[0], -1, np.int32)
            labels[rows] = 0
            spans = Spans(self._X.data, low, high, np.zeros(len(nodes), np.int64))
            scratch = np.empty(len(nodes), np.int32)
            fill_spans(nodes, tree.levels, as_sparse_columns(ranks), labels, scratch, spans)
            has_zeros = spans.counts < fitted.n_node_samples[node_order(fitted)]
            low[has_zeros & (low > 0)] = high[has_zeros & (high < 0)] = 0
        splits = np.flatnonzero(nodes["child"] >= 0)
        lower, upper = high[nodes["child"][splits]], low[nodes["child"][splits] + 1]
        # A side that has only missing values has an infinite end.
        thresholds = np.where(upper == np.inf, upper, midway(lower, upper))
        thresholds[lower == -np.inf] = -np.inf

        levels: list[int] = []
        by_level = np.flatnonzero(self._n_levels[nodes["rule"][splits] >> RULE_SHIFT] > 2)
        if len(by_level):
            visits = fitted.decision_path(own[rows]).tocsc()[:, node_order(fitted)]
        for k in by_level:
            left, rule, _ = nodes[splits[k]].item()
            apart, feature = left + (rule & MISSING_LEFT), rule >> RULE_SHIFT
            rows_apart = rows[visits.indices[visits.indptr[apart] : visits.indptr[apart + 1]]]
            codes = np.unique(self._X[rows_apart, feature])
            members = codes[~np.isnan(codes)].astype(int).tolist()
            members = members or [self._n_levels[feature]]  # a set is never empty
            thresholds[k] = len(levels)
            levels += [len(members), *members]
        nodes["threshold"][splits] = thresholds
        nodes["rule"][splits[by_level]] |= BY_LEVEL
        return Trees.single(nodes, np.array(levels, np.int32), tree.values, recorded=tree.recorded)


def _without_zeros(X: Any) -> Any:
    X = sparse.csc_array(X, dtype=np.float64, copy=True)
    X.eliminate_zeros()
    return X


def _rescaling(y: Floats, weights: Floats) -> tuple[Any, float]:
    """An origin for each output and one scale, which bring the targets near 1."""
    used = y[:, weights > 0]
    origin = np.quantile(used, 0.5, 1, method="lower")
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
