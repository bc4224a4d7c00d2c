"""What boosting must know about the training targets before the first round."""

from typing import NamedTuple

import numpy as np

from cobblers.columns.task import Rows
from cobblers.kernels.layout import Floats


class TargetSummary(NamedTuple):
    n_rows: int
    class_totals: Floats  # the weight of each class that has any; empty for regression
    mean: float  # of a numeric target, weighted
    has_equal_weights: bool
    rows: Rows | None = None  # if they are in memory, for a baseline such as the median

    @classmethod
    def of(cls, rows: Rows, n_classes: int) -> "TargetSummary":
        y, weights = rows.y[0], rows.weights
        totals = np.bincount(y, weights, n_classes).astype(float) if n_classes else np.empty(0)
        mean = 0.0 if n_classes else float(np.average(y, weights=weights))
        return cls(len(rows), totals, mean, bool(weights.max() == weights.min()), rows)
