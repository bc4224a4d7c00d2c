"""Count a node's rows into a thread's histogram, and merge the threads' into running sums."""

from typing import Any

from cobblers.kernels.histogram.words import load_words, splat_word, total_word
from cobblers.kernels.histogram.workspace import (
    COUNT_AND_SEARCH,
    DENSE_GROUP,
    DENSE_STRIDE,
    NO_NODE,
    SLACK,
    Workspace,
)
from cobblers.kernels.jit import step, u
from cobblers.kernels.layout import Longs
from cobblers.kernels.scalars import flatten, prefetch
from cobblers.kernels.simd import WIDTH, running_total, spread_last, store


@step
def clear_features(work: Workspace, first: int, end: int, thread: int) -> None:
    counted = work.search.counted[u(thread)]
    for feature in work.table.features[first:end]:
        slot = feature.first_counted
        while slot <= feature.first_counted + feature.n_bins:
            store(counted, slot, splat_word(0))
            slot += WIDTH


@step
def count_block(work: Workspace, block: int, first: int, end: int, counted: Longs) -> None:
    """Count the dense features from `first` to `end`, and all listed ones."""
    rows, table, index = work.rows, work.table, work.progress[0].node
    listed, words = rows.lists[u(work.nodes[u(index)].depth & 1)], rows.words
    start, stop = rows.ranges[u(block), u(index), 0], rows.ranges[u(block), u(index), 1]
    first -= first % DENSE_GROUP
    codes, stride, width = flatten(table.by_row)[first:], table.by_row.shape[1], end - first
    dense = counted[first * DENSE_STRIDE :]
    for place in range(start, stop if width else start):
        row, coming = listed[u(place)], listed[u(place + SLACK - 1)]
        prefetch(words, coming)
        at, last = coming * stride, coming * stride + width - 1
        prefetch(codes, last)
        while at < last:
            prefetch(codes, at)
            at += 64
        word, at, base, last = words[u(row)], row * stride, 0, row * stride + width
        while at < last:
            for k in range(DENSE_GROUP):
                dense[u(base + k * DENSE_STRIDE + codes[u(at + k)])] += word
            at, base = at + DENSE_GROUP, base + DENSE_GROUP * DENSE_STRIDE
    entries, entry_starts = table.entries, table.entry_starts
    for place in range(start, stop if len(entry_starts) else start):
        row = listed[u(place)]
        word, at, last = words[u(row)], entry_starts[u(row)], entry_starts[u(row + 1)]
        while at < last:
            counted[u(entries[u(at)])] += word
            counted[u(entries[u(at + 1)])] += word
            at += 2


@step
def finish_histograms(work: Workspace, index: int, node: Any, thread: int) -> None:
    """Make one feature's running sums for the node, and take them from the parent's."""
    search, progress, feature = work.search, work.progress[0], work.table.features[u(index)]
    sums, n_slots = search.kept[u(node.kept), u(feature.first_slot) :], feature.n_bins + 1
    summed, is_first, is_own = splat_word(0), True, progress.job == COUNT_AND_SEARCH
    for counter in range(thread * is_own, thread + 1 if is_own else len(search.counted)):
        if is_own or search.last_counted[counter, 0] == progress.n_counts:
            counted, slot = search.counted[counter, u(feature.first_counted) :], 0
            while slot < n_slots:
                words = load_words(counted, slot)
                store(sums, slot, words if is_first else load_words(sums, slot) + words)
                slot, summed = slot + WIDTH, summed + words
            is_first = False
    if feature.common_code >= 0:
        sums[u(feature.common_code)] = node.word - total_word(summed)
    sibling = progress.sibling
    others = search.kept[u(work.nodes[u(max(sibling, 0))].kept), u(feature.first_slot) :]
    slot, reached = 0, splat_word(0)
    while slot < n_slots:
        running = running_total(load_words(sums, slot))
        store(sums, slot, reached + running)
        if sibling != NO_NODE:
            store(others, slot, load_words(others, slot) - (reached + running))
        slot, reached = slot + WIDTH, reached + spread_last(running)
