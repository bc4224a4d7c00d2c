"""The learner for our trees, which all grow on one binned copy of the data."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import tree as sklearn_tree

from cobblers.base.errors import warn_caller
from cobblers.base.parameters import check_parameters
from cobblers.base.threads import map_threads, slices
from cobblers.columns.matrix import by_column, is_mostly_empty
from cobblers.columns.schema import Matrix, Schema
from cobblers.columns.targets import Labels, apply_class_weight
from cobblers.columns.task import Task
from cobblers.kernels.layout import Floats, Ints
from cobblers.members.native import NativeMembers, TreeSpec
from cobblers.members.protocol import BagSampler, LearnerOptions, Members, Response
from cobblers.trees.base import TreeEstimator
from cobblers.trees.builder import TreeBuilder
from cobblers.trees.collector import TreeCollector
from cobblers.trees.estimators import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreeClassifier,
    ExtraTreeRegressor,
    StumpClassifier,
)
from cobblers.trees.histogram.binning import bin_table
from cobblers.trees.packed import Trees

_ROWS_PER_BATCH = 2**14

# Boosting's own grower gives every cell a byte. Past this many, they must not dwarf the entries.
_MOST_SPARSE_CELLS, _MOST_CELLS_PER_ENTRY = 2**26, 50

# These match by exact type, since a subclass may override `fit`.
_NATIVE: dict[type, type[TreeEstimator]] = {
    DecisionTreeClassifier: DecisionTreeClassifier,
    DecisionTreeRegressor: DecisionTreeRegressor,
    ExtraTreeClassifier: ExtraTreeClassifier,
    ExtraTreeRegressor: ExtraTreeRegressor,
    StumpClassifier: StumpClassifier,
    sklearn_tree.DecisionTreeClassifier: DecisionTreeClassifier,
    sklearn_tree.DecisionTreeRegressor: DecisionTreeRegressor,
    sklearn_tree.ExtraTreeClassifier: ExtraTreeClassifier,
    sklearn_tree.ExtraTreeRegressor: ExtraTreeRegressor,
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
    return kind(**{name: getattr(estimator, name, default) for name, default in vars(tree).items()})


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
            template.resolve(matrix.shape[0], schema, task, options.n_features),
            has_subsets=options.n_features is not None,
        )
        self.settings, self.histograms = settings, options.histograms
        is_too_sparse = is_mostly_empty(matrix, _MOST_SPARSE_CELLS, _MOST_CELLS_PER_ENTRY)
        # Only boosting's own grower has a penalty.
        if self.histograms and not self.histograms.l2_regularization and is_too_sparse:
            self.histograms = None
        if self.histograms:  # `boosting.histogram_loop` grows the trees
            self.table = bin_table(matrix, n_levels, self.histograms.max_bins, options.n_threads)
            self.table.features["sign"] = settings.monotonic_cst or 0
        else:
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
        self.data: Any = None if options.bagging or self.histograms else matrix
        self.empty_members = NativeMembers(schema, task, Trees.join([], sum(task.widths)))
        self._spec = TreeSpec(template, settings)
        self.class_weight = getattr(template, "class_weight", None)
        self.n_threads = options.n_threads

    def fit(
        self, y: NDArray[Any], weights: Floats | None, seed: int, counts: Floats | None = None
    ) -> tuple[NativeMembers, Response]:
        if weights is None or counts is not None or self.class_weight is not None:
            weights = self._weigh(y, weights, np.ones(y.shape[1]) if counts is None else counts)
        tree, leaf_index = self.builder.grow(y, weights[None], [seed])
        leaf_index = (
            leaf_index.copy()
            if leaf_index is not None and weights.min() > 0
            else tree.value_rows(self.data)
        )
        return self.as_members(tree), Response(tree.values, leaf_index)

    def fit_bags(
        self, y: NDArray[Any], draw: BagSampler, wanted: range, report: Callable[[int], None]
    ) -> NativeMembers:
        collector, features = TreeCollector(len(wanted)), {}

        def grow(part: slice) -> None:
            bags = draw(wanted[part])
            weights = self._weigh(y, bags.weights, bags.counts)
            grown = self.builder.grow(y, weights, bags.seeds, bags.features, weights is bags.counts)
            collector.add(part.start, grown.tree)
            features[part.start] = () if bags.features is None else tuple(bags.features)
            report(wanted.start + collector.n_collected)

        # Small trees grow in batches, to spread the cost of a call. Each thread gets equally many.
        n_rounds = -(-len(wanted) * y.shape[1] // (_ROWS_PER_BATCH * self.n_threads))
        size = -(-len(wanted) // (n_rounds * self.n_threads))
        map_threads(grow, slices(len(wanted), size), self.n_threads)
        in_order = tuple(columns for start in sorted(features) for columns in features[start])
        return self.as_members(collector.result(), in_order)

    def as_members(self, trees: Trees, features: tuple[Ints, ...] = ()) -> NativeMembers:
        schema, task = self.empty_members.schema, self.empty_members.task
        return NativeMembers(schema, task, trees, (self._spec,) * len(trees), features)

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


def prepare_native(
    estimator: Any, X: Any, task: Task, options: LearnerOptions, earlier: Members | None
) -> NativeLearner | None:
    """None unless our tree can take the estimator's place."""
    tree = as_native(estimator)
    if tree is None:
        return None
    check_parameters(tree, tree.allowed_parameters)
    schema, matrix = read_table(X, earlier, options.categorical)
    # As in scikit-learn, the signs may be for a member's own columns, whichever those are.
    signs = getattr(tree, "monotonic_cst", None)
    n_signs = len(signs) if isinstance(signs, list | tuple | np.ndarray) else 0
    if n_signs == options.n_features != matrix.shape[1]:
        if getattr(tree, "interaction_cst", None) is not None:
            raise ValueError(
                "With interaction_cst, monotonic_cst needs a sign for every column of X."
            )
        return None
    return NativeLearner(tree, schema, matrix, task, options)


def read_table(
    X: Any, earlier: Members | None, categorical: tuple[int, ...]
) -> tuple[Schema, Matrix]:
    """Learn the columns, or for a warm start read them as the earlier trees did."""
    if not isinstance(earlier, NativeMembers):
        return Schema.learn(X, categorical, keeps_floats=True)
    matrix = earlier.schema.encode(X, "the warm-started model")
    if _has_new_levels(earlier.schema, X):
        message = "X has levels that the first fit did not; warm_start takes them as missing."
        warn_caller(message)
    return earlier.schema, matrix


def _has_new_levels(schema: Schema, X: Any) -> bool:
    categories = [column for column, coding in schema.codings.items() if coding.levels]
    fresh = Schema.learn(X, categories)[0] if categories else schema
    return any(not set(fresh.levels(j)) <= set(schema.levels(j)) for j in categories)
