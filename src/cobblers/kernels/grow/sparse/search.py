"""Find a node's best split in a sparse matrix: draw features, and search their entries.

Ties and random thresholds follow from a random word for each feature and node, and not from the
order of the search. So the tree is the same from whichever listing the entries are read.
"""

from typing import Any

import numpy as np

from cobblers.kernels.grow.search import draw_next
from cobblers.kernels.grow.sparse.candidates import gain_to_beat, offer_splits, score_offers
from cobblers.kernels.grow.sparse.listings import MANY_FEATURES, choose_listing
from cobblers.kernels.grow.sparse.workspace import (
    LOW_HALF,
    Entries,
    EntryTable,
    Listing,
    SearchProgress,
)
from cobblers.kernels.grow.workspace import (
    GrowerSettings,
    GrowerTable,
    NodeSummary,
    NodeSums,
    SearchScratch,
    SplitCandidates,
)
from cobblers.kernels.jit import step, u
from cobblers.kernels.layout import NO_SPLIT, Bytes, Ints, Stream
from cobblers.kernels.random import STRIDE, mixed, next_word
from cobblers.kernels.scalars import prefetch
from cobblers.kernels.simd import WIDTH, splat, store

# A node that has no split after `max_features` draws batches of these sizes, each twice the last.
# Then it takes all the features that its rows have.
_LEAST_DRAWN, _MOST_DRAWN = 32, 256
_COLUMNS_AHEAD = 6
_READS_BY_DESCENDANTS = 3  # of a listing, in a deep tree


@step
def allow_features(entries: Entries, features: Ints) -> None:
    for feature in range(len(entries.allowed)):
        entries.allowed[feature] = 0
    for feature in features:
        entries.allowed[u(feature)] = 1


@step
def _mark_node(entries: Entries, rows: Ints, node: NodeSummary, sums: NodeSums) -> None:
    for i in range(len(rows)):
        entries.inside[u(rows[i])], entries.places[u(rows[i])] = 1, i
    for p in range((node.n_channels + 1) >> 1 if node.n_channels > 2 else 0):
        i = sums.planes[p].first
        while i < sums.planes[p].last:  # the next plane overwrites what goes too far
            store(entries.class_planes, i, splat(p))
            i += WIDTH


@step
def _prefetch_column(table: EntryTable, feature: int) -> None:
    start = table.by_column.starts[u(feature)]
    for ahead in range(2):  # most columns fit in two cache lines
        prefetch(table.by_column.rows, start + 16 * ahead)
        prefetch(table.by_column.slots, start + 16 * ahead)


@step
def _find_entries(entries: Entries, listing: Listing, column: int) -> int:
    """Put a column's entries in the node into `found`, and return how many there are."""
    found, count = entries.found[u(len(entries.found) >> 1) :], 0
    for entry in range(u(listing.starts[u(column)]), u(listing.starts[u(column + 1)])):
        found[u(count)] = entry
        count += entries.inside[u(listing.rows[entry])]
    for k in range(count):
        entry = u(found[k])
        found[k] = listing.slots[entry] << 32 | entries.places[u(listing.rows[entry])]
    return count


@step
def _read_keys(entries: Entries, listing: Listing, feature: int, n_rows: int, keys: Ints) -> None:
    """The ranks of the node's rows in the best split's feature."""
    first_slot, i = entries.table.first_slots[u(feature)], 0
    while i < n_rows:
        store(keys, i, splat(entries.table.zero_slots[u(feature)] - first_slot))
        i += WIDTH
    found = entries.found[len(entries.found) >> 1 :]
    for k in range(_find_entries(entries, listing, entries.progress[0].column)):
        keys[u(found[k] & LOW_HALF)] = (found[k] >> 32) - first_slot


