"""Weights [row, member] from the members' held-out losses among each row's neighbours.

Losses are [row, neighbour, member], nearest first, and NaN where a member was trained on the
neighbour. `votes` is each neighbour's weight, [row, neighbour]. A row of zeros means that no
member stands out.
"""

import numpy as np
from numpy.typing import NDArray

from cobblers.kernels.layout import Floats


def knora_union(mistakes: Floats, votes: Floats) -> Floats:
    """A member gets a vote for each neighbour that it is right about."""
    return np.nan_to_num(1 - _local_mean(mistakes, votes))


def knora_eliminate(mistakes: Floats, votes: Floats) -> Floats:
    """Keep the members that stay right for the most neighbours, from the nearest outwards."""
    no_mistake_yet = ~np.logical_or.accumulate(mistakes > 0, axis=1)
    # A member that was trained on every neighbour has no mistakes, but must not win by that.
    run_lengths = no_mistake_yet.sum(axis=1) * (no_mistake_yet & (mistakes == 0)).any(axis=1)
    return np.asarray(run_lengths == run_lengths.max(axis=1, keepdims=True), np.float64)


def local_accuracy(losses: Floats, votes: Floats) -> Floats:
    """Keep the members with the least mean loss."""
    return least(_local_mean(losses, votes)).astype(np.float64)


def least(losses: Floats) -> NDArray[np.bool_]:
    """The members that tie for each row's least loss."""
    return np.asarray(losses <= np.fmin.reduce(losses, axis=1, keepdims=True) * (1 + 1e-12))


def worse_than_most(losses: Floats) -> Floats:
    """Regression's mistakes, [row, member]: a loss above the median of the row's members."""
    middle = np.nanmedian(losses, axis=1, keepdims=True)
    return np.where(np.isnan(losses), np.nan, losses > middle)


def _local_mean(losses: Floats, votes: Floats) -> Floats:
    totals = np.einsum("rn,rnm->rm", votes, ~np.isnan(losses))
    sums = np.einsum("rn,rnm->rm", votes, np.nan_to_num(losses))
    return np.asarray(sums / np.where(totals > 0, totals, np.nan))


LOCAL_METHODS = {
    "knora_u": knora_union,
    "knora_e": knora_eliminate,
    "local_accuracy": local_accuracy,
}
