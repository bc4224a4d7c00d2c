"""Any model made of our trees, in the one form that exports and explanations read."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.utils.validation import check_is_fitted

from cobblers.bagging.base import Bagged
from cobblers.boosting.additive import Additive
from cobblers.boosting.stagewise import Stagewise
from cobblers.columns.schema import Schema
from cobblers.columns.task import Task
from cobblers.kernels.layout import NODE, Floats, Longs
from cobblers.members.native import NativeMembers
from cobblers.trees.base import TreeEstimator
from cobblers.trees.packed import Trees


class TreeSum(NamedTuple):
    """A row's score is baseline + (the sum of its leaves' `values`) / divisor.

    That is the prediction, the probabilities, or for a boosted classifier its summed votes.
    """

    schema: Schema
    task: Task
    trees: Trees
    values: Floats  # stands for the trees' value table
    columns: Longs  # the first column of the score that each tree adds to
    baseline: Floats
    divisor: int

    @property
    def names(self) -> list[str]:
        names = self.schema.header.names
        return [f"x{j}" for j in range(len(self.schema.n_levels))] if names is None else list(names)


def as_tree_sum(model: Any, caller: str) -> TreeSum:
    """Refuse, in the name of `caller`, a model that is not a sum of native trees."""
    own = own_trees(model, caller)
    if isinstance(model, Bagged):
        return own._replace(values=model._model.votes(own.values), divisor=len(own.trees))
    if not isinstance(model, Stagewise):
        return own
    method, rounds = model._model.method, model._model.rounds
    if not isinstance(method, Additive):
        raise ValueError(
            f"{caller} needs a sum of trees, but {type(model).__name__} takes a weighted median. "
            "L2BoostRegressor is a sum."
        )
    if rounds.n_rounds == 0:  # other libraries expect at least one tree
        zeros = np.zeros((1, len(method.baseline)))
        trees = Trees.single(np.array([(~0, 1, 1.0)], NODE), np.empty(0, np.int32), zeros)
        votes, columns = zeros, np.zeros(1, np.int64)
    else:
        trees, (votes, columns) = own.trees, method.leaf_votes(rounds, own.trees)
    return own._replace(trees=trees, values=votes, columns=columns, baseline=method.baseline)


def own_trees(model: Any, caller: str) -> TreeSum:
    """The model's trees with their own leaf values, whatever rule combines them."""
    if not isinstance(model, TreeEstimator | Bagged | Stagewise):
        kind = f"{type(model).__module__.partition('.')[0]}'s {type(model).__name__}"
        raise ValueError(
            f"{caller} needs a cobblers tree, forest, bagging or boosting model, not {kind}. "
            "cobblers.from_sklearn converts scikit-learn's."
        )
    check_is_fitted(model)
    if isinstance(model, TreeEstimator):
        schema, task, trees = model._fitted.schema, model._fitted.task, model._fitted.tree
    elif isinstance(members := model._fitted_members(), NativeMembers):
        schema, task, trees = members.schema, model._model.task, members.trees
    else:
        raise ValueError(
            f"{caller} needs members that are trees, not {type(model.estimator_).__name__}."
        )
    columns, baseline = np.zeros(len(trees), np.int64), np.zeros(trees.values.shape[1])
    return TreeSum(schema, task, trees, trees.values, columns, baseline, 1)
