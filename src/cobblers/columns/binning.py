"""Rank and bin a matrix once, for all the trees that will grow on it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cobblers.base.threads import map_threads, slices
from cobblers.columns.matrix import by_column
from cobblers.columns.schema import Matrix
from cobblers.kernels.coding import HASH_BITS, code_few_values, code_many_values, copy_by_row
from cobblers.kernels.layout import FEATURE, MAX_BINS, BinnedColumns, Bytes, Floats, Longs
from cobblers.kernels.sorting import MOST_DIGITS
from cobblers.kernels.thresholds import fill_midpoints

MAX_ROWS = 2**30 - 1  # node numbers are 32 bits wide
MAX_FEATURES = 2**29 - 1

_BLOCK_CELLS = 2**16  # stays in cache
_TILE_CELLS, _MOST_BLOCK_CELLS, _CELLS_PER_LINE = 2**14, 2**22, 8
_CELLS_WORTH_A_THREAD = 2**16


def check_size(X: Matrix) -> None:
    if X.shape[0] > MAX_ROWS or X.shape[1] > MAX_FEATURES:
        raise ValueError(f"X is {X.shape}; the limit is {(MAX_ROWS, MAX_FEATURES)}.")


def bin_columns(X: Matrix, n_levels: Longs, n_threads: int) -> BinnedColumns:
    check_size(X)
    X, (n_rows, n_features) = by_column(X), X.shape
    n_threads = min(n_threads, n_rows * n_features // _CELLS_WORTH_A_THREAD)
    features = np.zeros(n_features, FEATURE)
    # Two levels, with or without missing values, have no split that a threshold cannot make.
    by_level = features["by_level"] = n_levels > 2
    codes = np.zeros((n_features, n_rows), np.uint8)
    few_values = np.full((n_features, min(n_rows, MAX_BINS + 1)), np.inf)
    counts = np.empty(n_features, np.int64)

    def code(cells: Floats, starts: Longs, into: Bytes, part: slice) -> None:
        table, values = np.empty((4, 2**HASH_BITS), np.int64), few_values[part]
        code_few_values(cells, cells.view(np.int64), starts, table, into, values, counts[part])
        are_few = counts[part] >= 0
        values[are_few] = np.sort(values[are_few], axis=1)

    def code_block(part: slice) -> None:
        cells = _read(X, part).ravel()
        code(cells, np.arange(0, len(cells) + 1, n_rows), codes[part].ravel(), part)

    def code_entries(part: slice) -> None:
        """Code a sparse block. One zero after a column's entries stands for all of its zeros."""
        block: Any = X[:, part]
        sizes = np.diff(block.indptr)
        has_zeros = sizes < n_rows
        cells = _as_keys(np.insert(block.data, block.indptr[1:][has_zeros], 0))
        starts, entry_codes = (
            np.append(0, np.cumsum(sizes + has_zeros)),
            np.zeros(len(cells), np.uint8),
        )
        code(cells, starts, entry_codes, part)
        zero_codes = entry_codes[starts[1:] - 1]
        codes[part][zero_codes > 0] = zero_codes[zero_codes > 0, None]
        stored = np.delete(entry_codes, starts[1:][has_zeros] - 1)
        codes[part][np.repeat(np.arange(len(sizes)), sizes), block.indices] = stored

    if isinstance(X, np.ndarray):
        map_threads(code_block, _blocks(X, n_features, n_threads), n_threads)
    else:
        size = _BLOCK_CELLS * n_features // (X.nnz + n_features)
        map_threads(code_entries, slices(n_features, size), n_threads)
    is_ranked = np.where(by_level, n_levels > MAX_BINS, counts < 0)
    ranked = np.flatnonzero(is_ranked)
    n_present = np.isfinite(few_values).sum(axis=1)
    features["n_values"] = np.where(by_level, n_levels, n_present)
    features["n_bins"] = np.where(is_ranked, 1, features["n_values"])
    features["has_missing"] = counts > n_present
    features["ranked"] = np.where(is_ranked, is_ranked.cumsum() - 1, -1)
    sizes = np.where(by_level, n_levels, np.where(is_ranked, n_rows, n_present))
    features["first_value"] = sizes.cumsum() - sizes
    values = np.empty(sizes.sum())
    hashed = ~(is_ranked | by_level)
    values[np.repeat(hashed, sizes)] = few_values[np.isfinite(few_values) & hashed[:, None]]
    level_starts = np.repeat(features["first_value"][by_level], n_levels[by_level])
    level_places = np.flatnonzero(np.repeat(by_level, sizes))
    values[level_places] = level_places - level_starts
    ranks = np.empty((len(ranked), n_rows), np.int32)
    last_rank = np.zeros((len(ranked), MAX_BINS + 1), np.int32)

    columns = BinnedColumns(features, codes, ranks, last_rank, values)

    def rank_block(part: slice) -> None:
        block, digits = _read(X, to_sort[part]), np.empty(MOST_DIGITS, np.int32)
        sorting, scratch = np.empty((2, n_rows), np.int64), np.empty((2, n_rows + 1), np.int32)
        code_many_values(
            block, block.view(np.int64), to_sort[part], columns, sorting, digits, scratch
        )

    to_sort = np.flatnonzero(is_ranked & ~by_level)
    map_threads(rank_block, _blocks(X, len(to_sort), n_threads), n_threads)
    # Hashing has numbered a category's levels rightly, unless they are many or some have no rows.
    for j in np.flatnonzero(by_level & (is_ranked | (counts < 0) | (n_present < n_levels))):
        levels, codes[j] = np.minimum(_read(X, slice(j, j + 1))[0], n_levels[j]), 0
        (ranks[features["ranked"][j]] if is_ranked[j] else codes[j])[:] = levels
        features["has_missing"][j] = levels.max() == n_levels[j]
    rank_bits = np.frexp(features["n_values"])[1]
    extra = features["rank_size"] = np.where(is_ranked, (rank_bits + 7) // 8, 1)
    extra = extra * is_ranked
    features["rank_offset"] = np.where(
        is_ranked, n_features + extra.cumsum() - extra, np.arange(n_features)
    )
    return columns


def lay_out_by_row(columns: BinnedColumns) -> Bytes:
    """Each row's codes, then its ranks: a small node then reads one or two cache lines a row."""
    features, n_rows = columns.features, columns.codes.shape[1]
    row_size = max((features["rank_offset"] + features["rank_size"]).max(), len(features))
    by_row = np.zeros((n_rows + 64 // row_size + 1, row_size), np.uint8)  # reads may overshoot
    copy_by_row(columns, by_row)
    return by_row


def midway(lower: Any, upper: Any) -> Floats:
    """Thresholds that separate each pair of values, even neighbouring floats."""
    thresholds = np.empty(np.shape(lower))
    ends = np.array([lower, upper], np.float64).reshape(2, -1)
    fill_midpoints(ends[0], ends[1], thresholds.reshape(-1))
    return thresholds


def _is_by_row(X: Matrix) -> bool:
    return isinstance(X, np.ndarray) and abs(X.strides[0]) > abs(X.strides[1])


def _blocks(X: Matrix, n_columns: int, n_threads: int) -> list[slice]:
    """Columns that share a cache line are read together, or each would load all of X again."""
    n_rows, n_threads = X.shape[0], max(n_threads, 1)
    together = min(_CELLS_PER_LINE, _MOST_BLOCK_CELLS // n_rows) if _is_by_row(X) else 1
    n_turns = -(-n_columns // (max(_BLOCK_CELLS // n_rows, together, 1) * n_threads))
    return slices(n_columns, -(-n_columns // max(n_turns * n_threads, 1)))


def _read(X: Matrix, part: slice | Longs) -> Floats:
    """Some columns of X, transposed so that each is contiguous."""
    if not (isinstance(X, np.ndarray) and _is_by_row(X)):
        return _as_keys((X[:, part] if isinstance(X, np.ndarray) else X[:, part].toarray()).T)
    block = np.empty((len(X[0, part]), len(X)))
    for rows in slices(len(X), _TILE_CELLS // len(block)):
        block[:, rows] = X[rows, part].T
    return _as_keys(block, block)


def _as_keys(cells: NDArray[np.floating], out: Floats | None = None) -> Floats:
    """Floats that sort and hash by their bits: missing is infinity, and -0.0 is 0.0."""
    result: Floats = np.add(cells, 0.0, out, dtype=np.float64, order="C")
    result[np.isnan(result)] = np.inf
    return result
