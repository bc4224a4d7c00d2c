"""Turn a matrix in CSC format into an `EntryTable`."""

from typing import NamedTuple

import numpy as np

from cobblers.kernels.coding import sort_column
from cobblers.kernels.grow.sparse.workspace import EntryTable
from cobblers.kernels.jit import kernel, step, u
from cobblers.kernels.layout import Floats, Ints, Longs, Longs2D


class ColumnScratch(NamedTuple):
    """Room for one column's entries."""

    cells: Floats
    words: Longs  # the same, seen as integers
    rows: Ints
    ordered: Floats
    order: Ints
    sorting: Longs2D
    digits: Ints


@step
def _code_column(
    feature: int, count: int, scratch: ColumnScratch, table: EntryTable, values: Floats
) -> None:
    """Append a sorted column. Its missing values are infinite."""
    listing, slot, previous = table.by_column, table.first_slots[feature] - 1, -np.inf
    start = listing.starts[feature]
    for k in range(count + 1):
        value = scratch.ordered[k] if k < count else np.inf
        if previous < 0 < value:
            slot += 1
            values[u(slot)], table.zero_slots[feature] = 0.0, slot
        slot += value != previous
        values[u(slot)] = previous = value
        if k < count:
            listing.rows[u(start + k)] = scratch.rows[u(scratch.order[k])]
            listing.slots[u(start + k)] = slot
    listing.starts[feature + 1], table.first_slots[feature + 1] = start + count, slot + 1
    for own in range(table.first_slots[feature], slot + 1):
        table.slot_features[u(own)] = feature


@kernel
def code_entries(
    starts: Longs,
    rows: Ints,
    cells: Floats,
    first: int,
    scratch: ColumnScratch,
    table: EntryTable,
    values: Floats,
) -> None:
    """Append the features from `first` on, and add to each row's count in `row_starts[1:]`."""
    for j in range(len(starts) - 1):
        count = 0
        for entry in range(u(starts[j]), u(starts[j + 1])):
            cell, row = cells[entry], rows[entry]
            scratch.cells[u(count)], scratch.rows[u(count)] = cell if cell == cell else np.inf, row
            table.row_starts[u(row + 1)] += cell != 0
            count += cell != 0
        if count:
            sort_column(
                scratch.cells[:count],
                scratch.words,
                scratch.sorting,
                scratch.digits,
                scratch.ordered,
                scratch.order,
            )
        _code_column(first + j, count, scratch, table, values)


@kernel
def list_by_row(table: EntryTable, first: int, last: int, ends: Longs) -> None:
    """Append some features' entries to their rows, which so far reach to `ends`."""
    listing = table.by_column
    for feature in range(first, last):
        for entry in range(u(listing.starts[feature]), u(listing.starts[feature + 1])):
            row = u(listing.rows[entry])
            at = u(ends[row])
            table.row_features[at], table.row_slots[at] = feature, listing.slots[entry]
            ends[row] += 1
