"""A ridge penalty keeps the slopes in the span of the rows, which in a wide table is smaller."""

import numpy as np
from scipy.linalg import lapack, solve_triangular

from cobblers.kernels.layout import Floats


class RowSpan:
    """An orthonormal basis that is never formed, since a QR takes six times as long.

    It comes from a pivoted Cholesky factor of the rows' products, which leaves out the rows that
    depend on others.
    """

    def __init__(self, inputs: Floats) -> None:
        products = inputs @ inputs.T
        # Each row gets length 1, or beside a huge one the others would pass for rounding errors.
        lengths = np.sqrt(np.where(products.diagonal(), products.diagonal(), 1))
        products /= np.outer(lengths, lengths)
        factor, pivots, rank, _ = lapack.dpstrf(products, lower=True)
        pivots = pivots - 1
        factor = np.tril(factor[:, :rank]) * lengths[pivots, None]
        self._inputs, self._chosen, self._triangle = inputs, pivots[:rank], factor[:rank]
        self.coordinates: Floats = factor[pivots.argsort()]  # [row, direction]

    def slopes(self, by_direction: Floats) -> Floats:
        """From [score, direction] to [score, input]."""
        by_row = np.zeros((len(by_direction), len(self._inputs)))
        by_row[:, self._chosen] = solve_triangular(
            self._triangle, by_direction.T, "T", lower=True
        ).T
        return by_row @ self._inputs
