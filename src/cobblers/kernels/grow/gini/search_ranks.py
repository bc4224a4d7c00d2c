"""Search by comparing rows' ranks with cuts: every row's rank in a small node, or a random one."""

from typing import Any

import numpy as np

from cobblers.kernels.grow.gini.impurity import (
    adopt,
    improves,
    impurities,
    least_impurity,
    lowest_cut,
    node_impurity,
    tie_of,
)
from cobblers.kernels.grow.gini.vectors import filled, fitted, least, read, widened
from cobblers.kernels.grow.gini.workspace import (
    FEW_ROWS,
    ROW,
    GiniScratch,
    Sums,
    label_of,
    row_of,
    weight_of,
)
from cobblers.kernels.grow.hints import never_inline
from cobblers.kernels.grow.random_cuts import draw_cuts
from cobblers.kernels.grow.ranked import rank_mask
from cobblers.kernels.grow.search_vectors import note_constant
from cobblers.kernels.grow.workspace import BATCH, GrowerTable, NodeSummary
from cobblers.kernels.jit import shared_step, step, u
from cobblers.kernels.layout import Bytes, Ints, Longs, Stream
from cobblers.kernels.scalars import load_word, lowest_bit
from cobblers.kernels.simd import (
    WIDTH,
    bits,
    gather_half_words,
    gather_words,
    lane,
    larger,
    load,
    smaller,
    splat,
    store,
    where,
)


@step
def _rank_field(table: GrowerTable, feature: int) -> tuple[int, int]:
    column = table.features[u(feature)]
    return column.rank_offset, rank_mask(column.rank_size)


@step
def _rank(by_row: Bytes, at: int, field: tuple[int, int]) -> int:
    return int(load_word(by_row, at + field[0]) & field[1])


@step
def _read_ranks(
    table: GrowerTable, samples: Longs, features: Longs, width: int, sums: Sums
) -> None:
    """Make each row's rank a cut, for the first `width` features."""
    fields = (
        _rank_field(table, features[0]),
        _rank_field(table, features[1]),
        _rank_field(table, features[2]),
        _rank_field(table, features[3]),
    )
    for i in range(len(samples)):
        at = row_of(samples[i]) * table.by_row.shape[1]
        sums.cuts[i] = _rank(table.by_row, at, fields[0])
        sums.cuts[u(i + FEW_ROWS)] = _rank(table.by_row, at, fields[1])
        if width > 2:
            sums.cuts[u(i + 2 * FEW_ROWS)] = _rank(table.by_row, at, fields[2])
            sums.cuts[u(i + 3 * FEW_ROWS)] = _rank(table.by_row, at, fields[3])


@step
def _add_if_left(left: Any, weight: Any, sums: Sums, cuts: Any, at: int, to: int) -> Any:
    left += where(filled(sums.left, sums.cuts[u(at)]) <= cuts, weight, 0.0)
    store(sums.left, to, left)
    return left


@step
def _sum_left(samples: Longs, width: int, sums: Sums) -> int:
    """Add up the rows whose rank is at most each cut, and return the number of channels.

    A channel's sums are written after every row, so that nothing branches on where a class ends.
    """
    k, channel = 0, 0
    while k < len(samples):
        one = two = three = four = filled(sums.left, 0.0)
        cuts = (
            read(sums.cuts, k),
            read(sums.cuts, k + FEW_ROWS),
            read(sums.cuts, k + 2 * FEW_ROWS),
            read(sums.cuts, k + 3 * FEW_ROWS),
        )
        channel, label, total = 0, -1, 0
        for i in range(len(samples)):
            channel, label = channel + (label_of(samples[i]) != label), label_of(samples[i])
            own, to = weight_of(samples[i], sums.cells, sums.weights), channel * ROW + k
            total = sums.totals[u(channel)] = total + own
            weight = filled(sums.left, own)
            one = _add_if_left(one, weight, sums, cuts[0], i, to)
            two = _add_if_left(two, weight, sums, cuts[1], i + FEW_ROWS, to + FEW_ROWS)
            if width > 2:
                at, to = i + 2 * FEW_ROWS, to + 2 * FEW_ROWS
                three = _add_if_left(three, weight, sums, cuts[2], at, to)
                four = _add_if_left(four, weight, sums, cuts[3], at + FEW_ROWS, to + FEW_ROWS)
        k += WIDTH
    return channel


@step
def _move_missing_left(cuts: Any, n_rows: int, missing: int) -> bool:
    """Return whether any rank was missing."""
    has_missing = False
    for i in range(n_rows):
        has_missing |= cuts[i] == missing
        cuts[i] = -1.0 if cuts[i] == missing else cuts[i]
    return has_missing


