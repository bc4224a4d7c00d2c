"""Score candidate splits by the Gini impurity that they leave.

A node's impurity, times half its weight, is the sum of w * v over pairs of rows of different
classes, divided by its weight. No term is negative, so this keeps its precision even in float32.
"""

from typing import Any

import numpy as np

from cobblers.kernels.grow.gini.vectors import filled, is_narrow, least, read
from cobblers.kernels.grow.gini.workspace import ROW, Sums
from cobblers.kernels.jit import step, u
from cobblers.kernels.layout import TIE
from cobblers.kernels.simd import WIDTH, Lanes, smaller, store, where


@step
def children_impurity(left: Lanes, right: Lanes, left_pairs: Lanes, right_pairs: Lanes) -> Lanes:
    """With an empty side it is NaN, which never wins."""
    return (left_pairs * right + right_pairs * left) / (left * right)


@step
def impurities(sums: Sums, k: int, n_channels: int) -> Lanes:
    """For the candidates from k on."""
    left = read(sums.left, ROW + k)
    right = filled(sums.left, sums.totals[1]) - left
    left_pairs = right_pairs = filled(sums.left, 0.0)
    channel = 2
    while channel <= n_channels:
        more_left = read(sums.left, channel * ROW + k)
        more_right = filled(sums.left, sums.totals[u(channel)]) - more_left
        left_pairs += (more_left - left) * left
        right_pairs += (more_right - right) * right
        left, right, channel = more_left, more_right, channel + 1
    return children_impurity(left, right, left_pairs, right_pairs)


@step
def least_impurity(sums: Sums, first: int, last: int, n_channels: int) -> float:
    """Score the candidates first:last. The result is infinite if none parts the rows."""
    lowest, k = filled(sums.left, np.inf), first
    while k < last:
        found = impurities(sums, k, n_channels)
        store(sums.impurities, k, found)
        lowest, k = smaller(found, lowest), k + WIDTH
    return float(least(lowest))


@step
def lowest_cut(sums: Sums, first: int, last: int, most: float) -> int:
    """Among the scored candidates that leave at most so much impurity."""
    lowest, k = filled(sums.left, np.inf), first
    while k < last:
        cuts = where(read(sums.impurities, k) <= most, read(sums.cuts, k), np.inf)
        lowest, k = smaller(cuts, lowest), k + WIDTH
    return int(least(lowest))


@step
def node_impurity(sums: Sums, n_channels: int) -> float:
    pairs, totals = 0.0, sums.totals
    for channel in range(1, n_channels):
        pairs += (totals[channel + 1] - totals[channel]) * totals[channel]
    return float(pairs / totals[u(n_channels)])


@step
def tie_of(sums: Sums, impurity: float) -> float:
    """In a node this impure, splits that differ by less are tied. In float32, only equals are."""
    return 0.0 if is_narrow(sums.left) else TIE * impurity


@step
def improves(impurity: float, best: Any) -> bool:
    return bool(-impurity > best.to_beat)


@step
def adopt(
    best: Any, impurity: float, tie: float, feature: int, cut: int, missing_left: int
) -> None:
    best.gain, best.to_beat = -impurity, tie - impurity
    best.feature, best.cut, best.missing_left = feature, cut, missing_left
