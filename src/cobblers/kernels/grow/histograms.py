"""Count a node's rows into bins, and read the bins back as candidate splits."""

from typing import Any

from cobblers.kernels.grow.workspace import (
    BATCH,
    CODES,
    GrowerSettings,
    GrowerTable,
    Histograms,
    NodeSummary,
    NodeSums,
    SplitCandidates,
)
from cobblers.kernels.jit import step, u
from cobblers.kernels.layout import Bytes, Floats, Ints, Longs
from cobblers.kernels.scalars import differing_bytes, flatten, lowest_bit
from cobblers.kernels.simd import WIDTH, Lanes, lane, load_pair, pair, ramp, store, where


@step
def _add(cells: Floats, cell: int, term: Lanes) -> None:
    store(cells, 2 * cell, load_pair(cells, 2 * cell) + term)


@step
def kept_base(histograms: Histograms, kept: int) -> int:
    return histograms.kept_start + kept * histograms.kept_size


@step
def _count_row(
    size: int, at: int, term: Lanes, codes: Any, cells: Any, seen: Bytes, marks: bool
) -> None:
    for place in range(BATCH):
        if place < size:
            code = codes[place][u(at)]
            _add(cells[place], code, term)
            if marks:
                seen[u(place * CODES + code)] = 1


@step
def count_codes(
    table: GrowerTable,
    batch: Longs,
    size: int,
    stride: int,
    rows: Ints,
    by_row: bool,
    node: NodeSummary,
    sums: NodeSums,
    cells: Floats,
    seen: Bytes,
    marks: bool,
) -> None:
    """Count up to four features at once: batch[0] names them, and batch[1] has their first cells.

    Additions to one bin wait for each other, so the passes are interleaved to hide that. With
    `marks`, the bins that are used are flagged in `seen`.
    """
    matrix = table.by_row if by_row else table.codes
    row_step, feature_step = (matrix.shape[1], 1) if by_row else (1, matrix.shape[1])
    flat = flatten(matrix)
    codes = (
        flat[u(batch[0, 0] * feature_step) :],
        flat[u(batch[0, 1] * feature_step) :],
        flat[u(batch[0, 2] * feature_step) :],
        flat[u(batch[0, 3] * feature_step) :],
    )
    for p in range(node.n_planes):
        plane, plane_cells = sums.planes[p], cells[u(2 * p * stride) :]
        by_feature = (
            plane_cells[u(2 * batch[1, 0]) :],
            plane_cells[u(2 * batch[1, 1]) :],
            plane_cells[u(2 * batch[1, 2]) :],
            plane_cells[u(2 * batch[1, 3]) :],
        )
        i, end, terms = plane.first, plane.last, sums.terms[u(2 * plane.at) :]
        while marks and i < end:  # two loops, so that neither tests `marks` for every cell
            at, term = rows[u(i)] * row_step, load_pair(terms, 2 * i)
            _count_row(size, at, term, codes, by_feature, seen, True)
            i += 1
        while i < end:
            at, term = rows[u(i)] * row_step, load_pair(terms, 2 * i)
            _count_row(size, at, term, codes, by_feature, seen, False)
            i += 1


@step
def unusual_cells(table: GrowerTable, row: int, chunk: int) -> int:
    """A bit for each of a chunk's 64 features at which the row lacks the usual code."""
    at, n_left = row * table.by_row.shape[1] + 64 * chunk, len(table.features) - 64 * chunk
    unusual = differing_bytes(flatten(table.by_row), at, table.common[chunk])
    return int(unusual & ~(-2 << min(n_left, 64) - 1))


@step
def count_uncommon(
    table: GrowerTable, rows: Ints, node: NodeSummary, sums: NodeSums, stride: int, cells: Floats
) -> None:
    """Count every feature, visiting only the cells that lack their feature's usual code."""
    n_features, codes = len(table.features), flatten(table.by_row)
    for p in range(node.n_planes):
        plane, plane_cells = sums.planes[p], cells[u(2 * p * stride) :]
        for i in range(plane.first, plane.last):
            at = rows[u(i)] * table.by_row.shape[1]
            term = load_pair(sums.terms, 2 * (plane.at + i))
            for chunk in range(len(table.common)):
                unusual = unusual_cells(table, rows[u(i)], chunk)
                while unusual:
                    j = 64 * chunk + lowest_bit(unusual)
                    _add(plane_cells, table.first_bins[u(j)] + codes[u(at + j)], term)
                    unusual &= unusual - 1
        for j in range(n_features):
            rest = load_pair(sums.totals, 2 * p)
            for cell in range(table.first_bins[j], table.first_bins[j + 1]):
                rest -= load_pair(plane_cells, 2 * cell)
            _add(plane_cells, table.first_bins[j] + table.common[j >> 6, j & 63], rest)


@step
def count_keys(keys: Ints, node: NodeSummary, sums: NodeSums, histograms: Histograms) -> None:
    """Count codes made for this node alone, into the cells that follow the batch's."""
    for p in range(node.n_planes):
        plane = sums.planes[p]
        at, base = plane.at, BATCH * CODES + p * histograms.stride
        for i in range(plane.first, plane.last):
            key = keys[u(i)]
            _add(histograms.cells, base + key, load_pair(sums.terms, 2 * (at + i)))
            histograms.seen[u(BATCH * CODES + key)] = 1


@step
def list_filled(
    histograms: Histograms,
    base: int,
    stride: int,
    n_codes: int,
    node: NodeSummary,
    settings: GrowerSettings,
) -> int:
    """List the bins of a histogram that hold any weight."""
    count = 0
    for code in range(n_codes):
        weights = load_pair(histograms.cells, 2 * (base + code))
        if settings.n_classes:
            for p in range(1, (node.n_channels + 1) >> 1):
                weights += load_pair(histograms.cells, 2 * (base + p * stride + code))
        histograms.bins[u(count)] = code
        count += (lane(weights, 0) > 0) | ((lane(weights, 1) > 0) & (settings.n_classes > 0))
    return count


@step
def accumulate(
    cells: Floats,
    base: int,
    stride: int,
    bins: Ints,
    count: int,
    n_planes: int,
    clear: bool,
    candidates: SplitCandidates,
) -> None:
    """Make one candidate for each listed bin: that bin and those before it go left."""
    for p in range(n_planes):
        first, second = candidates.left[2 * p], candidates.left[2 * p + 1]
        running = pair(0.0, 0.0)
        for k in range(count):
            at = 2 * (base + p * stride + bins[k])
            running += load_pair(cells, at)
            if clear:
                store(cells, at, pair(0.0, 0.0))
            first[k], second[k] = lane(running, 0), lane(running, 1)
    k = 0
    while k < count:
        store(candidates.cuts, k, where(ramp() + k < count, ramp() + k, -1.0))
        k += WIDTH


@step
def clear_bins(
    cells: Floats, base: int, stride: int, bins: Ints, count: int, n_planes: int
) -> None:
    for p in range(n_planes):
        for k in range(count):
            store(cells, 2 * (base + p * stride + bins[k]), pair(0.0, 0.0))
