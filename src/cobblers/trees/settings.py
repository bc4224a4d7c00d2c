"""A tree's parameters, checked, and resolved against the shape of the data."""

import math
from dataclasses import dataclass
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cobblers.base.parameters import NONE, RANDOM_STATE, integer, number, one_of, share
from cobblers.columns.schema import Schema
from cobblers.columns.task import Task
from cobblers.kernels.layout import Floats
from cobblers.trees.constraints import Interactions, interaction_groups, monotonic_signs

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
    has_subsets: bool = False  # each tree has its own features, perhaps with repeats
    interaction_cst: Interactions | None = None

    @classmethod
    def of(
        cls, tree: Any, n_rows: int, schema: Schema, task: Task, n_features: int
    ) -> "TreeSettings":
        signs = monotonic_signs(tree.monotonic_cst, schema)
        if signs and (task.n_outputs > 1 or task.widths[0] > 2):
            raise ValueError(
                "monotonic_cst is not supported with multiple outputs or multiclass y."
            )
        interactions = interaction_groups(tree.interaction_cst, schema)
        if interactions and tree.criterion == "absolute_error":
            raise ValueError("interaction_cst is not supported with criterion='absolute_error'.")
        min_leaf = _count(tree.min_samples_leaf, n_rows)
        return cls(
            criterion=_SYNONYMS.get(tree.criterion, tree.criterion),
            splitter=tree.splitter,
            max_depth=int(min(tree.max_depth or n_rows, n_rows)),
            min_samples_split=max(_count(tree.min_samples_split, n_rows), 2 * min_leaf),
            min_samples_leaf=min_leaf,
            min_weight_fraction_leaf=tree.min_weight_fraction_leaf,
            n_features=n_features,
            max_features=count_features(tree.max_features, n_features),
            max_leaf_nodes=tree.max_leaf_nodes,
            min_impurity_decrease=tree.min_impurity_decrease,
            ccp_alpha=tree.ccp_alpha,
            monotonic_cst=signs,
            interaction_cst=interactions,
        )

    @classmethod
    def stump(cls, criterion: str, n_features: int, n_steps: int | None = None) -> "TreeSettings":
        return cls(
            criterion, "best", 1, 2, 1, 0.0, n_features, n_features, None, 0.0, 0.0, None, n_steps
        )


class HistogramOptions(NamedTuple):
    """What gradient boosting's own grower takes, besides the parameters of a tree."""

    max_bins: int = 255
    l2_regularization: float = 0.0  # in units of a row of mean weight, as is the next
    min_hessian: float = 1e-3  # that a leaf must have
    first_order: bool = False  # splits fit the gradient alone, and only leaves use the Hessian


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


def check_targets(criterion: Any, y: Floats, positions: NDArray[np.intp] | None = None) -> None:
    """Refuse a y[output, row] that the criterion cannot take.

    `positions` are the rows' among the user's. Without them, y may be only a part of the target.
    """
    if criterion != "poisson":
        return
    if y.min() < 0:
        row = (y < 0).any(axis=0).argmax()
        place = "a tree's target" if positions is None else f"row {positions[row]} of y"
        raise ValueError(
            f"The poisson criterion takes no negative values, but {place} has {y[:, row].min():g}."
        )
    if positions is not None and not y.any():
        raise ValueError("The poisson criterion needs a y that is not all 0.")
