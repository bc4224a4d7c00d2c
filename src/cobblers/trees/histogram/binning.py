"""Bin a matrix once, for all the rounds of boosting."""

from typing import NamedTuple

import numpy as np

from cobblers.base.threads import map_threads, slices
from cobblers.columns.binning import check_size, midway
from cobblers.columns.matrix import by_column
from cobblers.columns.schema import Matrix
from cobblers.kernels.histogram.coding import (
    BinBounds,
    code_cells,
    copy_dense,
    find_bins,
    list_entries,
)
from cobblers.kernels.histogram.workspace import (
    BINNED_FEATURE,
    DENSE_GROUP,
    DENSE_STRIDE,
    BinnedTable,
)
from cobblers.kernels.layout import MAX_BINS, Floats, Ints, Longs, Records
from cobblers.kernels.simd import WIDTH

_SAMPLED_ROWS = 200_000  # that place the bins
_CELLS_PER_CALL = 2**18
_CELLS_WORTH_A_THREAD = 2**15

# Of a category too wide for a byte, a level with fewer rows counts as missing.
_LEAST_LEVEL_ROWS = 3

# Counting an entry costs as much as so many dense cells, and each row's list so many more.
_ENTRY_COST, _LIST_COST = 2.5, 12


class _Bins(NamedTuple):
    """Of consecutive features."""

    n_bins: Longs
    common_codes: Longs
    common_shares: Floats
    lower: Floats  # their slots, end to end
    upper: Floats
    wide_codes: list[Ints]


