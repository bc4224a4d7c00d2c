"""The losses of gradient boosting, one to a file."""

from cobblers.boosting.losses.absolute_error import AbsoluteError
from cobblers.boosting.losses.base import Loss
from cobblers.boosting.losses.exponential import ExponentialLoss
from cobblers.boosting.losses.gamma import GammaLoss
from cobblers.boosting.losses.huber import HuberLoss
from cobblers.boosting.losses.log_loss import LogLoss
from cobblers.boosting.losses.poisson import PoissonLoss
from cobblers.boosting.losses.quantile import QuantileLoss
from cobblers.boosting.losses.squared_error import SquaredError
from cobblers.boosting.losses.tweedie import TweedieLoss

LOSSES: dict[str, type[Loss]] = {
    kind.name: kind
    for kind in (
        SquaredError,
        AbsoluteError,
        HuberLoss,
        QuantileLoss,
        PoissonLoss,
        GammaLoss,
        TweedieLoss,
        LogLoss,
        ExponentialLoss,
    )
}
