"""A tree's parameters, checked, and resolved against the shape of the data."""

import math
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from cobblers.base.parameters import NONE, RANDOM_STATE, integer, number, one_of, share
from cobblers.columns.task import Task
from cobblers.kernels.layout import Longs

TREE_PARAMETERS = {
    "max_depth": NONE | integer(1),
    "min_samples_split": integer(2) | share("(]"),
    "min_samples_leaf": integer(1) | share("()"),
    "min_weight_fraction_leaf": number(0, 0.5, "[]"),
    "max_features": NONE | integer(1) | share("(]") | one_of("sqrt", "log2"),
    "max_leaf_nodes": NONE | integer(2),
    "min_impurity_decrease": number(0),
    "ccp_alpha": number(0),
    "random_state": RANDOM_STATE,
}
CLASS_CRITERIA = one_of("gini", "entropy", "log_loss")
VALUE_CRITERIA = one_of("squared_error", "friedman_mse", "absolute_error", "poisson")

_SYNONYMS = {"log_loss": "entropy", "friedman_mse": "squared_error"}


@dataclass(frozen=True)
class TreeSettings:
    """Parameters under scikit-learn's names, with counts in place of shares and None."""

    criterion: str  # also "error", the stump's
    splitter: str
    max_depth: int
    min_samples_split: int
    min_samples_leaf: int
    min_weight_fraction_leaf: float
    n_features: int  # that a tree may use
    max_features: int
    max_leaf_nodes: int | None
    min_impurity_decrease: float
    ccp_alpha: float
    monotonic_cst: tuple[int, ...] | None
    n_steps: int | None = None  # of the stump's grid
    # Take a leaf's size to be its share of its parent's weight, which spares counting rows.
    sizes_by_weight: bool = False
    has_subsets: bool = False  # each tree has its own features, perhaps with repeats

    @classmethod
    def of(cls, tree: Any, n_rows: int, n_levels: Longs, task: Task) -> "TreeSettings":
        min_leaf = _count(tree.min_samples_leaf, n_rows)
        return cls(
            criterion=_SYNONYMS.get(tree.criterion, tree.criterion),
            splitter=tree.splitter,
            max_depth=int(min(tree.max_depth or n_rows, n_rows)),
            min_samples_split=max(_count(tree.min_samples_split, n_rows), 2 * min_leaf),
            min_samples_leaf=min_leaf,
            min_weight_fraction_leaf=tree.min_weight_fraction_leaf,
            n_features=len(n_levels),
            max_features=count_features(tree.max_features, len(n_levels)),
            max_leaf_nodes=tree.max_leaf_nodes,
            min_impurity_decrease=tree.min_impurity_decrease,
            ccp_alpha=tree.ccp_alpha,
            monotonic_cst=_constraints(tree.monotonic_cst, n_levels, task),
        )

    @classmethod
    def stump(cls, criterion: str, n_features: int, n_steps: int | None = None) -> "TreeSettings":
        return cls(
            criterion, "best", 1, 2, 1, 0.0, n_features, n_features, None, 0.0, 0.0, None, n_steps
        )


def count_features(max_features: Any, n_features: int) -> int:
    if max_features is None:
        return n_features
    if isinstance(max_features, str):
        return max(1, int({"sqrt": math.sqrt, "log2": math.log2}[max_features](n_features)))
    if isinstance(max_features, Integral):
        return min(int(max_features), n_features)
    return max(1, int(max_features * n_features))


def _count(size: Any, n_rows: int) -> int:
    return min(int(size), n_rows + 1) if isinstance(size, Integral) else math.ceil(size * n_rows)


def _constraints(given: Any, n_levels: Longs, task: Task) -> tuple[int, ...] | None:
    if given is None:
        return None
    signs = np.asarray(given)
    if signs.shape != n_levels.shape or not np.isin(signs, (-1, 0, 1)).all():
        raise ValueError(
            f"monotonic_cst must have -1, 0 or 1 for each of the {len(n_levels)} features. "
            f"Got {given!r} instead."
        )
    if task.n_outputs > 1 or task.widths[0] > 2:
        raise ValueError("monotonic_cst is not supported with multiple outputs or multiclass y.")
    if len(unordered := np.flatnonzero((signs != 0) & (n_levels > 2))):
        raise ValueError(f"monotonic_cst constrains column {unordered[0]}, which is a category.")
    return tuple(map(int, signs)) if signs.any() else None
