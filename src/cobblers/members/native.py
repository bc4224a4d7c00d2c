"""Members that are our own trees, all grown on one binned copy of the data."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn import tree as sklearn_tree

from cobblers.base.threads import map_threads, slices
from cobblers.columns.header import Header
from cobblers.columns.schema import Matrix, Schema
from cobblers.columns.targets import Labels, apply_class_weight
from cobblers.columns.task import Task
from cobblers.kernels.layout import Floats, Ints
from cobblers.members.protocol import Drawer, Needs, Response, as_votes, joined_features
from cobblers.trees.base import FittedTree, TreeEstimator
from cobblers.trees.collector import TreeCollector
from cobblers.trees.estimators import DecisionTreeClassifier, DecisionTreeRegressor
from cobblers.trees.nursery import Nursery
from cobblers.trees.packed import Trees
from cobblers.trees.settings import TreeSettings
from cobblers.trees.statistics import as_shares, impurity_decreases, statistics
from cobblers.trees.stump import StumpClassifier

_ROWS_PER_BATCH = 2**15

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
    trees: Trees  # on the features of the whole table
    features: tuple[Ints | None, ...] = ()

    @property
    def header(self) -> Header:
        return self.schema.header

    @cached_property
    def estimators(self) -> list[Any]:
        """Made on demand, because an object per tree can cost more than growing it."""
        kind, parameters, made = type(self.template), vars(self.template), []
        for tree, own in zip_longest(self.trees.each(), self.features):
            schema = self.schema if own is None else self.schema.select(own.tolist())
            fitted = FittedTree(
                tree if own is None else tree.on_features(own), schema, self.task, self.settings
            )
            made.append(kind(**parameters).adopt(fitted))
        return made

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "estimators"}

    def __len__(self) -> int:
        return len(self.trees)

    def take(self, indices: Sequence[int]) -> Self:
        features = tuple(self.features[index] for index in indices if self.features)
        if isinstance(indices, range) and indices.step == 1:
            return replace(
                self, trees=self.trees.part(indices.start, indices.stop), features=features
            )
        parts = [self.trees.part(index, index + 1) for index in indices]
        return replace(self, trees=Trees.join(parts, sum(self.task.widths)), features=features)

    def followed_by(self, others: Sequence[Self]) -> Self:
        parts = [members for members in (self, *others) if len(members)]
        trees = Trees.join([part.trees for part in parts], sum(self.task.widths))
        return replace(self, trees=trees, features=joined_features(parts))

    def read(self, X: Any, owner: str) -> Matrix:
        return self.schema.encode(X, owner)

    def respond(self, index: int, data: Matrix) -> Response:
        tree = self.trees.part(index, index + 1)
        return Response(tree.values, tree.value_rows(0, data))

    def total(self, data: Matrix, hard: bool, n_threads: int) -> Floats:
        values = as_votes(self.trees.values, self.task) if hard else self.trees.values
        sums = np.zeros((data.shape[0], values.shape[1]))
        self.trees.add_values(data, values, np.zeros(len(self), np.int64), sums, n_threads)
        return sums

    def importances(self) -> Floats:
        n_features, criterion = self.header.n_features or 0, self.settings.criterion
        rows = [
            as_shares(impurity_decreases(tree, statistics(tree, criterion, 1), n_features))
            for tree in self.trees.each()
        ]
        return np.reshape(rows, (len(self), n_features))


class NativeLearner:
    def __init__(
        self, template: TreeEstimator, schema: Schema, matrix: Matrix, task: Task, needs: Needs
    ) -> None:
        n_levels = schema.n_levels
        settings = replace(
            template.resolve(matrix.shape[0], n_levels[: needs.n_features], task),
            sizes_by_weight=needs.sizes_by_weight,
            has_subsets=needs.n_features is not None,
        )
        self.nursery = Nursery(
            matrix,
            n_levels,
            settings,
            task,
            exact=False,
            track_rows=not needs.bagging,
            n_threads=needs.n_threads,
        )
        self.data: Any = None if needs.bagging else matrix
        self.nobody = NativeMembers(
            template, schema, task, settings, Trees.join([], sum(task.widths))
        )
        self.class_weight, self._n_threads = (
            getattr(template, "class_weight", None),
            needs.n_threads,
        )

    def fit(
        self, y: NDArray[Any], weights: Floats | None, seed: int, counts: Floats | None = None
    ) -> tuple[NativeMembers, Response]:
        weights = self._weigh(y, weights, np.ones(y.shape[1]) if counts is None else counts)
        tree, groups = self.nursery.grow(y, weights[None], [seed])
        groups = (
            groups.copy() if groups is not None and weights.all() else tree.value_rows(0, self.data)
        )
        return replace(self.nobody, trees=tree), Response(tree.values, groups)

    def fit_bags(
        self, y: NDArray[Any], draw: Drawer, wanted: range, report: Callable[[int], None]
    ) -> NativeMembers:
        collector, features = TreeCollector(len(wanted)), {}

        def grow(part: slice) -> None:
            bags = draw(wanted[part])
            weights = self._weigh(y, bags.weights, bags.counts)
            collector.add(part.start, self.nursery.grow(y, weights, bags.seeds, bags.features).tree)
            features[part.start] = () if bags.features is None else tuple(bags.features)
            report(wanted.start + collector.n_collected)

        # Small trees come in batches, to spread the cost of a call; the threads still end together.
        size = min(_ROWS_PER_BATCH // y.shape[1], len(wanted) // (4 * self._n_threads))
        map_threads(grow, slices(len(wanted), size), self._n_threads)
        in_order = tuple(own for start in sorted(features) for own in features[start])
        return replace(self.nobody, trees=collector.result(), features=in_order)

    def _weigh(self, y: NDArray[Any], weights: Floats | None, counts: Floats) -> Floats:
        combined: Floats = counts if weights is None else weights * counts
        if self.class_weight is None:
            return combined
        labels = Labels(self.nobody.task.classes, y)
        combined = np.multiply(
            combined, np.array(apply_class_weight(self.class_weight, labels, None), np.float64)
        )
        if not combined.any(axis=-1).all():
            raise ValueError("The estimator's class_weight leaves a member with no weight at all.")
        return combined
