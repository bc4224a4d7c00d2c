"""The base learners of --learner. Those of scikit-learn need standardised columns."""

from dataclasses import dataclass
from typing import Any

import polars as pl
from sklearn.compose import TransformedTargetRegressor
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

from cobblers.learners.linear.estimators import LinearClassifier, LinearRegressor
from cobblers.learners.net.estimators import NetClassifier, NetRegressor
from cobblers.trees.estimators import DecisionTreeClassifier, DecisionTreeRegressor
from cobblers.workflow.candidates.settings import Settings
from cobblers.workflow.problem.problem import Problem

_MOST_NEIGHBOURS = 10
_HIDDEN_UNITS = 10


@dataclass(frozen=True)
class BuildContext:
    """What a candidate's builder is given."""

    name: str  # of the candidate
    problem: Problem
    learner: str
    settings: Settings
    metric: str
    is_asked_for: bool  # by name, so the builder must not decline

    @property
    def needs_standardising(self) -> bool:
        return self.learner not in ("tree", "linear", "net")

    @property
    def classify(self) -> bool:
        return self.problem.classes is not None

    @property
    def n_rows(self) -> int:
        return len(self.problem.y)

    def n_inputs(self, most_levels: int) -> int:
        """About how many numbers a row becomes, if a category has a flag for each common level."""
        return sum(
            (min(column.n_unique(), most_levels) if column.dtype == pl.String else 1)
            + column.has_nulls()
            for column in self.problem.features
        )

    def base_learner(self, *, regress: bool = False, **tree_params: Any) -> Any:
        """An unfitted learner for the task, or with `regress` one that fits gradients."""
        classify = self.classify and not regress
        if self.learner == "tree":
            return (DecisionTreeClassifier if classify else DecisionTreeRegressor)(**tree_params)
        if self.learner == "linear":
            return LinearClassifier() if classify else LinearRegressor()
        if self.learner == "knn":
            kind = KNeighborsClassifier if classify else KNeighborsRegressor
            return kind(min(max(self.n_rows // 8, 1), _MOST_NEIGHBOURS))
        if self.learner == "net":
            return (NetClassifier if classify else NetRegressor)(_HIDDEN_UNITS)
        if classify:
            return SVC()
        # SVMs regress well only on a target whose scale is about 1.
        return TransformedTargetRegressor(SVR(), transformer=StandardScaler())
