"""Gauss-Legendre quadrature."""

from functools import cache

import numpy as np

from cobblers.kernels.layout import Floats


@cache
def gauss_legendre(n_points: int) -> Floats:
    """The points and the weights for [0, 1]."""
    points, weights = np.polynomial.legendre.leggauss(n_points)
    return np.array([(points + 1) / 2, weights / 2])
