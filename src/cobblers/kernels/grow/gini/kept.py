"""Histograms of every feature, kept so that a larger child's is the parent's less the sibling's.

They follow the batch's cells, each as [label, feature, code]. A node's number is its place on the
stack, which is where its larger child will wait too.
"""

from typing import Any

from cobblers.kernels.grow.gini.vectors import is_narrow
from cobblers.kernels.grow.gini.workspace import PLANE, label_of, row_of, weight_of
from cobblers.kernels.grow.hints import never_inline, pick
from cobblers.kernels.grow.histograms import unusual_cells
from cobblers.kernels.grow.workspace import GrowerSettings, GrowerTable
from cobblers.kernels.jit import shared_step, step, u, vectorised_step
from cobblers.kernels.layout import Bytes, Ints, Longs
from cobblers.kernels.scalars import lowest_bit, prefetch

_AHEAD = 24  # rows: a row has too many cells for the processor to look ahead by itself


@step
def kept_base(kept: int, stride: int, settings: GrowerSettings) -> int:
    return settings.n_classes * (PLANE + kept * stride)


@vectorised_step
def labels_present(samples: Longs) -> int:
    """A bit for each, modulo 64."""
    present = 0
    for i in range(len(samples)):
        present |= 1 << (label_of(samples[i]) & 63)
    return present


@vectorised_step
def _clear(cells: Any) -> None:
    for at in range(len(cells)):
        cells[at] = 0


@vectorised_step
def _total(cells: Any) -> int:
    total = 0
    for at in range(len(cells)):
        total += cells[at]
    return total


@vectorised_step
def _subtract(cells: Any, part: Any) -> None:
    for at in range(len(part)):
        cells[at] -= part[at]


@shared_step
def _count_all(by_row: Bytes, first_bins: Ints, samples: Longs, plane: Any, weights: Longs) -> None:
    never_inline()
    for i in range(len(samples)):
        ahead = row_of(samples[u(min(i + _AHEAD, len(samples) - 1))])
        prefetch(by_row, ahead * by_row.shape[1])
        prefetch(by_row, ahead * by_row.shape[1] + len(first_bins) - 2)
        prefetch(weights, 0 if is_narrow(plane) else ahead)
        weight = weight_of(samples[i], plane, weights)
        codes = by_row[u(row_of(samples[i]))]
        for j in range(len(first_bins) - 1):
            plane[u(first_bins[j] + codes[j])] += weight


@shared_step
def _count_uncommon(table: GrowerTable, samples: Longs, plane: Any, weights: Longs) -> None:
    """Visit only the cells that lack their feature's usual code, which gets what is left."""
    never_inline()
    first_bins, total = table.first_bins, 0
    for i in range(len(samples)):
        weight, row = weight_of(samples[i], plane, weights), row_of(samples[i])
        codes, total = table.by_row[u(row)], total + weight
        for chunk in range(len(table.common)):
            unusual = unusual_cells(table, row, chunk)
            while unusual:
                j = u(64 * chunk + lowest_bit(unusual))
                plane[u(first_bins[j] + codes[j])] += weight
                unusual &= unusual - 1
    for j in range(len(table.features)):
        rest = total - _total(plane[u(first_bins[j]) : u(first_bins[j + 1])])
        plane[u(first_bins[j] + table.common[j >> 6, j & 63])] = rest


@step
def _count_first_label(samples: Longs) -> int:
    """Samples are grouped by class, so a search finds where the first one ends."""
    count, span = 0, len(samples)
    while span > 1:
        middle = count + (span >> 1)
        count = pick(label_of(samples[u(middle)]) == label_of(samples[0]), middle, count)
        span -= span >> 1
    return count + 1


@step
def count_kept(
    table: GrowerTable,
    samples: Longs,
    kept: int,
    cells: Any,
    weights: Longs,
    settings: GrowerSettings,
) -> None:
    """Count a node, and take it from the histogram below, if there is one: that is its parent's."""
    stride = table.first_bins[-1]
    first, size = kept_base(kept, stride, settings), settings.n_classes * stride
    _clear(cells[u(first) : u(first + size)])
    while len(samples):
        at = first + label_of(samples[0]) * stride
        plane = cells[u(at) : u(at + stride)]
        count = u(_count_first_label(samples))
        if len(table.common):
            _count_uncommon(table, samples[:count], plane, weights)
        else:
            _count_all(table.by_row, table.first_bins, samples[:count], plane, weights)
        samples = samples[count:]
        if kept:
            _subtract(cells[u(at - size) :], plane)
