"""The probabilities of two classes from their log odds, with no temporary arrays."""

import math

from cobblers.kernels.jit import kernel
from cobblers.kernels.layout import Floats, Floats2D


@kernel
def fill_probabilities(scores: Floats, scale: float, table: Floats2D) -> None:
    """Neither is taken from the other, so that a small one keeps its precision."""
    for row in range(len(scores)):
        log_odds = scores[row] * scale
        table[row, 0], table[row, 1] = math.exp(log_odds), math.exp(-log_odds)
    for row in range(len(scores)):
        table[row, 0], table[row, 1] = 1 / (1 + table[row, 0]), 1 / (1 + table[row, 1])
