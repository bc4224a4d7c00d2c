"""The baseline: a model that ignores the features."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cobblers.columns.rows import count_rows
from cobblers.combining.training import Training
from cobblers.kernels.layout import Floats
from cobblers.metrics.scoring import OF_ABSOLUTE_ERRORS, OF_LOGARITHMS
from cobblers.metrics.stand_ins import Predictions


def guess_of(
    training: Training, rows: NDArray[np.intp] | slice = slice(None), *, scoring: str = ""
) -> Floats:
    """These rows' shares of the classes, or the value that suits the score, as a row of a table.

    On a skewed label, a model that learned nothing would beat the mean by some scores.
    """
    task, y, weights = training.task, training.rows.y[0, rows], training.rows.weights[rows]
    if task.classes:
        return np.asarray(np.bincount(y, weights, task.widths[0]) / weights.sum())
    if scoring in OF_LOGARITHMS:
        return np.array([np.expm1(np.average(np.log1p(y.clip(0)), weights=weights))])
    if scoring in OF_ABSOLUTE_ERRORS:
        if "percentage" in scoring:
            weights = weights / np.abs(y).clip(np.finfo(float).eps)
        return np.quantile(y, [0.5], weights=weights, method="inverted_cdf")
    return np.array([y @ weights / weights.sum()])


def guessing(guess: Floats, n_rows: int) -> Predictions:
    """The same prediction for every row."""

    def predict(X: Any) -> Floats:
        return np.tile(guess, (count_rows(X), 1))

    return Predictions(np.tile(guess, (n_rows, 1)), predict=predict)
