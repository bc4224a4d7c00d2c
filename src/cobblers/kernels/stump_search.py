"""The exact best Gini stump, from histograms of class weights and a few of the rows.

Every edge between bins is scored from the histograms. A bin is read row by row only if a bound on
the splits inside it reaches the best score so far.

Weights here sum to 1. With L on the left, of which l_k has class k, and p_k of class k in all, a
split gains sum_k (l_k - p_k L)^2 / (L (1 - L)); each term's root is called a skew.
"""

from typing import Any, NamedTuple

import numpy as np

from cobblers.kernels.compiler import step, u
from cobblers.kernels.criteria import NO_SPLIT, optimism
from cobblers.kernels.lanes import (
    WIDTH,
    Lanes,
    bits,
    gather,
    lane,
    larger,
    largest,
    load,
    lowest_bit,
    ramp,
    running_total,
    smaller,
    splat,
    spread_last,
    store,
    total,
    where,
)
from cobblers.kernels.layout import TIE, Columns, Floats, Ints
from cobblers.kernels.levels import level_keys
from cobblers.kernels.sorting import sort_by_key
from cobblers.kernels.stump_index import StumpIndex, key_of, listed_before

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
    track_bounds: Floats  # [track, lane]
    left: Floats  # [class]
    running: Floats  # [class, lane]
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
def _spread(left: Lanes) -> Lanes:
    return larger(left * (1.0 - left), _LEAST_SPREAD)


@step
def _squared_skews(own: Lanes, below: Lanes, inside: Lanes, left: Lanes, share: float) -> Any:
    """One class's term at the end of each bin, and the most that it can be inside.

    The skew is extreme where only this class's rows of the bin are left out, or only the others'.
    """
    skew = below - left * share
    low, high = skew - own * (1 - share), skew + (inside - own) * share
    return skew * skew, larger(low * low, high * high)


@step
def _score_edges(
    index: StumpIndex, track: Any, n_classes: int, weighing: Weighing, scratch: StumpScratch
) -> tuple[Lanes, Lanes]:
    """Fill a track's gains and bounds, and return the highest of each in every lane."""
    histograms, below, shares, scales = (
        weighing.histograms,
        scratch.below,
        weighing.shares,
        weighing.scales,
    )
    n_slots, slot, end = histograms.shape[1], track.first_slot, track.first_slot + track.n_bins
    best, best_bound, first, second = splat(NO_SPLIT), splat(NO_SPLIT), splat(0.0), splat(0.0)
    scale0, scale1, share0, to_last = scales[0], scales[1], shares[0], ramp() - (track.n_bins - 1)
    for k in range(2, n_classes):
        scratch.left[k] = 0.0
    while slot < end:
        # The first two classes stay in registers.
        own0, own1 = load(histograms, slot) * scale0, load(histograms, n_slots + slot) * scale1
        first = spread_last(first) + running_total(own0)
        second = spread_last(second) + running_total(own1)
        store(below, slot, first)
        store(below, n_slots + slot, second)
        left, inside = first + second, own0 + own1
        for k in range(2, n_classes):
            own = load(histograms, k * n_slots + slot) * scales[u(k)]
            sums = running_total(own) + scratch.left[u(k)]
            store(below, k * n_slots + slot, sums)
            left, inside, scratch.left[u(k)] = left + sums, inside + own, lane(sums, WIDTH - 1)
        gain, bound = _squared_skews(own0, first, inside, left, share0)
        if n_classes == 2:  # the other skew differs only in sign
            gain, bound = gain + gain, bound + bound
        for k in range(1, n_classes if n_classes > 2 else 1):
            own, sums = (
                load(histograms, k * n_slots + slot) * scales[u(k)],
                load(below, k * n_slots + slot),
            )
            at_end, at_most = _squared_skews(own, sums, inside, left, shares[u(k)])
            gain, bound = gain + at_end, bound + at_most
        before = left - inside
        gain = where(to_last < 0.0, gain / _spread(left), NO_SPLIT)
        # The spread is concave, so it is least at an end of the bin. And no split gains more
        # than twice its lighter side's weight, which settles the first and the last bin.
        bound = bound / smaller(_spread(left), _spread(before))
        bound = smaller(bound, smaller(left, 1.0 - before) * 2.0)
        bound = where(load(index.mixed, slot) > 0.0, larger(bound, gain), gain)
        store(scratch.gains, slot, gain)
        store(scratch.bounds, slot, bound)
        best, best_bound = larger(best, gain), larger(best_bound, bound)
        slot, to_last = slot + WIDTH, to_last + WIDTH
    return best, best_bound


