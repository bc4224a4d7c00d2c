"""Minimise a loss with a lasso penalty, by proximal Newton steps on a working set."""

import numpy as np

from cobblers.kernels.lasso import descend_coordinates
from cobblers.kernels.layout import Floats
from cobblers.learners.linear.lbfgs import JITTER, MOST_STEPS, SUFFICIENT_DECREASE
from cobblers.learners.linear.objectives import Objective

_FEWEST_ENTRANTS = 100
_WORK_PER_CALL = 2 * 10**8  # multiplications
_MOST_SWEEPS = 2000
_MOST_HALVINGS = 30


def minimise_lasso(
    objective: Objective, weights: Floats, alpha: float, start: Floats, tolerance: float
) -> Floats:
    """As `minimise_ridge`, but one member at a time, since each has its own zeros."""
    pairs = zip(weights, start, strict=True)
    return np.array([_minimise(objective, row, alpha, first, tolerance) for row, first in pairs])


def _minimise(
    objective: Objective, weights: Floats, alpha: float, start: Floats, tolerance: float
) -> Floats:
    shape = start.shape
    penalties = np.tile(np.append(np.full(shape[1] - 1, alpha), 0), shape[0])

    def evaluate(point: Floats) -> tuple[float, Floats]:
        losses, gradients = objective.losses(point.reshape(1, *shape), weights[None])
        return losses[0] @ weights + penalties @ np.abs(point), gradients.ravel()

    point = start.flatten()
    value, gradient = evaluate(point)
    for _ in range(MOST_STEPS):
        # The coefficients in use, and at most as many again of those that most want to be.
        urges = np.where((point != 0) | (penalties == 0), np.inf, np.abs(gradient) - penalties)
        size = min((urges > 0).sum(), 2 * np.isinf(urges).sum() + _FEWEST_ENTRANTS)
        places = np.sort(np.argsort(-urges, kind="stable")[:size])
        hessian = objective.hessian(point.reshape(shape), weights, places)
        hessian.flat[:: size + 1] += JITTER * weights.sum()
        target, moved = point.copy(), point[places]
        n_sweeps = min(_WORK_PER_CALL // int(size) ** 2 + 1, _MOST_SWEEPS)
        descend_coordinates(
            hessian, gradient[places], penalties[places], moved, tolerance / 100, n_sweeps
        )
        target[places] = moved
        decrement = gradient @ (point - target) + penalties @ (np.abs(point) - np.abs(target))
        if decrement <= 2 * tolerance:
            break
        for halvings in range(_MOST_HALVINGS):
            new_value, new_gradient = evaluate(target)
            if new_value <= value - SUFFICIENT_DECREASE * decrement / 2**halvings:
                break
            target = (point + target) / 2
        else:
            break
        point, value, gradient = target, new_value, new_gradient
    return point.reshape(shape)
