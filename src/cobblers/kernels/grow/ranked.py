"""One feature's ranks for a node's rows, and candidate splits from sorting them."""

from cobblers.kernels.grow.workspace import (
    CODES,
    GrowerTable,
    NodeSummary,
    NodeSums,
    SplitCandidates,
)
from cobblers.kernels.jit import step, u
from cobblers.kernels.layout import MAX_BINS, Ints, Longs
from cobblers.kernels.scalars import load_word
from cobblers.kernels.simd import (
    WIDTH,
    bits,
    lane,
    larger,
    largest,
    load,
    load_pair,
    pair,
    ramp,
    smaller,
    smallest,
    splat,
    store,
    where,
)
from cobblers.kernels.sorting import sort_words


@step
def rank_mask(size: int) -> int:
    return (1 << 8 * size) - 1


@step
def read_keys(table: GrowerTable, feature: int, rows: Ints, by_row: bool, keys: Ints) -> None:
    column = table.features[u(feature)]
    if by_row or column.ranked >= 0:
        offset, mask = column.rank_offset, rank_mask(column.rank_size)
        for i in range(len(rows)):
            keys[i] = load_word(table.by_row, rows[i] * table.by_row.shape[1] + offset) & mask
    else:
        codes = table.codes[u(feature)]
        for i in range(len(rows)):
            keys[i] = codes[u(rows[i])]


@step
def key_range(keys: Ints, n_rows: int, missing: int) -> tuple[int, int, bool]:
    """The lowest rank, the highest that is not missing, and whether any is."""
    low, high, has_missing, i = splat(missing), splat(-1.0), 0, 0
    while i < n_rows:
        ranks = where(ramp() + i < n_rows, load(keys, i), keys[0])
        low, high = smaller(low, ranks), larger(high, where(ranks == missing, -1.0, ranks))
        has_missing |= bits(ranks == missing)
        i += WIDTH
    return int(smallest(low)), int(largest(high)), has_missing != 0


@step
def zoom_shift(low: int, high: int) -> int:
    """The bits to drop from ranks for their range to fit in a byte."""
    shift = 0
    while (high - low) >> shift >= MAX_BINS:
        shift += 1
    return shift


@step
def zoom(keys: Ints, n_rows: int, low: int, high: int) -> int:
    """Recode ranks as bytes over the node's own range. Return the bits that were dropped."""
    shift = zoom_shift(low, high)
    for i in range(n_rows):
        keys[i] = (keys[i] - low) >> shift if keys[i] <= high else MAX_BINS
    return shift


@step
def sort_rows(
    keys: Ints, n_rows: int, first_key: int, high: int, sorting: Longs, digits: Ints
) -> int:
    """Sort words of rank << 32 | place in the node, with one rank moved to the front as -1.

    Return the row of `sorting` that has them.
    """
    low = high
    for i in range(n_rows):
        key = -1 if keys[i] == first_key else keys[i]
        sorting[0, i], low = key << 32 | i, min(low, key)
    return sort_words(sorting, n_rows, low, high, digits)


@step
def walk_sorted(
    ordered: Longs, start: int, node: NodeSummary, sums: NodeSums, candidates: SplitCandidates
) -> int:
    """Make the next candidates from sorted rows, carrying on from the last call's sums."""
    count = min(CODES, node.n_rows - 1 - start)
    for p in range(node.n_planes):
        first, last, at = sums.planes[p].first, sums.planes[p].last, sums.planes[p].at
        firsts, seconds = candidates.left[2 * p], candidates.left[2 * p + 1]
        running = pair(firsts[CODES - 1], seconds[CODES - 1]) if start else pair(0.0, 0.0)
        for k in range(count):
            i = ordered[u(start + k)] & 0xFFFFFFFF
            running += load_pair(sums.terms, 2 * (at + i)) * (1.0 * ((i >= first) & (i < last)))
            firsts[k], seconds[k] = lane(running, 0), lane(running, 1)
    for k in range(count):
        rank = ordered[u(start + k)] >> 32
        candidates.cuts[k] = rank | -(rank == ordered[u(start + k + 1)] >> 32)
    store(candidates.cuts, count, splat(-1.0))
    return count
