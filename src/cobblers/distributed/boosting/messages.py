"""What passes between the driver and the shards while boosting.

A request says all that its answer depends on, so a rebuilt shard can take up any of them.
"""

from dataclasses import dataclass

import numpy as np

from cobblers.kernels.layout import Floats
from cobblers.kernels.remote.shard_counts import Routes

_ZERO = np.zeros(1, np.int32)
ROOT_ONLY = Routes(~_ZERO, _ZERO, _ZERO, np.empty(0, np.uint8))

# A reply's figures, for each block. Their sums are taken on the driver, in no particular order.
FIGURES = np.dtype(
    [
        ("weight", np.float64),  # the user's, of the training rows
        ("error", np.float64),  # the ensemble's on them
        ("held_weight", np.float64),
        ("held_error", np.float64),
        ("log_weight", np.float64),  # of all that the next member is to be fitted with
        ("mean_square", np.float64),  # of its values
    ]
)


@dataclass(frozen=True, eq=False)
class Round:
    """Each member's splits, leaf values and alpha."""

    routes: list[Routes]
    tables: list[Floats]
    alphas: Floats


@dataclass(frozen=True)
class Grid:
    """Brings the weights and values of all rows to sums below 1/2, where rounding is exact."""

    log_weight_unit: float = 0.0
    value_unit: float = 1.0


@dataclass(frozen=True, eq=False)
class Count:
    """Asks for the histograms of some leaves of a tree that is still growing."""

    column: int  # which of the round's members it is
    grid: Grid
    routes: Routes
    nodes: list[int]
    sizes: bool  # whether to count rows too


@dataclass(frozen=True, eq=False)
class Request:
    n_rounds: int
    last_round: Round | None  # unless it was sent before
    count: Count | None


@dataclass(frozen=True, eq=False)
class Reply:
    figures: np.ndarray  # FIGURES
    cells: Floats  # [node, plane, bin, 2]
    seconds: float  # of processor time

    @classmethod
    def total(cls, parts: list["Reply"]) -> "Reply":
        if len(parts) == 1:
            return parts[0]
        with np.errstate(invalid="ignore", over="ignore"):  # on a grid that will be rejected
            cells = sum((part.cells for part in parts[1:]), parts[0].cells)
        figures = np.concatenate([part.figures for part in parts])
        return cls(figures, cells, sum(part.seconds for part in parts))
