"""The learners other than trees, which are scikit-learn's. They work on standardised columns."""

from typing import Any

from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

from cobblers.base.errors import InputError
from cobblers.base.parameters import number
from cobblers.workflow.candidates.settings import Settings
from cobblers.workflow.candidates.table import Learner

_MOST_NEIGHBOURS = 10
_MOST_ROWS_IN_ONE_BATCH = 20_000


def make_learner(
    learner: Learner, classify: bool, n_rows: int, spread: float, settings: Settings, owner: str
) -> Any:
    """An unfitted model. `spread` is the standard deviation of the amounts that it is to fit."""
    model: Any
    if learner is Learner.LINEAR:
        penalty, strength = settings.take(owner, "penalty", "ridge"), settings.take(owner, "alpha")
        return _linear(classify, penalty or "none", strength, spread)
    if learner is Learner.KNN:
        kind = KNeighborsClassifier if classify else KNeighborsRegressor
        return kind(min(max(n_rows // 8, 1), _MOST_NEIGHBOURS))
    if learner is Learner.NET:
        # Late in boosting the loss is nearly flat, and L-BFGS would give up at once.
        solver, tolerance = ("lbfgs", 1e-7) if n_rows <= _MOST_ROWS_IN_ONE_BATCH else ("adam", 1e-4)
        kind = MLPClassifier if classify else MLPRegressor
        model = kind(
            hidden_layer_sizes=(10,), alpha=1.0, solver=solver, max_iter=100, tol=tolerance
        )
    else:
        model = SVC() if classify else SVR()
    # These two regress well only on amounts of about 1.
    return model if classify else TransformedTargetRegressor(model, transformer=StandardScaler())


def _linear(classify: bool, penalty: Any, strength: Any, spread: float) -> Any:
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
        return Lasso(strength or 0.01 * spread)
    return Ridge(strength or 1.0) if penalty == "ridge" else LinearRegression()
