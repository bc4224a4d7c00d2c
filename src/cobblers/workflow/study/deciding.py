"""Give the chosen model its threshold or its intervals, from its out-of-fold answers."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from cobblers.base.errors import InputError
from cobblers.base.parameters import number
from cobblers.columns.rows import take_rows
from cobblers.combining.training import Training
from cobblers.decisions.conformal import HeldOut, calibrate_intervals, class_quantiles, floor_of
from cobblers.decisions.estimators import DecisionClassifier, IntervalRegressor
from cobblers.kernels.layout import Floats
from cobblers.metrics.scoring import Metric
from cobblers.metrics.thresholds import TUNABLE, Goal, fold_numbers
from cobblers.selection.baseline import guess_of
from cobblers.selection.comparison import Comparison
from cobblers.workflow.decisions import Intervals, Threshold
from cobblers.workflow.study.folds import Fold

_RARE = 0.2  # below this share of the weight, a class is seldom the likeliest
_SHARE, _COST = number(0, 1, "(]"), number(0, ends="()")
_AS_ACCURACY = ("accuracy", "_micro", "recall_weighted")


class Decided(NamedTuple):
    estimator: Any
    choices: NDArray[np.intp] | None = None  # held out, where not simply the likeliest class
    threshold: Threshold | None = None
    intervals: Intervals | None = None


def choose_goal(
    training: Training,
    metric: Metric,
    positive: Any,
    is_named: bool,
    *,
    recall: Any,
    precision: Any,
    cost: Any,
) -> Goal | None:
    """What the threshold is for, or None for the likeliest class.

    `is_named` says that the user chose `positive`. Otherwise a default may be for the other class.
    """
    asked = {"recall": recall, "precision": precision, "cost": cost}
    asked = {kind: value for kind, value in asked.items() if value is not None}
    if len(asked) > 1:
        raise InputError(f"One threshold cannot serve {' and '.join(asked)}. Give only one.")
    if positive is None:
        if asked:
            raise InputError(f"A {next(iter(asked))} needs a label of two classes.")
        return None
    place = training.task.classes[0].tolist().index(positive)
    if cost is not None:
        return Goal("cost", place, costs=_costs(cost))
    for kind, level in asked.items():
        if not _SHARE.accepts(level):
            raise InputError(f"The {kind} must be above 0 and at most 1, not {level!r}.")
        return Goal(kind, place, float(level))
    if metric.name in TUNABLE:
        return Goal(metric.name, place)
    if metric.is_custom or metric.name.endswith(_AS_ACCURACY):
        return None
    shares = guess_of(training)
    if not is_named and metric.positive is None:
        place = int(shares.argmin())
    return Goal("f1", place, is_default=True) if shares[place] < _RARE else None


def _beats_chance(choices: NDArray[np.intp], y: NDArray[Any], weights: Floats) -> bool:
    """Whether the two, each of 0 and 1, go together by more than two standard errors."""
    shares = weights / weights.sum()
    first, second = choices - shares @ choices, y - shares @ y
    variance = (shares @ first**2) * (shares @ second**2) * (shares @ shares)
    return bool(np.ptp(choices) and shares @ (first * second) > 2 * np.sqrt(variance))


def _costs(cost: Any) -> tuple[float, float]:
    try:
        alarm, miss = map(float, cost.split(":") if isinstance(cost, str) else cost)
    except (TypeError, ValueError):
        alarm = miss = np.nan
    if not (_COST.accepts(alarm) and _COST.accepts(miss)):
        raise InputError(
            "The cost must be two numbers above 0, for a false alarm and for a miss, "
            f"such as 1:10. Got {cost!r}."
        )
    return alarm, miss


def decide(
    fitted: Any,
    answers: Floats,
    comparison: Comparison,
    training: Training,
    whole: Fold,
    goal: Goal | None,
    positive: Any,
    given_weights: Floats | None,
    n_jobs: int,
) -> Decided:
    """`answers` are for the comparison's rows, on the scale of the `fitted` model's."""
    tested = np.searchsorted(training.rows.positions, comparison.rows)
    y, weights = training.rows.y[0, tested], training.rows.weights[tested]
    folds = fold_numbers([test for _, test in comparison.splits], comparison.rows)
    if not training.task.classes:
        rows = HeldOut(take_rows(whole.train.rows.X, tested), y, answers[:, 0], weights, folds)
        rule, spread, scales = calibrate_intervals(rows, floor_of(training.rows.y[0]), n_jobs)
        spread = None if spread is None else whole.after_builder(spread)
        regressor = IntervalRegressor(clone(fitted)).adopt(training, fitted, rule, spread)
        return Decided(regressor, intervals=Intervals.of(rows, scales, rule.floor))
    classifier = DecisionClassifier(clone(fitted), positive=positive)
    classifier.adopt(training, fitted, class_quantiles(answers, y, weights))
    if goal is None:
        return Decided(classifier)
    choices = goal.held_out_choices(answers, y, weights, folds)
    if goal.is_default and not _beats_chance(choices, y, weights):
        return Decided(classifier)  # the best F1 would come from flagging every row
    classifier.threshold, is_met = goal.cut(answers, y, weights)
    cells = 2 * (y == goal.positive) + (choices == goal.positive)
    counted = None if given_weights is None else given_weights[comparison.rows]
    _, alarms, missed, caught = np.bincount(cells, counted, 4).tolist()
    threshold = Threshold(
        classifier.threshold, positive, goal, is_met, caught, missed, alarms, counted is not None
    )
    return Decided(classifier, choices, threshold)
