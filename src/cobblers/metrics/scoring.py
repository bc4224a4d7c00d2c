"""Apply any scikit-learn scorer to predictions that exist already."""

import warnings
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context, metrics

from cobblers.base.errors import quoted
from cobblers.columns.rows import take_rows
from cobblers.columns.task import Task
from cobblers.kernels.layout import Floats
from cobblers.metrics.names import known_scoring
from cobblers.metrics.positive import named_class, positive_class
from cobblers.metrics.stand_ins import NoFeatures, Predictions, stand_in
from cobblers.metrics.thresholds import Goal

CUSTOM = "score"  # the name of a scorer that was given as an object
# What a scorer raises for predictions outside its domain, or for a model of another kind.
SCORING_ERRORS = (ValueError, ArithmeticError, AttributeError)

# Scores that are about one of two classes, the positive one.
_ONE_SIDED = (
    "average_precision",
    "f1",
    "jaccard",
    "neg_negative_likelihood_ratio",
    "positive_likelihood_ratio",
    "precision",
    "recall",
)
_MEANS_OVER_ROWS = ("accuracy", "neg_log_loss", "neg_brier_score", "top_k_accuracy")
_OF_PROBABILITIES = ("roc_auc", "average_precision", "neg_", "d2_", "top_k")  # how names start
OF_LOGARITHMS = ("neg_mean_squared_log_error", "neg_root_mean_squared_log_error")
OF_ABSOLUTE_ERRORS = (
    "neg_mean_absolute_error",
    "neg_median_absolute_error",
    "neg_mean_absolute_percentage_error",
    "d2_absolute_error_score",
)
_OF_POSITIVE_TARGETS = ("neg_mean_poisson_deviance", "neg_mean_gamma_deviance")
_LEAST_SHARE_OF_THE_MEAN = 0.01
_EPSILON = np.finfo(np.float64).eps  # at which scikit-learn clips probabilities


def score_label(name: str, positive: Any) -> str:
    """A score's name, with the class that it is about if there is one."""
    return name if positive is None else f"{name} of {quoted(str(positive))}"


