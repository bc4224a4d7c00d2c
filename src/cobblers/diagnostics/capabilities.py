"""What diagnostics ask of a fitted model. If it lacks a capability, the error names it."""

from typing import Any, ClassVar, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from cobblers.bagging.bags import Sampling
from cobblers.kernels.layout import Floats
from cobblers.members.protocol import Response
from cobblers.trees.fitted import FittedModel


@runtime_checkable
class HasMembers(FittedModel, Protocol):
    """Its members can be asked one at a time, on X as `read` gives it."""

    is_sequential: ClassVar[bool]  # each member builds on those before it

    def member_names(self) -> list[str]: ...

    def respond(self, index: int, data: Any) -> Response: ...


@runtime_checkable
class HasOutOfBagRows(HasMembers, Protocol):
    """It knows which training rows each member never saw. Its estimator has `with_members`."""

    @property
    def bags(self) -> tuple[tuple[Sampling, int], ...]:
        """Each member's way of drawing rows, and its seed."""

    def check_training_rows(self, y: NDArray[Any]) -> None: ...

    def left_out(self, index: int, n_given: int) -> NDArray[np.intp]: ...

    def hide_single_row_levels(self, data: Any) -> Any: ...


@runtime_checkable
class HasVoteShares(FittedModel, Protocol):
    """Its probabilities are not the classes' shares of the vote, so it gives those separately."""

    def vote_shares(self, data: Any, n_threads: int) -> Floats: ...