@step
def _search_batch(
    table: GrowerTable,
    entries: Entries,
    batch: Ints,
    wanted: Bytes,
    node: NodeSummary,
    sums: NodeSums,
    candidates: SplitCandidates,
    best: Any,
    keys: Ints,
    settings: GrowerSettings,
) -> int:
    """Search the features of `batch`, which `wanted` flags. Return how much was read."""
    progress: SearchProgress = entries.progress[0]
    listing, first, end = entries.table.by_column, 0, len(wanted)
    if progress.level:
        listing, first = entries.listed, entries.extents[progress.level - 1].end
        end = entries.extents[progress.level].end
    # Many columns are quicker to read in the order in which they lie.
    by_batch = progress.level == 0 and len(batch) < MANY_FEATURES * end
    work = len(batch) if by_batch else end - first
    for k in range(first, len(batch) if by_batch else end):
        if by_batch and k + _COLUMNS_AHEAD < len(batch):
            _prefetch_column(entries.table, batch[u(k + _COLUMNS_AHEAD)])
        column = batch[u(k)] if by_batch else k
        feature = column if by_batch else listing.features[u(column)]
        if not wanted[u(feature)]:
            continue
        word = int(np.int64(mixed(u(progress.salt) + u(feature) * u(STRIDE))))
        priority = (word >> 32 << 32) * settings.shuffle + feature
        if gain_to_beat(priority, progress, best, node) >= node.impurity:
            continue
        work += listing.starts[u(column + 1)] - listing.starts[u(column)]
        count = _find_entries(entries, listing, column)
        if count >= settings.min_leaf:  # one side of any split has no zeros
            offer_splits(
                table,
                entries,
                feature,
                column,
                priority,
                word,
                count,
                node,
                sums,
                candidates,
                best,
                settings,
            )
    if progress.n_offers:
        score_offers(table, entries, node, sums, candidates, best, settings)
    if best.gain > NO_SPLIT:
        _read_keys(entries, listing, best.feature, node.n_rows, keys)
    return int(work)


@step
def find_sparse_split(
    table: GrowerTable,
    entries: Entries,
    rows: Ints,
    node: NodeSummary,
    depth: int,
    n_features: int,
    sums: NodeSums,
    candidates: SplitCandidates,
    search: SearchScratch,
    settings: GrowerSettings,
    stream: Stream,
) -> int:
    """Do what `find_split` does, and leave the ranks in `search.keys`. Return how much it read."""
    progress: SearchProgress = entries.progress[0]
    features, best = search.features[: u(n_features)], search.best[0]
    _mark_node(entries, rows, node, sums)
    progress.level *= depth > 0
    progress.salt, progress.priority = next_word(stream), 2**63 - 1
    best.gain, best.n_levels, progress.class_squares = NO_SPLIT, 0, 0.0
    for channel in range(node.n_channels):
        progress.class_squares += sums.totals[channel] * sums.totals[channel]
    is_deep = settings.max_depth - depth > _READS_BY_DESCENDANTS and not settings.best_first
    n_reads = _READS_BY_DESCENDANTS if is_deep else 1
    drawn, size, work = 0, settings.max_features, len(rows)
    # As in scikit-learn, a constant feature counts as drawn, but drawing goes on until there is
    # a split.
    while best.gain == NO_SPLIT:
        progress.takes_first = drawn > 0
        takes_all = drawn + size >= n_features or (drawn > 0 and size > _MOST_DRAWN)
        batch = features if takes_all else features[drawn : drawn + size]
        wanted = entries.allowed if takes_all else entries.drawn
        for place in range(drawn, drawn if takes_all else drawn + size):
            wanted[u(draw_next(features, place, stream))] = 1
        work += choose_listing(entries, rows, node, len(batch), n_features, n_reads, search.digits)
        work += _search_batch(
            table, entries, batch, wanted, node, sums, candidates, best, search.keys, settings
        )
        if takes_all:
            break
        for feature in batch:
            wanted[u(feature)] = 0
        drawn, size = drawn + size, max(2 * size if drawn else size, _LEAST_DRAWN)
    for i in range(len(rows)):
        entries.inside[u(rows[i])] = 0
    return int(work)
