"""Ways to turn a table [row, member, column] into one prediction [row, column].

Weights are [member] or [row, member], are not negative, and need not sum to 1.
"""

import numpy as np

from cobblers.base.logistic import softmax
from cobblers.base.parameters import number
from cobblers.kernels.layout import Floats
from cobblers.metrics.losses import LEAST_PROBABILITY

# Added before a logarithm is taken. A tree's 0 only means "rare", and scaling cannot move log(0).
SMOOTHING = 1e-4

RULES = ("mean", "median", "geometric", "rank")
TEMPERATURE, MINIMUM = number(0, ends="()"), number(-np.inf, ends="()")


def combine(
    tables: list[Floats],
    rule: str,
    weights: Floats,
    reference: Floats | None,
    *,
    classify: bool,
    are_votes: bool = False,
) -> Floats:
    """Apply one of `RULES` to the members' tables [row, column]. Only "rank" has a reference."""
    table = np.stack(tables, axis=1)
    if rule == "rank":
        assert reference is not None
        combined = rank_mean_in_units(table, weights, reference)
    elif rule == "geometric":  # a regressor may undershoot a y that is never negative
        combined = geometric_mean(table.clip(LEAST_PROBABILITY if classify else 0), weights)
    else:
        combined = median(table, weights) if rule == "median" else mean(table, weights)
    # Rounding must not break a tie between votes, which goes to the first class.
    if are_votes:
        combined = combined.round(12)
    return normalised(combined) if classify else combined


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
    return softmax(smooth_logs(probabilities) / temperature)


def clipped(predictions: Floats, minimum: float) -> Floats:
    return np.asarray(np.maximum(predictions, minimum))


def _mid_ranks(values: Floats) -> tuple[Floats, Floats]:
    distinct, counts = np.unique(values, return_counts=True)
    return distinct, (counts.cumsum() - counts / 2) / len(values)


def _shares(table: Floats, weights: Floats | None) -> Floats:
    given = np.ones(table.shape[1]) if weights is None else np.asarray(weights, np.float64)
    return np.broadcast_to(normalised(given), table.shape[:2])