@step
def _score_rows(
    index: StumpIndex, at: int, end: int, n_classes: int, weighing: Weighing, running: Floats
) -> Lanes:
    """The gains of splitting after each of a vector of sorted rows. `running` moves past them."""
    rows = load(index.order, at)
    weights, labels = gather(weighing.weights, 0, rows), gather(weighing.labels, 0, rows)
    left, gain = splat(0.0), splat(0.0)
    for k in range(n_classes):
        own = where(labels == k, weights * weighing.scales[k], 0.0)
        sums = spread_last(load(running, k * WIDTH)) + running_total(own)
        store(running, k * WIDTH, sums)
        left += sums
    for k in range(n_classes):
        skew = load(running, k * WIDTH) - left * weighing.shares[k]
        gain += skew * skew
    can_split = (load(index.closes, at) > 0.0) & (ramp() + at < end)
    return where(can_split, gain / _spread(left), NO_SPLIT)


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
    best, handicap = NO_SPLIT, optimism(count, len(weighing.weights), impurity)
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
    columns: Columns,
    index: StumpIndex,
    n_classes: int,
    weighing: Weighing,
    scratch: StumpScratch,
    left: Floats,
) -> tuple[int, int]:
    """Return the track and the last key, or place of a level, on the left.

    Fill in each class's weight on that side. Of tied splits, the first wins.
    """
    _fill_common_bins(index, weighing)
    impurity, top = 1.0, splat(NO_SPLIT)
    for k in range(n_classes):
        impurity -= weighing.shares[k] ** 2
    for t in range(len(index.tracks)):
        track = index.tracks[t]
        if track.by_level:
            gain = bound = splat(
                _score_levels(index, track, n_classes, weighing, impurity, scratch)
            )
        else:
            gain, bound = _score_edges(index, track, n_classes, weighing, scratch)
        top = larger(top, gain)
        store(scratch.track_bounds, t * WIDTH, bound)

    tie = TIE * max(impurity, 1e-3)
    to_beat, best_track, best_cut = largest(top) - tie, 0, 0
    for t in range(len(index.tracks)):
        if not bits(load(scratch.track_bounds, t * WIDTH) >= to_beat):
            continue
        track = index.tracks[t]
        start = track.first_slot
        while start < track.first_slot + track.n_bins:
            promising = bits(load(scratch.bounds, start) >= to_beat)
            while promising:
                slot = start + lowest_bit(promising)
                promising &= promising - 1
                is_first = slot == track.first_slot
                if index.mixed[u(slot)] and scratch.bounds[u(slot)] >= to_beat:
                    for k in range(n_classes):
                        before = 0.0 if is_first else scratch.below[k, u(slot - 1)]
                        store(scratch.running, k * WIDTH, splat(before))
                    at = listed_before(
                        index, track, 0 if is_first else index.last_key[u(slot - 1)] + 1
                    )
                    end = listed_before(index, track, index.last_key[u(slot)] + 0)
                    while at < end:
                        gains = _score_rows(index, at, end, n_classes, weighing, scratch.running)
                        while bits(gains >= to_beat):
                            i = lowest_bit(bits(gains >= to_beat))
                            to_beat, best_track = lane(gains, i) + tie, t
                            best_cut = key_of(columns, track, index.order[at + i])
                            for k in range(n_classes):
                                left[k] = scratch.running[k, i]
                        at += WIDTH
                if scratch.gains[u(slot)] >= to_beat:
                    to_beat, best_track = scratch.gains[u(slot)] + tie, t
                    best_cut = (
                        slot - track.first_slot if track.by_level else index.last_key[u(slot)]
                    )
                    for k in range(n_classes):
                        left[k] = scratch.below[k, u(slot)]
            start += WIDTH
    return best_track, best_cut
