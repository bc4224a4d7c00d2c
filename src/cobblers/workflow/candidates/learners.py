"""The base learners of --learner. Those of scikit-learn need standardised columns."""

from dataclasses import dataclass
from typing import Any

from sklearn.compose import TransformedTargetRegressor
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

from cobblers.learners.linear.estimators import LinearClassifier, LinearRegressor
from cobblers.trees.estimators import DecisionTreeClassifier, DecisionTreeRegressor
from cobblers.workflow.candidates.settings import Settings
from cobblers.workflow.problem.problem import Problem

_MOST_NEIGHBOURS = 10
_MOST_ROWS_FOR_LBFGS = 20_000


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
        return self.learner not in ("tree", "linear")

    @property
    def classify(self) -> bool:
        return self.problem.classes is not None

    @property
    def n_rows(self) -> int:
        return len(self.problem.y)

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
            # Late in boosting the loss is nearly flat, and L-BFGS would give up at once.
            solver, tol = ("lbfgs", 1e-7) if self.n_rows <= _MOST_ROWS_FOR_LBFGS else ("adam", 1e-4)
            kind = MLPClassifier if classify else MLPRegressor
            model = kind(hidden_layer_sizes=(10,), alpha=1.0, solver=solver, max_iter=100, tol=tol)
        else:
            model = SVC() if classify else SVR()
        if classify:
            return model
        # Networks and SVMs regress well only on a target whose scale is about 1.
        return TransformedTargetRegressor(model, transformer=StandardScaler())
