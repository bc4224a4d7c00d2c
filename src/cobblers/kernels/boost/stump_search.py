"""The exact best Gini stump, from histograms of class weights and a few of the rows.

Every edge between bins is scored from the histograms. A bin is read row by row only if a bound on
the splits inside it reaches the best score so far.

Weights here sum to 1. With L on the left, of which l_k has class k, and p_k of class k in all, a
split gains sum_k (l_k - p_k L)^2 / (L (1 - L)); each term's root is called an excess.
"""

from typing import NamedTuple

from cobblers.kernels.boost.stump_index import StumpIndex, Track, key_of
from cobblers.kernels.jit import step, u
from cobblers.kernels.layout import NO_SPLIT, TIE, BinnedColumns, Floats, Floats2D, Ints
from cobblers.kernels.levels import level_keys, optimism
from cobblers.kernels.scalars import lowest_bit, prefetch
from cobblers.kernels.simd import (
    WIDTH,
    Lanes,
    bits,
    gather,
    lane,
    larger,
    largest,
    load,
    ramp,
    running_total,
    smaller,
    splat,
    spread_last,
    store,
    total,
    where,
)
from cobblers.kernels.sorting import sort_by_key

# L (1 - L) is never taken to be less, so rounding cannot make an almost empty side look good.
_LEAST_SPREAD = 1e-12
SLOTS_PER_PASS = 32 * WIDTH  # their sums stay in the cache until they are scored


class Weighting(NamedTuple):
    """Row weights and their sums. A true weight is the stored one times its class's scale."""

    labels: Ints
    weights: Floats
    histograms: Floats2D  # [class, slot]
    totals: Floats  # [class]
    scales: Floats
    shares: Floats  # true totals


class StumpScratch(NamedTuple):
    before: Floats2D  # [class, vector of slots]: true weight in the track's earlier vectors
    below: Floats2D  # [class, slot of a pass]: the same, up to and including the bin
    gains: Floats  # [slot]: of the split just after the bin
    bounds: Floats  # [slot]: on that split and on those inside the bin
    promising: Ints  # vectors of slots
    left: Floats  # [class]
    running: Floats2D  # [class, lane]
    cells: Floats  # one category's true weights, in the tree grower's layout
    level_weights: Floats
    level_keys: Floats


@step
def _fill_common_bins(index: StumpIndex, weighting: Weighting) -> None:
    histograms = weighting.histograms
    for t in range(len(index.tracks)):
        track = index.tracks[t]
        for k in range(len(histograms) if track.common_slot >= 0 else 0):
            listed, slot = splat(0.0), track.first_slot
            while slot < track.first_slot + track.n_bins:
                listed += load(histograms, k * histograms.shape[1] + slot)
                slot += WIDTH
            histograms[k, u(track.common_slot)] += weighting.totals[k] - total(listed)


@step
def _spread(left: Lanes) -> Lanes:
    return larger(left * (1.0 - left), _LEAST_SPREAD)


@step
def _sum_below(
    index: StumpIndex, first: int, last: int, weighting: Weighting, scratch: StumpScratch
) -> None:
    """Fill `below` for some vectors of slots, and `before` up to the next."""
    n_slots, owners, below = weighting.histograms.shape[1], index.owners, scratch.below
    for k in range(len(below)):
        scale, before = weighting.scales[k], splat(scratch.before[k, u(first)])
        for vector in range(first, last):
            at = k * n_slots + vector * WIDTH
            prefetch(weighting.histograms, at + SLOTS_PER_PASS)
            sums = running_total(load(weighting.histograms, at) * scale)
            store(below, k * SLOTS_PER_PASS + (vector - first) * WIDTH, before + sums)
            goes_on = 1.0 * (owners[u(vector + 1)] == owners[u(vector)])
            before = (before + spread_last(sums)) * goes_on
            scratch.before[k, u(vector + 1)] = lane(before, 0)


@step
def _score_two_classes(
    slot: int, at: int, weighting: Weighting, below: Floats
) -> tuple[Lanes, Lanes]:
    """The gain at the end of each bin, and a bound on those inside.

    Gain is convex in the two weights on the left, so within a bin it is highest at an edge or at
    a corner, where all of one class's rows are on the left and none of the other's.
    """
    n_slots = weighting.histograms.shape[1]
    share, other_share = weighting.shares[0], weighting.shares[1]
    one = load(weighting.histograms, slot) * weighting.scales[0]
    other = load(weighting.histograms, n_slots + slot) * weighting.scales[1]
    left = load(below, at) + load(below, SLOTS_PER_PASS + at)
    excess = load(below, at) - left * share  # the other's differs only in sign
    low, low_spread = excess - one * other_share, _spread(left - one)
    high, high_spread = excess + other * share, _spread(left - other)
    bound = larger(low * low * high_spread, high * high * low_spread) / (low_spread * high_spread)
    return excess * excess / _spread(left) * 2.0, bound * 2.0


