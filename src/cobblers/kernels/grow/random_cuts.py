"""Draw a random splitter's thresholds, for a feature in each lane."""

from typing import Any

from cobblers.kernels.grow.hints import pick
from cobblers.kernels.grow.workspace import GrowerTable
from cobblers.kernels.jit import step, u
from cobblers.kernels.layout import Floats, Ints, Longs, Stream
from cobblers.kernels.random import below, uniform
from cobblers.kernels.simd import WIDTH, Lanes, bits, gather, larger, largest, load, store, where

_FEW_ROWS = 12  # for which looking up each row's value beats a binary search


@step
def _halve(values: Floats, low: int, span: int, threshold: float) -> tuple[int, int]:
    """One step of a binary search among `span` values from `low` on."""
    half = span >> 1
    return pick(values[u(low + half)] <= threshold, low + half, low), span - half


@step
def rank_at(values: Floats, low: int, high: int, threshold: float) -> int:
    """The highest rank from low up to, but not including, high whose value is at most so much."""
    span = high - low
    while span > 1:
        low, span = _halve(values, low, span, threshold)
    return low


@step
def draw_cuts(
    table: GrowerTable,
    features: Longs,
    size: int,
    n_rows: int,
    ranks: Any,
    extremes: tuple[Lanes, Lanes, Any],
    scratch: Floats,
    ranges: Ints,
    stream: Stream,
) -> Lanes:
    """Draw thresholds evenly between the extreme values, and leave them in scratch[0].

    `ranks` is [row, lane], and `extremes` has their lowest, the highest that is not missing, and
    whether any is. Return the highest rank on the left of each threshold.
    """
    low, high, has_missing = extremes
    for place in range(size):
        scratch[0, place] = uniform(stream)
        scratch[1, place] = table.features[u(features[place])].first_value
    varies, share, first = low < high, load(scratch, 0), load(scratch, WIDTH)
    lowest, highest = where(varies, first + low, 0.0), where(varies, first + high, 0.0)
    thresholds = (
        gather(table.values, 0, lowest) * (1.0 - share) + gather(table.values, 0, highest) * share
    )
    store(scratch, 0, thresholds)
    cuts, span = lowest, int(largest(highest - lowest))
    if (n_rows < _FEW_ROWS) & (span > 1 << (n_rows >> 1)):
        for i in range(n_rows):
            places = load(ranks, i * WIDTH) + first
            places = where(varies & (places < highest), places, lowest)
            cuts = larger(
                cuts, where(gather(table.values, 0, places) <= thresholds, places, lowest)
            )
    elif span > 1:
        store(ranges, 0, lowest)
        store(ranges, WIDTH, highest - lowest)
        while span > 1:  # the lanes take turns, so that their cache misses overlap
            for place in range(size):
                ranges[0, place], ranges[1, place] = _halve(
                    table.values, ranges[0, place], ranges[1, place], scratch[0, place]
                )
            span -= span >> 1
        cuts = load(ranges, 0)
    cuts = where(varies, cuts - first, high)
    # Missing values against the rest comes up as often as a gap between two rows does.
    if bits(has_missing) and below(stream, n_rows) == 0:
        return where(has_missing, high, cuts)
    return cuts
