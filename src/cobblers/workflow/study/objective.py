"""Settle what a study is scored by, before any model is fitted."""

from typing import Any

import numpy as np

from cobblers.base.errors import InputError, quoted
from cobblers.base.text import format_number
from cobblers.combining.training import Training
from cobblers.metrics.names import checked_scorer_name
from cobblers.metrics.positive import asked_positive, positive_class
from cobblers.metrics.scoring import Metric
from cobblers.workflow.problem.problem import Problem

_SQUARED_ERRORS = ("r2", "neg_mean_squared_error", "neg_root_mean_squared_error")
_FEW_ROWS, _AMONG_ROWS = 3, 200  # so few that some folds have none of them


def choose_metric(asked: Any, problem: Problem) -> Any:
    """By default a smooth loss, since accuracy tells good models apart mostly by luck."""
    if asked is None or asked == "":
        return "r2" if problem.classes is None else "neg_log_loss"
    return checked_scorer_name(asked, problem.classes)


def outlier_notes(problem: Problem, metric: str) -> list[str]:
    """A note if a few labels decide the score, which then swings from fold to fold."""
    y, weights = problem.y, problem.weights
    if metric not in _SQUARED_ERRORS or problem.classes is not None or len(y) < _AMONG_ROWS:
        return []
    squares = (y - np.average(y, weights=weights)) ** 2 * (1 if weights is None else weights)
    farthest = np.argsort(-squares, kind="stable")[:_FEW_ROWS]
    held = np.cumsum(squares[farthest])
    if not held[-1] > squares.sum() / 2:
        return []
    count = int(np.argmax(held > squares.sum() / 2)) + 1
    cells = ", ".join(
        f"{format_number(y[i])} in row {problem.row_numbers[i]}" for i in farthest[:count]
    )
    note = (
        f"{held[count - 1] / squares.sum():.0%} of the label's variance comes from {cells}, so "
        "scores of squared errors are unsteady. Check such labels, or see --metric mae."
    )
    return [note]


def choose_positive(asked: Any, training: Training) -> Any:
    classes = training.task.classes[0] if training.task.classes else np.empty(0)
    if asked is None:
        return positive_class(classes, training.rows.y[0])
    return asked_positive(classes, asked)


def least_prediction(metric: Metric, training: Training, target: str) -> float | None:
    """Labels that the metric cannot score are refused before any model is fitted."""
    y = training.rows.y[0]
    minimum = metric.least_prediction(y)
    if minimum is not None:
        try:
            metric.score(np.ones((len(y), 1)), y)
        except ValueError as error:
            raise InputError(
                f"The label {quoted(target)} goes down to {y.min():g}, which {metric.name} cannot "
                "score. Choose another metric."
            ) from error
    return minimum
