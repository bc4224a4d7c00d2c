"""Friedman's gradient boosting, with the parameters of scikit-learn's."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn import ensemble as sklearn_ensemble
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_is_fitted

from cobblers.base.errors import warn_caller
from cobblers.base.parameters import CLASS_WEIGHT, ESTIMATOR, NONE, Allowed, integer, number, one_of
from cobblers.boosting.backend import Backend, LocalBackend
from cobblers.boosting.booster import BoosterClassifier
from cobblers.boosting.gradient_boosting.base import (
    CLASS_LOSS,
    POWER,
    SHARED_PARAMETERS,
    VALUE_LOSS,
    GradientBooster,
)
from cobblers.boosting.gradient_boosting.initial import (
    constant_estimator,
    fit_initial,
)
from cobblers.boosting.gradient_boosting.stopping import Setback
from cobblers.boosting.losses.base import Loss
from cobblers.boosting.losses.log_loss import LogLoss
from cobblers.boosting.model import BoostedModel
from cobblers.boosting.newton import Newton, NewtonState
from cobblers.boosting.protocol import BoostingMethod, Rounds, TargetSummary
from cobblers.columns.task import Task
from cobblers.kernels.layout import Floats
from cobblers.trees.fitted import Contents
from cobblers.trees.settings import TREE_PARAMETERS, HistogramOptions

_PARAMETERS = (
    TREE_PARAMETERS
    | SHARED_PARAMETERS
    | {
        "learning_rate": number(0),
        "n_estimators": integer(1),
        "criterion": one_of("deprecated", "squared_error", "friedman_mse"),
        "validation_fraction": number(0, 1, "()"),
        "n_iter_no_change": NONE | integer(1),
    }
)
_PROBABILISTIC = Allowed(
    lambda value: ESTIMATOR.accepts(value) and hasattr(value, "predict_proba"),
    "an estimator with fit and predict_proba",
)

Monitor = Callable[[int, Any, dict[str, Any]], Any]


@dataclass(kw_only=True, eq=False, repr=False)
class _Classic(GradientBooster):
    n_estimators: int = 100
    criterion: str = "deprecated"
    min_samples_split: int | float = 2
    min_samples_leaf: int | float = 1
    min_weight_fraction_leaf: float = 0.0
    max_depth: int | None = 3
    min_impurity_decrease: float = 0.0
    init: Any = None
    max_features: int | float | str | None = None
    max_leaf_nodes: int | None = None
    validation_fraction: float = 0.1
    n_iter_no_change: int | None = None
    tol: float = 1e-4
    ccp_alpha: float = 0.0

    _longest_row_move = 10.0
    _tree_parameters = (
        *(name for name in TREE_PARAMETERS if name != "random_state"),
        "monotonic_cst",
        "interaction_cst",
    )

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, monitor: Monitor | None = None
    ) -> Self:
        """Boost for `n_estimators` rounds, or until `n_iter_no_change` or `monitor` stops it.

        After round i, `monitor(i, self, variables)` may return True to stop. The variables are
        the training rows' `X`, `y`, `sample_weight` and `raw_predictions`.
        """
        problem = self._pose(X, y, sample_weight)
        problem = problem.holding_out(self._held_share(len(problem.train)))
        backend = self._local_backend(problem.task, problem.train, problem.held)
        self._adopt(*self._boost(backend, problem.targets, problem.seed, problem.earlier, monitor))
        return self

    @property
    def n_estimators_(self) -> int:
        """The number of rounds that were made."""
        return len(self)

    @property
    def max_features_(self) -> int:
        """The number of features that a split chooses among."""
        specs = self._trees().specs
        return specs[-1].settings.max_features if specs else int(self.n_features_in_)

    @property
    def init_(self) -> Any:
        """The fitted `init`, or "zero". By default, an estimator that predicts the baseline."""
        check_is_fitted(self)
        method = self._newton()
        if method.init is not None:
            return method.init
        is_zero = isinstance(self.init, str)
        return self.init if is_zero else constant_estimator(self._model, method.baseline)

    def __cobblers_contents__(self) -> Contents:
        """With an `init` estimator the trees are only a part of the model, so none are shown."""
        held = super().__cobblers_contents__()
        init = self._newton().init
        return held if init is None else held._replace(model=None, parts=[init])

    def _boost(
        self,
        backend: Backend,
        targets: TargetSummary,
        seed: int,
        earlier: BoostedModel | None,
        monitor: Monitor | None = None,
    ) -> tuple[BoostedModel, dict[str, Any]]:
        template = self._template()
        model = self._prepare(backend, targets, template, seed, earlier)
        scale = self._reported_scale(len(model.live))

        def attributes(rounds: Rounds) -> dict[str, Any]:
            found = {"estimator_": template, "train_score_": rounds.training_errors * scale}
            if rounds.n_rounds and (self.subsample < 1 or not np.isnan(rounds.bounds).all()):
                losses = np.append(backend.baseline_errors[0], rounds.bounds) * scale
                found["oob_scores_"], found["oob_score_"] = losses[1:], float(losses[-1])
                found["oob_improvement_"] = np.nan_to_num(-np.diff(losses))
            return found

        so_far = model

        def ask_monitor(latest: Rounds) -> bool:
            nonlocal so_far
            assert monitor is not None
            so_far = replace(so_far, rounds=so_far.rounds.followed_by([latest]))
            self._adopt(so_far, attributes(so_far.rounds))
            return bool(monitor(so_far.rounds.n_rounds - 1, self, _variables(backend)))

        stopping = Setback(self.n_iter_no_change, self.tol / scale, monitor and ask_monitor)
        model, reason = self._add_rounds(backend, model, stopping)
        return model, attributes(model.rounds) | {"stop_reason_": reason}

    def _choose_method(
        self, task: Task, targets: TargetSummary, earlier: BoostingMethod | None
    ) -> Newton:
        method = replace(super()._choose_method(task, targets, earlier), tracks_out_of_bag=True)
        if isinstance(earlier, Newton):
            return replace(method, init=earlier.init)
        if self.init is None or len(targets.live) == 1:
            return method
        init = None if isinstance(self.init, str) else fit_initial(self.init, targets.rows, task)
        return replace(method, baseline=np.zeros_like(method.baseline), init=init)

    def _reported_scale(self, n_classes: int) -> float:
        return 2 if self.loss == "log_loss" and n_classes == 2 else 1  # there, the deviance

    def _histogram_options(self, loss: Loss, targets: TargetSummary) -> HistogramOptions:
        return HistogramOptions(min_hessian=0.0, first_order=True)

    def _needs_all_rows(self) -> str | None:
        if ESTIMATOR.accepts(self.init):
            return f"init={self.init!r} is fitted to all rows at once."
        return super()._needs_all_rows()

    def _held_share(self, n_rows: int) -> float:
        return 0.0 if self.n_iter_no_change is None else self.validation_fraction

    def _scores(self, X: Any) -> Floats:
        scores, method = super()._scores(X), self._newton()
        return scores if method.init is None else scores + method.init_scores(X)

    def _staged_scores(self, X: Any) -> Iterator[Floats]:
        stages, method = super()._staged_scores(X), self._newton()
        return stages if method.init is None else map(method.init_scores(X).__add__, stages)

    def _compute_partial_dependence_recursion(self, grid: Any, features: Any) -> Floats:
        if self._newton().init is not None:
            warn_caller("The recursion method leaves out init. Use method='brute' to include it.")
        return super()._compute_partial_dependence_recursion(grid, features)


def _variables(backend: Backend) -> dict[str, Any]:
    assert isinstance(backend, LocalBackend)
    rows, state = backend.parts()[0]
    assert isinstance(state, NewtonState)
    return {
        "X": rows.X,
        "y": rows.y[0].astype(np.promote_types(rows.y.dtype, np.int32)),
        "sample_weight": rows.weights * rows.weight_unit,
        "raw_predictions": state.scores.copy(),
    }


@dataclass(kw_only=True, eq=False, repr=False)
class GradientBoostingClassifier(BoosterClassifier, _Classic):
    """Gradient boosting in which trees split on the gradient, and leaves take a Newton step.

    It has the parameters, attributes and methods of scikit-learn's class, and takes frames with
    strings, categories, datetimes and missing values. These parameters are added.

    Parameters
    ----------
    l2_regularization : float
        Added to each leaf's sum of Hessians, which shrinks the values of small leaves.
    monotonic_cst : list, dict or None
        1 for a feature that the score may only rise with, and -1 for one that it may only fall
        with. A dict gives features by name or position.
    interaction_cst : list of lists, "pairwise", "no_interactions" or None
        The groups of features, by name or position, that may share a branch.
    class_weight : dict, "balanced" or None
        Multiplies the rows' weights.
    n_jobs : int or None
        Threads, by default one. The model does not depend on it.
    """

    loss: str = "log_loss"
    class_weight: Any = None

    allowed_parameters: ClassVar = _PARAMETERS | {
        "loss": CLASS_LOSS,
        "init": NONE | one_of("zero") | _PROBABILISTIC,
        "class_weight": CLASS_WEIGHT,
    }

    def _choose_loss(self, n_classes: int) -> Loss:
        loss = super()._choose_loss(n_classes)
        if isinstance(loss, LogLoss) and n_classes > 2:  # Friedman (2001), equation 32
            return replace(loss, hessian_factor=n_classes / (n_classes - 1))
        return loss


@dataclass(kw_only=True, eq=False, repr=False)
class GradientBoostingRegressor(RegressorMixin, _Classic):  # type: ignore[misc]
    """Gradient boosting of a number. See `GradientBoostingClassifier` for what the two share.

    Parameters
    ----------
    loss : {"squared_error", "absolute_error", "huber", "quantile", "poisson", "gamma", "tweedie"}
        The last three model the log of the mean.
    alpha : float
        The quantile to predict, or the share of the residuals that Huber's loss squares.
    power : float
        Of the Tweedie loss, between 1 (Poisson) and 2 (gamma).
    """

    loss: str = "squared_error"
    alpha: float = 0.9
    power: float = 1.5

    allowed_parameters: ClassVar = _PARAMETERS | {
        "loss": VALUE_LOSS,
        "init": NONE | one_of("zero") | ESTIMATOR,
        "alpha": number(0, 1, "()"),
        "power": POWER,
    }

    def _quantile(self) -> float:
        return float(self.alpha)


# `partial_dependence` offers its recursion method only to what counts as its own class.
sklearn_ensemble.GradientBoostingClassifier.register(GradientBoostingClassifier)
sklearn_ensemble.GradientBoostingRegressor.register(GradientBoostingRegressor)
