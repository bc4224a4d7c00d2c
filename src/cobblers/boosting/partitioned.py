"""What a method offers so that it can be boosted over partitions of the rows.

Workers keep a state for their rows and count histograms. The driver sees only sums.
"""

from typing import NamedTuple, Protocol

from cobblers.boosting.protocol import BoostingMethod, BoostingState, StopReason
from cobblers.columns.task import Rows
from cobblers.kernels.layout import Floats
from cobblers.kernels.remote.shard_counts import Targets


class LeafSums(NamedTuple):
    """The weighted sums over each leaf of a tree that was grown from histograms."""

    totals: Floats  # [leaf, class]; for regression, the weight and the sum of the values
    impurities: Floats  # times the leaf's weight
    value_unit: float  # the factor by which the values were multiplied


class LeafFit(NamedTuple):
    """A tree's leaf values, and its part in the ensemble."""

    values: Floats
    variances: Floats | None
    error: float
    alpha: float
    reason: StopReason | None = None
    log_shrink: float = 0.0  # the log of the factor by which it multiplies the exponential loss


class PartitionState(BoostingState, Protocol):
    def member_targets(self, column: int) -> tuple[Targets, float]:
        """What a column's next member is fitted to, and the log of a factor for the weights.

        That factor makes the weights comparable with those of other partitions.
        """


class PartitionedMethod(BoostingMethod, Protocol):
    @property
    def learning_rate(self) -> float: ...

    @property
    def n_counted_classes(self) -> int:
        """The classes in a member's histograms, or 0 if those hold sums of values."""

    @property
    def impurity_scale(self) -> float:
        """A member's own impurity, as a multiple of the impurity in its histograms."""

    @property
    def state_bytes(self) -> int:
        """The memory that a state takes for each row's scores."""

    def start(self, rows: Rows) -> PartitionState: ...

    def draw_rows(self, n_rows: int, seed: int) -> Floats | None:
        """1 for each row of a round's subsample and 0 for the others, or None for all rows."""

    def fit_leaves(self, sums: LeafSums, earlier_alphas: float) -> LeafFit: ...

    def end_round(
        self, fits: list[LeafFit], log_losses: Floats, error: float
    ) -> tuple[float, StopReason | None]:
        """The bound on the training error, and why boosting must stop, if it must.

        `log_losses` has each column's sum of `log_shrink`, and `error` is the ensemble's.
        """