@step
def _score_many_classes(
    slot: int, at: int, weighting: Weighting, below: Floats
) -> tuple[Lanes, Lanes]:
    """The same where the corners are too many: each class's excess is bounded by itself."""
    histograms, shares, scales = weighting.histograms, weighting.shares, weighting.scales
    n_slots = histograms.shape[1]
    left = splat(0.0)
    inside = splat(0.0)
    gain = splat(0.0)
    bound = splat(0.0)
    for k in range(len(below)):
        left += load(below, k * SLOTS_PER_PASS + at)
        inside += load(histograms, k * n_slots + slot) * scales[k]
    for k in range(len(below)):
        in_bin = load(histograms, k * n_slots + slot) * scales[k]
        excess = load(below, k * SLOTS_PER_PASS + at) - left * shares[k]
        # It is extreme with only this class's rows of the bin left out, or only the others'.
        furthest = larger(in_bin * (1 - shares[k]) - excess, excess + (inside - in_bin) * shares[k])
        gain, bound = gain + excess * excess, bound + furthest * furthest
    # The spread is concave, so it is least at an end of the bin. And no split gains more than
    # twice its lighter side's weight, which settles the first and the last bin.
    before = left - inside
    bound = bound / smaller(_spread(left), _spread(before))
    return gain / _spread(left), smaller(bound, smaller(left, 1.0 - before) * 2.0)


