"""The isolation forest as its paper states it, a row and a node at a time."""

import math

import numpy as np


def average_path_length(n):
    if n <= 2:
        return float(n == 2)
    return 2 * (math.log(n - 1) + 0.5772156649015329) - 2 * (n - 1) / n


def path_length(rows, x, depth_left, rng):
    """That of x in a new random tree, of which only its own branch is grown."""
    varying = np.flatnonzero(np.ptp(rows, axis=0))
    if not depth_left or not len(varying):
        return average_path_length(len(rows))
    column = rows[:, feature := rng.choice(varying)]
    threshold = rng.uniform(column.min(), column.max())
    same_side = (column <= threshold) == (x[feature] <= threshold)
    return 1 + path_length(rows[same_side], x, depth_left - 1, rng)


def score(path_lengths, n_draws):
    """Minus the anomaly score, from [tree, row]."""
    average = average_path_length(n_draws)
    ratios = np.mean(path_lengths, axis=0) / average if average else np.ones(len(path_lengths[0]))
    return -(2.0**-ratios)
