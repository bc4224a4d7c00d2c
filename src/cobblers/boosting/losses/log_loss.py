"""The log loss, for two classes or more."""

from cobblers.boosting.links import LogitLink, prior_log_odds
from cobblers.boosting.losses.base import Loss
from cobblers.boosting.protocol import TargetSummary
from cobblers.kernels.boost.newton import Gradients, log_loss_gradients
from cobblers.kernels.layout import Floats


class LogLoss(Loss):
    link = LogitLink()

    def baseline(self, targets: TargetSummary) -> Floats:
        return prior_log_odds(targets.class_totals)

    def set_newton_steps(self, arrays: Gradients, n_rows: int) -> float:
        return log_loss_gradients(arrays)