@step
def _score_edges(
    index: StumpIndex, n_classes: int, weighting: Weighting, scratch: StumpScratch
) -> Lanes:
    """Fill the gains and bounds of all thresholds, and return each lane's highest gain."""
    best, n_vectors = splat(NO_SPLIT), len(index.owners) - 1
    for first in range(0, n_vectors, SLOTS_PER_PASS // WIDTH):
        last = min(first + SLOTS_PER_PASS // WIDTH, n_vectors)
        _sum_below(index, first, last, weighting, scratch)
        for vector in range(first, last):
            slot, at = vector * WIDTH, (vector - first) * WIDTH
            if n_classes == 2:
                gain, bound = _score_two_classes(slot, at, weighting, scratch.below)
            else:
                gain, bound = _score_many_classes(slot, at, weighting, scratch.below)
            gain = where(load(index.has_edge, slot) > 0.0, gain, NO_SPLIT)
            store(scratch.gains, slot, gain)
            bound = where(load(index.mixed, slot) > 0.0, larger(bound, gain), gain)
            store(scratch.bounds, slot, bound)
            best = larger(best, gain)
    return best


@step
def _score_rows(
    index: StumpIndex, at: int, end: int, n_classes: int, weighting: Weighting, running: Floats
) -> Lanes:
    """The gains of splitting after each of a vector of sorted rows. `running` moves past them."""
    rows = load(index.order, at)
    weights, labels = gather(weighting.weights, 0, rows), gather(weighting.labels, 0, rows)
    left, gain = splat(0.0), splat(0.0)
    for k in range(n_classes):
        of_class = where(labels == k, weights * weighting.scales[k], 0.0)
        sums = spread_last(load(running, k * WIDTH)) + running_total(of_class)
        store(running, k * WIDTH, sums)
        left += sums
    for k in range(n_classes):
        excess = load(running, k * WIDTH) - left * weighting.shares[k]
        gain += excess * excess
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
def _level_weight(weighting: Weighting, k: int, slot: int) -> float:
    return float(max(weighting.histograms[k, u(slot)] * weighting.scales[k], 1e-100))


@step
def _score_levels(
    index: StumpIndex,
    track: Track,
    n_classes: int,
    weighting: Weighting,
    impurity: float,
    scratch: StumpScratch,
) -> float:
    """Order a category's levels, fill its gains in that order, and return the highest."""
    first, count, cells = track.first_slot, track.n_levels, scratch.cells
    order = index.level_order[first:]
    for k in range(n_classes):
        scratch.left[k] = 0.0
        for place in range(count):
            weight = _level_weight(weighting, k, first + order[place])
            cells[u(2 * ((k >> 1) * track.n_bins + order[place]) + (k & 1))] = weight
    level_keys(
        cells, 0, track.n_bins, order, count, n_classes, count > 0,
        scratch.level_weights, scratch.level_keys,
    )  # fmt: skip
    sort_by_key(scratch.level_keys, order, count)
    best, handicap = NO_SPLIT, optimism(count, len(weighting.weights), impurity)
    for place in range(count - 1):
        for k in range(n_classes):
            scratch.left[k] += cells[u(2 * ((k >> 1) * track.n_bins + order[place]) + (k & 1))]
        gain = _gain(scratch.left, weighting.shares, n_classes) - handicap
        scratch.gains[u(first + place)] = scratch.bounds[u(first + place)] = gain
        best = max(best, gain)
    return best


@step
def _prefetch_bins(
    index: StumpIndex, slot: int, to_beat: float, weighting: Weighting, scratch: StumpScratch
) -> None:
    """Start to load a promising vector's bins, and the rows of the first that is to be read."""
    for k in range(len(weighting.histograms)):
        prefetch(weighting.histograms, k * weighting.histograms.shape[1] + slot)
        prefetch(scratch.before, k * scratch.before.shape[1] + slot // WIDTH)
    slot += lowest_bit(bits(load(scratch.bounds, slot) >= to_beat)) % WIDTH
    prefetch(index.closes, index.spans[u(slot), 0])
    for at in range(index.spans[u(slot), 0], index.spans[u(slot), 1], 2 * WIDTH):
        prefetch(index.order, at)


@step
def best_stump(
    columns: BinnedColumns,
    index: StumpIndex,
    n_classes: int,
    weighting: Weighting,
    scratch: StumpScratch,
    left: Floats,
) -> tuple[int, int]:
    """Return the track and the last key, or place of a level, on the left.

    Fill in each class's weight on that side. Of tied splits, the first wins.
    """
    _fill_common_bins(index, weighting)
    impurity, top = 1.0, _score_edges(index, n_classes, weighting, scratch)
    for k in range(n_classes):
        impurity -= weighting.shares[k] ** 2
    for t in range(len(index.tracks)):
        track = index.tracks[t]
        if track.by_level:
            top = larger(top, _score_levels(index, track, n_classes, weighting, impurity, scratch))

    tie = TIE * max(impurity, 1e-3)
    to_beat, best_slot, best_place, count = largest(top) - tie, 0, -1, 0
    for vector in range(len(index.owners) - 1):
        scratch.promising[u(count)] = vector
        count += bits(load(scratch.bounds, vector * WIDTH) >= to_beat) != 0
    for turn in range(count):
        vector, later = scratch.promising[turn], scratch.promising[min(turn + 2, count - 1)]
        _prefetch_bins(index, later * WIDTH, to_beat, weighting, scratch)
        _sum_below(index, vector, vector + 1, weighting, scratch)
        promising = bits(load(scratch.bounds, vector * WIDTH) >= to_beat)
        while promising:
            place = lowest_bit(promising)
            slot, promising = vector * WIDTH + place, promising & (promising - 1)
            at, end = index.spans[u(slot), 0], index.spans[u(slot), 1]
            for k in range(n_classes):
                before = scratch.below[k, u(place - 1)] if place else scratch.before[k, u(vector)]
                store(scratch.running, k * WIDTH, splat(before))
            while at < end:
                gains = _score_rows(index, at, end, n_classes, weighting, scratch.running)
                while bits(gains >= to_beat):
                    i = lowest_bit(bits(gains >= to_beat))
                    to_beat, best_slot, best_place = lane(gains, i) + tie, slot, at + i
                    for k in range(n_classes):
                        left[k] = scratch.running[k, i]
                at += WIDTH
            if scratch.gains[u(slot)] >= to_beat:
                to_beat, best_slot, best_place = scratch.gains[u(slot)] + tie, slot, -1
                for k in range(n_classes):
                    left[k] = scratch.below[k, u(place)]
    best = index.owners[best_slot // WIDTH]
    track = index.tracks[best]
    if best_place >= 0:
        return best, key_of(columns, track, index.order[best_place])
    if not track.by_level:
        return best, index.last_key[best_slot]
    for k in range(n_classes):
        left[k] = 0.0
        for level in index.level_order[track.first_slot : best_slot + 1]:
            left[k] += _level_weight(weighting, k, track.first_slot + level)
    return best, best_slot - track.first_slot
