"""AdaBoost's loss, for two classes."""

from cobblers.boosting.links import LogitLink, prior_log_odds
from cobblers.boosting.losses.base import Loss
from cobblers.boosting.protocol import TargetSummary
from cobblers.kernels.boost.class_losses import exponential_loss_steps
from cobblers.kernels.boost.newton import Gradients
from cobblers.kernels.layout import Floats


class ExponentialLoss(Loss):
    name = "exponential"
    link = LogitLink(2.0)

    def baseline(self, targets: TargetSummary) -> Floats:
        if (n_classes := len(targets.class_totals)) > 2:
            raise ValueError(
                f"loss='exponential' is for two classes, but y has {n_classes}. Use 'log_loss'."
            )
        return prior_log_odds(targets.class_totals) / 2

    def set_newton_steps(self, arrays: Gradients, start: int, stop: int) -> float:
        return exponential_loss_steps(arrays, start, stop)
