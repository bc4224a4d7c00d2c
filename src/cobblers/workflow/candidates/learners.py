"""The base learners of --learner. All but the tree are scikit-learn's, on standardised columns."""

from dataclasses import dataclass
from typing import Any

from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

from cobblers.base.errors import InputError
from cobblers.base.parameters import number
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
            penalty = self.settings.take(self.name, "penalty", "ridge") or "none"
            target_std = 1.0 if self.classify else float(self.problem.y.std())
            return _linear(classify, penalty, self.settings.take(self.name, "alpha"), target_std)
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


def _linear(classify: bool, penalty: Any, strength: Any, target_std: float) -> Any:
    if penalty not in ("ridge", "lasso", "none"):
        raise InputError(f"The penalty must be ridge, lasso or none, not {penalty!r}.")
    if strength is not None and not number(0, ends="()").accepts(strength):
        raise InputError(f"alpha must be a number above 0, not {strength!r}.")
    if classify:
        alpha = 0.0 if penalty == "none" else strength or 1.0
        sparsity = {"l1_ratio": 1.0, "solver": "saga", "tol": 1e-3} if penalty == "lasso" else {}
        model = LogisticRegression(max_iter=300, **sparsity)
        if "alpha" in model.get_params():  # scikit-learn 1.10 deprecates C
            return model.set_params(alpha=alpha)
        return model.set_params(C=1 / alpha if alpha else float("inf"))
    if penalty == "lasso":  # whose penalty, unlike ridge's, is in the units of the target
        return Lasso(strength or 0.01 * target_std)
    return Ridge(strength or 1.0) if penalty == "ridge" else LinearRegression()
