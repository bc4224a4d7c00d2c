"""Boost stumps without reading most rows.

A stump multiplies weights by one factor per side and class. So the loop keeps a scale per class,
applies the larger side's factors to the scales, and visits the smaller side alone to correct its
weights and the histograms. Rounding errors in the histograms do not shrink when the weights do,
so they are bounded as they grow, and everything is rebuilt from the scores before they matter.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from cobblers.kernels.boost.adaboost import (
    CHANCE,
    GO_ON,
    Variant,
    VoteScores,
    add_votes,
    error_of,
    is_discrete,
    log_weights,
    vote_for,
    weigh,
)
from cobblers.kernels.boost.stump_index import StumpIndex, Track, listed_before
from cobblers.kernels.boost.stump_search import StumpScratch, Weighting, best_stump
from cobblers.kernels.class_shares import to_shares
from cobblers.kernels.jit import kernel, step, u
from cobblers.kernels.layout import (
    BY_LEVEL,
    MISSING_LEFT,
    RULE_SHIFT,
    BinnedColumns,
    Bytes,
    Flags,
    Floats,
    Floats2D,
    Floats3D,
    Ints,
    Nodes2D,
)
from cobblers.kernels.levels import write_set
from cobblers.kernels.scalars import lowest_bit, prefetch, take_flags
from cobblers.kernels.thresholds import midpoint

_ROUNDING = 2.0**-53
_MOST_DRIFT = 2.5e-13  # as a share of all weight
_WIDEST_SCALE = 1e30
_LEAST_WEIGHT = 1e-250  # so that no true weight underflows
# A sum from the histograms is good to about _MOST_DRIFT, so smaller sums come from the rows.
_SMALL_SUM = 1e-4
_CACHED_ROWS = 2**15  # beyond this, visiting rows out of order misses the cache
_CACHED_ROW_SLOTS = 2**21  # beyond this, so does visiting them in order
_SLOTS_AHEAD, _SLOTS_PER_LINE = 2**9, 16
_CACHED_SLOTS = 2**16  # of each class's histogram
_LEAST_PART = 64  # of a row's slots, on average
ROWS_PER_BATCH = 2**12


class Sides(NamedTuple):
    """Scratch for one round. Leaf 0 is the larger side and leaf 1 the smaller."""

    leaf_index: Flags  # by row; all 0 between rounds
    rows: Ints  # the smaller side's
    terms: Floats  # what each of a batch of those adds to its bins
    masses: Floats2D  # [leaf, class]
    shares: Floats2D
    votes: Floats2D
    factors: Floats  # [class]
    drift: Floats  # [class]: a bound on the stored sums' error; infinite asks for a rebuild
    seen: Bytes


class Stumps(NamedTuple):
    """What the loop writes, by round."""

    nodes: Nodes2D  # [round, 3]
    values: Floats3D  # [round, 2, class]
    level_starts: Ints
    levels: Ints
    history: Floats2D  # [4, round]: error, alpha, training error, log of the loss's factor


@step
def _add_slots(index: StumpIndex, at: int, end: int, term: float, histogram: Floats) -> None:
    while at < end:  # lengths are even
        first, second = u(index.row_slots[u(at)]), u(index.row_slots[u(at + 1)])
        histogram[first] += term
        histogram[second] += term
        at += 2


@step
def _part_of_row(index: StumpIndex, row: int, low: int, high: int) -> tuple[int, int]:
    """The places in `row_slots` between two shares of a row, in 65,536ths."""
    start = index.row_starts[u(row)]
    n_pairs = index.row_starts[u(row + 1)] - start >> 1
    return start + 2 * (n_pairs * low >> 16), start + 2 * (n_pairs * high >> 16)


@step
def _add_rows(index: StumpIndex, rows: Ints, terms: Floats, weighting: Weighting) -> None:
    """Add each row's term to its bins, in a table that is too large for the cache.

    A wide one is taken in parts. The same part of every row has about the same tracks, so their
    bins stay in the cache.
    """
    mean_size = len(index.row_slots) // len(weighting.weights)
    n_parts = min(len(index.mixed) // _CACHED_SLOTS, mean_size // _LEAST_PART) + 1
    ahead = _SLOTS_AHEAD * n_parts // (mean_size + 1) + 2
    for part in range(n_parts):
        low, high = (part << 16) // n_parts, (part + 1 << 16) // n_parts
        for i in range(len(rows)):
            at, end = _part_of_row(index, rows[u(min(i + ahead, len(rows) - 1))], low, high)
            prefetch(index.row_slots, end - 1)
            while at < end:
                prefetch(index.row_slots, at)
                at += _SLOTS_PER_LINE
            at, end = _part_of_row(index, rows[i], low, high)
            histogram = weighting.histograms[u(weighting.labels[u(rows[i])])]
            _add_slots(index, at, end, terms[i], histogram)


@step
def _rebuild(
    index: StumpIndex, ensemble: VoteScores, scale: float, weighting: Weighting, sides: Sides
) -> None:
    log_weights(ensemble, scale, weighting.weights)
    for k in range(len(weighting.totals)):
        weighting.totals[k], weighting.scales[k] = 0.0, 1.0
        for slot in range(weighting.histograms.shape[1]):
            weighting.histograms[k, slot] = 0.0
    for row in range(ensemble.n_rows):
        weight = weighting.weights[row] = math.exp(weighting.weights[row])
        weighting.totals[u(ensemble.labels[row])] += weight
        sides.rows[row] = row
    _add_rows(index, sides.rows, weighting.weights, weighting)
    for k in range(len(weighting.totals)):
        sides.drift[k] = 0.0


@step
def _normalise(weighting: Weighting, sides: Sides) -> bool:
    """Make the true weights sum to 1. Return whether the stored ones can still be trusted."""
    whole, drift, sound = 0.0, 0.0, True
    for k in range(len(weighting.totals)):
        whole += weighting.totals[k] * weighting.scales[k]
    for k in range(len(weighting.totals)):
        weighting.scales[k] /= whole
        weighting.shares[k] = weighting.totals[k] * weighting.scales[k]
        drift += sides.drift[k] * weighting.scales[k]
        sound &= 1 / _WIDEST_SCALE < weighting.scales[k] < _WIDEST_SCALE
    return sound and drift < _MOST_DRIFT


@step
def _list_side(index: StumpIndex, track: Track, cut: int, sides: Sides) -> tuple[int, bool]:
    """List and mark the smaller side's rows. Return their count, and whether it is the left."""
    ends, n_rows = index.ends[track.first_key :], len(index.row_starts) - 1
    order = index.level_order[track.first_slot :]
    n_left = 0 if track.by_level else ends[cut]
    for place in range(cut + 1 if track.by_level else 0):
        n_left += ends[order[place]] - (ends[order[place] - 1] if order[place] else 0)
    is_left, count = 2 * n_left <= n_rows, 0
    first, last = (0, cut + 1) if is_left else (cut + 1, track.n_levels)
    for place in range(first, last if track.by_level else first + 1):
        low, high = (order[place], order[place] + 1) if track.by_level else (first, last)
        start = listed_before(index, track, low)
        size = listed_before(index, track, high) - start
        for i in range(size):
            row = sides.rows[u(count + i)] = index.order[u(start + i)]
            sides.leaf_index[u(row)] = 1
        count += size
    return count, is_left


