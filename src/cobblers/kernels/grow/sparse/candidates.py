"""Make candidate splits from a column's entries in a node, and keep the best.

Entries are added up from each end of the column towards its zeros, whose side then follows by
subtraction. Candidates of all the features wait in one vector to be scored. Under squared error
and Gini impurity, only those get there whose gain, by a quicker formula, could win.
"""

from typing import Any

import numpy as np

from cobblers.kernels.grow.constraints import refuse_unordered
from cobblers.kernels.grow.criteria import best_gains
from cobblers.kernels.grow.random_cuts import rank_at
from cobblers.kernels.grow.sparse.workspace import LOW_HALF, Entries, SearchProgress
from cobblers.kernels.grow.workspace import (
    SQUARES,
    GrowerSettings,
    GrowerTable,
    NodeSummary,
    NodeSums,
    SplitCandidates,
)
from cobblers.kernels.jit import step, u
from cobblers.kernels.layout import NO_SPLIT, TIE, Floats, Longs
from cobblers.kernels.random import mixed, scaled
from cobblers.kernels.simd import WIDTH, Lanes, lane, load, load_pair, pair, store


@step
def gain_to_beat(priority: int, progress: SearchProgress, best: Any, node: NodeSummary) -> float:
    """What a split on a feature of this priority must gain to replace the best."""
    if progress.takes_first and priority != progress.priority:
        return np.inf if priority > progress.priority else NO_SPLIT
    return float(best.gain + TIE * node.impurity * (1 if priority > progress.priority else -1))


@step
def score_offers(
    table: GrowerTable,
    entries: Entries,
    node: NodeSummary,
    sums: NodeSums,
    candidates: SplitCandidates,
    best: Any,
    settings: GrowerSettings,
) -> None:
    """A tie goes to the lowest priority, then missing values on the right, then the lowest cut."""
    progress: SearchProgress = entries.progress[0]
    if len(table.signs):
        for k in range(progress.n_offers):
            candidates.gains[k] = table.signs[u(entries.offers[k].feature)]
        signs = load(candidates.gains, 0)
        refuse_unordered(candidates, WIDTH, signs, sums.totals, node, best, settings)
    best_gains(candidates, WIDTH, sums.totals, node, settings)
    for k in range(progress.n_offers):
        offer, gain, cut = entries.offers[k], candidates.gains[k], int(candidates.cuts[k])
        if not gain > gain_to_beat(offer.priority, progress, best, node):
            continue
        is_tied = offer.priority == progress.priority and gain <= best.gain + TIE * node.impurity
        if is_tied and (offer.missing_left << 32) + cut >= (best.missing_left << 32) + best.cut:
            continue
        best.gain, best.feature, best.cut = gain, offer.feature, cut
        best.threshold, best.missing_left = offer.threshold, offer.missing_left
        progress.priority, progress.column = offer.priority, offer.column
    progress.n_offers = 0


@step
def _sum_of(two: Lanes) -> float:
    return float(lane(two, 0) + lane(two, 1))


@step
def _draw_cut(
    values: Floats, low: int, high: int, has_missing: bool, word: int, n_rows: int
) -> tuple[int, float]:
    """A slot and a threshold, drawn evenly between the values of two slots."""
    # Missing values against the rest comes up as often as a gap between two rows does.
    if low == high or (has_missing and scaled(u(word) << u(32), n_rows) == 0):
        return high, np.nan
    share = np.int64(mixed(u(word)) >> u(11)) * 2.0**-53
    threshold = values[u(low)] * (1 - share) + values[u(high)] * share
    return rank_at(values, low, high, threshold), threshold


@step
def _insert_zeros(found: Longs, low: int, high: int, zero: int) -> int:
    """Put one word for them after the negative entries, which move down. Return its place."""
    while low <= high and found[u(low)] >> 32 < zero:
        found[u(low - 1)] = found[u(low)]
        low += 1
    found[u(low - 1)] = zero << 32
    return low - 1


@step
def _advance(
    entries: Entries,
    k: int,
    pivot: int,
    direction: int,
    n_sums: int,
    sums: NodeSums,
    by_class: bool,
) -> int:
    """Add entries from k on to `moved`, and return the first of another slot, or -1 for none."""
    found, moved = entries.found, entries.moved
    while k != pivot:
        word, k = found[u(k)], k + direction
        place = word & LOW_HALF
        first = entries.class_planes[u(place)] if by_class and n_sums > 1 else 0
        for p in range(first, first + 1 if by_class else n_sums):
            term = load_pair(sums.terms, 2 * (sums.planes[u(p)].at + place))
            store(moved, 2 * p, load_pair(moved, 2 * p) + term)
        if (word ^ found[u(k)]) >> 32:
            return k
    return -1


@step
def _advance_one_plane(
    entries: Entries,
    k: int,
    pivot: int,
    direction: int,
    least: float,
    node: NodeSummary,
    sums: NodeSums,
    by_class: bool,
) -> int:
    """The same, but pass the splits whose gain times the node's weight is at most `least`."""
    found, side, first, second = (
        entries.found,
        load_pair(entries.moved, 0),
        sums.totals[0],
        sums.totals[1],
    )
    least /= 1 + by_class  # two classes have the same excess, with opposite signs
    while k != pivot:
        word, k = found[u(k)], k + direction
        side += load_pair(sums.terms, 2 * (word & LOW_HALF))
        if (word ^ found[u(k)]) >> 32:
            weight = lane(side, 0) + lane(side, 1) * by_class
            excess = lane(side, 0) * second - lane(side, 1) * first
            if not excess * excess <= least * weight * (node.weight - weight):
                store(entries.moved, 0, side)
                return k
    return -1


