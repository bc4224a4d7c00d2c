"""Search a vector of features at once, one to a lane, by comparing rows' ranks with cuts.

A node of few rows takes every row's rank as a cut, which is exact and beats any sort. A random
splitter takes one drawn cut, whatever the node's size.
"""

import numpy as np

from cobblers.kernels.grow.constraints import refuse_unordered
from cobblers.kernels.grow.criteria import best_gains, lowest_cuts
from cobblers.kernels.grow.hints import pick
from cobblers.kernels.grow.random_cuts import draw_cuts
from cobblers.kernels.grow.ranked import rank_mask
from cobblers.kernels.grow.workspace import (
    GrowerSettings,
    GrowerTable,
    NodeSummary,
    NodeSums,
    SearchScratch,
    SplitCandidates,
)
from cobblers.kernels.jit import step, u
from cobblers.kernels.layout import TIE, Floats, Ints, Stream
from cobblers.kernels.scalars import lowest_bit
from cobblers.kernels.simd import (
    WIDTH,
    bits,
    gather_half_words,
    gather_words,
    lane,
    larger,
    largest,
    load,
    smaller,
    splat,
    store,
    where,
)


@step
def note_constant(constant: Ints, feature: int, node: NodeSummary, is_so: bool) -> None:
    """Note it for the node's descendants. If it is not so, write to a spare row: no branch."""
    row = u(pick(is_so, feature, len(constant) - 1))
    constant[row, 0], constant[row, 1] = node.first, node.first + node.n_rows


@step
def is_constant(constant: Ints, feature: int, node: NodeSummary) -> bool:
    """Whether an ancestor found so: only an ancestor's range of samples contains the node's."""
    first, last = constant[u(feature), 0], constant[u(feature), 1]
    return bool((first <= node.first) & (node.first + node.n_rows <= last))


@step
def _sum_left(
    keys: Floats,
    first: int,
    last: int,
    node: NodeSummary,
    sums: NodeSums,
    candidates: SplitCandidates,
) -> None:
    """For the candidates first:last, add up the rows whose rank is at most the cut."""
    left, k = candidates.left, first
    while k < last:
        cuts = load(candidates.cuts, k)
        for p in range(node.n_planes):
            plane, one, other = sums.planes[p], splat(0.0), splat(0.0)
            i, end, at = plane.first, plane.last, plane.at
            while i < end:
                goes_left = load(keys, i * WIDTH) <= cuts
                one += where(goes_left, sums.terms[u(2 * (at + i))], 0.0)
                other += where(goes_left, sums.terms[u(2 * (at + i) + 1)], 0.0)
                i += 1
            store(left, 2 * p * left.shape[1] + k, one)
            store(left, (2 * p + 1) * left.shape[1] + k, other)
        k += WIDTH


@step
def search_lanes(
    table: GrowerTable,
    rows: Ints,
    node: NodeSummary,
    size: int,
    skip_levels: bool,
    sums: NodeSums,
    candidates: SplitCandidates,
    search: SearchScratch,
    settings: GrowerSettings,
    stream: Stream,
) -> int:
    """Improve on the best split with the batch. Return a bit for each category that was skipped."""
    fields, keys, n_rows, skipped = search.fields, search.lane_keys, node.n_rows, 0
    store(fields, WIDTH, splat(0.0))  # a lane without a feature reads as constant
    store(fields, 2 * WIDTH, splat(-2.0))
    for place in range(size):
        column = table.features[u(search.batch[0, place])]
        skips = column.by_level & skip_levels
        fields[0, place], fields[2, place] = column.rank_offset, column.n_values
        fields[1, place] = 0 if skips else rank_mask(column.rank_size)
        skipped |= skips << place
    missing, low, top, high = load(fields, 2 * WIDTH), splat(np.inf), splat(-1.0), splat(-1.0)
    for i in range(n_rows):
        at = rows[i] * table.by_row.shape[1]
        ranks = (
            gather_words(table.by_row, at, fields)
            if size > WIDTH // 2
            else gather_half_words(table.by_row, at, fields)
        )
        store(keys, i * WIDTH, ranks)
        low = smaller(low, ranks)
        top = larger(top, ranks)
        high = larger(high, where(ranks < missing, ranks, -1.0))
    varying = bits(low < top)
    for place in range(size if n_rows > 2 else 0):
        note_constant(
            search.constant, search.batch[0, place], node, (varying | skipped) >> place & 1 == 0
        )
    if not varying:
        return skipped

    has_missing = bits(top == missing) & varying
    count = WIDTH if settings.random_cuts else n_rows * WIDTH
    drawn = splat(0.0)
    if settings.random_cuts:
        extremes = low, high, (top == missing) & (low < top)
        drawn = draw_cuts(
            table,
            search.batch[0],
            size,
            n_rows,
            keys,
            extremes,
            search.lane_scratch,
            search.lane_ranges,
            stream,
        )
    end = 0
    for missing_left in range(2 if has_missing else 1):
        for i in range(n_rows if missing_left else 0):
            ranks = load(keys, i * WIDTH)
            store(keys, i * WIDTH, where(ranks == missing, -1.0, ranks))
        for i in range(count // WIDTH):
            store(
                candidates.cuts,
                end + i * WIDTH,
                drawn if settings.random_cuts else load(keys, i * WIDTH),
            )
        _sum_left(keys, end, end + count, node, sums, candidates)
        end += count

    best, tie = search.best[0], TIE * node.impurity
    if len(table.signs):
        for place in range(size):
            search.lane_scratch[1, place] = table.signs[u(search.batch[0, place])]
        signs = load(search.lane_scratch, WIDTH)
        refuse_unordered(candidates, end, signs, sums.totals, node, best, settings)
    gains = best_gains(candidates, end, sums.totals, node, settings)
    gain = largest(gains)
    if gain > best.to_beat:
        place = lowest_bit(bits(gains >= gain - tie))
        cut = lane(lowest_cuts(candidates, 0, count, gain - tie), place)
        best.missing_left = cut == np.inf
        if cut == np.inf:
            cut = lane(lowest_cuts(candidates, count, end, gain - tie), place)
        best.gain, best.to_beat, best.feature = gain, gain + tie, search.batch[0, u(place)]
        best.cut, best.n_levels = cut, 0
        best.threshold = search.lane_scratch[0, u(place)] if settings.random_cuts else np.nan
    return skipped
