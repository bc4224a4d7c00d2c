"""Members that are our own trees, all grown on one binned copy of the data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn import tree as sklearn_tree

from cobblers.base.parameters import check_parameters
from cobblers.columns.header import Header
from cobblers.columns.schema import Matrix, Schema
from cobblers.columns.targets import Labels, apply_class_weight
from cobblers.columns.task import Task
from cobblers.kernels.layout import Floats
from cobblers.members.protocol import Needs, Response
from cobblers.trees.base import FittedTree, TreeEstimator
from cobblers.trees.estimators import DecisionTreeClassifier, DecisionTreeRegressor
from cobblers.trees.nursery import Nursery
from cobblers.trees.packed import Trees
from cobblers.trees.settings import TreeSettings
from cobblers.trees.statistics import as_shares, impurity_decreases, statistics
from cobblers.trees.stump import StumpClassifier

# By exact type: a subclass may have a `fit` of its own.
_NATIVE: dict[type, type[TreeEstimator]] = {
    DecisionTreeClassifier: DecisionTreeClassifier,
    DecisionTreeRegressor: DecisionTreeRegressor,
    StumpClassifier: StumpClassifier,
    sklearn_tree.DecisionTreeClassifier: DecisionTreeClassifier,
    sklearn_tree.DecisionTreeRegressor: DecisionTreeRegressor,
    sklearn_tree.ExtraTreeClassifier: DecisionTreeClassifier,
    sklearn_tree.ExtraTreeRegressor: DecisionTreeRegressor,
}


def as_native(estimator: Any) -> TreeEstimator | None:
    """A new tree of ours with the estimator's parameters, if one can stand in for it."""
    kind = _NATIVE.get(type(estimator))
    if kind is None:
        return None
    tree = kind()
    if type(estimator) is not kind:
        given = estimator.get_params(deep=False)
        unknown = given.keys() - vars(tree).keys()
        if any(given[name] is not None for name in unknown) or not isinstance(
            given["criterion"], str
        ):
            return None
    return kind(**{name: getattr(estimator, name) for name in vars(tree)})


@dataclass(frozen=True, eq=False)
class NativeMembers:
    template: TreeEstimator
    schema: Schema
    task: Task
    settings: TreeSettings
    trees: Trees

    @property
    def header(self) -> Header:
        return self.schema.header

    @cached_property
    def estimators(self) -> list[Any]:
        """Made on demand, because an object per tree can cost more than growing it."""
        kind, parameters = type(self.template), vars(self.template)
        return [
            kind(**parameters).adopt(FittedTree(tree, self.schema, self.task, self.settings))
            for tree in self._each()
        ]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "estimators"}

    def __len__(self) -> int:
        return len(self.trees)

    def first(self, count: int) -> Self:
        return replace(self, trees=self.trees.part(0, count))

    def followed_by(self, others: Sequence[Self]) -> Self:
        parts = [members.trees for members in (self, *others) if len(members)]
        return replace(self, trees=Trees.join(parts, sum(self.task.widths)))

    def read(self, X: Any, owner: str) -> Matrix:
        return self.schema.encode(X, owner)

    def respond(self, index: int, data: Matrix) -> Response:
        tree = self.trees.part(index, index + 1)
        return Response(tree.values, tree.value_rows(0, data))

    def importances(self) -> Floats:
        n_features, criterion = self.header.n_features or 0, self.settings.criterion
        rows = [
            as_shares(impurity_decreases(tree, statistics(tree, criterion, 1), n_features))
            for tree in self._each()
        ]
        return np.reshape(rows, (len(self), n_features))

    def _each(self) -> list[Trees]:
        return [self.trees.part(index, index + 1) for index in range(len(self))]


class NativeLearner:
    def __init__(
        self, template: TreeEstimator, X: Any, task: Task, schema: Schema | None, needs: Needs
    ) -> None:
        check_parameters(template, template.allowed_parameters)
        schema, self.data = Schema.learn(X) if schema is None else (schema, schema.encode(X))
        n_levels = schema.n_levels
        settings = replace(
            template.resolve(self.data.shape[0], n_levels, task),
            sizes_by_weight=needs.sizes_by_weight,
        )
        self.nursery = Nursery(
            self.data, n_levels, settings, task, exact=False, n_threads=needs.n_threads
        )
        self.nobody = NativeMembers(
            template, schema, task, settings, Trees.join([], sum(task.widths))
        )
        self.class_weight = getattr(template, "class_weight", None)

    def fit(
        self, y: NDArray[Any], weights: Floats | None, seed: int, counts: Floats | None = None
    ) -> tuple[NativeMembers, Response]:
        weights = np.ones(y.shape[1]) if weights is None else weights
        weights = weights if counts is None else weights * counts
        if self.class_weight is not None:
            labels = Labels(self.nobody.task.classes, y)
            weights = weights * np.asarray(apply_class_weight(self.class_weight, labels, None))
        tree, groups = self.nursery.grow(y, weights, seed)
        groups = (
            groups.copy() if groups is not None and weights.all() else tree.value_rows(0, self.data)
        )
        return replace(self.nobody, trees=tree), Response(tree.values, groups)
