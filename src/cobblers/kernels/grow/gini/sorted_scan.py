"""Score a feature's bins by one walk through the rows in order, whatever the number of classes.

A row that joins a side makes a pair with all the side's weight but its own class's.
"""

from typing import Any

import numpy as np

from cobblers.kernels.grow.gini.impurity import children_impurity
from cobblers.kernels.grow.gini.vectors import filled, least, read
from cobblers.kernels.grow.gini.workspace import ROW, GiniScratch, Sums, label_of, weight_of
from cobblers.kernels.grow.hints import never_inline
from cobblers.kernels.jit import shared_step, step, u
from cobblers.kernels.layout import Floats, Ints, Longs
from cobblers.kernels.simd import WIDTH, smaller, store

# Where `sums.left` holds, for each bin, the sums of the rows up to it and from it on.
_LEFT, _LEFT_PAIRS, _RIGHT_PAIRS = ROW, 2 * ROW, 3 * ROW


@step
def _sort(samples: Longs, count: int, sums: Sums, scratch: GiniScratch) -> None:
    """Order the samples' weights and labels by bin."""
    starts, k = scratch.starts, 0
    while k <= count:
        store(starts, k, filled(starts, 0.0))
        k += WIDTH
    for i in range(len(samples)):
        starts[u(scratch.places[scratch.codes[i]] + 1)] += 1
    start = 0
    for k in range(count):
        start = starts[k] = start + starts[k]
    for i in range(len(samples)):
        place = scratch.places[scratch.codes[i]]
        to = u(starts[place])
        starts[place] += 1
        scratch.keys[to] = np.int64(place) << 8 | label_of(samples[i])
        scratch.floats[to] = weight_of(samples[i], sums.cells, sums.weights)


@shared_step
def _walk(keys: Ints, weights: Floats, by_class: Floats, left: Any) -> tuple[float, float]:
    """From both ends at once. Return the pairs and the weight of all the rows."""
    never_inline()
    on_left = on_right = left_pairs = right_pairs = 0.0
    for i in range(len(keys)):
        label, place, weight = u(2 * (keys[i] & 255)), keys[i] >> 8, weights[i]
        left_pairs, on_left = left_pairs + weight * (on_left - by_class[label]), on_left + weight
        by_class[label] += weight
        left[u(_LEFT + place)], left[u(_LEFT_PAIRS + place)] = on_left, left_pairs
        j = u(len(keys) - 1 - i)
        label, place, weight = u(2 * (keys[j] & 255) + 1), keys[j] >> 8, weights[j]
        right_pairs, on_right = (
            right_pairs + weight * (on_right - by_class[label]),
            on_right + weight,
        )
        by_class[label] += weight
        left[u(_RIGHT_PAIRS + place)] = right_pairs
    return left_pairs, on_left


@step
def scan_sorted(
    samples: Longs, count: int, sums: Sums, scratch: GiniScratch
) -> tuple[float, float]:
    """Score the numbered bins. Return the least impurity that one leaves, and the node's own."""
    _sort(samples, count, sums, scratch)
    by_class, k = scratch.by_class, 0
    while k < len(by_class):
        store(by_class, k, filled(by_class, 0.0))
        k += WIDTH
    pairs, weight = _walk(scratch.keys[: len(samples)], scratch.floats, by_class, sums.left)
    store(sums.left, _LEFT + count, filled(sums.left, weight))
    lowest, k = filled(sums.left, np.inf), 0
    while k < count:
        left = read(sums.left, _LEFT + k)
        both_pairs = read(sums.left, _LEFT_PAIRS + k), read(sums.left, _RIGHT_PAIRS + k + 1)
        found = children_impurity(left, weight - left, both_pairs[0], both_pairs[1])
        store(sums.impurities, k, found)
        lowest, k = smaller(found, lowest), k + WIDTH
    return least(lowest), pairs / weight
