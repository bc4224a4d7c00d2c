"""Find quickly which features of a kept histogram are worth a full search.

With two classes or one output, the gain of every bin edge takes a few vector operations. Only the
features that come within rounding of the highest are then searched, so the split is the same.
"""

import numpy as np

from cobblers.kernels.grow.criteria import left_excess
from cobblers.kernels.grow.histograms import kept_base
from cobblers.kernels.grow.search_feature import FEW_BINS
from cobblers.kernels.grow.search_vectors import is_constant, note_constant
from cobblers.kernels.grow.workspace import (
    GrowerSettings,
    GrowerTable,
    Histograms,
    NodeSummary,
    SearchScratch,
)
from cobblers.kernels.jit import step, u
from cobblers.kernels.layout import NO_SPLIT, Floats
from cobblers.kernels.scalars import count_bits
from cobblers.kernels.simd import (
    WIDTH,
    bits,
    evens,
    larger,
    largest,
    load,
    odds,
    ramp,
    running_total,
    smaller,
    splat,
    spread_last,
    where,
)

_ROUNDING = 1e-6  # of the node's impurity


@step
def _highest_gain(
    cells: Floats,
    stride: int,
    n_bins: int,
    with_missing: float,
    total: float,
    node: NodeSummary,
    settings: GrowerSettings,
) -> tuple[float, int]:
    """Over the edges of one feature's bins, and how many of those bins hold rows."""
    by_class, missing = 1.0 * (settings.n_classes > 0), 2 * n_bins
    sums = splat(cells[u(missing + 1)] * with_missing)
    weights = sums * by_class + cells[u(missing)] * with_missing
    rows = splat(cells[u(2 * stride + missing)] * with_missing)
    highest, n_filled, k = splat(NO_SPLIT), 0, 0
    while k < n_bins:
        low, high, inside = load(cells, 2 * k), load(cells, 2 * k + WIDTH), ramp() < n_bins - k
        in_bin = evens(low, high) + odds(low, high) * by_class
        weights = spread_last(weights) + running_total(in_bin)
        sums = spread_last(sums) + running_total(odds(low, high))
        is_filled, others = inside & (in_bin > 0.0), node.weight - weights
        allowed = is_filled & (smaller(weights, others) >= node.min_weight)
        if stride:
            at = 2 * (stride + k)
            rows = spread_last(rows) + running_total(
                evens(load(cells, at), load(cells, at + WIDTH))
            )
            allowed &= smaller(rows, node.n_rows - rows) >= settings.min_leaf
        excess = left_excess(sums, weights, total, node.weight)
        highest = larger(highest, where(allowed, excess * excess / (weights * others), NO_SPLIT))
        n_filled, k = n_filled + count_bits(bits(is_filled)), k + WIDTH
    return largest(highest) * (1 + by_class) / node.weight, n_filled


@step
def screen(
    table: GrowerTable,
    node: NodeSummary,
    kept: int,
    total: float,
    histograms: Histograms,
    search: SearchScratch,
    settings: GrowerSettings,
) -> float:
    """Fill `search.screened` with each feature's gain, and return the least that is worth a search.

    A category, or a feature whose rows will be counted again, gets infinity.
    """
    top, stride = NO_SPLIT, histograms.kept_stride * (settings.min_leaf > 1)
    for feature in range(len(table.features)):
        column, gain, n_filled = table.features[feature], NO_SPLIT, 0
        search.screened[feature] = np.inf
        if column.by_level | is_constant(search.constant, feature, node):
            continue
        cells = histograms.cells[u(2 * (kept_base(histograms, kept) + table.first_bins[feature])) :]
        at = u(2 * column.n_bins)
        has_missing = cells[at] + cells[at + u(1)] * (settings.n_classes > 0) > 0
        for with_missing in range(1 + has_missing):
            highest, n_filled = _highest_gain(
                cells, stride, column.n_bins, 1.0 * with_missing, total, node, settings
            )
            gain = max(gain, highest)
        if column.ranked < 0 or not (settings.exact or n_filled + has_missing < FEW_BINS):
            search.screened[feature], top = gain, max(top, gain)
            note_constant(search.constant, feature, node, n_filled + has_missing < 2)
    return max(top - _ROUNDING * node.impurity, -1.0)
