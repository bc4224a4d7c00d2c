"""Ridge regression in closed form, with the penalty that has the least leave-one-out error."""

import numpy as np

from cobblers.kernels.layout import Floats
from cobblers.learners.linear.objectives import gram

# Penalties to try, as shares of the largest eigenvalue. Spectra need the smallest.
_SHARES = 10.0 ** np.arange(2, -10.1, -0.25)
_LEAST_SHARE = 1e-13  # below this, an eigenvalue is rounding error
_MOST_SCORED_ROWS = 20_000


def fit_ridge(
    design: Floats, y: Floats, weights: Floats, alpha: float | None
) -> tuple[Floats, float]:
    """The coefficients, [1, input], and alpha, which is chosen if it is None."""
    shares = weights / weights.sum()
    means, mean = design[:-1] @ shares, y @ shares
    centred, deviations = design[:-1] - means[:, None], y - mean
    eigenvalues, vectors = np.linalg.eigh(gram(centred, weights))
    is_real = eigenvalues > max(_LEAST_SHARE * eigenvalues[-1], 1e-24 * weights.sum())
    eigenvalues, vectors = eigenvalues[is_real], vectors[:, is_real]
    moments = centred @ (weights * deviations) @ vectors
    if alpha is None:
        alphas = _SHARES * eigenvalues.max(initial=1e-300)
        rows = np.flatnonzero(weights)
        rows = rows[:: len(rows) // _MOST_SCORED_ROWS + 1]
        rotated, inverses = centred[:, rows].T @ vectors, 1 / np.add.outer(eigenvalues, alphas)
        residuals = deviations[rows, None] - rotated @ (moments[:, None] * inverses)
        leverages = shares[rows, None] + weights[rows, None] * (rotated**2 @ inverses)
        errors = shares[rows] @ (residuals / np.maximum(1 - leverages, 1e-12)) ** 2
        alpha = float(alphas[errors.argmin()])
    slopes = vectors @ (moments / (eigenvalues + alpha))
    return np.append(slopes, mean - slopes @ means)[None], alpha
