"""The losses of gradient boosting, one to a file."""

from cobblers.boosting.losses.base import Loss
from cobblers.boosting.losses.log_loss import LogLoss
from cobblers.boosting.losses.squared_error import SquaredError

# Model files record a loss by these names, so they never change.
LOSSES: dict[str, Loss] = {"squared_error": SquaredError(), "log_loss": LogLoss()}
