"""The squared error, whose Newton steps are the residuals."""

import numpy as np

from cobblers.boosting.losses.base import Loss
from cobblers.boosting.protocol import TargetSummary
from cobblers.kernels.boost.newton import Gradients
from cobblers.kernels.boost.regression_losses import squared_error_steps
from cobblers.kernels.layout import Floats


class SquaredError(Loss):
    name = "squared_error"
    has_constant_hessian = True

    def baseline(self, targets: TargetSummary) -> Floats:
        return np.array([targets.mean])

    def set_newton_steps(self, arrays: Gradients, start: int, stop: int) -> float:
        return squared_error_steps(arrays, start, stop)
