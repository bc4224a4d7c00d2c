"""Turn a matrix into the codes of a `BinnedTable`."""

from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cobblers.kernels.coding import cut_bins
from cobblers.kernels.histogram.workspace import BinnedFeatures, BinnedTable
from cobblers.kernels.jit import kernel, step, u
from cobblers.kernels.jit.signatures import Array
from cobblers.kernels.layout import Bytes2D, Floats, Floats2D, Ints, Ints2D, Longs, Longs2D
from cobblers.kernels.scalars import count_bits
from cobblers.kernels.simd import WIDTH, bits, lane, load, splat
from cobblers.kernels.vector_math import x_log2_x

_TILE = 128  # rows that stay in the cache while each feature reads them
_MOST_GAPS = 128  # that `cut_bins` can call wide
_TAIL_BINS, _LEAST_TAIL_ROWS = 3, 20


class BinBounds(NamedTuple):
    """Each bin's upper bound, with infinity from a feature's last bin on."""

    coarse: Floats2D  # [feature, place]: every 64th
    medium: Floats2D  # every 8th
    fine: Floats  # [slot]


@step
def _tail_rows(n_rows: int, bin_size: float) -> float:
    """How many more rows a tail counts for. Each doubling of its rows adds about two bins."""
    ratio = splat(1 + min(n_rows, _TAIL_BINS * bin_size) / _LEAST_TAIL_ROWS)
    return float(2.2 * bin_size * lane(x_log2_x(ratio) / ratio, 0))


@step
def _stretch_tails(ends: Ints, n_values: int, bin_size: float, stretched: Ints) -> None:
    """Count the extreme rows several times, so that a rare tail is not lost inside one bin."""
    n_rows, whole_tail = ends[n_values - 1], _tail_rows(ends[n_values - 1], bin_size)
    for rank in range(n_values):
        below, above, extra = ends[rank], n_rows - ends[rank], whole_tail
        if min(below, above) < _TAIL_BINS * bin_size:
            extra += _tail_rows(below, bin_size) - _tail_rows(above, bin_size)
        stretched[rank] = below + int(extra)


@kernel
def find_bins(
    ordered: Floats2D,
    max_bins: int,
    scratch: Ints2D,
    lower: Floats2D,
    upper: Floats2D,
    found: Longs2D,
) -> None:
    """Bin each row of `ordered`: a feature's sorted values, missing last. It is overwritten.

    `found` gets each feature's number of bins, its commonest code, and how many values have that.
    """
    ends, stretched, last_rank = scratch[0], scratch[1], scratch[2]
    for j in range(len(ordered)):
        values, n_values, previous, n_present = ordered[j], 0, np.nan, 0
        while n_present < len(values) and not np.isnan(values[u(n_present)]):
            n_values += values[u(n_present)] != previous
            previous = values[u(n_values - 1)] = values[u(n_present)]
            n_present = ends[u(n_values - 1)] = n_present + 1
        if not n_values:
            values[0], ends[0], n_values = 0.0, 0, 1
        n_bins = min(n_values, max_bins)
        for code in range(n_bins):
            last_rank[code] = code
        if n_values > max_bins:
            has_spare_bins = max_bins > _MOST_GAPS
            _stretch_tails(ends, n_values, has_spare_bins * n_present / max_bins, stretched)
            spaced = values[: n_values * has_spare_bins]
            n_bins = cut_bins(stretched, n_values, max_bins, spaced, last_rank)
        common, most, rank, before = n_bins, len(values) - n_present, 0, 0
        for code in range(n_bins):
            last = last_rank[code]
            lower[j, code], upper[j, code] = values[u(rank)], values[u(last)]
            if ends[u(last)] - before > most:
                common, most = code, ends[u(last)] - before
            rank, before = last + 1, ends[u(last)]
        found[j, 0], found[j, 1], found[j, 2] = n_bins, common, most


@kernel
def code_cells(
    X: Annotated[NDArray[Any], Array(np.float32, 2, "A"), Array(np.float64, 2, "A")],
    features: BinnedFeatures,
    bounds: BinBounds,
    first_row: int,
    codes: Bytes2D,
) -> None:
    """A value's code is the number of bounds below it, which three vector comparisons find."""
    for start in range(0, len(X), _TILE):
        for j in range(len(features)):
            coarse, medium = load(bounds.coarse[j], 0), bounds.medium[j]
            fine, n_bins = bounds.fine[u(features[j].first_slot) :], features[j].n_bins
            column = codes[j, u(first_row) :]
            for row in range(start, min(start + _TILE, len(X))):
                x = X[u(row), j]
                code = WIDTH * count_bits(bits(coarse < x))
                code = WIDTH * (code + count_bits(bits(load(medium, code) < x)))
                code += count_bits(bits(load(fine, code) < x))
                column[u(row)] = code + n_bins * np.isnan(x)


@kernel
def copy_dense(table: BinnedTable, dense: Longs, start: int, end: int) -> None:
    for first in range(start, end, _TILE):
        for place in range(len(dense)):
            column = table.codes[u(dense[place])]
            for row in range(first, min(first + _TILE, end)):
                table.by_row[u(row), place] = column[u(row)]


@step
def _list_column(codes: Any, feature: Any, places: Longs, entries: Ints) -> None:
    common, first = feature.common_code, feature.first_counted
    for row in range(0 if len(entries) else len(places)):
        places[row] += codes[row] != common
    for row in range(len(places) if len(entries) else 0):
        if codes[row] != common:
            entries[u(places[row])] = first + codes[row]
            places[row] += 1


@kernel
def list_entries(table: BinnedTable, places: Longs) -> None:
    """Write each row's entries from its place on. With no room for entries, just count them."""
    for j in range(len(table.features)):
        feature = table.features[j]
        if feature.wide_row >= 0:
            _list_column(table.wide_codes[feature.wide_row], feature, places, table.entries)
        elif feature.common_code >= 0:
            _list_column(table.codes[j], feature, places, table.entries)