@dataclass(frozen=True, eq=False)
class Metric:
    """A scorer, bound to a task, that scores tables of predictions. Higher is better."""

    name: str
    scorer: Any
    task: Task
    positive: Any = None  # the class that a one-sided score is about
    goal: Goal | None = None  # for which a leaderboard gives each candidate its own threshold

    @classmethod
    def of(
        cls,
        scoring: Any,
        task: Task,
        y: NDArray[Any] | None = None,
        *,
        for_classes: str = "accuracy",
        positive: Any = None,
    ) -> Self:
        """A one-sided score needs `positive`, or the class numbers `y` to choose it by."""
        if isinstance(scoring, cls):
            return scoring
        if scoring is None:
            scoring = for_classes if task.classes else "r2"
        if not isinstance(scoring, str) and not callable(scoring):
            raise ValueError(f"scoring must be one scorer or its name. Got {scoring!r} instead.")
        scoring = known_scoring(scoring, task.widths)
        scorer, classes = metrics.get_scorer(scoring), task.classes[0] if task.classes else None
        if not isinstance(scoring, str):
            # scikit-learn has no public way to ask a scorer for its pos_label.
            label = getattr(scorer, "_get_pos_label", lambda: None)()
            is_two_classes = task.widths == [2] and label is not None
            return cls(
                CUSTOM, scorer, task, named_class(classes, label) if is_two_classes else None
            )
        if classes is None or scoring not in _ONE_SIDED:
            return cls(scoring, scorer, task)
        if positive is None and y is not None:
            positive = positive_class(classes, y)
        return cls(scoring, scorer, task, positive)

    @property
    def label(self) -> str:
        return score_label(self.name, self.positive)

    @property
    def is_custom(self) -> bool:
        """Whether the scorer is the user's, and so may look at X and at the estimator."""
        return self.name == CUSTOM

    def deciding_by(self, goal: Goal | None) -> Self:
        """With a goal for the threshold, if the score is one of predicted classes."""
        is_of_classes = "likelihood" in self.name or not self.name.startswith(_OF_PROBABILITIES)
        return replace(self, goal=goal) if is_of_classes and not self.is_custom else self

    @property
    def needs_every_class(self) -> bool:
        """Whether a fold that lacks a class may have no score, or a false one such as 0."""
        return bool(self.task.classes) and self.name not in _MEANS_OVER_ROWS

    @property
    def can_pool_folds(self) -> bool:
        """Whether it sets errors against the spread of y, so that folds can be scored as one."""
        return self.name in ("r2", "d2_absolute_error_score")

    def least_prediction(self, y: Floats) -> float | None:
        """Where to clip predictions of this target, if the metric cannot score low ones."""
        least = float(y.min())
        if self.name in OF_LOGARITHMS:
            return min(least, 0.0)
        if self.name in _OF_POSITIVE_TARGETS:
            return least if least > 0 else _LEAST_SHARE_OF_THE_MEAN * float(y.mean())
        return None

    def score(
        self,
        predicted: Predictions | Floats,
        y: NDArray[Any],
        weights: Floats | None = None,
        X: Any = None,
    ) -> float:
        """The score for class numbers or values `y`; NaN if these rows are too few for it."""
        if len(y) == 0:
            return np.nan
        predicted = predicted if isinstance(predicted, Predictions) else Predictions(predicted)
        table = predicted.table
        # scikit-learn's checks of the input take far longer than these usual scores do.
        if self.name == "accuracy" and self.task.classes:
            return float(np.average(_choices(predicted) == y, weights=weights))
        if self.name == "neg_log_loss" and table.shape[1] > 1:
            return float(
                np.average(
                    np.log(table[np.arange(len(y)), y].clip(_EPSILON, 1 - _EPSILON)),
                    weights=weights,
                )
            )
        if self.name == "roc_auc" and table.shape[1] == 2 and y.min() < y.max():
            return _area_under_roc(table[:, 1], y, np.ones(len(y)) if weights is None else weights)
        if self.name == "r2" and not self.task.classes and (y != y[0]).any():
            spread = np.average((y - np.average(y, weights=weights)) ** 2, weights=weights)
            error = np.average((y - table[:, 0]) ** 2, weights=weights)
            if spread > 0 and np.isfinite(error):
                return float(1 - error / spread)
        with warnings.catch_warnings(), config_context(enable_metadata_routing=False):
            warnings.simplefilter("ignore")  # a part of the rows may well lack a class
            try:
                return self._apply(predicted, y, weights, X)
            except ValueError:
                absent = np.setdiff1d(np.arange(table.shape[1]), y)
                if not self.task.classes or len(absent) == 0:
                    raise
            # Log loss and its kind learn the classes from y, so show them some rows of no weight.
            weights = np.append(
                np.ones(len(y)) if weights is None else weights, np.zeros(len(absent))
            )
            padded = Predictions(
                np.vstack([table, np.eye(table.shape[1])[absent]]),
                np.append(_choices(predicted), absent),
            )
            X = None if X is None else take_rows(X, np.arange(len(weights)) % len(y))
            try:
                return self._apply(padded, np.append(y, absent), weights, X)
            except (TypeError, ValueError):
                return np.nan

    def _apply(
        self, predicted: Predictions, y: NDArray[Any], weights: Floats | None, X: Any
    ) -> float:
        task, X = self.task, NoFeatures(len(y)) if X is None else X
        options = {} if weights is None else {"sample_weight": weights}
        if task.classes and not self.is_custom:
            task, predicted, y = self._numbered(predicted, y)
        labels = task.decode([y])
        if self.is_custom and _knows_the_classes(predicted.estimator, task):
            with suppress(AttributeError):  # the stand-in has every method that predicts
                return float(self.scorer(predicted.estimator, X, labels, **options))
        # AUC would prefer decisions, in which close probabilities can round to a tie.
        estimator = stand_in(task, X, predicted, with_decisions=self.is_custom)
        return float(self.scorer(estimator, X, labels, **options))

    def _numbered(
        self, predicted: Predictions, y: NDArray[Any]
    ) -> tuple[Task, Predictions, NDArray[Any]]:
        """With classes from 0, as named scorers expect them: the positive one is 1."""
        if self.positive is None:
            return Task([np.arange(self.task.widths[0])]), predicted, y
        place = self.task.classes[0].tolist().index(self.positive)
        shares, choices = predicted.table[:, place], 1 * (_choices(predicted) == place)
        two_sided = replace(predicted, table=np.column_stack([1 - shares, shares]), choices=choices)
        return Task([np.arange(2)]), two_sided, 1 * (y == place)


def _area_under_roc(scores: Floats, y: NDArray[Any], weights: Floats) -> float:
    """The chance that a row of class 1 outscores one of class 0. A tie counts half."""
    ranks = np.unique(scores, return_inverse=True)[1]
    ones, zeros = np.bincount(ranks, weights * y), np.bincount(ranks, weights * (1 - y))
    return float(ones @ (zeros.cumsum() - zeros / 2) / (ones.sum() * zeros.sum()))


def _choices(predicted: Predictions) -> NDArray[np.intp]:
    return predicted.table.argmax(axis=1) if predicted.choices is None else predicted.choices


def _knows_the_classes(estimator: Any, task: Task) -> bool:
    if estimator is None or not task.classes:
        return estimator is not None
    return np.array_equal(getattr(estimator, "classes_", ()), task.classes[0])
