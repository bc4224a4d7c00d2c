"""Minimise a loss with a ridge penalty for many members together, by preconditioned L-BFGS.

The members differ only in their weights, so one Hessian is nearly right for all. A step then
costs two matrix products, and a handful of steps is enough.
"""

from collections import deque

import numpy as np

from cobblers.kernels.layout import Floats
from cobblers.learners.linear.objectives import Objective, gram

MOST_STEPS = 300
SUFFICIENT_DECREASE = 1e-4
JITTER = 1e-9  # of the total weight; it keeps a Hessian invertible
_MEMORY = 10
_STEPS_PER_HESSIAN = 12
_ROWS_PER_COEFFICIENT = 16
_MOST_COUPLED = 512  # coefficients; with more, the classes share one Hessian


def minimise_ridge(
    objective: Objective,
    weights: Floats,
    alpha: float,
    start: Floats,
    tolerance: float,
    inverse: Floats | None = None,
) -> Floats:
    """The coefficients, [member, score, input], with losses within `tolerance` of the least.

    `inverse` is the `inverse_hessian` at the start, if that is known.
    """
    shape = start.shape
    penalties = np.tile(np.append(np.full(shape[2] - 1, alpha), 0), shape[1])

    def evaluate(points: Floats) -> tuple[Floats, Floats]:
        losses, gradients = objective.losses(points.reshape(shape), weights)
        pulls = penalties * points
        values = np.vecdot(losses, weights) + np.vecdot(pulls, points) / 2
        return values, gradients.reshape(points.shape) + pulls

    points, lengths = start.reshape(len(start), -1).copy(), np.ones(len(start))
    values, gradients = evaluate(points)
    history: deque[tuple[Floats, Floats, Floats]] = deque(maxlen=_MEMORY)
    for step in range(1, MOST_STEPS):
        if inverse is None or (len(inverse) == points.shape[1] and step % _STEPS_PER_HESSIAN == 0):
            centre = points.mean(axis=0).reshape(shape[1:])
            inverse = inverse_hessian(objective, centre, weights.mean(axis=0), alpha)
            history.clear()
        directions = _two_loops(gradients, history, inverse)
        decrements = np.vecdot(gradients, directions)
        if not (is_active := decrements > 2 * tolerance).any():
            break
        moves = -(lengths * is_active)[:, None] * directions
        new_values, new_gradients = evaluate(points + moves)
        # The loss is convex, so even a move that is taken back tells of its curvature.
        changes = new_gradients - gradients
        products = np.vecdot(moves, changes)
        history.append((moves, changes, 1 / np.where(products > 1e-300, products, np.inf)))
        is_kept = new_values <= values - SUFFICIENT_DECREASE * lengths * decrements
        points[is_kept] += moves[is_kept]
        values[is_kept], gradients[is_kept] = new_values[is_kept], new_gradients[is_kept]
        lengths = np.where(is_kept, 1, lengths / 3)
    return points.reshape(shape)


def inverse_hessian(
    objective: Objective, coefficients: Floats, weights: Floats, alpha: float
) -> Floats:
    """An estimate of it, for all the coefficients or else for those of any one class."""
    n_scores, n_inputs = coefficients.shape
    if n_scores == 1:
        hessian = objective.hessian(coefficients, weights, np.arange(n_inputs))
    elif coefficients.size > _MOST_COUPLED:
        hessian = gram(objective.design, weights * objective.curvatures(coefficients).mean(axis=0))
    else:
        # Draw rows by their curvature and their rare inputs, and weigh them back.
        squares = objective.design**2
        rarities = 1 / (squares @ weights + 1e-300) @ squares
        chances = weights * objective.curvatures(coefficients).sum(axis=0) * rarities + 1e-300
        chances = np.minimum(chances / chances.sum() * _ROWS_PER_COEFFICIENT * coefficients.size, 1)
        is_drawn = np.random.default_rng(0).random(len(weights)) < chances
        drawn = np.divide(weights, chances, out=np.zeros_like(weights), where=is_drawn)
        hessian = objective.hessian(coefficients, drawn, np.arange(coefficients.size))
    is_slope = np.arange(1, len(hessian) + 1) % n_inputs > 0
    hessian[np.diag_indices_from(hessian)] += alpha * is_slope + JITTER * weights.sum()
    return np.asarray(np.linalg.inv(hessian), np.float64)


def _two_loops(
    gradients: Floats, history: deque[tuple[Floats, Floats, Floats]], inverse: Floats
) -> Floats:
    """Nocedal's recursion for the gradients times the updated inverse Hessian."""
    directions, factors = gradients.copy(), []
    for moves, changes, reciprocals in reversed(history):
        factors.append(reciprocals * np.vecdot(moves, directions))
        directions -= factors[-1][:, None] * changes
    directions = (directions.reshape(-1, len(inverse)) @ inverse).reshape(gradients.shape)
    for (moves, changes, reciprocals), factor in zip(history, reversed(factors), strict=True):
        directions += (factor - reciprocals * np.vecdot(changes, directions))[:, None] * moves
    return directions
