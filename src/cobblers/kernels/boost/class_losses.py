"""Newton steps for class labels. The kernels are called as those in `regression_losses` are."""

import math

from cobblers.kernels.boost.newton import MIN_HESSIAN, Gradients
from cobblers.kernels.boost.regression_losses import bounded_exp
from cobblers.kernels.jit import kernel, step
from cobblers.kernels.simd import (
    WIDTH,
    Lanes,
    bits,
    larger,
    load,
    smaller,
    splat,
    store,
    total,
    where,
)
from cobblers.kernels.vector_math import LN2, exp, x_log2_x

_EVERY_LANE = 2**WIDTH - 1
_ROWS_PER_PRODUCT = 512 * WIDTH  # a product of 512 numbers of at least a half cannot underflow


@step
def _log(x: Lanes) -> Lanes:
    return x_log2_x(x) * LN2 / x


@kernel
def binary_log_loss_steps(gradients: Gradients, start: int, stop: int, longest: float) -> float:
    """A row's Hessian is raised until its step is no longer than `longest`."""
    loss = splat(0.0)
    for first in range(start, stop, _ROWS_PER_PRODUCT):
        product = splat(1.0)
        for row in range(first, min(first + _ROWS_PER_PRODUCT, stop), WIDTH):
            signs = load(gradients.y, row) * 2.0 - 1.0
            sample_weight = load(gradients.sample_weight, row)
            log_odds_against = 0.0 - signs * load(gradients.scores, row)
            odds_against = bounded_exp(log_odds_against)
            right = 1.0 / (1.0 + odds_against)
            wrong = odds_against * right
            store(gradients.steps, row, signs * smaller(1.0 + odds_against, longest))
            hessian = wrong * larger(right, 1.0 / longest) + MIN_HESSIAN
            store(gradients.weights, row, sample_weight * hessian)
            # The loss is this, less the log of the likelier class's probability. Unweighted rows
            # share one logarithm, which would otherwise take half the time.
            loss += sample_weight * larger(log_odds_against, 0.0)
            if bits(sample_weight == 1.0) == _EVERY_LANE:
                product *= larger(right, wrong)
            else:
                loss -= sample_weight * _log(larger(right, wrong))
        loss -= _log(product)
    return float(total(loss))


@kernel
def multiclass_log_loss_steps(
    gradients: Gradients, start: int, stop: int, longest: float, hessian_factor: float
) -> float:
    """Each class has its own step, from the diagonal of the Hessian."""
    (n_columns, n_rows), loss = gradients.scores.shape, splat(0.0)
    for row in range(start, stop, WIDTH):
        labels, sample_weight = load(gradients.y, row), load(gradients.sample_weight, row)
        highest, label_score, summed = splat(-math.inf), splat(0.0), splat(0.0)
        for column in range(n_columns):
            score = load(gradients.scores, column * n_rows + row)
            highest = larger(highest, score)
            label_score = where(labels == column, score, label_score)
        for column in range(n_columns):  # `steps` holds the odds on the way
            odds = exp(load(gradients.scores, column * n_rows + row) - highest)
            store(gradients.steps, column * n_rows + row, odds)
            summed += odds
        inverse_sum = 1.0 / summed
        # The first product is ln(summed).
        loss += sample_weight * (x_log2_x(summed) * inverse_sum * LN2 + highest - label_score)
        for column in range(n_columns):
            probabilities = load(gradients.steps, column * n_rows + row) * inverse_sum
            residuals = where(labels == column, 1.0, 0.0) - probabilities
            floor = larger(residuals, 0.0 - residuals) * (1 / longest)
            curvature = probabilities * (1.0 - probabilities) * hessian_factor
            hessian = larger(curvature, floor) + MIN_HESSIAN
            store(gradients.steps, column * n_rows + row, residuals / hessian)
            store(gradients.weights, column * n_rows + row, sample_weight * hessian)
    return float(total(loss))


@kernel
def exponential_loss_steps(gradients: Gradients, start: int, stop: int) -> float:
    """The loss is its own Hessian, so every step is 1 or -1."""
    loss = splat(0.0)
    for row in range(start, stop, WIDTH):
        signs = load(gradients.y, row) * 2.0 - 1.0
        losses = bounded_exp(0.0 - signs * load(gradients.scores, row))
        weights = load(gradients.sample_weight, row) * losses
        store(gradients.steps, row, signs)
        store(gradients.weights, row, weights)
        loss += weights
    return float(total(loss))