@step
def _weigh_sides(
    n_small: int, small_is_left: bool, variant: Variant, weighting: Weighting, sides: Sides
) -> None:
    """Turn the left side's class weights, in masses[0], into both leaves' weights and shares."""
    masses, n_classes = sides.masses, len(weighting.totals)
    for k in range(n_classes):
        left, right = max(masses[0, k], 0.0), max(weighting.shares[k] - masses[0, k], 0.0)
        masses[0, k], masses[1, k] = (right, left) if small_is_left else (left, right)
    for attempt in range(2):
        weight = 0.0
        for leaf in range(2):
            for k in range(n_classes):
                sides.shares[leaf, k] = masses[leaf, k]
            weight = to_shares(sides.shares[leaf])
        if attempt == 0:
            redo_all = not min(error_of(sides.shares, masses), 1 - weight) > _SMALL_SUM
            # A SAMME.R or gentle vote depends on the side's shares, however light it is.
            redo_small = weight < _SMALL_SUM * (0.01 if is_discrete(variant) else 100)
        if attempt or not (redo_all or redo_small):
            break
        for k in range(n_classes):
            masses[0, k], masses[1, k] = masses[0, k] * (not redo_all), 0.0
        for i in range(len(weighting.weights) if redo_all else n_small):
            row = u(i if redo_all else sides.rows[i])
            label = u(weighting.labels[row])
            masses[u(sides.leaf_index[row]), label] += (
                weighting.weights[row] * weighting.scales[label]
            )


@step
def _list_marked(sides: Sides) -> None:
    """List the smaller side again, in memory order."""
    count, start = 0, 0
    while start < len(sides.rows):
        marked = take_flags(sides.leaf_index, start)
        while marked:
            sides.rows[u(count)] = start + lowest_bit(marked)
            count, marked = count + 1, marked & (marked - 1)
        start += 64


