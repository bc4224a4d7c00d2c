"""The exact best Gini stump, from histograms of class weights and a few of the rows.

Every edge between bins is scored from the histograms. A bin is read row by row only if a bound on
the splits inside it reaches the best score so far.

Weights here sum to 1. With L on the left, of which l_k has class k, and p_k of class k in all, a
split gains sum_k (l_k - p_k L)^2 / (L (1 - L)); each term's root is called a skew.
"""

from typing import Any, NamedTuple

import numpy as np

from cobblers.kernels.compiler import step, u
from cobblers.kernels.criteria import NO_SPLIT, chance_gain
from cobblers.kernels.lanes import (
    WIDTH,
    bits,
    lane,
    larger,
    largest,
    load,
    lowest_bit,
    ramp,
    running_total,
    smaller,
    splat,
    store,
    total,
    where,
)
from cobblers.kernels.layout import TIE, Floats, Ints
from cobblers.kernels.levels import level_keys, sort_by_key
from cobblers.kernels.stump_index import StumpIndex, listed_before

# L (1 - L) is never taken to be less, so rounding cannot make an almost empty side look good.
_LEAST_SPREAD = 1e-12


class Weighing(NamedTuple):
    """Row weights and their sums. A true weight is the stored one times its class's scale."""

    labels: Ints
    weights: Floats
    histograms: Floats  # [class, slot]
    totals: Floats  # [class]
    scales: Floats
    shares: Floats  # true totals


class StumpScratch(NamedTuple):
    below: Floats  # [class, slot]: true weight in the track up to and including the bin
    gains: Floats  # [slot]: of the split just after the bin
    bounds: Floats  # [slot]: on that split and on those inside the bin
    track_bounds: Floats
    left: Floats  # [class]
    cells: Floats  # one category's true weights, in the tree grower's layout
    level_weights: Floats
    level_keys: Floats


@step
def _fill_common_bins(index: StumpIndex, weighing: Weighing) -> None:
    histograms = weighing.histograms
    for t in range(len(index.tracks)):
        track = index.tracks[t]
        for k in range(len(histograms) if track.common_slot >= 0 else 0):
            listed, slot = splat(0.0), track.first_slot
            while slot < track.first_slot + track.n_bins:
                listed += load(histograms, k * histograms.shape[1] + slot)
                slot += WIDTH
            histograms[k, u(track.common_slot)] += weighing.totals[k] - total(listed)


@step
def _score_edges(
    index: StumpIndex, track: Any, n_classes: int, weighing: Weighing, scratch: StumpScratch
) -> tuple[float, float]:
    """Fill a track's gains and bounds, and return the highest of each."""
    histograms, below, shares = weighing.histograms, scratch.below, weighing.shares
    n_slots, end = histograms.shape[1], track.first_slot + track.n_bins
    best, best_bound, slot = splat(NO_SPLIT), splat(NO_SPLIT), track.first_slot
    for k in range(n_classes):
        scratch.left[k] = 0.0
    while slot < end:
        left, inside = splat(0.0), splat(0.0)
        for k in range(n_classes):
            own = load(histograms, k * n_slots + slot) * weighing.scales[k]
            sums = running_total(own)
            store(below, k * n_slots + slot, sums + scratch.left[k])
            left, inside = left + (sums + scratch.left[k]), inside + own
            scratch.left[k] += lane(sums, WIDTH - 1)
        gain, bound = splat(0.0), splat(0.0)
        # Two classes have the same skew but for its sign.
        for k in range(1 if n_classes == 2 else n_classes):
            own = load(histograms, k * n_slots + slot) * weighing.scales[k]
            skew = load(below, k * n_slots + slot) - left * shares[k]
            # Inside the bin the skew is extreme with only this class's rows left out, or only
            # the others'.
            low, high = skew - own * (1 - shares[k]), skew + (inside - own) * shares[k]
            gain, bound = gain + skew * skew, bound + larger(low * low, high * high)
        if n_classes == 2:
            gain, bound = gain + gain, bound + bound
        before = left - inside
        spread = larger(left * (1.0 - left), _LEAST_SPREAD)
        least = larger(smaller(spread, before * (1.0 - before)), _LEAST_SPREAD)  # it is concave
        gain = where(ramp() + slot < end - 1, gain / spread, NO_SPLIT)
        # No split gains more than twice its lighter side's weight, which settles the end bins.
        bound = smaller(bound / least, smaller(left, 1.0 - before) * 2.0)
        bound = where(load(index.mixed, slot) > 0.0, larger(bound, gain), gain)
        store(scratch.gains, slot, gain)
        store(scratch.bounds, slot, bound)
        best, best_bound = larger(best, gain), larger(best_bound, bound)
        slot += WIDTH
    return largest(best), largest(best_bound)


