"""The pinball loss, whose minimum is a quantile."""

from dataclasses import dataclass
from itertools import pairwise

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

    def leaf_values(self, residuals: Groups, scratch: Floats) -> Floats:
        return group_quantiles(residuals, self.quantile)


def group_quantiles(groups: Groups, quantile: float) -> Floats:
    """Each group's weighted quantile. The groups are overwritten."""
    found = np.empty(len(groups.ends))
    select_quantiles(groups, quantile, found)
    return found


def group_scratch(n_values: int) -> Floats:
    """Room for the values and the weights of one `Groups`."""
    return np.empty((2, n_values + WIDTH))


def divide_groups(groups: Groups, scratch: Floats, n_parts: int) -> list[tuple[Groups, Floats]]:
    """Runs of whole groups with about equally many values, each with its part of the scratch."""
    if n_parts == 1:
        return [(groups, scratch)]
    values, weights, ends = groups
    starts = np.append(0, ends[:-1])
    part_of = (starts + ends) * n_parts // (2 * ends[-1] + 1)  # by the middle of each group
    parts = []
    for first, end in pairwise(part_of.searchsorted(np.arange(n_parts + 1)).tolist()):
        if first < end:
            start = starts[first]
            part = Groups(values[start:], weights[start:], ends[first:end] - start)
            parts.append((part, scratch[:, start:]))
    return parts


def one_group(values: Floats, weights: Floats, scratch: Floats | None = None) -> Groups:
    size = len(values)
    scratch = group_scratch(size) if scratch is None else scratch
    scratch[0, :size], scratch[1, :size] = values, weights
    return Groups(scratch[0], scratch[1], np.array([size], np.int64))


def target_quantile(targets: TargetSummary, quantile: float) -> Floats:
    assert targets.rows is not None
    return group_quantiles(one_group(targets.rows.y[0], targets.rows.weights), quantile)
