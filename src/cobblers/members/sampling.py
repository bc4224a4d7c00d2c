"""Draw rows."""

import numpy as np

from cobblers.kernels.layout import Floats
from cobblers.kernels.random import draw_by_weight


def draw_counts(weights: Floats, seed: int) -> Floats:
    """How often each row comes up in as many draws as there are rows, each by weight."""
    counts, guide = np.zeros(len(weights)), np.zeros(len(weights) + 2, np.int32)
    draw_by_weight(weights.cumsum(), np.array([seed], np.uint64), guide, counts)
    return counts
