"""What boosting must know about the training targets before the first round."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cobblers.columns.task import Rows, Task
from cobblers.kernels.layout import Floats


class TargetSummary(NamedTuple):
    task: Task
    live: NDArray[np.intp]  # the classes that have any weight; empty for regression
    n_rows: int
    class_totals: Floats  # the weight of each of those
    mean: float  # of a numeric target, weighted
    has_equal_weights: bool
    rows: Rows | None = None  # if they are in memory, for a baseline such as the median

    @classmethod
    def of(cls, task: Task, live: NDArray[np.intp], rows: Rows) -> "TargetSummary":
        y, weights, n_classes = rows.y[0], rows.weights, len(live)
        totals = np.bincount(y, weights, n_classes).astype(float) if n_classes else np.empty(0)
        mean = 0.0 if n_classes else float(np.average(y, weights=weights))
        return cls(task, live, len(rows), totals, mean, bool(weights.max() == weights.min()), rows)
