"""The pinball loss, whose minimum is a quantile."""

from dataclasses import dataclass

import numpy as np

from cobblers.boosting.losses.base import Loss
from cobblers.boosting.protocol import TargetSummary
from cobblers.kernels.boost.newton import Gradients
from cobblers.kernels.boost.quantiles import Groups, select_quantiles
from cobblers.kernels.boost.regression_losses import pinball_steps
from cobblers.kernels.layout import Floats
from cobblers.kernels.simd import WIDTH


@dataclass(frozen=True)
class QuantileLoss(Loss):
    quantile: float

    name = "quantile"
    has_constant_hessian = refits_leaves = True

    def baseline(self, targets: TargetSummary) -> Floats:
        return target_quantile(targets, self.quantile)

    def set_newton_steps(self, arrays: Gradients, start: int, stop: int) -> float:
        return pinball_steps(arrays, start, stop, self.quantile, self.quantile - 1)

    def leaf_values(self, residuals: Groups) -> Floats:
        return group_quantiles(residuals, self.quantile)


def group_quantiles(groups: Groups, quantile: float) -> Floats:
    """Each group's weighted quantile. The groups are overwritten."""
    found = np.empty(len(groups.ends))
    select_quantiles(groups, quantile, found)
    return found


def empty_groups(n_values: int, n_groups: int) -> Groups:
    values, weights = np.empty((2, n_values + WIDTH))
    return Groups(values, weights, np.zeros(n_groups, np.int64))


def one_group(values: Floats, weights: Floats) -> Groups:
    group, size = empty_groups(len(values), 1), len(values)
    group.values[:size], group.weights[:size], group.ends[0] = values, weights, size
    return group


def target_quantile(targets: TargetSummary, quantile: float) -> Floats:
    assert targets.rows is not None
    return group_quantiles(one_group(targets.rows.y[0], targets.rows.weights), quantile)
