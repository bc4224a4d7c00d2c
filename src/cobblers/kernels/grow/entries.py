"""Search a sparse matrix's features by their stored entries; the zeros follow by subtraction."""

from typing import NamedTuple

from cobblers.kernels.grow.workspace import (
    CODES,
    Histograms,
    NodeSummary,
    NodeSums,
    SplitCandidates,
)
from cobblers.kernels.jit import step, u
from cobblers.kernels.layout import Bytes, Floats, Ints, Longs
from cobblers.kernels.simd import WIDTH, Lanes, lane, load, load_pair, pair, splat, store

LEAST_ROWS = 16  # in a node that is searched this way

# Entries lie side by side, whereas each of a node's cells is on a cache line of its own.
_ENTRIES_PER_CELL = 3


class Entries(NamedTuple):
    """A matrix without missing values, by column, and then one thread's scratch."""

    starts: Longs  # [feature], and the end
    rows: Ints
    codes: Bytes
    ranks: Ints
    zero_codes: Bytes  # [feature]
    zero_ranks: Ints
    # A row's place in the node in hand, plus `origin`. That only grows, so nothing needs clearing.
    places: Longs
    origin: Longs  # the node's, and the next node's
    found: Longs  # the entries of the batch that are in the node
    found_starts: Longs  # [lane], and the end


@step
def mark_node(entries: Entries, rows: Ints) -> None:
    origin = entries.origin[0] = entries.origin[1]
    entries.origin[1] += len(rows)
    for i in range(len(rows)):
        entries.places[u(rows[i])] = origin + i


@step
def find_entries(entries: Entries, batch: Longs, size: int, n_rows: int) -> bool:
    """List the batch's entries in the marked node, unless reading its cells would be quicker."""
    count, origin = 0, entries.origin[0]
    for place in range(size):
        count += entries.starts[u(batch[0, place] + 1)] - entries.starts[u(batch[0, place])]
    if count > _ENTRIES_PER_CELL * size * n_rows:
        return False
    count = 0
    for place in range(size):
        for entry in range(entries.starts[batch[0, place]], entries.starts[batch[0, place] + 1]):
            entries.found[u(count)] = entry
            count += entries.places[u(entries.rows[u(entry)])] >= origin
        entries.found_starts[place + 1] = count
    return True


@step
def _term(entries: Entries, entry: int, sums: NodeSums, p: int) -> Lanes:
    """What an entry's row adds to a plane."""
    plane, i = sums.planes[p], entries.places[u(entries.rows[u(entry)])] - entries.origin[0]
    in_plane = (i >= plane.first) & (i < plane.last)
    return load_pair(sums.terms, 2 * (plane.at + i)) * (1.0 * in_plane)


@step
def count_entries(
    entries: Entries,
    batch: Longs,
    size: int,
    node: NodeSummary,
    sums: NodeSums,
    histograms: Histograms,
    marks: bool,
) -> None:
    """Do what `count_codes` does, from the entries found. A feature with none is left out."""
    for place in range(size):
        first, last = entries.found_starts[place], entries.found_starts[place + 1]
        zero = place * CODES + entries.zero_codes[u(batch[0, place])]
        for p in range(node.n_planes):
            cells, rest = histograms.cells[2 * p * histograms.stride :], _total(node, sums, p)
            for k in range(first, last):
                entry = entries.found[u(k)]
                cell = place * CODES + entries.codes[u(entry)]
                term = _term(entries, entry, sums, p)
                store(cells, 2 * cell, load_pair(cells, 2 * cell) + term)
                histograms.seen[u(cell)], rest = marks, rest - term
            if 0 < last - first < node.n_rows:
                store(cells, 2 * zero, load_pair(cells, 2 * zero) + rest)
                histograms.seen[u(zero)] = marks


@step
def _total(node: NodeSummary, sums: NodeSums, p: int) -> Lanes:
    """With an odd number of classes, the last plane's second total is left from another node."""
    second = 0.0 if 2 * p + 1 == node.n_channels else sums.totals[2 * p + 1]
    return pair(sums.totals[2 * p], second)


@step
def rank_ranges(
    entries: Entries, batch: Longs, size: int, n_rows: int, scratch: Floats
) -> tuple[Lanes, Lanes]:
    """Each lane's lowest and highest rank in the node."""
    store(scratch, 0, splat(0.0))
    store(scratch, WIDTH, splat(-1.0))
    for place in range(size):
        first, last = entries.found_starts[place], entries.found_starts[place + 1]
        has_zeros = last - first < n_rows
        low = high = (
            entries.zero_ranks[u(batch[0, place])]
            if has_zeros
            else entries.ranks[u(entries.found[first])]
        )
        for k in range(first, last):
            rank = entries.ranks[u(entries.found[u(k)])]
            low, high = min(low, rank), max(high, rank)
        scratch[0, place], scratch[1, place] = low, high
    return load(scratch, 0), load(scratch, WIDTH)


@step
def sum_entries_left(
    entries: Entries,
    batch: Longs,
    size: int,
    node: NodeSummary,
    sums: NodeSums,
    candidates: SplitCandidates,
) -> None:
    """For each lane's one candidate, add up the rows whose rank is at most the cut."""
    for p in range(node.n_planes):
        for place in range(WIDTH):
            left, cut = pair(0.0, 0.0), candidates.cuts[place]
            if place < size:
                zeros_left = 1.0 * (entries.zero_ranks[u(batch[0, place])] <= cut)
                left = _total(node, sums, p) * zeros_left
                for k in range(entries.found_starts[place], entries.found_starts[place + 1]):
                    entry = entries.found[u(k)]
                    moves = (entries.ranks[u(entry)] <= cut) - zeros_left
                    left += _term(entries, entry, sums, p) * moves
            candidates.left[2 * p, place] = lane(left, 0)
            candidates.left[2 * p + 1, place] = lane(left, 1)
