"""The outermost estimator of a model from `fit_table`, which turns its scores into decisions."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from cobblers.base.errors import quoted
from cobblers.base.parameters import ESTIMATOR, NONE, check_parameters
from cobblers.columns.header import Header
from cobblers.combining.folds import CV, make_splits
from cobblers.combining.training import Training
from cobblers.decisions.conformal import HeldOut, calibrate_intervals, class_quantiles, floor_of
from cobblers.decisions.rules import THRESHOLD, ClassRule, IntervalRule
from cobblers.kernels.layout import Floats
from cobblers.members.responses import default_method, response_table
from cobblers.trees.fitted import Contents


class _Deciding(MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """Its scores are those of `estimator_`, whose other attributes and methods show through."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or "estimator_" not in vars(self):
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return getattr(self.estimator_, name)

    def _adopt(self, training: Training, fitted: Any) -> None:
        self.estimator_, self._task = fitted, training.task
        self._header = Header.of(training.rows.X)
        self._task.set_fitted_attributes(self._header, self)

    def _table(self, X: Any) -> Floats:
        check_is_fitted(self)
        method = default_method(self.estimator_, self._task)
        return response_table(self.estimator_, method, X, self._task)

    def _out_of_fold(self, training: Training) -> tuple[Training, Floats, NDArray[np.intp]]:
        """The tested rows, their predictions and their folds."""
        splits, task, tables = make_splits(self.cv, training), training.task, []
        for train, test in splits:
            model = training.take(train).fit(self.estimator, is_fold=True)
            X = training.take(test).rows.X
            tables.append(response_table(model, default_method(model, task), X, task))
        folds = np.repeat(np.arange(len(splits)), list(map(len, tables)))
        return training.take(np.concatenate([test for _, test in splits])), np.vstack(tables), folds


@dataclass(eq=False, repr=False)
class DecisionClassifier(ClassifierMixin, _Deciding):  # type: ignore[misc]
    """A classifier with a threshold, and with sets of plausible classes.

    Parameters
    ----------
    estimator : classifier
        The model. Once fitted it is `estimator_`, and its attributes show through.
    threshold : float or None
        Of two classes, `positive` is predicted from this probability on. None gives the likeliest.
    positive : label or None
        By default the second class.
    cv : int, splitter or list of (train, test) pairs
        The folds on which `fit` calibrates the sets. It keeps the threshold as it is given.
    """

    estimator: Any
    threshold: float | None = None
    positive: Any = None
    cv: Any = 5

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None) -> Self:
        """Calibrate the sets on the folds of `cv`, and fit the estimator on all rows."""
        check_parameters(self, {"estimator": ESTIMATOR, "threshold": NONE | THRESHOLD, "cv": CV})
        training = Training.read(X, y, sample_weight, groups, classify=True)
        ClassRule.of(training.task.classes[0], self.positive, self.threshold, None)
        tested, table, _ = self._out_of_fold(training)
        quantiles = class_quantiles(table, tested.rows.y[0], tested.rows.weights)
        return self.adopt(training, training.fit(self.estimator), quantiles)

    def adopt(self, training: Training, fitted: Any, quantiles: Floats) -> Self:
        """Take an estimator that was fitted and calibrated already."""
        self._adopt(training, fitted)
        self._quantiles = quantiles
        return self

    @property
    def rule_(self) -> ClassRule:
        return ClassRule.of(self._task.classes[0], self.positive, self.threshold, self._quantiles)

    def predict_proba(self, X: Any) -> Floats:
        """The estimator's probabilities, which the threshold does not change."""
        return self._table(X)

    def predict(self, X: Any, threshold: float | None = None) -> NDArray[Any]:
        """The classes, by the model's threshold or by another."""
        table = self._table(X)
        return self._task.decode([self.rule_.at(threshold).choices(table)])

    def predict_set(self, X: Any, level: float = 0.9) -> NDArray[np.bool_]:
        """[row, class]: sets that hold the true class for at least `level` of each class's rows."""
        table = self._table(X)
        return self.rule_.sets(table, level)

    def __cobblers_contents__(self) -> Contents:
        check_is_fitted(self)
        title, (positive, threshold, _) = "Predicts the likeliest class", self.rule_
        if threshold is not None:
            label = quoted(str(self.classes_[positive]))
            title = f"Predicts {label} from a probability of {threshold:.3g}"
        return Contents.wrapping(self.estimator_, title)._replace(keeps_scores=True)


@dataclass(eq=False, repr=False)
class IntervalRegressor(RegressorMixin, _Deciding):  # type: ignore[misc]
    """A regressor with prediction intervals, which `fit` calibrates on the folds of `cv`.

    Once fitted, `estimator` is `estimator_`, and its attributes show through.
    """

    estimator: Any
    cv: Any = 5

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None) -> Self:
        """Calibrate the intervals on the folds of `cv`, and fit the estimator on all rows."""
        check_parameters(self, {"estimator": ESTIMATOR, "cv": CV})
        training = Training.read(X, y, sample_weight, groups, classify=False)
        tested, table, folds = self._out_of_fold(training)
        rows = HeldOut(tested.rows.X, tested.rows.y[0], table[:, 0], tested.rows.weights, folds)
        rule, spread, _ = calibrate_intervals(rows, floor_of(training.rows.y[0]))
        return self.adopt(training, training.fit(self.estimator), rule, spread)

    def adopt(self, training: Training, fitted: Any, rule: IntervalRule, spread: Any) -> Self:
        """Take an estimator that was fitted and calibrated already."""
        self._adopt(training, fitted)
        self._knots, self._scales, self._quantiles, self._floor = rule
        self.spread_ = spread
        return self

    @property
    def rule_(self) -> IntervalRule:
        return IntervalRule(self._knots, self._scales, self._quantiles, self._floor)

    def predict(self, X: Any, **options: Any) -> Floats:
        """The estimator's predictions, with any options that it takes."""
        check_is_fitted(self)
        return np.asarray(self.estimator_.predict(X, **options))

    def predict_interval(self, X: Any, level: float = 0.9) -> Floats:
        """[row, lower and upper]: bounds that hold the label for about `level` of the rows."""
        predictions = self._table(X)[:, 0]
        spread = None if self.spread_ is None else self.spread_.predict(X)
        return self.rule_.bounds(predictions, spread, level)

    def __cobblers_contents__(self) -> Contents:
        check_is_fitted(self)
        parts = [part for part in (self.estimator_, self.spread_) if part is not None]
        title = "With intervals from held-out errors"
        return Contents(parts=parts, is_wrapper=True, keeps_scores=True, title=title)
