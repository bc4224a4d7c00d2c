"""Rows that a net is judged on, and not trained on."""

import numpy as np

from cobblers.kernels.layout import Floats, Ints
from cobblers.kernels.net.layout import Examples, NetArrays
from cobblers.learners.net.function import outputs
from cobblers.learners.net.shape import NetShape

# A classifier's scores are multiplied by one of these. Judging a net at its best factor keeps
# training from stopping when the net is merely too sure of itself.
FACTORS = 2 ** np.linspace(-1.5, 1.5, 13)
# On a few rows, the best factor is mostly chance. Smoothed labels call for one a little over 1.
_PRIOR = 2 * np.log(FACTORS / 1.2) ** 2


class HeldOut:
    def __init__(self, shape: NetShape, examples: Examples, rows: Ints, weights: Floats) -> None:
        self._shape, self._classify = shape, examples.classify
        self._table, self._targets = examples.table[rows], examples.targets[rows]
        self._weights = weights[rows] / weights[rows].mean()

    def losses(self, net: NetArrays) -> Floats:
        """The loss summed over the rows: for a classifier, one for each of `FACTORS`."""
        scores = outputs(self._shape, net, self._table)
        if not self._classify:
            return np.asarray(((scores - self._targets).T ** 2 * self._weights).sum(axis=1))
        by_class = np.ascontiguousarray(scores.T)
        by_class -= by_class.max(axis=0)
        right = by_class[self._targets[:, 0].astype(np.intp), np.arange(len(scores))]
        scaled = FACTORS.astype(np.float32)[:, None, None] * by_class
        losses = np.log(np.exp(scaled, out=scaled).sum(axis=1)) - FACTORS[:, None] * right
        return np.asarray((losses * self._weights).sum(axis=1) + _PRIOR)