@step
def _reweigh(
    index: StumpIndex,
    n_classes: int,
    n_small: int,
    scale: float,
    weighting: Weighting,
    sides: Sides,
) -> None:
    factors, totals, rows = sides.factors, weighting.totals, sides.rows
    for k in range(n_classes):
        on_large, on_small = vote_for(sides.votes[0], k), vote_for(sides.votes[1], k)
        weighting.scales[k] *= math.exp(-scale * on_large) if on_large else 1.0
        factors[k] = math.exp(scale * (on_large - on_small)) if on_large != on_small else 1.0
        sides.drift[k] += _ROUNDING * totals[k]
    if len(rows) > _CACHED_ROWS:
        _list_marked(sides)
    else:
        for row in range(len(rows)):
            sides.leaf_index[row] = 0
    count = n_small if factors[0] != 1 else 0
    if n_classes > 2:  # a discrete vote moves just two of them
        count = 0
        for i in range(n_small):
            rows[u(count)] = rows[i]
            count += factors[u(weighting.labels[u(rows[i])])] != 1.0
    first, second = 0.0, 0.0  # in registers, two classes' changes do not wait on memory
    is_cached = len(index.row_slots) < _CACHED_ROW_SLOTS
    for start in range(0, count, ROWS_PER_BATCH):
        batch = rows[start : min(start + ROWS_PER_BATCH, count)]
        for i in range(len(batch)):
            moved = u(batch[i])
            label, old = weighting.labels[moved], weighting.weights[moved]
            new = old * factors[u(label)]
            new = weighting.weights[moved] = new if new > _LEAST_WEIGHT else _LEAST_WEIGHT
            if n_classes == 2:
                first, second = first + (new - old) * (1 - label), second + (new - old) * label
            else:
                totals[u(label)] += new - old
            if is_cached:
                at, end = index.row_starts[moved], index.row_starts[moved + u(1)]
                _add_slots(index, at, end, new - old, weighting.histograms[u(label)])
            else:
                prefetch(index.row_starts, moved)
                sides.terms[i] = new - old
        if not is_cached:
            _add_rows(index, batch, sides.terms, weighting)
    totals[0] += first
    totals[1] += second


@step
def _write_split(
    columns: BinnedColumns,
    track: Track,
    cut: int,
    more_left: bool,
    level_order: Ints,
    sides: Sides,
    root: Any,
    levels: Ints,
) -> int:
    """Fill in the root, and return how much of `levels` it took."""
    column = columns.features[track.feature]
    missing_left = track.missing_first if column.has_missing else more_left
    used, root.child, root.threshold = 0, 1, 0.0
    if track.by_level:
        missing_left = write_set(
            level_order[track.first_slot :], track.n_levels, cut + 1, column.n_values, more_left,
            sides.seen, levels, 0,
        )  # fmt: skip
        used = levels[0] + 1
    else:
        rank, values = cut - track.missing_first, columns.values[column.first_value :]
        if rank < 0:
            root.threshold = -np.inf
        elif rank + 1 == column.n_values:
            root.threshold = np.inf
        else:
            root.threshold = midpoint(values[rank], values[rank + 1])
    root.rule = (
        track.feature << RULE_SHIFT | BY_LEVEL * track.by_level | MISSING_LEFT * missing_left
    )
    return used


@kernel
def boost_stumps(
    columns: BinnedColumns,
    index: StumpIndex,
    variant: Variant,
    ensemble: VoteScores,
    weighting: Weighting,
    scratch: StumpScratch,
    sides: Sides,
    earlier: float,
    target_error: float,
    two_classes: tuple[()] | None,
    stumps: Stumps,
) -> tuple[int, int]:
    """Fill `stumps`, or stop at the target error. Return the rounds made and the last status.

    `two_classes` is None for more than two: its type has the loops over classes unrolled.
    """
    n_classes = len(weighting.totals) if two_classes is None else 2
    n_rows = ensemble.n_rows
    for t in range(len(stumps.nodes)):
        while not _normalise(weighting, sides):
            _rebuild(index, ensemble, variant.scale, weighting, sides)
        best, cut = best_stump(columns, index, n_classes, weighting, scratch, sides.masses[0])
        track = index.tracks[best]
        n_small, small_is_left = _list_side(index, track, cut, sides)
        _weigh_sides(n_small, small_is_left, variant, weighting, sides)
        status, error, alpha, shrink = weigh(
            variant, sides.shares, sides.masses, earlier, sides.votes
        )
        if status == CHANCE:
            return t, status
        earlier += alpha
        training_error = add_votes(ensemble, sides.leaf_index, sides.votes)
        _reweigh(index, n_classes, n_small, variant.scale, weighting, sides)

        nodes, at = stumps.nodes[t], stumps.level_starts[t]
        more_left = not small_is_left
        stumps.level_starts[t + 1] = at + _write_split(
            columns, track, cut, more_left, index.level_order, sides, nodes[0], stumps.levels[at:]
        )
        for side in range(2):
            part, leaf = side ^ small_is_left, nodes[1 + side]
            # In a leaf, `rule` holds the count of rows and `threshold` their weight.
            leaf.child = ~side
            leaf.rule = n_small if part else n_rows - n_small
            leaf.threshold = 0.0
            for k in range(n_classes):
                stumps.values[t, side, k] = sides.shares[part, k]
                leaf.threshold += sides.masses[part, k] * n_rows
        history = stumps.history
        history[0, t] = error
        history[1, t] = alpha
        history[2, t] = training_error
        history[3, t] = shrink
        if status != GO_ON or training_error <= target_error:
            return t + 1, status
    return len(stumps.nodes), GO_ON
