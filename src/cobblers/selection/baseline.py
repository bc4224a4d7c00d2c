"""The baseline: a model that ignores the features."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cobblers.columns.rows import count_rows
from cobblers.combining.training import Training
from cobblers.kernels.layout import Floats
from cobblers.metrics.stand_ins import Predictions


def guess_of(training: Training, rows: NDArray[np.intp] | slice = slice(None)) -> Floats:
    """These rows' shares of the classes, or their mean, as one row of a table."""
    task, y, weights = training.task, training.rows.y[0, rows], training.rows.weights[rows]
    totals = np.bincount(y, weights, task.widths[0]) if task.classes else np.array([y @ weights])
    return np.asarray(totals / weights.sum())


def guessing(guess: Floats, n_rows: int) -> Predictions:
    """The same prediction for every row."""

    def predict(X: Any) -> Floats:
        return np.tile(guess, (count_rows(X), 1))

    return Predictions(np.tile(guess, (n_rows, 1)), predict=predict)
