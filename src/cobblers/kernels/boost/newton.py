"""LogitBoost's and L2Boost's formulas. Arrays are [column, row], padded to whole vectors."""

import math
from typing import NamedTuple

from cobblers.kernels.jit import kernel, u
from cobblers.kernels.layout import Floats, Floats2D, Ints
from cobblers.kernels.simd import WIDTH, larger, load, splat, store, total, where
from cobblers.kernels.vector_math import LN2, exp, x_log2_x

# A row's Newton step is clipped to this, which limits a wrong label's harm (Friedman et al. 2000).
LONGEST_STEP = 4.0
MIN_HESSIAN = 1e-100


class Gradients(NamedTuple):
    """The ensemble's scores, and what its next members are to fit."""

    y: Floats  # [row]: numeric targets or class numbers
    sample_weight: Floats  # the user's weights; 0 in the padding
    scores: Floats2D  # with two classes, the log odds of class 1
    steps: Floats2D  # -gradient / Hessian
    weights: Floats2D  # sample weight * Hessian


@kernel
def squared_error_gradients(gradients: Gradients) -> float:
    """Set the steps to the residuals, and return the summed squared loss."""
    loss, row = splat(0.0), 0
    while row < len(gradients.y):
        residuals = load(gradients.y, row) - load(gradients.scores, row)
        store(gradients.steps, row, residuals)
        loss += load(gradients.sample_weight, row) * residuals * residuals
        row += WIDTH
    return float(total(loss))


@kernel
def log_loss_gradients(gradients: Gradients) -> float:
    """Set Newton's steps and their weights, and return the summed log loss."""
    n_columns, n_rows = gradients.scores.shape
    is_binary, loss, row = n_columns == 1, splat(0.0), 0
    while row < n_rows:
        # With one column, class 1 must match column 0. `steps` holds the odds on the way.
        labels, sample_weight = (
            load(gradients.y, row) - 1.0 * is_binary,
            load(gradients.sample_weight, row),
        )
        highest, label_score = splat(-math.inf), splat(0.0)
        for column in range(n_columns):
            score = load(gradients.scores, column * n_rows + row)
            highest = larger(highest, score)
            label_score = where(labels == column, score, label_score)
        if is_binary:  # the first class's score is 0, and one of the two odds is 1
            lesser, highest = exp(0.0 - larger(highest, 0.0 - highest)), larger(highest, 0.0)
            store(gradients.steps, row, where(highest > 0.0, 1.0, lesser))
            summed = 1.0 + lesser
        else:
            summed = splat(0.0)
            for column in range(n_columns):
                odds = exp(load(gradients.scores, column * n_rows + row) - highest)
                store(gradients.steps, column * n_rows + row, odds)
                summed += odds
        inverse_sum = 1.0 / summed
        # The first product is ln(summed).
        loss += sample_weight * (x_log2_x(summed) * inverse_sum * LN2 + highest - label_score)
        for column in range(n_columns):
            probabilities = load(gradients.steps, column * n_rows + row) * inverse_sum
            residuals = where(labels == column, 1.0, 0.0) - probabilities
            floor = larger(residuals, 0.0 - residuals) * (1 / LONGEST_STEP)
            hessian = larger(probabilities * (1.0 - probabilities), floor) + MIN_HESSIAN
            store(gradients.steps, column * n_rows + row, residuals / hessian)
            store(gradients.weights, column * n_rows + row, sample_weight * hessian)
        row += WIDTH
    return float(total(loss))


@kernel
def add_member(
    gradients: Gradients, column: int, leaf_values: Floats, leaf_index: Ints, alpha: float
) -> float:
    """Add a member's answers to a column's scores. Return its mean squared error on the steps."""
    scores = gradients.scores[column]
    steps = gradients.steps[column]
    weights = gradients.weights[column]
    error, weight = 0.0, 0.0
    for row in range(len(leaf_index)):
        answer = leaf_values[u(leaf_index[row])]
        scores[row] += answer * alpha
        error += weights[row] * (steps[row] - answer) ** 2
        weight += weights[row]
    return error / weight
