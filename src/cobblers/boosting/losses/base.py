"""What gradient boosting asks of a loss."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from numpy.typing import NDArray

from cobblers.boosting.links import IdentityLink, Link
from cobblers.boosting.protocol import TargetSummary
from cobblers.columns.task import Rows
from cobblers.kernels.boost.newton import Gradients
from cobblers.kernels.boost.quantiles import Groups
from cobblers.kernels.layout import Floats


@dataclass(frozen=True)
class Loss(ABC):
    """A loss. Its fields are its parameters, which are numbers."""

    name: ClassVar[str]  # as `loss=` and model files give it, so it never changes
    link: ClassVar[Link] = IdentityLink()
    longest_move: ClassVar = math.inf  # by which one tree may change a score
    has_constant_hessian: ClassVar = False
    refits_leaves: ClassVar = False  # where a Newton step will not do, as for the absolute error

    @abstractmethod
    def baseline(self, targets: TargetSummary) -> Floats:
        """The best constant for each column of the score."""

    @abstractmethod
    def set_newton_steps(self, arrays: Gradients, start: int, stop: int) -> float:
        """Fill in some rows' steps and weights, and return their weighted sum of the loss.

        These come from one call so that one pass over the rows is enough. The range is of whole
        vectors, so it may end with padding, which has no weight.
        """

    def check_targets(self, rows: Rows, name: str = "y") -> None:  # noqa: B027
        """Refuse targets for which the loss is not defined. Errors call them `name`."""

    def for_round(self, arrays: Gradients, n_rows: int, scratch: Floats) -> Self:
        """With `refits_leaves`, the loss of the next round, if it depends on the residuals.

        `scratch` has room for the values and weights of one `Groups`.
        """
        return self

    def leaf_values(self, residuals: Groups, scratch: Floats) -> Floats:
        """With `refits_leaves`, the best constant for each group. The groups may be overwritten."""
        raise NotImplementedError

    def _refuse(self, rows: Rows, name: str, is_wrong: NDArray[Any], wanted: str) -> None:
        if is_wrong.any():
            first = is_wrong.argmax()
            raise ValueError(
                f"loss={self.name!r} needs {name} to be {wanted}, but it is {rows.y[0, first]} "
                f"in row {rows.positions[first]}."
            )
