"""Estimators that let a scikit-learn scorer read predictions which exist already."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from cobblers.columns.task import Task
from cobblers.kernels.layout import Floats

_TINY, _EPSILON = np.finfo(float).tiny, np.finfo(float).eps


@dataclass(frozen=True, eq=False)
class Predictions:
    """One model's predictions for some rows."""

    table: Floats  # [row, class or output]
    choices: NDArray[np.intp] | None = None  # class numbers, where not simply the likeliest
    estimator: Any = None  # the fitted model, if it is at hand
    predict: Callable[[Any], Floats] | None = None  # gives the table for any other rows


@dataclass(frozen=True)
class NoFeatures:
    """The X of a scorer where only predictions are known. Reading it is an error that says so."""

    n_rows: int

    def __len__(self) -> int:
        return self.n_rows

    def __getitem__(self, key: Any) -> NoReturn:
        raise ValueError("The scorer reads the features, so pass them as X.")


def stand_in(
    task: Task, X: Any, predictions: Predictions, *, with_decisions: bool = True
) -> "_StandIn":
    """An estimator that gives these predictions for this X."""
    if not task.classes:
        return _Regressor(task, X, predictions)
    return (_DecidingClassifier if with_decisions else _Classifier)(task, X, predictions)


class _StandIn(BaseEstimator):  # type: ignore[misc]
    def __init__(self, task: Task, X: Any, predictions: Predictions) -> None:
        self.task, self.X, self.predictions = task, X, predictions

    def predict(self, X: Any) -> Any:
        if X is self.X and self.predictions.choices is not None:
            return self.task.decode([self.predictions.choices])
        return self.task.predictions(self._table(X))

    def _table(self, X: Any) -> Floats:
        if X is self.X:
            return self.predictions.table
        if self.predictions.predict is None:
            raise ValueError(
                "Only the predictions for the scorer's own X are known. Predict for X as it is "
                "given, and then pick rows."
            )
        return self.predictions.predict(X)


class _Regressor(RegressorMixin, _StandIn):  # type: ignore[misc]
    pass


class _Classifier(ClassifierMixin, _StandIn):  # type: ignore[misc]
    @property
    def classes_(self) -> Any:
        return self.task.classes[0] if self.task.n_outputs == 1 else self.task.classes

    def predict_proba(self, X: Any) -> Any:
        return self.task.probabilities(self._table(X))


class _DecidingClassifier(_Classifier):
    def decision_function(self, X: Any) -> Floats:
        """The log odds of the second of two classes, or else each class's log probability."""
        shares = self._table(X).clip(_TINY, 1 - _EPSILON)
        if self.task.widths == [2] * self.task.n_outputs:
            odds = logit(shares[:, 1::2])
            return np.asarray(odds[:, 0] if self.task.n_outputs == 1 else odds)
        return np.asarray(np.log(shares))
