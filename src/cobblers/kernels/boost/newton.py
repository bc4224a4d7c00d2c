"""LogitBoost's and L2Boost's formulas. Arrays are [column, row], padded to whole vectors."""

import math
from typing import NamedTuple

from cobblers.kernels.jit import kernel, u
from cobblers.kernels.layout import Floats, Floats2D, Ints
from cobblers.kernels.simd import WIDTH, larger, load, splat, store, total, where
from cobblers.kernels.vector_math import LN2, exp, x_log2_x

# No row asks for a longer step, so a wrong label's pull is bounded (Friedman et al. 2000).
LONGEST_STEP = 4.0
LEAST = 1e-100


class Gradients(NamedTuple):
    """The ensemble's scores, and what its next members are to fit."""

    y: Floats  # [row]: numeric targets or class numbers
    prior: Floats  # the user's weights; 0 in the padding
    scores: Floats2D  # with two classes, the second's lead
    steps: Floats2D
    weights: Floats2D


@kernel
def squared_error_gradients(gradients: Gradients) -> float:
    """Set the steps to the residuals, and return the summed squared loss."""
    loss, row = splat(0.0), 0
    while row < len(gradients.y):
        residuals = load(gradients.y, row) - load(gradients.scores, row)
        store(gradients.steps, row, residuals)
        loss += load(gradients.prior, row) * residuals * residuals
        row += WIDTH
    return float(total(loss))


@kernel
def log_loss_gradients(gradients: Gradients) -> float:
    """Set Newton's steps and their weights, and return the summed log loss."""
    n_columns, n_rows = gradients.scores.shape
    is_pair, loss, row = n_columns == 1, splat(0.0), 0
    while row < n_rows:
        labels, prior = load(gradients.y, row) - 1.0 * is_pair, load(gradients.prior, row)
        highest, label_score = splat(-math.inf), splat(0.0)
        for column in range(n_columns):
            score = load(gradients.scores, column * n_rows + row)
            highest = larger(highest, score)
            label_score = where(labels == column, score, label_score)
        if is_pair:  # the first class's score is 0, and one of the two odds is 1
            lesser, highest = exp(0.0 - larger(highest, 0.0 - highest)), larger(highest, 0.0)
            store(gradients.steps, row, where(highest > 0.0, 1.0, lesser))
            summed = 1.0 + lesser
        else:
            summed = splat(0.0)
            for column in range(n_columns):
                odds = exp(load(gradients.scores, column * n_rows + row) - highest)
                store(gradients.steps, column * n_rows + row, odds)
                summed += odds
        unit = 1.0 / summed
        loss += prior * (x_log2_x(summed) * unit * LN2 + highest - label_score)
        for column in range(n_columns):
            shares = load(gradients.steps, column * n_rows + row) * unit
            residuals = where(labels == column, 1.0, 0.0) - shares
            least = larger(residuals, 0.0 - residuals) * (1 / LONGEST_STEP)
            curvature = larger(shares * (1.0 - shares), least) + LEAST
            store(gradients.steps, column * n_rows + row, residuals / curvature)
            store(gradients.weights, column * n_rows + row, prior * curvature)
        row += WIDTH
    return float(total(loss))


@kernel
def add_member(
    gradients: Gradients, column: int, answers: Floats, groups: Ints, alpha: float
) -> float:
    """Add a member's answers to a column's scores. Return its mean squared error on the steps."""
    scores = gradients.scores[column]
    steps = gradients.steps[column]
    weights = gradients.weights[column]
    error, weight = 0.0, 0.0
    for row in range(len(groups)):
        answer = answers[u(groups[row])]
        scores[row] += answer * alpha
        error += weights[row] * (steps[row] - answer) ** 2
        weight += weights[row]
    return error / weight
