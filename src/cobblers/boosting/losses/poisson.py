"""The Poisson deviance, for counts and rates."""

from cobblers.boosting.losses.log_link import LogLinkLoss
from cobblers.kernels.boost.newton import Gradients
from cobblers.kernels.boost.regression_losses import poisson_steps


class PoissonLoss(LogLinkLoss):
    name = "poisson"
    power = 1.0

    def set_newton_steps(self, arrays: Gradients, start: int, stop: int) -> float:
        return poisson_steps(arrays, start, stop)
