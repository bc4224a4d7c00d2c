"""What gradient boosting asks of a loss."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from cobblers.boosting.links import IdentityLink, Link
from cobblers.boosting.protocol import TargetSummary
from cobblers.kernels.boost.newton import MIN_HESSIAN, Gradients
from cobblers.kernels.layout import Floats


@dataclass(frozen=True)  # so that a copy of a loss equals the one in LOSSES
class Loss(ABC):
    link: ClassVar[Link] = IdentityLink()
    refits_leaves: ClassVar = False  # where a Newton step will not do, as for the absolute error

    @abstractmethod
    def baseline(self, targets: TargetSummary) -> Floats:
        """The best constant for each column of the score."""

    @abstractmethod
    def set_newton_steps(self, arrays: Gradients, n_rows: int) -> float:
        """Fill in the steps and their weights, and return the weighted sum of the loss.

        These come from one call so that a compiled loss needs only one pass over the rows.
        """

    def leaf_value(self, y: Floats, scores: Floats, weights: Floats) -> float:
        """With `refits_leaves`, the best value to add to the scores of one leaf's rows."""
        raise NotImplementedError


class NumPyLoss(Loss):
    """A loss given by its formulas, in which `y` is [row] and `scores` is [column, row]."""

    @abstractmethod
    def value(self, y: Floats, scores: Floats) -> Floats:
        """Each row's loss."""

    @abstractmethod
    def gradients(self, y: Floats, scores: Floats) -> tuple[Floats, Floats]:
        """The loss's first and second derivatives with respect to the scores."""

    def set_newton_steps(self, arrays: Gradients, n_rows: int) -> float:
        y, row_weights, scores, steps, weights = (array[..., :n_rows] for array in arrays)
        gradient, hessian = self.gradients(y, scores)
        hessian = hessian + MIN_HESSIAN
        steps[:], weights[:] = -gradient / hessian, row_weights * hessian
        return float((row_weights * self.value(y, scores)).sum())
