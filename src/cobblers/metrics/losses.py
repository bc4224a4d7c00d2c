"""Each row's loss for several candidates at once. For classes, y holds class numbers."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from cobblers.columns.task import Task
from cobblers.kernels.layout import Floats

# From a table [row, candidate, column] and y [row] to the losses [row, candidate].
Loss: TypeAlias = Callable[[Floats, NDArray[Any]], Floats]

# Probabilities are clipped here, so that one zero cannot outweigh everything else.
LEAST_PROBABILITY = 1e-15


def loss_for(task: Task, *, logarithmic: bool = False) -> Loss:
    """Squared error, which for classes is the Brier score; or for classes only, log loss."""
    if not task.classes:
        return squared_error
    return log_loss if logarithmic else brier_loss


def log_loss(table: Floats, y: NDArray[Any]) -> Floats:
    return np.asarray(-np.log(table[np.arange(len(y)), :, y].clip(LEAST_PROBABILITY)))


def brier_loss(table: Floats, y: NDArray[Any]) -> Floats:
    return squared_error(table, np.eye(table.shape[2])[y])


def squared_error(table: Floats, y: NDArray[Any]) -> Floats:
    truth = np.empty_like(table[:, :1], np.float64)  # in the table's memory order
    truth[:] = y.reshape(len(y), 1, -1)
    errors = table - truth
    return np.asarray(np.einsum("rmc,rmc->rm", errors, errors))


def absolute_error(table: Floats, y: NDArray[Any]) -> Floats:
    return np.asarray(np.abs(table[:, :, 0] - y[:, None]))


def relative_error(table: Floats, y: NDArray[Any]) -> Floats:
    """A label of 0 counts as the float64 epsilon, as it does in scikit-learn's MAPE."""
    return np.asarray(absolute_error(table, y) / np.abs(y).clip(np.finfo(float).eps)[:, None])


def squared_log_error(table: Floats, y: NDArray[Any]) -> Floats:
    """A prediction below the least label counts as that label."""
    return squared_error(np.log1p(table.clip(min(y.min(), 0))), np.log1p(y))
