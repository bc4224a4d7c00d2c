"""The gamma deviance, for positive amounts whose spread grows with their mean."""

from cobblers.boosting.losses.log_link import LogLinkLoss
from cobblers.columns.task import Rows
from cobblers.kernels.boost.newton import Gradients
from cobblers.kernels.boost.regression_losses import gamma_steps


class GammaLoss(LogLinkLoss):
    name = "gamma"
    power = 2.0

    def check_targets(self, rows: Rows, name: str = "y") -> None:
        self._refuse(rows, name, rows.y[0] <= 0, "above 0")

    def set_newton_steps(self, arrays: Gradients, start: int, stop: int) -> float:
        return gamma_steps(arrays, start, stop)
