"""Split criteria: what a split gains, and which of a feature's candidates gains most."""

import math
from typing import Any

import numpy as np

from cobblers.kernels.grow.workspace import ENTROPY, SQUARES, Candidates, Summary
from cobblers.kernels.jit import step, u
from cobblers.kernels.layout import Floats
from cobblers.kernels.simd import (
    WIDTH,
    Lanes,
    exponent,
    lane,
    larger,
    load,
    mantissa,
    smaller,
    splat,
    store,
    where,
)

NO_SPLIT = -np.inf
_ROOT_TWO, _TWO_OVER_LN2 = math.sqrt(2), 2 / math.log(2)


@step
def x_log2_x(x: Lanes) -> Lanes:
    """To full precision, by the series for atanh; the C library has no vector logarithm."""
    high = mantissa(x) > _ROOT_TWO
    near_one = mantissa(x) * where(high, 0.5, 1.0)
    ratio = (near_one - 1.0) / (near_one + 1.0)
    series = splat(0.0)
    for term in range(10):
        series = series * (ratio * ratio) + 1.0 / (19 - 2 * term)
    return x * (exponent(x) + where(high, 1.0, 0.0) + _TWO_OVER_LN2 * ratio * series)


@step
def scored_channels(rules: Any) -> tuple[int, int]:
    """The first channel that impurity depends on, and the step to the next."""
    return (0, 1) if rules.n_classes else (1, 2)


@step
def entropy(totals: Floats, n_channels: int, weight: float, rules: Any) -> float:
    """A node's entropy in bits, times its weight."""
    channel, stride = scored_channels(rules)
    result = x_log2_x(splat(weight)) * rules.n_problems
    while channel < n_channels:
        result -= x_log2_x(splat(totals[channel]))
        channel += stride
    return float(lane(result, 0))


@step
def left_weights(left: Floats, k: int, node: Summary, rules: Any) -> Lanes:
    weights = load(left, k)
    if rules.n_classes:
        for channel in range(1, node.n_channels):
            weights += load(left, channel * left.shape[1] + k)
    return weights


@step
def skew_of(part: Lanes, on_left: Lanes, whole: float, weight: float) -> Lanes:
    """How much more than its share of a sum the left side has, times the node's weight."""
    return part * weight - on_left * whole


@step
def _gains(left: Floats, k: int, on_left: Lanes, totals: Floats, node: Summary, rules: Any) -> Any:
    """The fall in weighted impurity for the candidates from k on."""
    on_right = node.weight - on_left
    channel, stride = scored_channels(rules)
    gains = splat(0.0)
    if rules.criterion == SQUARES:
        while channel < node.n_channels:
            part = load(left, channel * left.shape[1] + k)
            skew = skew_of(part, on_left, totals[u(channel)], node.weight)
            gains += skew * skew
            channel += stride
        return gains / (on_left * on_right * node.weight)
    if rules.criterion == ENTROPY:
        while channel < node.n_channels:
            part = load(left, channel * left.shape[1] + k)
            gains += x_log2_x(part) + x_log2_x(totals[channel] - part)
            channel += stride
        return gains + node.impurity - (x_log2_x(on_left) + x_log2_x(on_right)) * rules.n_problems
    most_left, most_right = gains, gains
    for channel in range(node.n_channels):
        part = load(left, channel * left.shape[1] + k)
        most_left, most_right = larger(most_left, part), larger(most_right, totals[channel] - part)
    return most_left + most_right - (node.weight - node.impurity)


@step
def best_gains(
    candidates: Candidates, count: int, totals: Floats, node: Summary, rules: Any
) -> Any:
    """Score the candidates, and return each lane's highest gain that the rules allow."""
    left, best, k = candidates.left, splat(NO_SPLIT), 0
    while k < count:
        on_left = left_weights(left, k, node, rules)
        allowed = smaller(on_left, node.weight - on_left) >= rules.min_weight
        allowed &= load(candidates.cuts, k) >= 0.0
        if rules.min_leaf > 1:
            rows = load(left, 2 * (node.n_planes - 1) * left.shape[1] + k)
            allowed &= smaller(rows, node.n_rows - rows) >= rules.min_leaf
        gains = where(allowed, _gains(left, k, on_left, totals, node, rules), NO_SPLIT)
        store(candidates.gains, k, gains)
        best = larger(best, gains)
        k += WIDTH
    return best


@step
def lowest_cuts(candidates: Candidates, first: int, last: int, least_gain: float) -> Lanes:
    """Each lane's lowest cut among the scored candidates that gain at least so much."""
    lowest, k = splat(np.inf), first
    while k < last:
        cuts = where(load(candidates.gains, k) >= least_gain, load(candidates.cuts, k), np.inf)
        lowest = smaller(lowest, cuts)
        k += WIDTH
    return lowest


@step
def optimism(n_levels: int, n_rows: int, impurity: float) -> float:
    """How much less the best set of levels will gain on new rows than it does on these.

    Each level explains 1 / (n_rows - 1) of the impurity by chance, and cutting the ordered
    levels in two captures 2 / pi of that. What fits noise here costs as much again on new rows,
    as in Mallows's Cp. Without this handicap, names and tickets would win every split.
    """
    return 4 / math.pi * (n_levels - 2) * impurity / (n_rows - 1)
