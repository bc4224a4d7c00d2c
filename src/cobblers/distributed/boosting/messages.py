"""What passes between the driver and the shards while boosting.

A request says all that its answer depends on, so a rebuilt shard can take up any of them.
"""

from dataclasses import dataclass

import numpy as np

from cobblers.kernels.layout import Floats
from cobblers.kernels.remote.shard_counts import Routes

_ZERO = np.zeros(1, np.int32)
ROOT_ONLY = Routes(~_ZERO, _ZERO, _ZERO, np.empty(0, np.uint8))

# A reply has these for each block. The driver sums them exactly, so their order does not matter.
METRICS = np.dtype(
    [
        ("weight", np.float64),  # the training rows' total sample weight
        ("error", np.float64),  # the ensemble's error on those rows
        ("left_out_weight", np.float64),  # where the round's subsample is scored apart
        ("left_out_error", np.float64),
        ("held_weight", np.float64),
        ("held_error", np.float64),
        ("log_weight", np.float64),  # of the total weight for the next member
        ("mean_square", np.float64),  # of that member's targets
        # The rest are for `NewtonSplitter`, in units of a row of mean weight.
        ("absolute", np.float64),  # the sum of the absolute gradients
        ("norm", np.float64),  # the root of the sum of their squares
        ("hessian", np.float64),  # the sum of the Hessians that splits go by
        ("heaviest", np.float64),  # the largest of those
    ]
)


@dataclass(frozen=True, eq=False)
class RoundUpdate:
    """Each member's splits, leaf values and alpha."""

    routes: list[Routes]
    tables: list[Floats]
    alphas: Floats


@dataclass(frozen=True)
class SumScale:
    """Factors that keep the sums of weights and values below 1/2, where they are exact."""

    log_weight_unit: float = 0.0
    value_unit: float = 1.0


@dataclass(frozen=True, eq=False)
class HistogramRequest:
    """Asks for the histograms of some leaves of a tree that is still growing."""

    column: int  # which of the round's members it is
    scale: SumScale
    routes: Routes
    nodes: list[int]
    sizes: bool  # whether to count rows too


@dataclass(frozen=True, eq=False)
class Request:
    n_rounds: int
    last_round: RoundUpdate | None  # None if it was sent before
    count: HistogramRequest | None


@dataclass(frozen=True, eq=False)
class Reply:
    metrics: np.ndarray  # METRICS
    cells: Floats  # [node, plane, bin, 2]
    seconds: float  # of processor time

    @classmethod
    def total(cls, parts: list["Reply"]) -> "Reply":
        if len(parts) == 1:
            return parts[0]
        with np.errstate(invalid="ignore", over="ignore"):  # on a scale that will be rejected
            cells = sum((part.cells for part in parts[1:]), parts[0].cells)
        metrics = np.concatenate([part.metrics for part in parts])
        return cls(metrics, cells, sum(part.seconds for part in parts))
