"""Turn a matrix into the codes of a `BinnedTable`."""

from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cobblers.kernels.coding import cut_bins
from cobblers.kernels.histogram.workspace import BinnedFeatures, BinnedTable
from cobblers.kernels.jit import kernel, step, u
from cobblers.kernels.jit.signatures import Array
from cobblers.kernels.layout import Bytes2D, Floats, Floats2D, Ints, Longs, Longs2D
from cobblers.kernels.scalars import count_bits
from cobblers.kernels.simd import WIDTH, bits, load

_TILE = 128  # rows that stay in the cache while each feature reads them
_MOST_GAPS = 128  # that `cut_bins` can call wide


class BinBounds(NamedTuple):
    """Each bin's upper bound, with infinity from a feature's last bin on."""

    coarse: Floats2D  # [feature, place]: every 64th
    medium: Floats2D  # every 8th
    fine: Floats  # [slot]


@kernel
def find_bins(
    ordered: Floats2D,
    max_bins: int,
    ends: Ints,
    last_rank: Ints,
    lower: Floats2D,
    upper: Floats2D,
    found: Longs2D,
) -> None:
    """Bin each row of `ordered`: a feature's sorted values, missing last. It is overwritten.

    `found` gets each feature's number of bins, its commonest code, and how many values have that.
    """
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
            # With few bins, there are none to spare for the gaps.
            spaced = values[: n_values * (max_bins > _MOST_GAPS)]
            n_bins = cut_bins(ends, n_values, max_bins, spaced, last_rank)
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
