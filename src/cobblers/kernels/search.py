"""Find a node's best split: draw features, and pick a way to make each one's candidates.

| Node and feature                               | Candidates from                    |
| ---------------------------------------------- | ---------------------------------- |
| a few rows                                     | comparing all pairs of ranks       |
| a value per bin, or rows spread over many bins | a histogram of byte codes          |
| rows crowded into a few wide bins              | a histogram over the node's range  |
| wide bins, where the tree must be exact        | sorting the ranks                  |
| a category                                     | a histogram, its levels reordered  |
"""

from typing import Any

import numpy as np

from cobblers.kernels.compiler import step, u
from cobblers.kernels.criteria import NO_SPLIT, best_gain, lowest_cut, optimism
from cobblers.kernels.histograms import (
    accumulate,
    clear_bins,
    count_codes,
    count_keys,
    kept_base,
    list_filled,
    list_seen,
)
from cobblers.kernels.layout import MAX_BINS, TIE, Columns, Ints
from cobblers.kernels.levels import level_keys
from cobblers.kernels.random import Stream, below, uniform
from cobblers.kernels.ranked import (
    compare_all,
    cut_at,
    highest_present,
    put_missing_first,
    rank_at,
    read_keys,
    sort_rows,
    walk_sorted,
    zoom,
)
from cobblers.kernels.sorting import sort_by_key
from cobblers.kernels.workspace import (
    BATCH,
    CODES,
    Candidates,
    Histograms,
    Search,
    Split,
    Summary,
    Sums,
)

FEW_ROWS = 24
FEW_BINS = 8

_BINS, _PAIRS, _SORT, _DRAW = 0, 1, 2, 3


@step
def is_constant(constant: Ints, feature: int, node: Summary) -> bool:
    """Whether an ancestor found so: only an ancestor's range of rows contains the node's."""
    first, last = constant[u(feature), 0], constant[u(feature), 1]
    return bool((first <= node.first) & (node.first + node.n_rows <= last))


@step
def _move_last_to_front(bins: Ints, count: int) -> None:
    last = bins[u(count - 1)]
    for k in range(count - 1):
        bins[u(count - 1 - k)] = bins[u(count - 2 - k)]
    bins[0] = last


