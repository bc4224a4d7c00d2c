"""LogitBoost's and L2Boost's formulas. Arrays are [column, row], padded to whole vectors."""

import math
from typing import NamedTuple

from cobblers.kernels.grow.criteria import x_log2_x
from cobblers.kernels.jit import kernel, step, u
from cobblers.kernels.layout import Floats, Ints
from cobblers.kernels.simd import (
    WIDTH,
    Lanes,
    larger,
    load,
    power_of_two,
    splat,
    store,
    total,
    where,
)

# No row asks for a longer step, so a wrong label's pull is bounded (Friedman et al. 2000).
LONGEST_STEP = 4.0
LEAST = 1e-100

_LN2 = math.log(2)
_TO_WHOLE = 1.5 * 2.0**52  # adding and subtracting this rounds a number


class Gradients(NamedTuple):
    """The ensemble's standing, and what its next members are to fit."""

    y: Floats  # [row]: amounts or class numbers
    prior: Floats  # the user's weights; 0 in the padding
    scores: Floats  # with two classes, the second's lead
    steps: Floats
    weights: Floats


@step
def _exp(x: Lanes) -> Lanes:
    """For x of at most 0. The C library has no vector exponential."""
    x = larger(x, -700.0)
    whole = (x * (1 / _LN2) + _TO_WHOLE) - _TO_WHOLE
    rest, series = x - whole * _LN2, splat(1.0)
    for term in range(12):
        series = 1.0 + series * (rest * (1.0 / (12 - term)))
    return series * power_of_two(whole)


@kernel
def squared_error_gradients(slope: Gradients) -> float:
    """Set the steps to the residuals, and return the summed squared loss."""
    loss, row = splat(0.0), 0
    while row < len(slope.y):
        residuals = load(slope.y, row) - load(slope.scores, row)
        store(slope.steps, row, residuals)
        loss += load(slope.prior, row) * residuals * residuals
        row += WIDTH
    return float(total(loss))


@kernel
def log_loss_gradients(slope: Gradients) -> float:
    """Set Newton's steps and their weights, and return the summed log loss."""
    n_columns, n_rows = slope.scores.shape
    is_pair, loss, row = n_columns == 1, splat(0.0), 0
    while row < n_rows:
        labels, prior = load(slope.y, row) - 1.0 * is_pair, load(slope.prior, row)
        highest, own_score = splat(-math.inf), splat(0.0)
        for column in range(n_columns):
            score = load(slope.scores, column * n_rows + row)
            highest, own_score = larger(highest, score), where(labels == column, score, own_score)
        if is_pair:  # the first class's score is 0, and one of the two odds is 1
            lesser, highest = _exp(0.0 - larger(highest, 0.0 - highest)), larger(highest, 0.0)
            store(slope.steps, row, where(highest > 0.0, 1.0, lesser))
            summed = 1.0 + lesser
        else:
            summed = splat(0.0)
            for column in range(n_columns):
                odds = _exp(load(slope.scores, column * n_rows + row) - highest)
                store(slope.steps, column * n_rows + row, odds)
                summed += odds
        unit = 1.0 / summed
        loss += prior * (x_log2_x(summed) * unit * _LN2 + highest - own_score)
        for column in range(n_columns):
            shares = load(slope.steps, column * n_rows + row) * unit
            residuals = where(labels == column, 1.0, 0.0) - shares
            least = larger(residuals, 0.0 - residuals) * (1 / LONGEST_STEP)
            curvature = larger(shares * (1.0 - shares), least) + LEAST
            store(slope.steps, column * n_rows + row, residuals / curvature)
            store(slope.weights, column * n_rows + row, prior * curvature)
        row += WIDTH
    return float(total(loss))


@kernel
def add_member(slope: Gradients, column: int, answers: Floats, groups: Ints, alpha: float) -> float:
    """Add a member's answers to a column's scores. Return its mean squared error on the steps."""
    scores, steps, weights = slope.scores[column], slope.steps[column], slope.weights[column]
    error, weight = 0.0, 0.0
    for row in range(len(groups)):
        answer = answers[u(groups[row])]
        scores[row] += answer * alpha
        error += weights[row] * (steps[row] - answer) ** 2
        weight += weights[row]
    return error / weight
