"""Gradient boosting's arrays, which are [column, row] and padded to whole vectors."""

from typing import NamedTuple

from cobblers.kernels.jit import kernel, u
from cobblers.kernels.layout import Floats, Floats2D, Ints

MIN_HESSIAN = 1e-100


class Gradients(NamedTuple):
    """The ensemble's scores, and what its next members are to fit."""

    y: Floats  # [row]: numeric targets or class numbers
    sample_weight: Floats  # the user's weights; 0 in the padding
    scores: Floats2D  # with two classes, the log odds of class 1
    steps: Floats2D  # -gradient / Hessian
    weights: Floats2D  # sample weight * Hessian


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
