"""Rank a sparse matrix's entries once, for all the trees that will grow on it."""

from itertools import pairwise
from typing import Any

import numpy as np

from cobblers.columns.binning import check_size
from cobblers.kernels.grow.sparse.coding import ColumnScratch, code_entries, list_by_row
from cobblers.kernels.grow.sparse.workspace import (
    EXTENT,
    MOST_LISTINGS,
    OFFER,
    PROGRESS,
    Entries,
    EntryTable,
    Listing,
)
from cobblers.kernels.layout import FEATURE, BinnedColumns, Ints
from cobblers.kernels.simd import WIDTH
from cobblers.kernels.sorting import MOST_DIGITS

MAX_SLOTS = 2**31 - 1
_ENTRIES_PER_CALL = 2**20  # so that Ctrl-C is answered


def rank_entries(X: Any, by_row: bool) -> tuple[BinnedColumns, EntryTable]:
    """X is in CSC format. The columns have the features' values, but no cells."""
    check_size(X)
    (n_rows, n_features), n_slots = X.shape, X.nnz + 2 * X.shape[1]
    if n_slots > MAX_SLOTS:
        raise ValueError(f"X has {X.nnz} entries; the limit is {MAX_SLOTS - 2 * n_features}.")
    starts = X.indptr.astype(np.int64)
    cuts = starts.searchsorted(np.arange(_ENTRIES_PER_CALL, X.nnz, _ENTRIES_PER_CALL))
    blocks = list(pairwise([0, *cuts.tolist(), n_features]))
    table = EntryTable(
        Listing(
            np.arange(n_features, dtype=np.int32), np.zeros_like(starts), _ints(X.nnz), _ints(X.nnz)
        ),
        first_slots=np.zeros(n_features + 1, np.int32),
        zero_slots=_ints(n_features),
        slot_features=_ints(n_slots),
        row_starts=np.zeros(n_rows + 1, np.int64),
        row_features=_ints(X.nnz * by_row),
        row_slots=_ints(X.nnz * by_row),
    )
    values, (cells, ordered) = np.empty(n_slots), np.empty((2, n_rows))
    sorting, digits = np.empty((2, n_rows), np.int64), _ints(MOST_DIGITS)
    scratch = ColumnScratch(
        cells, cells.view(np.int64), _ints(n_rows), ordered, _ints(n_rows), sorting, digits
    )
    for first, last in blocks:
        part = slice(starts[first], starts[last])
        rows = np.require(X.indices[part], np.int32, ["C", "A", "W"])
        data = np.require(X.data[part], np.float64, ["C", "A", "W"])
        code_entries(
            starts[first : last + 1] - part.start, rows, data, first, scratch, table, values
        )
    ends = np.cumsum(table.row_starts, out=table.row_starts).copy()
    for first, last in blocks if by_row else ():
        list_by_row(table, first, last, ends)

    features = np.zeros(n_features, FEATURE)
    features["first_value"] = table.first_slots[:-1]
    features["n_values"] = np.diff(table.first_slots) - 1
    no_codes, no_ranks = np.empty((0, n_rows), np.uint8), np.empty((0, n_rows), np.int32)
    return BinnedColumns(features, no_codes, no_ranks, no_ranks, values), table


def with_scratch(table: EntryTable, n_planes: int) -> Entries:
    """Add a thread's workspace. Pages that are never touched cost no memory."""
    n_rows, room = len(table.row_starts) - 1, len(table.row_slots) + 1
    return Entries(
        table,
        progress=np.zeros(1, PROGRESS),
        listed=Listing(_ints(room), np.zeros(room, np.int64), _ints(room), _ints(room)),
        extents=np.zeros(MOST_LISTINGS, EXTENT),
        sorting=np.empty((2, room // 2 + 1), np.int64),
        allowed=np.empty(len(table.zero_slots), np.uint8),
        drawn=np.zeros(len(table.zero_slots), np.uint8),
        inside=np.zeros(n_rows, np.uint8),
        places=_ints(n_rows),
        class_planes=_ints(n_rows + WIDTH),
        found=np.empty(2 * n_rows + 2, np.int64),
        moved=np.empty(2 * n_planes),
        offers=np.zeros(WIDTH, OFFER),
    )


def _ints(size: int) -> Ints:
    return np.empty(size, np.int32)
