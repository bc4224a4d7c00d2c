"""Search one feature.

| Feature in the node                            | Candidates from                   |
| ---------------------------------------------- | --------------------------------- |
| a value per bin, or rows spread over many bins | a histogram of byte codes         |
| rows crowded into a few wide bins              | a histogram over the node's range |
| wide bins, where the tree must be exact        | sorting the ranks                 |
| a category                                     | a histogram, its levels reordered |
"""

import numpy as np

from cobblers.kernels.grow.constraints import refuse_unordered
from cobblers.kernels.grow.criteria import best_gains, lowest_cuts
from cobblers.kernels.grow.histograms import (
    accumulate,
    clear_bins,
    count_keys,
    kept_base,
    list_filled,
)
from cobblers.kernels.grow.ranked import key_range, read_keys, sort_rows, walk_sorted, zoom
from cobblers.kernels.grow.search_vectors import note_constant
from cobblers.kernels.grow.workspace import (
    BATCH,
    CODES,
    GrowerSettings,
    GrowerTable,
    Histograms,
    NodeSummary,
    NodeSums,
    SearchScratch,
    SplitCandidates,
)
from cobblers.kernels.jit import step, u
from cobblers.kernels.layout import MAX_BINS, TIE, Ints, Stream
from cobblers.kernels.levels import level_keys, list_seen, optimism
from cobblers.kernels.random import below, uniform
from cobblers.kernels.simd import largest, smallest, splat
from cobblers.kernels.sorting import sort_by_key

FEW_BINS = 8

# With very many levels, the full handicap would keep a real effect out of all but the top nodes.
# Averaging over bags removes much of the overfitting, so bagged trees get a part of it. Where rows
# are too few to tell the levels' means, they take the levels in sorted order instead.
_MANY_LEVELS, _BAGGED_OPTIMISM, _MOST_LEVELS_PER_ROW = 128, 0.6, 0.3

# Where a feature's histogram is, unless it is a kept one: in the batch's cells, or nowhere.
MARKED, UNMARKED, UNCOUNTED = -1, -2, -3


@step
def _move_last_to_front(bins: Ints, count: int) -> None:
    last = bins[u(count - 1)]
    for k in range(count - 1):
        bins[u(count - 1 - k)] = bins[u(count - 2 - k)]
    bins[0] = last


@step
def search_feature(
    table: GrowerTable,
    rows: Ints,
    node: NodeSummary,
    place: int,
    kept: int,
    sums: NodeSums,
    histograms: Histograms,
    candidates: SplitCandidates,
    search: SearchScratch,
    settings: GrowerSettings,
    stream: Stream,
) -> None:
    """Improve on the best split with one feature of the batch."""
    feature, best, n_rows = search.batch[0, u(place)], search.best[0], node.n_rows
    column = table.features[u(feature)]
    cells = histograms.cells
    bins = histograms.bins
    keys = search.keys
    count, base, stride, missing = 0, place * CODES, histograms.stride, column.n_bins
    if kept >= 0:
        base = kept_base(histograms, kept) + table.first_bins[u(feature)]
        stride = histograms.kept_stride
    if kept == MARKED:
        count = list_seen(histograms.seen, base, missing + 1, bins)
    elif kept != UNCOUNTED:
        count = list_filled(histograms, base, stride, missing + 1, node, settings)
    recount = kept == UNCOUNTED or (column.ranked >= 0 and (settings.exact or count < FEW_BINS))
    varies, sorts, has_missing, low, high, shift = count > 1, False, False, 0, 0, -1
    if UNCOUNTED < kept < 0 and (recount or not varies):
        clear_bins(cells, base, stride, bins, count, node.n_planes)
    if recount:
        read_keys(table, feature, rows, n_rows < settings.by_row_below, keys)
        low, high, has_missing = key_range(keys, n_rows, column.n_values)
        varies, missing = low < high + has_missing, column.n_values
        sorts = settings.exact and not column.by_level
        if varies and not sorts:
            if not column.by_level:
                shift, missing = zoom(keys, n_rows, low, high), MAX_BINS
            base, stride = BATCH * CODES, histograms.stride
            count_keys(keys, node, sums, histograms)
            count = list_seen(histograms.seen, base, missing + 1, bins)
    if not varies:
        note_constant(search.constant, feature, node, True)
        return

    handicap, only_cut, tie = 0.0, -1, TIE * node.impurity
    if column.by_level:
        if settings.random_cuts:
            for k in range(count):
                candidates.gains[k] = uniform(stream)
            only_cut = below(stream, count - 1)
        else:
            by_class = settings.n_classes > 0
            level_keys(
                cells,
                base,
                stride,
                bins,
                count,
                node.n_channels,
                by_class,
                candidates.cuts,
                candidates.gains,
            )
            handicap = optimism(count, n_rows, node.impurity)
            if settings.resampled and column.n_values > _MANY_LEVELS:
                has_means = count < _MOST_LEVELS_PER_ROW * n_rows
                handicap *= _BAGGED_OPTIMISM * has_means
                for k in range(0 if has_means else count):
                    candidates.gains[k] = k
        sort_by_key(candidates.gains, bins, count)
        has_missing = False  # it is one more level
    elif not sorts:
        has_missing = bins[u(count - 1)] == missing

    for missing_left in range(1 + has_missing):
        side, start = 0, 0
        if sorts:
            first_key = missing if missing_left else -1
            side = sort_rows(
                keys,
                n_rows,
                first_key,
                missing if has_missing else high,
                search.sorting,
                search.digits,
            )
        elif missing_left:
            _move_last_to_front(bins, count)
        while start < n_rows - 1:
            if sorts:
                count = walk_sorted(search.sorting[side], start, node, sums, candidates)
            else:
                clear = base < histograms.kept_start and missing_left == has_missing
                accumulate(cells, base, stride, bins, count, node.n_planes, clear, candidates)
                if missing_left:
                    candidates.cuts[0] = -1.0
                for k in range(count if only_cut >= 0 else 0):
                    candidates.cuts[k] = k if k == only_cut else -1
            start += CODES if sorts else n_rows
            if len(table.signs) and table.signs[u(feature)] != 0:
                signs = splat(table.signs[u(feature)])
                refuse_unordered(candidates, count, signs, sums.totals, node, best, settings)
            gain = largest(best_gains(candidates, count, sums.totals, node, settings))
            if not gain - handicap > best.to_beat:
                continue
            cut = int(smallest(lowest_cuts(candidates, 0, count, gain - tie)))
            if column.by_level:
                for k in range(count):
                    search.best_levels[k] = bins[k]
            elif shift >= 0:
                cut = min(low + ((bins[u(cut)] + 1) << shift) - 1, high)
            elif not sorts:
                cut = (
                    bins[u(cut)]
                    if column.ranked < 0
                    else table.last_rank[u(column.ranked), u(bins[u(cut)])]
                )
            best.gain, best.to_beat, best.threshold = gain, gain - handicap + tie, np.nan
            best.feature, best.cut, best.missing_left = feature, cut, missing_left
            best.n_levels = count * column.by_level
