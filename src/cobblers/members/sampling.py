"""Resample rows by weight, for estimators that take no weights."""

import numpy as np

from cobblers.kernels.layout import Floats
from cobblers.kernels.random import draw_by_weight
from cobblers.kernels.simd import WIDTH


def draw_counts(weights: Floats, seed: int) -> Floats:
    """How often each row comes up in as many draws as there are rows, each by weight."""
    counts, scratch = np.zeros(len(weights)), np.empty((2, len(weights) + WIDTH))
    draw_by_weight(weights, np.array([seed], np.uint64), scratch, counts)
    return counts