@step
def find_split(
    columns: Columns,
    rows: Ints,
    node: Summary,
    kept: int,
    sums: Sums,
    histograms: Histograms,
    candidates: Candidates,
    search: Search,
    rules: Any,
    stream: Stream,
) -> Split:
    """The first split to beat all before it by more than a tie."""
    features, batch, keys, bins = search.features, search.batch, search.keys, histograms.bins
    cells, n_features, n_rows = histograms.cells, len(features), node.n_rows
    counted = n_rows > FEW_ROWS and not rules.random_cuts
    batch_size = BATCH if counted and kept < 0 else 1
    tie = TIE * node.impurity
    best, to_beat = Split(NO_SPLIT, 0, 0, False, 0, np.nan), NO_SPLIT
    drawn = 0
    while to_beat < node.impurity:
        size = 0
        # As in scikit-learn, a constant feature counts as drawn, but drawing goes on until
        # there is a split that is not expected to do harm.
        limit = rules.max_features if drawn < rules.max_features or to_beat >= 0 else drawn + 1
        while size < batch_size and drawn < min(limit, n_features):
            pick = u(drawn + below(stream, n_features - drawn) * rules.shuffle)
            feature = features[pick]
            features[pick], features[u(drawn)] = features[u(drawn)], feature
            batch[0, u(size)], batch[1, u(size)] = feature, size * CODES
            size += not is_constant(search.constant, feature, node)
            drawn += 1
        if size == 0 and (drawn == n_features or to_beat >= 0):
            break
        if size and batch_size > 1:
            count_codes(
                columns.codes, batch, size, histograms.stride, rows, node, sums, cells,
                histograms.seen,
            )  # fmt: skip

        for place in range(size):
            j = batch[0, place]
            column = columns.features[u(j)]
            way, count, base, stride, missing = _PAIRS, 0, 0, histograms.stride, column.n_bins
            low, high, shift, has_missing, varies = 0, 0, -1, False, True
            if counted:
                if kept >= 0:
                    base = kept_base(histograms, kept) + column.first_bin
                    stride = histograms.kept_stride
                    count = list_filled(histograms, base, column.n_bins + 1, node, rules)
                else:
                    base = place * CODES
                    count = list_seen(histograms.seen, base, column.n_bins + 1, bins)
                if column.ranked < 0 or not (rules.exact or count < FEW_BINS):
                    way, varies = _BINS, count > 1
                if kept < 0 and not (way == _BINS and varies):
                    clear_bins(cells, base, stride, bins, count, node.n_planes)
            if way != _BINS:
                low, high = read_keys(columns, j, rows, node, keys)
                varies, missing = low < high, column.n_values
                has_missing = high == missing
                if has_missing:
                    high = highest_present(keys, n_rows, missing)
                if varies and (column.by_level or (counted and not rules.exact)):
                    if not column.by_level:
                        shift, missing = zoom(keys, n_rows, low, high), MAX_BINS
                    way, base, stride = _BINS, BATCH * CODES, histograms.stride
                    count_keys(keys, node, sums, histograms)
                    count = list_seen(histograms.seen, base, missing + 1, bins)
                elif rules.random_cuts:
                    way = _DRAW
                elif counted:
                    way = _SORT
            if not varies:
                search.constant[u(j), 0], search.constant[u(j), 1] = node.first, node.first + n_rows
                continue

            handicap, threshold, drawn_cut = 0.0, np.nan, -1
            if column.by_level:
                if rules.random_cuts:
                    for k in range(count):
                        candidates.gains[k] = uniform(stream)
                    drawn_cut = below(stream, count - 1)
                else:
                    level_keys(
                        cells, base, stride, bins, count, node.n_channels, rules.n_classes > 0,
                        candidates.cuts, candidates.gains,
                    )  # fmt: skip
                    handicap = optimism(count, n_rows, node.impurity)
                sort_by_key(candidates.gains, bins, count)
                has_missing = False  # it is one more level
            elif way == _BINS:
                has_missing = bins[u(count - 1)] == missing
            elif way == _DRAW:
                drawn_cut = high
                # Missing values against the rest is drawn as often as one gap between rows is.
                if low < high and not (has_missing and below(stream, n_rows) == 0):
                    values = columns.values[column.first_value :]
                    share = uniform(stream)
                    threshold = values[u(low)] * (1 - share) + values[u(high)] * share
                    drawn_cut = rank_at(values, low, high, threshold)

            for missing_left in range(1 + has_missing):
                if missing_left and way == _BINS:
                    _move_last_to_front(bins, count)
                elif missing_left:
                    put_missing_first(keys, n_rows, missing)
                ordered, start = 0, 0
                if way == _SORT:
                    least, most = -1 if missing_left else low, missing if has_missing else high
                    ordered = sort_rows(keys, n_rows, least, most, search.sorting, search.digits)
                while start < n_rows - 1:
                    if way == _BINS:
                        clear = base < histograms.kept_start and missing_left == has_missing
                        accumulate(
                            cells, base, stride, bins, count, node.n_planes, clear, candidates
                        )
                        if missing_left:
                            candidates.cuts[0] = -1.0
                        for k in range(count if drawn_cut >= 0 else 0):
                            candidates.cuts[k] = k if k == drawn_cut else -1
                    elif way == _PAIRS:
                        compare_all(keys, node, sums, candidates)
                        count = n_rows
                    elif way == _DRAW:
                        cut_at(drawn_cut, keys, node, sums, candidates)
                        count = 1
                    else:
                        count = walk_sorted(search.sorting[ordered], start, node, sums, candidates)
                    start += CODES if way == _SORT else n_rows
                    gain = best_gain(candidates, count, sums.totals, node, rules)
                    if not gain - handicap > to_beat:
                        continue
                    cut = lowest_cut(candidates, count, gain - tie)
                    if column.by_level:
                        for k in range(count):
                            search.best_levels[k] = bins[k]
                    elif way == _BINS:
                        cut = bins[u(cut)]
                        if shift >= 0:
                            cut = min(low + ((cut + 1) << shift) - 1, high)
                        elif column.ranked >= 0:
                            cut = columns.last_rank[u(column.ranked), u(cut)]
                    best = Split(gain, j, np.int64(cut), missing_left > 0, count, threshold)
                    to_beat = gain - handicap + tie
    return best
