"""Candidate splits straight from the ranks of a node's rows, without bins."""

from cobblers.kernels.compiler import step, u
from cobblers.kernels.lanes import (
    WIDTH,
    lane,
    load,
    load_pair,
    ramp,
    splat,
    store,
    where,
    zero_pair,
)
from cobblers.kernels.layout import MAX_BINS, Columns, Floats, Ints, Longs
from cobblers.kernels.sorting import sort_words
from cobblers.kernels.workspace import CODES, Candidates, Summary, Sums


@step
def read_keys(
    columns: Columns, feature: int, rows: Ints, node: Summary, keys: Ints
) -> tuple[int, int]:
    """Copy out a feature's ranks for the node's rows. Return the lowest and the highest."""
    ranked, low, high = columns.features[u(feature)].ranked, 2**31, -1
    if ranked < 0:
        codes = columns.codes[u(feature)]
        for i in range(node.n_rows):
            key = keys[i] = codes[u(rows[u(node.first + i)])]
            low, high = min(low, key), max(high, key)
    else:
        ranks = columns.ranks[u(ranked)]
        for i in range(node.n_rows):
            rank = keys[i] = ranks[u(rows[u(node.first + i)])]
            low, high = min(low, rank), max(high, rank)
    return low, high


@step
def highest_present(keys: Ints, n_rows: int, missing: int) -> int:
    high = -1
    for i in range(n_rows):
        high = max(high, keys[i] if keys[i] != missing else -1)
    return high


@step
def zoom(keys: Ints, n_rows: int, low: int, high: int) -> int:
    """Recode ranks as bytes over the node's own range. Return the bits that were dropped."""
    shift = 0
    while (high - low) >> shift >= MAX_BINS:
        shift += 1
    for i in range(n_rows):
        keys[i] = (keys[i] - low) >> shift if keys[i] <= high else MAX_BINS
    return shift


@step
def put_missing_first(keys: Ints, n_rows: int, missing: int) -> None:
    for i in range(n_rows):
        keys[i] = -1 if keys[i] == missing else keys[i]


@step
def compare_all(keys: Ints, node: Summary, sums: Sums, candidates: Candidates) -> None:
    """Make each row's rank a candidate. For a few rows, comparing all pairs beats any sort."""
    left, k = candidates.left, 0
    while k < node.n_rows:
        store(candidates.cuts, k, where(ramp() + k < node.n_rows, load(keys, k), -1.0))
        k += WIDTH
    k = 0
    while k < node.n_rows:
        cuts = load(candidates.cuts, k)
        for p in range(node.n_planes):
            plane = sums.planes[p]
            first, second = splat(0.0), splat(0.0)
            for i in range(plane.first, plane.last):
                goes_left = cuts >= candidates.cuts[u(i)]
                first = where(goes_left, first + sums.amounts[u(2 * (plane.at + i))], first)
                second = where(goes_left, second + sums.amounts[u(2 * (plane.at + i) + 1)], second)
            store(left, 2 * p * left.shape[1] + k, first)
            store(left, (2 * p + 1) * left.shape[1] + k, second)
        k += WIDTH


@step
def cut_at(cut: int, keys: Ints, node: Summary, sums: Sums, candidates: Candidates) -> None:
    """Make one candidate."""
    for p in range(node.n_planes):
        plane, running = sums.planes[p], zero_pair()
        for i in range(plane.first, plane.last):
            running += load_pair(sums.amounts, 2 * (plane.at + i)) * (1.0 * (keys[u(i)] <= cut))
        store(candidates.left, 2 * p * candidates.left.shape[1], splat(lane(running, 0)))
        store(candidates.left, (2 * p + 1) * candidates.left.shape[1], splat(lane(running, 1)))
    store(candidates.cuts, 0, splat(cut))


@step
def rank_at(values: Floats, low: int, high: int, threshold: float) -> int:
    """The highest rank from low up to, but not including, high whose value is at most so much."""
    span = high - low
    while span > 1:
        half = span >> 1
        low += half * (values[u(low + half)] <= threshold)
        span -= half
    return low


@step
def sort_rows(keys: Ints, n_rows: int, low: int, high: int, sorting: Longs, starts: Ints) -> int:
    """Sort words of rank << 32 | place in the node. Return the row of `sorting` that has them."""
    for i in range(n_rows):
        sorting[0, i] = (int(keys[i]) << 32) | i
    return sort_words(sorting, n_rows, low, high, starts)


@step
def walk_sorted(
    ordered: Longs, start: int, node: Summary, sums: Sums, candidates: Candidates
) -> int:
    """Make the next candidates from sorted rows, carrying on from the last call's sums."""
    count = min(CODES, node.n_rows - 1 - start)
    for p in range(node.n_planes):
        plane = sums.planes[p]
        firsts, seconds = candidates.left[2 * p], candidates.left[2 * p + 1]
        first, second = (firsts[CODES - 1], seconds[CODES - 1]) if start else (0.0, 0.0)
        for k in range(count):
            i = ordered[u(start + k)] & 0xFFFFFFFF
            adds = (i >= plane.first) & (i < plane.last)
            first += sums.amounts[u(2 * (plane.at + i))] * adds
            second += sums.amounts[u(2 * (plane.at + i) + 1)] * adds
            firsts[k], seconds[k] = first, second
    for k in range(count):
        rank = ordered[u(start + k)] >> 32
        candidates.cuts[k] = rank if rank != ordered[u(start + k + 1)] >> 32 else -1
    store(candidates.cuts, count, splat(-1.0))
    return count
