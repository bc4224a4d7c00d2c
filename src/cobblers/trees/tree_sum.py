"""The one description of an additive model of trees, for prediction, exports and explanations."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cobblers.columns.schema import Schema
from cobblers.columns.task import Task
from cobblers.kernels.layout import Floats, Longs
from cobblers.trees.packed import Trees
from cobblers.trees.predictor import Predictor
from cobblers.trees.steps import are_stumps, as_search_tree, fold_stumps


class TreeSum(NamedTuple):
    """A row's score is baseline + (the sum of its leaves' `values`) / divisor.

    The score is the prediction, the probabilities, or a boosted classifier's summed votes.
    """

    schema: Schema
    task: Task
    trees: Trees
    values: Floats  # takes the place of the trees' value table
    columns: Longs  # the first column of the score that each tree adds to
    baseline: Floats
    divisor: int = 1
    score_classes: NDArray[Any] | None = None  # the class of each column, where the score is votes
    is_reweighted: bool = False  # the nodes' weights are boosting's, and not those of the data
    is_logarithm: bool = False  # the score is the log of the prediction

    @classmethod
    def mean(cls, schema: Schema, task: Task, trees: Trees, values: Floats) -> "TreeSum":
        """The mean of trees that each give the whole score."""
        columns, baseline = np.zeros(len(trees), np.int64), np.zeros(values.shape[1])
        return cls(schema, task, trees, values, columns, baseline, len(trees))

    @property
    def feature_names(self) -> list[str]:
        names = self.schema.header.names
        return [f"x{j}" for j in range(len(self.schema.n_levels))] if names is None else list(names)

    def folded(self) -> "TreeSum":
        """The same sum with one tree for each feature, which is faster, if the trees are stumps."""
        if not are_stumps(self.trees):
            return self
        width = len(self.baseline)
        constant, functions = fold_stumps(self.trees, self.values, self.columns, width)
        trees = Trees.join([as_search_tree(steps) for steps in functions], width)
        return self._replace(
            trees=trees,
            values=trees.values,
            columns=np.zeros(len(trees), np.int64),
            baseline=self.baseline + constant / self.divisor,
        )

    def predictor(self) -> Predictor:
        return Predictor(
            self.trees, self.schema, self.values, self.columns, self.baseline, self.divisor
        )