@step
def search_every_rank(
    table: GrowerTable,
    samples: Longs,
    node: NodeSummary,
    features: Longs,
    size: int,
    sums: Sums,
    scratch: GiniScratch,
) -> None:
    """Improve on the best split with up to four features.

    Lanes past the last row hold old cuts. Each parts the rows as a lower, true one does, if at all.
    """
    best, n_rows = scratch.best[0], len(samples)
    if size > 2:  # each width is compiled on its own
        _read_ranks(table, samples, features, BATCH, sums)
        n_channels = _sum_left(samples, BATCH, sums)
    else:
        _read_ranks(table, samples, features, 2, sums)
        n_channels = _sum_left(samples, 2, sums)
    place, missing_left = 0, False
    while place < size:
        feature, first = features[u(place)], place * FEW_ROWS
        impurity = least_impurity(sums, first, first + n_rows, n_channels)
        note_constant(scratch.constant, feature, node, impurity == np.inf)
        if improves(impurity, best):
            tie = tie_of(sums, node_impurity(sums, n_channels))
            cut = lowest_cut(sums, first, first + n_rows, impurity + tie)
            adopt(best, impurity, tie, feature, cut, missing_left)
        column = table.features[u(feature)]
        missing_left = (
            column.has_missing
            and impurity < np.inf
            and _move_missing_left(sums.cuts[first:], n_rows, column.n_values)
        )
        if missing_left:
            _sum_left(samples, BATCH, sums)
        else:
            place += 1


@shared_step
def _read_lanes(by_row: Bytes, samples: Longs, fields: Ints, size: int, ranks: Any) -> Any:
    """Read ranks with a feature in each lane, and return the lowest and the highest."""
    never_inline()
    low, top, is_wide = filled(ranks, np.inf), filled(ranks, -1.0), size > WIDTH // 2
    for i in range(len(samples) if is_wide else 0):
        own = fitted(ranks, gather_words(by_row, row_of(samples[i]) * by_row.shape[1], fields))
        store(ranks, i * WIDTH, own)
        low, top = smaller(low, own), larger(top, own)
    for i in range(0 if is_wide else len(samples)):
        own = fitted(ranks, gather_half_words(by_row, row_of(samples[i]) * by_row.shape[1], fields))
        store(ranks, i * WIDTH, own)
        low, top = smaller(low, own), larger(top, own)
    return low, top


@step
def _sum_lanes_left(samples: Longs, cuts: Any, sums: Sums) -> int:
    """As `_sum_left`, with a feature in each lane."""
    left, channel, label, total = filled(sums.left, 0.0), 0, -1, 0
    for i in range(len(samples)):
        channel, label = channel + (label_of(samples[i]) != label), label_of(samples[i])
        own = weight_of(samples[i], sums.cells, sums.weights)
        total = sums.totals[u(channel)] = total + own
        left += where(read(sums.cuts, i * WIDTH) <= cuts, filled(sums.left, own), 0.0)
        store(sums.left, channel * ROW, left)
    return channel


@step
def search_random_cuts(
    table: GrowerTable,
    samples: Longs,
    node: NodeSummary,
    size: int,
    sums: Sums,
    scratch: GiniScratch,
    stream: Stream,
) -> None:
    """Improve on the best split with a random cut of each feature. `sums.cuts` holds the ranks."""
    fields, features, ranks, n_rows = scratch.fields, scratch.batch[0], sums.cuts, len(samples)
    store(fields, WIDTH, splat(0.0))  # a lane without a feature reads as constant
    store(fields, 2 * WIDTH, splat(-2.0))
    for place in range(size):
        fields[0, place], fields[1, place] = _rank_field(table, features[place])
        fields[2, place] = table.features[u(features[place])].n_values
    low, top = _read_lanes(table.by_row, samples, fields, size, ranks)
    varying = bits(low < top)
    for place in range(size):
        note_constant(scratch.constant, features[place], node, varying >> place & 1 == 0)
    if not varying:
        return

    missing, high = fitted(ranks, load(fields, 2 * WIDTH)), top
    has_missing = bits(top == missing) & varying
    if has_missing:
        high = filled(ranks, -1.0)
        for i in range(n_rows):
            own = read(ranks, i * WIDTH)
            high = larger(high, where(own < missing, own, -1.0))
    with_missing = (top == missing) & (low < top)
    drawn = draw_cuts(
        table,
        features,
        size,
        n_rows,
        ranks,
        (widened(low), widened(high), with_missing),
        scratch.lane_scratch,
        scratch.lane_ranges,
        stream,
    )
    cuts = fitted(ranks, drawn)
    n_channels = _sum_lanes_left(samples, cuts, sums)
    found = missing_right = smaller(impurities(sums, 0, n_channels), np.inf)
    if has_missing:
        for i in range(n_rows):
            own = read(ranks, i * WIDTH)
            store(ranks, i * WIDTH, where(own == missing, -1.0, own))
        _sum_lanes_left(samples, cuts, sums)
        found = smaller(impurities(sums, 0, n_channels), found)
    best, impurity = scratch.best[0], least(found)
    if improves(impurity, best):
        tie = tie_of(sums, node_impurity(sums, n_channels))
        place = lowest_bit(bits(found <= impurity + tie))
        missing_left = bits(missing_right > impurity + tie) >> place & 1
        adopt(best, impurity, tie, features[u(place)], int(lane(drawn, place)), missing_left)
        best.threshold = scratch.lane_scratch[0, u(place)]
