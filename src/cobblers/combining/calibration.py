"""Temperature scaling: sharpen or soften probabilities, without changing which is highest."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin
from sklearn.utils.validation import check_is_fitted

from cobblers.base.parameters import ESTIMATOR, check_parameters
from cobblers.columns.header import Header
from cobblers.combining.rules import TEMPERATURE, smooth_logs, tempered
from cobblers.combining.training import Training
from cobblers.kernels.layout import Floats
from cobblers.members.probabilities import as_probabilities, probability_method
from cobblers.members.responses import response_table
from cobblers.trees.fitted import Contents

_LOG_TEMPERATURES = (-4.0, 6.0)


def best_temperature(probabilities: Floats, y: NDArray[Any], weights: Floats) -> float:
    """The temperature with the least log loss. y holds class numbers."""
    logs, rows = smooth_logs(probabilities), np.arange(len(y))

    def loss(log_temperature: float) -> float:
        return float(-weights @ log_softmax(logs / np.exp(log_temperature), axis=1)[rows, y])

    best = minimize_scalar(loss, bounds=_LOG_TEMPERATURES, options={"xatol": 1e-3})
    return float(np.exp(best.x))


@dataclass(eq=False, repr=False)
class TemperedClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier whose probabilities are softened by a temperature above 1, or sharpened.

    Unlike `CalibratedClassifierCV`, it takes a temperature that was learned from out-of-fold
    predictions that exist already, and so fits its estimator only once. Where that has no
    probabilities, the softmax of its decision function stands in.
    """

    estimator: Any
    temperature: float = 1.0

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None) -> Self:
        check_parameters(self, {"estimator": ESTIMATOR, "temperature": TEMPERATURE})
        training = Training.read(X, y, sample_weight, groups, classify=True)
        return self.adopt(training, training.fit(self.estimator))

    def adopt(self, training: Training, fitted: Any) -> Self:
        """Take an estimator that was fitted already."""
        self.estimator_, self._task, self._header = (
            fitted,
            training.task,
            Header.of(training.rows.X),
        )
        self._task.set_fitted_attributes(self._header, self)
        return self

    def predict_proba(self, X: Any) -> Floats:
        check_is_fitted(self)
        method = probability_method(self.estimator_, self._task)
        table = response_table(self.estimator_, method, X, self._task)
        return tempered(as_probabilities(table, method), self.temperature)

    def predict(self, X: Any) -> NDArray[Any]:
        probabilities = self.predict_proba(X)
        return self._task.predictions(probabilities)

    def __cobblers_contents__(self) -> Contents:
        check_is_fitted(self)
        title = f"Calibrated with a temperature of {self.temperature:.3g}"
        return Contents.wrapping(self.estimator_, title)
