"""Carry contributions through a function, such as the link from scores to probabilities."""

from collections.abc import Callable

import numpy as np

from cobblers.base.threads import slices
from cobblers.explanations.quadrature import gauss_legendre
from cobblers.kernels.layout import Floats

_N_POINTS = 12
_STEP = 1e-6  # of finite differences, relative to the inputs
_SHORTEST = 1e-3  # in steps; over a shorter distance, a change in the output is mostly rounding
_MOST_CELLS = 2**20


def carry_through(function: Callable[[Floats], Floats], base: Floats, values: Floats) -> Floats:
    """From values [row, player, input] that add to `base`, to those that add to `function(base)`.

    `function` maps [row, input] to [row, output]. Each contribution is multiplied by its mean
    slope on the straight line from the base to the row. These are the Aumann-Shapley values, and
    with one input they keep the contributions' proportions.
    """
    parts = slices(len(values), _MOST_CELLS // len(base) ** 2)
    return np.concatenate([values[rows] @ _slopes(function, base, values[rows]) for rows in parts])


def _slopes(function: Callable[[Floats], Floats], base: Floats, values: Floats) -> Floats:
    """[row, input, output]"""
    moves, n_inputs = values.sum(axis=1), len(base)
    sizes = (np.abs(base) + np.abs(values).sum(axis=1)).max(axis=1)
    steps = _STEP * np.where(sizes > 1e-100, sizes, 1.0)[:, None, None]

    def outputs(points: Floats) -> Floats:
        return function(points.reshape(-1, n_inputs)).reshape(*points.shape[:2], -1)

    nudges, rises = steps * np.eye(n_inputs), []
    # With one input, the correction below gives the mean slope, unless the row is at the base.
    for point, weight in gauss_legendre(_N_POINTS if n_inputs > 1 else 1).T:
        centres = (base + point * moves)[:, None]
        with np.errstate(invalid="ignore"):  # a nudge may leave the function's domain
            rises.append(weight * (outputs(centres + nudges) - outputs(centres - nudges)))
    slopes = np.nan_to_num(sum(rises) / (2 * steps), posinf=0.0, neginf=0.0)
    # The least change to the slopes that makes the sum exact.
    missed = (function(base + moves) - function(base[None]))[:, None] - moves[:, None] @ slopes
    lengths = moves[:, :, None] / steps
    squared = np.maximum((lengths**2).sum(axis=1, keepdims=True), _SHORTEST**2)
    return np.asarray(slopes + lengths / squared * missed / steps)
