"""Find a node's best split: draw features a batch at a time, and search them."""

from typing import Any

import numpy as np

from cobblers.kernels.grow.histograms import count_codes
from cobblers.kernels.grow.ranked import rank_mask
from cobblers.kernels.grow.screen import screen
from cobblers.kernels.grow.search_feature import MARKED, UNCOUNTED, UNMARKED, search_feature
from cobblers.kernels.grow.search_vectors import is_constant, search_lanes
from cobblers.kernels.grow.workspace import (
    BATCH,
    CODES,
    POISSON,
    GrowerSettings,
    GrowerTable,
    Histograms,
    NodeSummary,
    NodeSums,
    SearchScratch,
    SplitCandidates,
)
from cobblers.kernels.jit import step, u
from cobblers.kernels.layout import GRID, NO_SPLIT, Ints, Stream
from cobblers.kernels.random import below, uniform
from cobblers.kernels.scalars import load_word, lowest_bit
from cobblers.kernels.simd import WIDTH


@step
def draw_next(features: Ints, drawn: int, stream: Stream) -> int:
    """One step of a Fisher-Yates shuffle."""
    pick = u(drawn + below(stream, len(features) - drawn))
    feature = features[pick]
    features[pick], features[u(drawn)] = features[u(drawn)], feature
    return int(feature)


@step
def next_feature(features: Ints, drawn: int, rotates: bool, turn: int, stream: Stream) -> int:
    """Drawn at random, or with `rotates` taken in order from place `turn` on."""
    if not rotates:
        return draw_next(features, drawn, stream)
    return int(features[u(turn + drawn - len(features) * (turn + drawn >= len(features)))])


@step
def split_two_rows(
    table: GrowerTable,
    rows: Ints | tuple[int, int],
    node: NodeSummary,
    features: Ints,
    best: Any,
    settings: GrowerSettings,
    stream: Stream,
) -> bool:
    """Split two rows, as a third of a full tree's splits do, on any feature that differs.

    Return whether that settled it: missing values and sets are left to the full search.
    """
    best.gain, row_size = NO_SPLIT, table.by_row.shape[1]
    for drawn in range(len(features)):
        feature = draw_next(features, drawn, stream)
        column = table.features[u(feature)]
        offset, mask = column.rank_offset, rank_mask(column.rank_size)
        one = load_word(table.by_row, rows[0] * row_size + offset) & mask
        other = load_word(table.by_row, rows[1] * row_size + offset) & mask
        if one == other:
            continue
        if (max(one, other) == column.n_values) | column.by_level & settings.always_sets:
            return False
        best.gain, best.feature, best.cut = node.impurity, feature, min(one, other)
        best.n_levels, best.missing_left, best.threshold = 0, False, np.nan
        if settings.random_cuts:
            share, values = uniform(stream), table.values[u(column.first_value) :]
            best.threshold = values[u(best.cut)] * share + values[u(max(one, other))] * (1 - share)
        break
    return True


@step
def find_split(
    table: GrowerTable,
    rows: Ints,
    node: NodeSummary,
    kept: int,
    n_features: int,
    sums: NodeSums,
    histograms: Histograms,
    candidates: SplitCandidates,
    search: SearchScratch,
    settings: GrowerSettings,
    stream: Stream,
) -> None:
    """Leave in `search.best` the first split to beat all before it by more than a tie.

    Only the first `n_features` of `search.features` are drawn.
    """
    features, batch, best = search.features[: u(n_features)], search.batch, search.best[0]
    max_features = min(settings.max_features, n_features)
    # The short cut draws other random numbers than the full search would.
    is_free = settings.resampled & settings.shuffle & (node.min_weight <= GRID)
    is_free &= (settings.criterion != POISSON) & (len(table.signs) == 0)
    if (node.n_rows == 2) & is_free and split_two_rows(
        table, rows, node, features, best, settings, stream
    ):
        return
    is_small = node.n_rows <= settings.few_rows
    in_lanes = is_small or settings.random_cuts
    counts = kept < 0 and not in_lanes
    # With every feature in play only ties depend on the order, so one draw rotates it.
    rotates = max_features == n_features
    turn = below(stream, n_features) if rotates and settings.shuffle else 0
    best.gain = best.to_beat = NO_SPLIT
    screens, least, drawn = settings.screens & (kept >= 0) & (not in_lanes), 0.0, 0
    if screens:
        least = screen(table, node, kept, sums.totals[1], histograms, search, settings)
    # As in scikit-learn, a constant feature counts as drawn, but drawing goes on until there is
    # a split. Here that split must also gain more than its handicap.
    while drawn < n_features and best.to_beat < (node.impurity if drawn < max_features else 0):
        size, enough = 0, drawn < max_features
        limit, most = (max_features, BATCH if counts else WIDTH) if enough else (n_features, 1)
        while size < most and drawn < limit:
            feature = next_feature(features, drawn, rotates, turn, stream)
            batch[0, u(size)], batch[1, u(size)] = feature, size * CODES
            is_hopeless = screens & (search.screened[u(feature)] < least)
            size += not (is_constant(search.constant, feature, node) | is_hopeless)
            drawn += 1
        waiting, source = (1 << size) - 1, kept
        if size and counts:
            by_row, n_bins = node.n_rows < settings.by_row_below, 0
            for place in range(size):
                n_bins += table.features[u(batch[0, place])].n_bins
            # Flagging the bins that are used pays only where there are many to look through.
            source = MARKED if 3 * n_bins * node.n_planes > size * node.n_rows else UNMARKED
            count_codes(
                table,
                batch,
                size,
                histograms.stride,
                rows,
                by_row,
                node,
                sums,
                histograms.cells,
                histograms.seen,
                source == MARKED,
            )
        elif size and in_lanes:
            as_sets = settings.always_sets or not is_small
            waiting = search_lanes(
                table,
                rows,
                node,
                size,
                as_sets,
                sums,
                candidates,
                search,
                settings,
                stream,
            )
            source = UNCOUNTED
        while waiting:
            place = lowest_bit(waiting)
            search_feature(
                table,
                rows,
                node,
                place,
                source,
                sums,
                histograms,
                candidates,
                search,
                settings,
                stream,
            )
            waiting &= waiting - 1
