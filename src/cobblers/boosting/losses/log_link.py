"""What the losses share whose score is the log of the mean."""

from typing import TYPE_CHECKING

import numpy as np

from cobblers.boosting.links import LogLink
from cobblers.boosting.losses.base import Loss
from cobblers.boosting.protocol import TargetSummary
from cobblers.columns.task import Rows
from cobblers.kernels.layout import Floats


class LogLinkLoss(Loss):
    """Half a deviance, less the terms that do not depend on the score."""

    link = LogLink()
    # Newton's step is the ratio of two means where its log is wanted, so it can be far too long.
    longest_move = 2.0

    if TYPE_CHECKING:

        @property
        def power(self) -> float:
            """Of the mean, to which the variance is proportional."""

    def baseline(self, targets: TargetSummary) -> Floats:
        if not targets.mean > 0:
            raise ValueError(f"loss={self.name!r} needs a y above 0 in some training row.")
        return np.log([targets.mean])

    def check_targets(self, rows: Rows, name: str = "y") -> None:
        self._refuse(rows, name, rows.y[0] < 0, "at least 0")
