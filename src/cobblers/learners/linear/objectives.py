"""Losses of linear scores, summed over weighted rows, for several members at once.

The design matrix is [input, row], and its last input is 1. Coefficients are [score, input], after
an axis for the members where there are several.
"""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from cobblers.kernels.layout import Floats, Longs

_LARGEST_EXPONENT = 700.0
_CELLS_PER_BLOCK = 2**19


class Objective:
    n_scores = 1

    def __init__(self, design: Floats) -> None:
        self.design = design

    def losses(self, coefficients: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """Each row's loss, [member, row], and the gradients of their weighted sums."""
        raise NotImplementedError

    def curvatures(self, coefficients: Floats) -> Floats:
        """The second derivative of each row's loss by each score, [score, row]."""
        raise NotImplementedError

    def hessian(self, coefficients: Floats, weights: Floats, places: Longs) -> Floats:
        """For the coefficients at these ascending places in the flattened table."""
        design = self.design if len(places) == len(self.design) else self.design[places]
        return gram(design, weights * self.curvatures(coefficients)[0])


class SquaredObjective(Objective):
    def __init__(self, design: Floats, y: Floats) -> None:
        super().__init__(design)
        self._y = y

    def losses(self, coefficients: Floats, weights: Floats) -> tuple[Floats, Floats]:
        residuals = coefficients[:, 0] @ self.design - self._y
        return residuals**2 / 2, ((residuals * weights) @ self.design.T)[:, None]

    def curvatures(self, coefficients: Floats) -> Floats:
        return np.ones((1, len(self._y)))


class LogisticObjective(Objective):
    def __init__(self, design: Floats, y: NDArray[np.integer]) -> None:
        # With the second class's rows negated, a score is the log odds of a mistake.
        super().__init__(design * (1 - 2 * y))

    def losses(self, coefficients: Floats, weights: Floats) -> tuple[Floats, Floats]:
        scores = coefficients[:, 0] @ self.design
        odds = np.exp(np.minimum(scores, _LARGEST_EXPONENT, out=scores), out=scores)
        totals = odds + 1
        odds /= totals
        odds *= weights
        return np.log(totals, out=totals), (odds @ self.design.T)[:, None]

    def curvatures(self, coefficients: Floats) -> Floats:
        odds = np.exp(-np.abs(coefficients @ self.design))
        return np.asarray(odds / (1 + odds) ** 2)


class SoftmaxObjective(Objective):
    def __init__(self, design: Floats, y: NDArray[np.integer], n_classes: int) -> None:
        super().__init__(design)
        self.n_scores, self._truth = n_classes, y * np.int64(len(y)) + np.arange(len(y))

    def losses(self, coefficients: Floats, weights: Floats) -> tuple[Floats, Floats]:
        scores = self._scores(coefficients)
        by_member = scores.reshape(len(scores), -1)
        true_scores = by_member.take(self._truth, axis=1)
        totals = np.exp(scores, out=scores).sum(axis=1)
        scores *= (weights / totals)[:, None]
        for derivatives, row_weights in zip(by_member, weights, strict=True):
            derivatives[self._truth] -= row_weights
        gradients = scores.reshape(-1, scores.shape[2]) @ self.design.T
        return np.log(totals) - true_scores, gradients.reshape(coefficients.shape)

    def curvatures(self, coefficients: Floats) -> Floats:
        shares = self._probabilities(coefficients)
        return shares * (1 - shares)

    def hessian(self, coefficients: Floats, weights: Floats, places: Longs) -> Floats:
        """A row's Hessian by its scores is diag(p) - pp'."""
        classes, inputs = np.divmod(places, len(self.design))
        starts = np.searchsorted(classes, np.arange(self.n_scores + 1))
        shares, result = self._probabilities(coefficients), np.zeros((len(places), len(places)))
        rows = np.flatnonzero(weights)
        for block in np.array_split(rows, len(rows) * len(places) // _CELLS_PER_BLOCK + 1):
            design = self.design.take(block, axis=1) * np.sqrt(weights[block])
            products = design[inputs]
            for share, (start, stop) in zip(shares[:, block], pairwise(starts), strict=True):
                of_class = products[start:stop]
                scaled = of_class * share
                result[start:stop, start:stop] += scaled @ of_class.T
                of_class[:] = scaled
            result -= products @ products.T
        return result

    def _scores(self, coefficients: Floats) -> Floats:
        """[member, class, row], less each row's largest."""
        scores = coefficients.reshape(-1, len(self.design)) @ self.design
        scores = scores.reshape(len(coefficients), self.n_scores, -1)
        scores -= scores.max(axis=1, keepdims=True)
        return scores

    def _probabilities(self, coefficients: Floats) -> Floats:
        powers = np.exp(self._scores(coefficients[None])[0])
        return np.asarray(powers / powers.sum(axis=0))


def gram(design: Floats, weights: Floats) -> Floats:
    scaled = design * np.sqrt(weights)
    return scaled @ scaled.T
