"""The Tweedie deviance, for amounts that are often exactly 0."""

from dataclasses import dataclass

from cobblers.boosting.losses.log_link import LogLinkLoss
from cobblers.kernels.boost.newton import Gradients
from cobblers.kernels.boost.regression_losses import tweedie_steps


@dataclass(frozen=True)
class TweedieLoss(LogLinkLoss):
    power: float  # strictly between 1 and 2

    name = "tweedie"

    def set_newton_steps(self, arrays: Gradients, start: int, stop: int) -> float:
        return tweedie_steps(arrays, start, stop, self.power)
