"""The squared error, whose Newton steps are the residuals."""

import numpy as np

from cobblers.boosting.losses.base import Loss
from cobblers.boosting.protocol import TargetSummary
from cobblers.kernels.boost.newton import Gradients, squared_error_gradients
from cobblers.kernels.layout import Floats


class SquaredError(Loss):
    def baseline(self, targets: TargetSummary) -> Floats:
        return np.array([targets.mean])

    def set_newton_steps(self, arrays: Gradients, n_rows: int) -> float:
        return squared_error_gradients(arrays)