@step
def _gain(left: Floats, shares: Floats, n_classes: int) -> float:
    weight, squares = 0.0, 0.0
    for k in range(n_classes):
        weight += left[k]
    for k in range(n_classes):
        squares += (left[k] - weight * shares[k]) ** 2
    return squares / max(weight * (1 - weight), _LEAST_SPREAD)


@step
def _score_levels(
    index: StumpIndex,
    track: Any,
    n_classes: int,
    weighing: Weighing,
    impurity: float,
    scratch: StumpScratch,
) -> float:
    """Order a category's levels, fill its gains in that order, and return the highest."""
    first, count, cells = track.first_slot, track.n_levels, scratch.cells
    order = index.level_order[first:]
    for k in range(n_classes):
        scratch.left[k] = 0.0
        for place in range(count):
            weight = weighing.histograms[k, u(first + order[place])] * weighing.scales[k]
            cells[u(2 * ((k >> 1) * track.n_bins + order[place]) + (k & 1))] = max(weight, 1e-100)
    level_keys(
        cells, np.int64(0), track.n_bins, order, count, n_classes + np.int64(0), count > 0,
        scratch.level_weights, scratch.level_keys,
    )  # fmt: skip
    sort_by_key(scratch.level_keys, order, count)
    best, handicap = NO_SPLIT, chance_gain(count, len(weighing.weights), impurity)
    for place in range(count - 1):
        for k in range(n_classes):
            scratch.left[k] += cells[u(2 * ((k >> 1) * track.n_bins + order[place]) + (k & 1))]
            scratch.below[k, u(first + place)] = scratch.left[k]
        gain = _gain(scratch.left, weighing.shares, n_classes) - handicap
        scratch.gains[u(first + place)] = scratch.bounds[u(first + place)] = gain
        best = max(best, gain)
    return best


@step
def best_stump(
    index: StumpIndex, n_classes: int, weighing: Weighing, scratch: StumpScratch, left: Floats
) -> tuple[int, int]:
    """Return the track and the last key, or place of a level, on the left.

    Fill in each class's weight on that side. Of tied splits, the first wins.
    """
    _fill_common_bins(index, weighing)
    impurity, top = 1.0, NO_SPLIT
    for k in range(n_classes):
        impurity -= weighing.shares[k] ** 2
    for t in range(len(index.tracks)):
        track = index.tracks[t]
        if track.by_level:
            gain = bound = _score_levels(index, track, n_classes, weighing, impurity, scratch)
        else:
            gain, bound = _score_edges(index, track, n_classes, weighing, scratch)
        top, scratch.track_bounds[t] = max(top, gain), bound

    tie = TIE * max(impurity, 0.0)
    to_beat, best_track, best_cut = top - tie, 0, 0
    for t in range(len(index.tracks)):
        track = index.tracks[t]
        start = track.first_slot
        while start < track.first_slot + track.n_bins and scratch.track_bounds[t] >= to_beat:
            promising = bits(load(scratch.bounds, start) >= to_beat)
            while promising:
                slot = start + lowest_bit(promising)
                promising &= promising - 1
                is_first = slot == track.first_slot
                if index.mixed[u(slot)] and scratch.bounds[u(slot)] >= to_beat:
                    for k in range(n_classes):
                        scratch.left[k] = 0.0 if is_first else scratch.below[k, u(slot - 1)]
                    first_key = 0 if is_first else index.last_key[u(slot - 1)] + 1
                    at = listed_before(index, track, first_key)
                    shift = (
                        listed_before(index, track, first_key + 1)
                        - index.ends[u(track.first_key + first_key)]
                    )
                    for key in range(first_key, index.last_key[u(slot)]):
                        while at < index.ends[u(track.first_key + key)] + shift:
                            row = u(index.order[u(at)])
                            label = u(weighing.labels[row])
                            scratch.left[label] += weighing.weights[row] * weighing.scales[label]
                            at += 1
                        gain = _gain(scratch.left, weighing.shares, n_classes)
                        if gain >= to_beat:
                            to_beat, best_track, best_cut = gain + tie, t, key
                            for k in range(n_classes):
                                left[k] = scratch.left[k]
                if scratch.gains[u(slot)] >= to_beat:
                    to_beat, best_track = scratch.gains[u(slot)] + tie, t
                    best_cut = (
                        slot - track.first_slot if track.by_level else index.last_key[u(slot)]
                    )
                    for k in range(n_classes):
                        left[k] = scratch.below[k, u(slot)]
            start += WIDTH
    return best_track, best_cut