def bin_table(X: Matrix, n_levels: Longs, max_bins: int, n_threads: int) -> BinnedTable:
    """The features have no signs yet."""
    check_size(X)
    X, (n_rows, n_features) = by_column(X), X.shape
    n_threads = max(min(n_threads, n_rows * n_features // _CELLS_WORTH_A_THREAD), 1)
    sample = _sample_rows(n_rows)
    size = min(
        _CELLS_PER_CALL // max(min(n_rows, _SAMPLED_ROWS), MAX_BINS), -(-n_features // n_threads)
    )
    parts = slices(n_features, size)
    found = map_threads(
        lambda part: _find_bins(X[:, part], n_levels[part], sample, max_bins), parts, n_threads
    )
    n_bins, common_codes, common_shares, lower, upper = map(
        np.concatenate, list(zip(*found, strict=True))[:5]
    )
    wide_codes = np.array([codes for bins in found for codes in bins.wide_codes], np.int32)

    is_wide = n_levels > MAX_BINS
    savings = 1 - _ENTRY_COST * (1 - common_shares)
    is_listed = is_wide | ((savings > 0) & (savings[savings > 0].sum() > _LIST_COST))
    dense, n_slots = np.flatnonzero(~is_listed), count_slots(n_bins)
    width = -(-len(dense) // DENSE_GROUP) * DENSE_GROUP
    features = np.zeros(n_features, BINNED_FEATURE)
    features["n_bins"], features["first_slot"] = n_bins, n_slots.cumsum() - n_slots
    # Two levels, with or without missing values, have no split that a threshold cannot make.
    features["by_level"] = n_levels > 2
    features["common_code"] = np.where(is_listed, common_codes, -1)
    features["wide_row"] = np.where(is_wide, is_wide.cumsum() - 1, -1)
    features["first_counted"] = width * DENSE_STRIDE + (n_slots * is_listed).cumsum() - n_slots
    features["first_counted"][dense] = np.arange(len(dense)) * DENSE_STRIDE

    codes, by_row = np.empty((n_features, n_rows), np.uint8), np.zeros((n_rows, width), np.uint8)
    no_entries = np.empty(0, np.int64), np.empty(0, np.int32)
    table = BinnedTable(
        features, codes, wide_codes.reshape(-1, n_rows), lower, upper, by_row, *no_entries
    )

    coarse, medium, fine = bounds = _bounds(features, upper)

    def code_columns(part: slice) -> None:
        code_cells(
            _as_array(X[:, part]),
            features[part],
            BinBounds(coarse[part], medium[part], fine),
            0,
            codes[part],
        )

    def code_rows(rows: slice) -> None:
        if isinstance(X, np.ndarray):
            code_cells(np.require(X[rows], requirements="A"), features, bounds, rows.start, codes)
        copy_dense(table, dense, rows.start, rows.stop)

    if not isinstance(X, np.ndarray):
        map_threads(code_columns, parts, n_threads)
    size = min(max(_CELLS_PER_CALL // n_features, 256), -(-n_rows // n_threads))
    map_threads(code_rows, slices(n_rows, size), n_threads)
    return _with_entries(table) if is_listed.any() else table


def count_counted_slots(table: BinnedTable) -> int:
    """The length of a histogram that rows are counted into. Its last vector takes the padding."""
    ends = table.features["first_counted"] + count_slots(table.features["n_bins"])
    return max(int(ends.max()), table.by_row.shape[1] * DENSE_STRIDE) + WIDTH


def count_slots(n_bins: Longs) -> Longs:
    return (n_bins // WIDTH + 1) * WIDTH


def _bounds(features: Records, upper: Floats) -> BinBounds:
    firsts, n_bins = features["first_slot"], features["n_bins"]
    is_bound = np.arange(len(upper)) < np.repeat(firsts + n_bins - 1, count_slots(n_bins))
    fine, codes = np.where(is_bound, upper, np.inf), np.arange(WIDTH - 1, 8 * WIDTH**2, WIDTH)
    # A wide category has its own codes. Here its bounds must only keep the search within a byte.
    medium = fine[firsts[:, None] + np.minimum(codes, n_bins[:, None] - 1)]
    medium[:, MAX_BINS // WIDTH :] = np.inf
    return BinBounds(medium[:, WIDTH - 1 :: WIDTH].copy(), medium, fine)


def _sample_rows(n_rows: int) -> Longs | None:
    """One row at random from each of many equal runs. The seed is fixed, so the bins are too."""
    if n_rows <= _SAMPLED_ROWS:
        return None
    starts = np.arange(_SAMPLED_ROWS + 1) * n_rows // _SAMPLED_ROWS
    return np.random.default_rng(0).integers(starts[:-1], starts[1:])


def _as_array(X: Matrix) -> Floats:
    return X if isinstance(X, np.ndarray) else X.toarray(order="F")  # type: ignore[return-value]


def _find_bins(X: Matrix, n_levels: Longs, sample: Longs | None, max_bins: int) -> _Bins:
    cells = _as_array(X)
    ordered = np.array((cells if sample is None else cells[sample]).T, np.float64, order="C")
    ordered.sort(axis=1)
    n_features, n_sampled = ordered.shape
    lower, upper = np.zeros((2, n_features, MAX_BINS + 1))
    found, scratch = np.empty((n_features, 3), np.int64), np.empty((3, n_sampled), np.int32)
    find_bins(ordered, max_bins, scratch, lower, upper, found)
    n_bins, common_codes, common_shares = found[:, 0], found[:, 1], found[:, 2] / n_sampled
    if sample is not None:  # other rows may lie between the bins, or beyond them
        lower[:, 1:] = upper[:, :-1] = midway(upper[:, :-1], lower[:, 1:])
    lowers, uppers, wide_codes = list(lower), list(upper), []
    for j in np.flatnonzero(n_levels):
        codes, levels = _code_levels(cells[:, j], n_levels[j])
        counts = np.bincount(codes)
        n_bins[j], common_codes[j], common_shares[j] = (
            len(levels),
            counts.argmax(),
            counts.max() / len(codes),
        )
        lowers[j] = uppers[j] = np.append(levels, np.zeros(WIDTH))
        wide_codes += [codes] if n_levels[j] > MAX_BINS else []
    sizes = count_slots(n_bins).tolist()
    lower, upper = (
        np.concatenate([bounds[:size] for bounds, size in zip(each, sizes, strict=True)])
        for each in (lowers, uppers)
    )
    return _Bins(n_bins, common_codes, common_shares, lower, upper, wide_codes)


def _code_levels(column: Floats, n_levels: int) -> tuple[Ints, Longs]:
    """Each row's code, and each code's level."""
    codes = np.fmin(column, n_levels).astype(np.int32)
    if n_levels <= MAX_BINS:
        return codes, np.arange(n_levels)
    counts = np.bincount(codes, minlength=n_levels + 1)[:-1]
    levels = np.flatnonzero(counts >= min(_LEAST_LEVEL_ROWS, counts.max()))
    code_of = np.full(n_levels + 1, len(levels), np.int32)
    code_of[levels] = np.arange(len(levels))
    return code_of[codes], levels


def _with_entries(table: BinnedTable) -> BinnedTable:
    starts = np.zeros(len(table.by_row) + 1, np.int64)
    list_entries(table, starts[1:])
    np.cumsum(starts + starts % 2, out=starts)
    entries = np.full(starts[-1] + 1, count_counted_slots(table) - 1, np.int32)
    table = table._replace(entry_starts=starts, entries=entries)
    list_entries(table, starts[:-1].copy())
    return table
