"""A regressor whose predictions have a lower limit."""

from dataclasses import dataclass
from typing import Any, Self

from sklearn.base import BaseEstimator, MetaEstimatorMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from cobblers.base.parameters import ESTIMATOR, check_parameters
from cobblers.combining.rules import MINIMUM, clipped
from cobblers.combining.training import Training
from cobblers.kernels.layout import Floats
from cobblers.trees.fitted import Contents


@dataclass(eq=False, repr=False)
class ClippedRegressor(RegressorMixin, MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """Predicts at least `minimum`, as metrics such as RMSLE and the Poisson deviance require."""

    estimator: Any
    minimum: float = 0.0

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None) -> Self:
        check_parameters(self, {"estimator": ESTIMATOR, "minimum": MINIMUM})
        training = Training.read(X, y, sample_weight, groups, classify=False)
        self.estimator_ = training.fit(self.estimator)
        return self

    def predict(self, X: Any) -> Floats:
        check_is_fitted(self)
        return clipped(self.estimator_.predict(X), self.minimum)

    def __cobblers_contents__(self) -> Contents:
        check_is_fitted(self)
        return Contents.wrapping(self.estimator_, f"Clipped to predict at least {self.minimum:.4g}")

    @property
    def n_features_in_(self) -> int:
        return int(self.estimator_.n_features_in_)

    @property
    def feature_names_in_(self) -> Any:
        return self.estimator_.feature_names_in_
