"""Ways to turn a table [row, member, column] into one prediction [row, column].

Weights are [member] or [row, member], are not negative, and need not sum to 1.
"""

import numpy as np
from scipy.special import softmax

from cobblers.kernels.layout import Floats

# Added before a logarithm is taken. A tree's 0 only means "rare", and scaling cannot move log(0).
SMOOTHING = 1e-4


def mean(table: Floats, weights: Floats | None = None) -> Floats:
    return np.asarray(np.einsum("rmc,rm->rc", table, _shares(table, weights)))


def median(table: Floats, weights: Floats | None = None) -> Floats:
    """The weighted median; midway between two members where the weight divides evenly."""
    order = np.argsort(table, axis=1)
    below = np.take_along_axis(_shares(table, weights)[:, :, None], order, axis=1).cumsum(axis=1)
    middle = np.stack([(below < half).sum(axis=1) for half in (0.5 - 1e-12, 0.5 + 1e-12)], axis=1)
    members = np.take_along_axis(order, middle, axis=1)
    return np.asarray(np.take_along_axis(table, members, axis=1).mean(axis=1))


def geometric_mean(table: Floats, weights: Floats | None = None) -> Floats:
    """For probabilities, the caller clips zeros beforehand and normalises the result."""
    if (table < 0).any():
        raise ValueError("A geometric mean needs predictions that are not negative.")
    return np.asarray((table ** _shares(table, weights)[:, :, None]).prod(axis=1))


def rank_mean(
    table: Floats, weights: Floats | None = None, reference: Floats | None = None
) -> Floats:
    """The mean of each member's rank, from 0 to 1, among its own values in `reference`.

    Without a reference the table is ranked against itself, so each row depends on the others.
    """
    reference = table if reference is None else reference
    ranks = np.empty(table.shape)
    for member, column in np.ndindex(table.shape[1:]):
        values, places = _mid_ranks(reference[:, member, column])
        ranks[:, member, column] = np.interp(table[:, member, column], values, places)
    return mean(ranks, weights)


def rank_mean_in_units(table: Floats, weights: Floats | None, reference: Floats) -> Floats:
    """`rank_mean`, read back as the value that has this rank in the reference's plain mean."""
    ranks, plain = rank_mean(table, weights, reference), mean(reference, weights)
    for column in range(table.shape[2]):
        values, places = _mid_ranks(plain[:, column])
        ranks[:, column] = np.interp(ranks[:, column], places, values)
    return ranks


def normalised(scores: Floats) -> Floats:
    """Rows that sum to 1. A row of zeros becomes uniform."""
    scores = np.where(scores.any(axis=-1, keepdims=True), scores, 1.0)
    return np.asarray(scores / scores.sum(axis=-1, keepdims=True))


def smooth_logs(probabilities: Floats) -> Floats:
    return np.log(probabilities + SMOOTHING)


def tempered(probabilities: Floats, temperature: float) -> Floats:
    """Probabilities [row, class], softened by a temperature above 1 or sharpened by one below."""
    return np.asarray(softmax(smooth_logs(probabilities) / temperature, axis=1))


def _mid_ranks(values: Floats) -> tuple[Floats, Floats]:
    distinct, counts = np.unique(values, return_counts=True)
    return distinct, (counts.cumsum() - counts / 2) / len(values)


def _shares(table: Floats, weights: Floats | None) -> Floats:
    given = np.ones(table.shape[1]) if weights is None else np.asarray(weights, np.float64)
    return np.broadcast_to(normalised(given), table.shape[:2])