@step
def _advance_classes(
    entries: Entries,
    count: int,
    k: int,
    pivot: int,
    direction: int,
    least: float,
    node: NodeSummary,
    sums: NodeSums,
) -> int:
    """The same for more classes. The sum of their squared excesses is expanded into three sums."""
    progress: SearchProgress = entries.progress[0]
    found, moved, whole = entries.found, entries.moved, node.weight
    side, squares = pair(progress.weight, 0.0), pair(progress.squares, 0.0)
    products = pair(progress.products, 0.0)
    # The three nearly cancel, so a bound on their rounding errors is added.
    error = (count + node.n_channels + 16) * 2.0**-51
    class_squares = progress.class_squares + error * whole * whole
    while k != pivot:
        word, k = found[u(k)], k + direction
        term = load_pair(sums.terms, 2 * (word & LOW_HALF))
        at = 2 * entries.class_planes[u(word & LOW_HALF)]
        before = load_pair(moved, at)
        store(moved, at, before + term)
        side, squares = side + term, squares + term * (before + before + term)
        products += term * load_pair(sums.totals, at)
        if (word ^ found[u(k)]) >> 32:
            weight = _sum_of(side)
            excesses = whole * (whole * _sum_of(squares) - 2 * weight * _sum_of(products))
            excesses += weight * weight * class_squares
            if not excesses <= least * weight * (whole - weight):
                progress.weight, progress.squares = weight, _sum_of(squares)
                progress.products = _sum_of(products)
                return k
    return -1


@step
def offer_splits(
    table: GrowerTable,
    entries: Entries,
    feature: int,
    column: int,
    priority: int,
    word: int,
    count: int,
    node: NodeSummary,
    sums: NodeSums,
    candidates: SplitCandidates,
    best: Any,
    settings: GrowerSettings,
) -> None:
    """Search the `count` entries in `found`. `word` is the feature's random word for this node."""
    progress: SearchProgress = entries.progress[0]
    found, moved, totals, weight = entries.found, entries.moved, sums.totals, node.weight
    first_slot = entries.table.first_slots[u(feature)]
    missing = entries.table.first_slots[u(feature + 1)] - 1
    low = len(found) >> 1
    high, pivot = low + count - 1, low  # the side of the pivot is found by subtraction
    if count < node.n_rows:
        pivot, low = _insert_zeros(found, low, high, entries.table.zero_slots[u(feature)]), low - 1
    if found[u(low)] >> 32 == found[u(high)] >> 32:
        return
    present = high
    while found[u(present)] >> 32 == missing:
        present -= 1
    least_cut, most_cut, threshold = first_slot, missing, np.nan
    if settings.random_cuts:
        lowest, highest = found[u(low)] >> 32, found[u(present)] >> 32
        most_cut, threshold = _draw_cut(
            table.values, lowest, highest, present < high, word, node.n_rows
        )
        least_cut = most_cut

    n_sums, by_class = (node.n_channels + 1) >> 1, settings.n_classes > 0
    screens = settings.criterion == SQUARES and (by_class or n_sums == 1)
    for walk in range(4 if present < high else 2):
        if walk == 2:  # missing values come first from now on
            for k in range(present + 1, high + 1):
                low -= 1
                found[u(low)] = (first_slot - 1) << 32 | found[u(k)] & LOW_HALF
            high = present
        start, direction = (high, -1) if walk & 1 else (low, 1)
        if start == pivot:
            continue
        for p in range(n_sums):
            store(moved, 2 * p, pair(0.0, 0.0))
        progress.squares = progress.products = progress.weight = 0.0
        k, least = start, gain_to_beat(priority, progress, best, node) * weight
        while k != pivot:
            if screens and n_sums == 1:
                k = _advance_one_plane(entries, k, pivot, direction, least, node, sums, by_class)
            elif screens:
                k = _advance_classes(entries, count, k, pivot, direction, least, node, sums)
            else:
                k = _advance(entries, k, pivot, direction, n_sums, sums, by_class)
            if k < 0:
                break
            slot, following = found[u(k - direction)] >> 32, found[u(k)] >> 32
            lower, upper = min(slot, following), max(slot, following)
            n_moved = (k - start) * direction
            if n_moved < settings.min_leaf or lower > most_cut or upper <= least_cut:
                continue
            left, lane_number = candidates.left, u(progress.n_offers)
            for channel in range(node.n_channels):
                part = moved[channel]
                left[channel, lane_number] = totals[channel] - part if walk & 1 else part
            if settings.min_leaf > 1:  # only the smaller of the two counts matters
                left[u(2 * n_sums), lane_number] = n_moved
            offer = entries.offers[lane_number]
            offer.feature, offer.column, offer.priority = feature, column, priority
            offer.threshold, offer.missing_left = threshold, walk >= 2
            candidates.cuts[lane_number] = lower - first_slot
            progress.n_offers += 1
            if progress.n_offers == WIDTH:
                score_offers(table, entries, node, sums, candidates, best, settings)
                least = gain_to_beat(priority, progress, best, node) * weight
