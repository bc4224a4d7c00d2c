"""The LogitBoost and L2Boost estimators."""

from dataclasses import dataclass
from typing import Any, ClassVar

from sklearn.base import RegressorMixin

from cobblers.base.parameters import CLASS_WEIGHT, number
from cobblers.boosting.losses.base import Loss
from cobblers.boosting.losses.log_loss import LogLoss
from cobblers.boosting.losses.squared_error import SquaredError
from cobblers.boosting.newton import Newton
from cobblers.boosting.protocol import BoostingMethod, TargetSummary
from cobblers.boosting.stagewise import STAGEWISE_PARAMETERS, Stagewise, StagewiseClassifier
from cobblers.columns.task import Task
from cobblers.trees.estimators import DecisionTreeRegressor
from cobblers.trees.settings import HistogramOptions

_SHARED = STAGEWISE_PARAMETERS | {"subsample": number(0, 1, "(]")}


@dataclass(kw_only=True, eq=False, repr=False)
class _NewtonBoosting(Stagewise):
    n_estimators: int = 100
    learning_rate: float = 0.1
    subsample: float = 1.0

    _loss: ClassVar[Loss]

    def _default_estimator(self, n_rows: int) -> Any:
        # With leaves of 20 rows, a classroom example could not be split at all.
        min_leaf = min(max((n_rows - 40) // 6, 1), 20)
        return DecisionTreeRegressor(max_leaf_nodes=31, min_samples_leaf=min_leaf)

    def _choose_method(
        self, task: Task, targets: TargetSummary, earlier: BoostingMethod | None
    ) -> BoostingMethod:
        loss, n_classes = self._loss, len(targets.class_totals)
        baseline = earlier.baseline if isinstance(earlier, Newton) else loss.baseline(targets)
        rate = float(self.learning_rate)
        # Steps are clipped, so leaves need no least Hessian.
        histograms = HistogramOptions(min_hessian=0.0) if self.estimator is None else None
        return Newton(baseline, loss, n_classes, rate, self.subsample, histograms)


@dataclass(kw_only=True, eq=False, repr=False)
class LogitBoostClassifier(_NewtonBoosting, StagewiseClassifier):
    """Boosting under log loss, which wrong labels cannot dominate as they do AdaBoost's.

    The other parameters and the attributes are those of `AdaBoostClassifier`. Training and
    validation errors are log losses. With more than two classes, a round has a member for each.

    Parameters
    ----------
    estimator : regressor or None
        Fitted to each Newton step. By default a tree of 31 leaves of at least 20 rows, or fewer
        on tables under 160 rows.
    subsample : float
        The share of the rows, drawn without replacement, that each round sees.
    """

    _loss = LogLoss()
    allowed_parameters: ClassVar = _SHARED | {"class_weight": CLASS_WEIGHT}


@dataclass(kw_only=True, eq=False, repr=False)
class L2BoostRegressor(RegressorMixin, _NewtonBoosting):  # type: ignore[misc]
    """Boosting under squared loss: each member is fitted to the residuals.

    The parameters and attributes are those of `LogitBoostClassifier`. Training and validation
    errors are mean squared errors.
    """

    _loss = SquaredError()
    allowed_parameters: ClassVar = _SHARED
