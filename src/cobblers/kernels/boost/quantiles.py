"""Weighted quantiles of the residuals in each leaf, in expected linear time."""

import math
from typing import NamedTuple

from cobblers.kernels.boost.newton import Gradients
from cobblers.kernels.jit import kernel, step, u
from cobblers.kernels.layout import TIE, Bytes, Floats, Ints, Longs
from cobblers.kernels.simd import WIDTH, load, ramp, smaller, smallest, splat, total, where


class Groups(NamedTuple):
    """Weighted values, one group after another. Both arrays have a spare vector at the end."""

    values: Floats
    weights: Floats
    ends: Longs  # [group]


@kernel
def group_residuals(
    gradients: Gradients, leaf_index: Ints | Longs, drawn: Bytes, groups: Groups
) -> None:
    """Sort the rows by leaf, by counting. `drawn` is empty if all rows are; `ends` must be 0."""
    values, weights, ends = groups
    y, sample_weight, scores = gradients.y, gradients.sample_weight, gradients.scores[0]
    takes_all, start = len(drawn) == 0, 0
    for row in range(len(leaf_index)):
        if takes_all or drawn[row]:
            ends[u(leaf_index[row])] += 1
    for leaf in range(len(ends)):
        start, ends[leaf] = start + ends[leaf], start
    for row in range(len(leaf_index)):
        if takes_all or drawn[row]:
            leaf = u(leaf_index[row])
            place = ends[leaf]
            values[u(place)], weights[u(place)] = y[row] - scores[row], sample_weight[row]
            ends[leaf] = place + 1


@step
def _weigh_around(
    values: Floats, weights: Floats, start: int, stop: int, pivot: float
) -> tuple[float, float, float]:
    """The weight below the pivot, the weight on it, and the next greater value."""
    below, equal, following = splat(0.0), splat(0.0), splat(math.inf)
    for place in range(start, stop, WIDTH):
        items = where(ramp() < stop - place, load(values, place), math.inf)
        below += where(items < pivot, load(weights, place), 0.0)
        equal += where(items == pivot, load(weights, place), 0.0)
        following = smaller(following, where(items > pivot, items, math.inf))
    return total(below), total(equal), smallest(following)


@step
def _keep_side(
    values: Floats, weights: Floats, start: int, stop: int, pivot: float, side: float
) -> int:
    """Move the values above the pivot, or below for a side of -1, to the front; give their end."""
    end = start
    for place in range(start, stop):
        value = values[u(place)]
        values[u(end)], weights[u(end)] = value, weights[u(place)]
        end += value * side > pivot * side  # no branch, since it could not be predicted
    return end


@step
def _select(values: Floats, weights: Floats, start: int, stop: int, quantile: float) -> float:
    whole = _weigh_around(values, weights, start, stop, math.inf)[0]
    wanted, slack, ceiling, draw = quantile * whole, TIE * whole, math.inf, 1
    while True:
        draw = draw * 48271 % 2147483647  # pivots at scattered places suit any order of the values
        pivot = values[start + draw % (stop - start)]
        below, equal, following = _weigh_around(values, weights, start, stop, pivot)
        if below > 0 and below >= wanted - slack:
            side, ceiling = -1.0, pivot
        elif below + equal < wanted - slack and following < math.inf:
            side, wanted = 1.0, wanted - below - equal
        else:
            following = min(following, ceiling)
            is_between = below + equal <= wanted + slack and following < math.inf
            return float(0.5 * (pivot + following) if is_between else pivot)
        stop = _keep_side(values, weights, start, stop, pivot, side)


@kernel
def select_quantiles(groups: Groups, quantile: float, found: Floats) -> None:
    """Find each group's quantile, or 0 if it is empty. The groups are overwritten.

    Where the quantile falls exactly between two values it is their mean, as with a median.
    """
    start = 0
    for group in range(len(found)):
        stop, found[group] = groups.ends[group], 0.0
        if stop > start:
            found[group] = _select(groups.values, groups.weights, start, stop, quantile)
        start = stop


@kernel
def add_clipped_means(groups: Groups, delta: float, centres: Floats) -> None:
    """Move each centre by the mean of its group's distances from it, clipped to `delta`."""
    start = 0
    for group in range(len(centres)):
        stop, summed, weight = groups.ends[group], 0.0, 0.0
        for place in range(start, stop):
            distance = groups.values[u(place)] - centres[group]
            summed += groups.weights[u(place)] * min(max(distance, -delta), delta)
            weight += groups.weights[u(place)]
        if weight > 0:
            centres[group] += summed / weight
        start = stop
