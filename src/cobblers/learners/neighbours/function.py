"""A fitted model of nearest neighbours."""

from dataclasses import dataclass

import numpy as np

from cobblers.base.threads import slices
from cobblers.kernels.layout import Floats, Longs
from cobblers.learners.distances import CELLS_PER_BLOCK
from cobblers.learners.neighbours.search import searcher

NEAREST = 0.05  # keeps the weight of a point at no distance finite
LEAST_RADIUS = 1e-6  # squared; smaller distances are rounding errors


@dataclass(frozen=True, eq=False)
class NeighboursFunction:
    points: Floats  # [point, input], all different
    sums: Floats  # [point, score]: the targets of its rows, or their classes' flags, by weight
    weights: Floats  # [point]
    prior: Floats  # [score]
    smoothing: float  # the prior's weight
    n_neighbors: int  # fewer than the points
    is_logarithm: bool  # for classes

    def scores(self, inputs: Floats) -> Floats:
        values, search = (
            np.empty((len(inputs), len(self.prior))),
            searcher(self.points, len(inputs)),
        )
        for part in slices(len(inputs), max(CELLS_PER_BLOCK // len(self.points), 64)):
            places, squares = search(inputs[part], self.n_neighbors + 1)
            sums, totals = self.totals(places, closeness(squares))
            values[part] = (sums + self.smoothing * self.prior) / (totals + self.smoothing)
        return np.log(values) if self.is_logarithm else values

    def totals(self, places: Longs, factors: Floats) -> tuple[Floats, Floats]:
        """The weighted sum of these points' targets, [row, score], and of their rows, [row, 1]."""
        sums = (factors[:, None] @ self.sums.take(places, axis=0))[:, 0]
        return sums, np.vecdot(factors, self.weights[places])[:, None]


def closeness(squares: Floats) -> Floats:
    """Weights that fall to 0 at the last neighbour, so that the order of ties cannot matter."""
    shares = squares / np.maximum(squares[:, -1:], LEAST_RADIUS)
    return np.asarray((1 - shares) ** 2 / (shares + NEAREST))
