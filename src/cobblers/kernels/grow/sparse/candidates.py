"""Make candidate splits from a column's entries in a node, and keep the best.

Entries are added up from each end of the column towards its zeros, whose side then follows by
subtraction. Candidates of all the features wait in one vector to be scored. Under squared error
and Gini impurity, only those get there whose gain, by a quicker formula, could win.
"""

from typing import Any

import numpy as np

from cobblers.kernels.grow.constraints import refuse_unordered
from cobblers.kernels.grow.criteria import best_gains
from cobblers.kernels.grow.search_vectors import rank_at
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
    """For a feature of this priority."""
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
    class_squares: float,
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
        side = squares = products = pair(0.0, 0.0)
        k, least = start, gain_to_beat(priority, progress, best, node) * weight
        while k != pivot:
            slot, place = found[u(k)] >> 32, found[u(k)] & LOW_HALF
            term = load_pair(sums.terms, 2 * place)
            side, k = side + term, k + direction
            if n_sums > 1 and by_class:
                at = 2 * entries.class_planes[u(place)]
                before = load_pair(moved, at)
                store(moved, at, before + term)
                squares += term * (before + before + term)
                products += term * load_pair(totals, at)
            elif n_sums > 1:
                for p in range(n_sums):
                    term = load_pair(sums.terms, 2 * (sums.planes[p].at + place))
                    store(moved, 2 * p, load_pair(moved, 2 * p) + term)
            following = found[u(k)] >> 32
            if following == slot:
                continue
            n_moved = (k - start) * direction
            if screens:
                own = _sum_of(side) if by_class else lane(side, 0)
                if n_sums == 1:
                    excess = lane(side, 0) * totals[1] - lane(side, 1) * totals[0]
                    excesses = excess * excess * (1 + by_class)
                else:
                    # The sum of the classes' squared excesses, expanded, and its rounding error.
                    error = (n_moved + node.n_channels + 16) * 2.0**-51 * weight * weight
                    excesses = weight * (weight * _sum_of(squares) - 2 * own * _sum_of(products))
                    excesses += own * own * (class_squares + error)
                if excesses <= least * own * (weight - own):
                    continue
            lower, upper = min(slot, following), max(slot, following)
            if n_moved < settings.min_leaf or lower > most_cut or upper <= least_cut:
                continue
            if n_sums == 1:
                store(moved, 0, side)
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
