"""Choose where a node reads its columns: in the whole table, or in a listing of fewer rows.

A small node has few of a column's entries, so it lists its own from its rows. If it looks at
many of the features, it lists them all and keeps the listing for its descendants.
"""

from cobblers.kernels.grow.sparse.workspace import LOW_HALF, Entries, SearchProgress
from cobblers.kernels.grow.workspace import NodeSummary
from cobblers.kernels.jit import step, u
from cobblers.kernels.layout import Bytes, Ints
from cobblers.kernels.sorting import sort_words

MANY_FEATURES = 1 / 8  # as a share

# Times, in units of passing over one entry.
_COLUMN_COST, _SORTING_COST = 24, 10


@step
def _list_rows(entries: Entries, rows: Ints, wanted: Bytes, digits: Ints) -> int:
    """Append a listing of the rows' entries in the wanted features. Return its `end`."""
    table, listed, words, count = entries.table, entries.listed, entries.sorting[0], 0
    # Few entries are wanted, so their slots are looked up afterwards.
    for row in rows:
        first = table.row_starts[u(row)]
        word = first << 32 | row
        for entry in range(u(first), u(table.row_starts[u(row + 1)])):
            words[u(count)] = word
            count, word = count + wanted[u(table.row_features[entry])], word + (1 << 32)
    for k in range(count):
        words[k] = table.row_slots[u(words[k] >> 32)] << 32 | words[k] & LOW_HALF
    words = entries.sorting[sort_words(entries.sorting, count, 0, table.first_slots[-1], digits)]
    column = entries.extents[entries.progress[0].level].end
    start, previous = listed.starts[u(column)], -1
    for k in range(count):
        slot = words[k] >> 32
        feature = table.slot_features[u(slot)]
        listed.rows[u(start + k)], listed.slots[u(start + k)] = words[k] & LOW_HALF, slot
        listed.features[u(column)], listed.starts[u(column)] = feature, start + k
        column += feature != previous
        previous = feature
    listed.starts[u(column)] = start + count
    return int(column)


@step
def _count_entries(entries: Entries, rows: Ints) -> int:
    starts, count = entries.table.row_starts, 0
    for row in rows:
        count += starts[u(row + 1)] - starts[u(row)]
    return count


@step
def choose_listing(
    entries: Entries,
    rows: Ints,
    node: NodeSummary,
    n_wanted: int,
    n_allowed: int,
    n_reads: int,
    digits: Ints,
) -> int:
    """Set `level` to the listing that is quickest, if it will be read about `n_reads` times.

    Return the number of entries that were read to make it.
    """
    progress: SearchProgress = entries.progress[0]
    table, extents, last = entries.table, entries.extents, node.first + node.n_rows
    while progress.level and not (
        extents[progress.level].first <= node.first and last <= extents[progress.level].last
    ):
        progress.level -= 1
    n_features, n_entries = len(table.zero_slots), table.row_starts[-1]
    per_row = n_entries / (len(table.row_starts) - 1)
    reading = (n_entries / n_features + _COLUMN_COST) * n_wanted
    if progress.level:
        first, end = extents[progress.level - 1].end, extents[progress.level].end
        n_entries = entries.listed.starts[u(end)] - entries.listed.starts[u(first)]
        reading = (
            (n_entries + _COLUMN_COST * (end - first)) * n_wanted / max(n_allowed, 1) + end - first
        )
    keeps = n_wanted >= MANY_FEATURES * n_allowed
    share = (n_allowed if keeps else n_wanted) / n_features
    listing = node.n_rows * per_row * (1 + _SORTING_COST * share)
    if listing >= reading * (n_reads if keeps else 1) or not len(table.row_slots):
        return 0
    n_own = _count_entries(entries, rows)
    if 2 * n_own >= n_entries:  # there might be no room
        return 0
    end = _list_rows(entries, rows, entries.allowed if keeps else entries.drawn, digits)
    progress.level += 1
    extent = extents[progress.level]
    extent.first, extent.last, extent.end = node.first, last if keeps else 0, end
    return n_own
