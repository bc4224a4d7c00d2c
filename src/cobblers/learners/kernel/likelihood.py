"""The gradient of a Gaussian process's marginal likelihood, on one batch of rows."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cobblers.kernels.layout import Floats
from cobblers.learners.distances import as_queries, as_references
from cobblers.learners.kernel.cholesky import factorise, invert_from_factor
from cobblers.learners.kernel.function import kernel_parts

_LEAST_NOISE_FOR_FLOAT32 = 5e-4
_TINY = 1e-30


class LikelihoodGradients(NamedTuple):
    """Of twice the log likelihood for each target, with the signal's variance at its best."""

    by_points: Floats  # [row, coordinate]
    by_roughness: float  # by its log odds
    by_noise: float  # by its logarithm
    information: float  # the log of the targets' variance over their leave-one-out error


def float_type(noise: float) -> type[np.floating]:
    """float32 is twice as quick, and its rounding is harmless if the noise is far larger."""
    return np.float32 if noise > _LEAST_NOISE_FOR_FLOAT32 else np.float64


def likelihood_gradients(
    points: NDArray[Any],
    targets: NDArray[Any],
    weights: NDArray[Any],
    roughness: float,
    noise: float,
) -> LikelihoodGradients | None:
    """None if rounding has left the kernel matrix singular."""
    n_rows = len(points)
    gaussian, laplace, distances = kernel_parts(as_queries(points) @ as_references(points))
    gaussian *= 1 - roughness
    laplace *= roughness
    inverse = gaussian + laplace
    inverse.flat[:: n_rows + 1] += noise / weights
    if not factorise(inverse):
        return None
    invert_from_factor(inverse)
    inverse = np.where(np.tri(n_rows, dtype=bool), inverse, inverse.T)

    solved = inverse @ targets
    residuals = solved / inverse.diagonal()[:, None]
    variance, error = (float((weights @ each**2).sum()) + _TINY for each in (targets, residuals))
    solved *= (n_rows / (abs(float(np.vdot(solved, targets))) + _TINY)) ** 0.5
    # The derivative by each entry of the matrix. BLAS is slow at an outer product.
    by_entry = solved * solved.T if solved.shape[1] == 1 else solved @ solved.T.copy()
    by_entry -= inverse
    by_noise = noise * (by_entry.diagonal() / weights).sum()
    rough, smooth = np.vdot(by_entry, laplace), np.vdot(by_entry, gaussian)

    laplace /= distances
    laplace += gaussian
    by_entry *= laplace  # now -2 times the derivative by each squared distance
    by_entry.flat[:: n_rows + 1] = 0
    return LikelihoodGradients(
        2 * (by_entry @ points - by_entry.sum(axis=1)[:, None] * points).astype(np.float64),
        float((1 - roughness) * rough - roughness * smooth),
        float(by_noise),
        max(np.log(variance / error), 0),
    )
