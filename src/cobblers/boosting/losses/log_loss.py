"""The log loss, for two classes or more."""

from dataclasses import dataclass

from cobblers.boosting.links import LogitLink, prior_log_odds
from cobblers.boosting.losses.base import Loss
from cobblers.boosting.protocol import TargetSummary
from cobblers.kernels.boost.class_losses import binary_log_loss_steps, multiclass_log_loss_steps
from cobblers.kernels.boost.newton import Gradients
from cobblers.kernels.layout import Floats

# LogitBoost clips a row's step to this, which limits a wrong label's harm (Friedman et al. 2000).
LONGEST_STEP = 4.0


@dataclass(frozen=True)
class LogLoss(Loss):
    longest_step: float = LONGEST_STEP
    hessian_factor: float = 1.0  # with more than two classes, whose steps are taken all at once

    name = "log_loss"
    link = LogitLink()

    def baseline(self, targets: TargetSummary) -> Floats:
        return prior_log_odds(targets.class_totals)

    def set_newton_steps(self, arrays: Gradients, start: int, stop: int) -> float:
        longest = self.longest_step
        if len(arrays.scores) == 1:
            return binary_log_loss_steps(arrays, start, stop, longest)
        return multiclass_log_loss_steps(arrays, start, stop, longest, self.hessian_factor)
