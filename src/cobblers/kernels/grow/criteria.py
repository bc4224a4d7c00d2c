"""Split criteria: what a split gains, and which of a feature's candidates gains most."""

from typing import Any

import numpy as np

from cobblers.kernels.grow.workspace import (
    ENTROPY,
    POISSON,
    SQUARES,
    GrowerSettings,
    NodeSummary,
    SplitCandidates,
)
from cobblers.kernels.jit import step, u
from cobblers.kernels.layout import NO_SPLIT, Floats
from cobblers.kernels.simd import WIDTH, Lanes, lane, larger, load, smaller, splat, store, where
from cobblers.kernels.vector_math import LN2, x_log2_x


@step
def scored_channels(settings: GrowerSettings) -> tuple[int, int]:
    """The first channel that impurity depends on, and the step to the next."""
    # In regression, the channels alternate between a weight and a weighted sum.
    return (0, 1) if settings.n_classes else (1, 2)


@step
def entropy(totals: Floats, n_channels: int, weight: float, settings: GrowerSettings) -> float:
    """A node's entropy in bits, times its weight."""
    channel, stride = scored_channels(settings)
    result = x_log2_x(splat(weight)) * settings.n_outputs
    while channel < n_channels:
        result -= x_log2_x(splat(totals[channel]))
        channel += stride
    return float(lane(result, 0))


@step
def poisson_deviance(ratio: Lanes) -> Lanes:
    """Half the deviance of a value that is `ratio` times its prediction, over that prediction."""
    # The second term sums to 0 over a node, but it cancels the rounding of ratios near 1.
    return x_log2_x(ratio) * LN2 - (ratio - 1.0)


@step
def left_weights(left: Floats, k: int, node: NodeSummary, settings: GrowerSettings) -> Lanes:
    weights = load(left, k)
    if settings.n_classes:
        for channel in range(1, node.n_channels):
            weights += load(left, channel * left.shape[1] + k)
    return weights


@step
def left_excess(part: Lanes, left_weight: Lanes, whole: float, weight: float) -> Lanes:
    """How much more than its share of a sum the left side has, times the node's weight."""
    return part * weight - left_weight * whole


@step
def _gains(
    left: Floats,
    k: int,
    left_weight: Lanes,
    totals: Floats,
    node: NodeSummary,
    settings: GrowerSettings,
) -> Any:
    """The fall in weighted impurity for the candidates from k on."""
    right_weight = node.weight - left_weight
    channel, stride = scored_channels(settings)
    gains = splat(0.0)
    if settings.criterion == SQUARES:
        while channel < node.n_channels:
            part = load(left, channel * left.shape[1] + k)
            excess = left_excess(part, left_weight, totals[u(channel)], node.weight)
            gains += excess * excess
            channel += stride
        return gains / (left_weight * right_weight * node.weight)
    if settings.criterion == ENTROPY:
        while channel < node.n_channels:
            part = load(left, channel * left.shape[1] + k)
            gains += x_log2_x(part) + x_log2_x(totals[channel] - part)
            channel += stride
        return (
            gains
            + node.impurity
            - (x_log2_x(left_weight) + x_log2_x(right_weight)) * settings.n_outputs
        )
    if settings.criterion == POISSON:
        while channel < node.n_channels:
            part, mean = load(left, channel * left.shape[1] + k), totals[channel] / node.weight
            rest = totals[channel] - part
            if mean > 0:
                on_left, on_right = left_weight * mean, right_weight * mean
                gains += on_left * poisson_deviance(part / on_left)
                gains += on_right * poisson_deviance(rest / on_right)
                # A leaf that predicts 0 has an infinite deviance on any other count.
                gains = where(smaller(part, rest) > 0.0, gains, NO_SPLIT)
            channel += stride
        return gains
    most_left, most_right = gains, gains  # the criterion is the misclassification error
    for channel in range(node.n_channels):
        part = load(left, channel * left.shape[1] + k)
        most_left, most_right = larger(most_left, part), larger(most_right, totals[channel] - part)
    return most_left + most_right - (node.weight - node.impurity)


@step
def best_gains(
    candidates: SplitCandidates,
    count: int,
    totals: Floats,
    node: NodeSummary,
    settings: GrowerSettings,
) -> Any:
    """Score the candidates, and return each lane's highest gain among those allowed."""
    left, best, k = candidates.left, splat(NO_SPLIT), 0
    while k < count:
        left_weight = left_weights(left, k, node, settings)
        allowed = smaller(left_weight, node.weight - left_weight) >= node.min_weight
        allowed &= load(candidates.cuts, k) >= 0.0  # -1 marks no candidate
        if settings.min_leaf > 1:  # the last plane then counts rows
            rows = load(left, 2 * (node.n_planes - 1) * left.shape[1] + k)
            allowed &= smaller(rows, node.n_rows - rows) >= settings.min_leaf
        gains = where(allowed, _gains(left, k, left_weight, totals, node, settings), NO_SPLIT)
        store(candidates.gains, k, gains)
        best = larger(best, gains)
        k += WIDTH
    return best


@step
def lowest_cuts(candidates: SplitCandidates, first: int, last: int, least_gain: float) -> Lanes:
    """Each lane's lowest cut among the scored candidates that gain at least so much."""
    lowest, k = splat(np.inf), first
    while k < last:
        cuts = where(load(candidates.gains, k) >= least_gain, load(candidates.cuts, k), np.inf)
        lowest = smaller(lowest, cuts)
        k += WIDTH
    return lowest
