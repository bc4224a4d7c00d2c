"""Members that are our own trees, all grown on one binned copy of the data."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby, pairwise, repeat
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn import tree as sklearn_tree

from cobblers.base.caches import FieldsOnly
from cobblers.base.threads import map_threads, slices
from cobblers.columns.header import Header
from cobblers.columns.matrix import by_column
from cobblers.columns.schema import Matrix, Schema
from cobblers.columns.targets import Labels, apply_class_weight
from cobblers.columns.task import Task
from cobblers.kernels.layout import Floats, Ints
from cobblers.members.protocol import BagSampler, LearnerOptions, Response, joined_features
from cobblers.trees.base import FittedTree, TreeEstimator
from cobblers.trees.builder import TreeBuilder
from cobblers.trees.collector import TreeCollector
from cobblers.trees.estimators import DecisionTreeClassifier, DecisionTreeRegressor
from cobblers.trees.packed import Trees
from cobblers.trees.settings import TreeSettings
from cobblers.trees.statistics import importances
from cobblers.trees.stump import StumpClassifier

_ROWS_PER_BATCH = 2**14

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


class TreeSpec(NamedTuple):
    template: TreeEstimator
    settings: TreeSettings


@dataclass(frozen=True, eq=False)
class NativeMembers(FieldsOnly):
    schema: Schema
    task: Task
    trees: Trees  # on the features of the whole table
    specs: tuple[TreeSpec, ...] = ()  # by member, since a warm start may change the parameters
    features: tuple[Ints | None, ...] = ()

    @property
    def header(self) -> Header:
        return self.schema.header

    @cached_property
    def estimators(self) -> list[Any]:
        """Made on demand, because an object per tree can cost more than growing it."""
        made = []
        for tree, (template, settings), own in zip(
            self.trees.each(), self.specs, self.features or repeat(None), strict=False
        ):
            schema = self.schema if own is None else self.schema.select(own.tolist())
            fitted = FittedTree(
                tree if own is None else tree.on_features(own), schema, self.task, settings
            )
            made.append(type(template)(**vars(template)).adopt(fitted))
        return made

    def __len__(self) -> int:
        return len(self.trees)

    def take(self, indices: Sequence[int]) -> Self:
        if isinstance(indices, range) and indices.step == 1:
            trees = self.trees.part(indices.start, indices.stop)
        else:
            trees = Trees.join([self.trees.part(i, i + 1) for i in indices], sum(self.task.widths))
        features = tuple(self.features[index] for index in indices if self.features)
        return replace(
            self,
            trees=trees,
            specs=tuple(self.specs[index] for index in indices),
            features=features,
        )

    def followed_by(self, others: Sequence[Self]) -> Self:
        parts = [members for members in (self, *others) if len(members)]
        trees = Trees.join([part.trees for part in parts], sum(self.task.widths))
        specs = tuple(spec for part in parts for spec in part.specs)
        return replace(self, trees=trees, specs=specs, features=joined_features(parts))

    def read(self, X: Any, owner: str) -> Matrix:
        return self.schema.encode(X, owner)

    def respond(self, index: int, data: Matrix) -> Response:
        tree = self.trees.part(index, index + 1)
        return Response(tree.values, tree.value_rows(0, data))

    def responses(self, data: Matrix) -> Iterator[Response]:
        ends = pairwise(self.trees.starts["value"].tolist())
        for (first, last), rows in zip(ends, self.trees.each_leaves(data, True), strict=True):
            yield Response(self.trees.values[first:last], rows)

    def importances(self) -> Floats:
        table, first = np.empty((len(self), self.header.n_features or 0)), 0
        for criterion, alike in groupby(spec.settings.criterion for spec in self.specs):
            last = first + len(list(alike))
            table[first:last] = importances(self.trees.part(first, last), criterion, table.shape[1])
            first = last
        return table


class NativeLearner:
    def __init__(
        self,
        template: TreeEstimator,
        schema: Schema,
        matrix: Matrix,
        task: Task,
        options: LearnerOptions,
    ) -> None:
        n_levels, matrix = schema.n_levels, by_column(matrix)
        settings = replace(
            template.resolve(matrix.shape[0], n_levels[: options.n_features], task),
            sizes_by_weight=options.sizes_by_weight,
            has_subsets=options.n_features is not None,
        )
        self.builder = TreeBuilder(
            matrix,
            n_levels,
            settings,
            task,
            exact=False,
            track_rows=not options.bagging,
            resampled=options.resampled,
            n_threads=options.n_threads,
        )
        self.data: Any = None if options.bagging else matrix
        self.empty_members = NativeMembers(schema, task, Trees.join([], sum(task.widths)))
        self._spec = TreeSpec(template, settings)
        self.class_weight, self.n_threads = (
            getattr(template, "class_weight", None),
            options.n_threads,
        )

    def fit(
        self, y: NDArray[Any], weights: Floats | None, seed: int, counts: Floats | None = None
    ) -> tuple[NativeMembers, Response]:
        if weights is None or counts is not None or self.class_weight is not None:
            weights = self._weigh(y, weights, np.ones(y.shape[1]) if counts is None else counts)
        tree, groups = self.builder.grow(y, weights[None], [seed])
        groups = (
            groups.copy()
            if groups is not None and weights.min() > 0
            else tree.value_rows(0, self.data)
        )
        return self.as_members(tree), Response(tree.values, groups)

    def fit_bags(
        self, y: NDArray[Any], draw: BagSampler, wanted: range, report: Callable[[int], None]
    ) -> NativeMembers:
        collector, features = TreeCollector(len(wanted)), {}

        def grow(part: slice) -> None:
            bags = draw(wanted[part])
            weights = self._weigh(y, bags.weights, bags.counts)
            collector.add(part.start, self.builder.grow(y, weights, bags.seeds, bags.features).tree)
            features[part.start] = () if bags.features is None else tuple(bags.features)
            report(wanted.start + collector.n_collected)

        # Small trees come in batches, to spread the cost of a call, as many for each thread.
        n_rounds = -(-len(wanted) * y.shape[1] // (_ROWS_PER_BATCH * self.n_threads))
        size = -(-len(wanted) // (n_rounds * self.n_threads))
        map_threads(grow, slices(len(wanted), size), self.n_threads)
        in_order = tuple(own for start in sorted(features) for own in features[start])
        return self.as_members(collector.result(), in_order)

    def as_members(self, trees: Trees, features: tuple[Ints, ...] = ()) -> NativeMembers:
        empty_members = self.empty_members
        return NativeMembers(
            empty_members.schema, empty_members.task, trees, (self._spec,) * len(trees), features
        )

    def _weigh(self, y: NDArray[Any], weights: Floats | None, counts: Floats) -> Floats:
        combined: Floats = counts if weights is None else weights * counts
        if self.class_weight is None:
            return combined
        labels = Labels(self.empty_members.task.classes, y)
        combined = np.multiply(
            combined, np.array(apply_class_weight(self.class_weight, labels, None), np.float64)
        )
        if not combined.any(axis=-1).all():
            raise ValueError("The estimator's class_weight leaves a member with no weight at all.")
        return combined
