"""Huber's loss: squared for small residuals and linear for outliers (Friedman 2001)."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from cobblers.boosting.losses.base import Loss
from cobblers.boosting.losses.quantile import group_quantiles, one_group, target_quantile
from cobblers.boosting.protocol import TargetSummary
from cobblers.kernels.boost.newton import Gradients
from cobblers.kernels.boost.quantiles import Groups, add_clipped_means
from cobblers.kernels.boost.regression_losses import huber_steps
from cobblers.kernels.layout import Floats


@dataclass(frozen=True)
class HuberLoss(Loss):
    quantile: float  # of the residuals' sizes, which is each round's `delta`
    delta: float = math.inf  # where the loss turns linear

    name = "huber"
    has_constant_hessian = refits_leaves = True

    def baseline(self, targets: TargetSummary) -> Floats:
        return target_quantile(targets, 0.5)

    def for_round(self, arrays: Gradients, n_rows: int, scratch: Floats) -> Self:
        sizes = one_group(arrays.y[:n_rows], arrays.sample_weight[:n_rows], scratch)
        residuals = sizes.values[:n_rows]
        np.abs(np.subtract(residuals, arrays.scores[0, :n_rows], out=residuals), out=residuals)
        return replace(self, delta=float(group_quantiles(sizes, self.quantile)[0]))

    def set_newton_steps(self, arrays: Gradients, start: int, stop: int) -> float:
        return huber_steps(arrays, start, stop, self.delta)

    def leaf_values(self, residuals: Groups, scratch: Floats) -> Floats:
        """One step from the median towards the minimum."""
        size = residuals.ends[-1]  # another thread may be using the rest
        scratch[0, :size], scratch[1, :size] = residuals.values[:size], residuals.weights[:size]
        values = group_quantiles(Groups(scratch[0], scratch[1], residuals.ends), 0.5)
        add_clipped_means(residuals, self.delta, values)
        return values
