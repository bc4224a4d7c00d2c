"""The absolute error, whose minimum is the median."""

from cobblers.boosting.losses.base import Loss
from cobblers.boosting.losses.quantile import group_quantiles, target_quantile
from cobblers.boosting.protocol import TargetSummary
from cobblers.kernels.boost.newton import Gradients
from cobblers.kernels.boost.quantiles import Groups
from cobblers.kernels.boost.regression_losses import pinball_steps
from cobblers.kernels.layout import Floats


class AbsoluteError(Loss):
    name = "absolute_error"
    has_constant_hessian = refits_leaves = True

    def baseline(self, targets: TargetSummary) -> Floats:
        return target_quantile(targets, 0.5)

    def set_newton_steps(self, arrays: Gradients, start: int, stop: int) -> float:
        return pinball_steps(arrays, start, stop, 1.0, -1.0)

    def leaf_values(self, residuals: Groups, scratch: Floats) -> Floats:
        return group_quantiles(residuals, 0.5)
