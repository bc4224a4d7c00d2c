"""Apply a split to a node's rows, and record it in the user's terms."""

from typing import Any

import numpy as np

from cobblers.kernels.grow.ranked import read_keys
from cobblers.kernels.grow.workspace import (
    GrowerSettings,
    GrowerState,
    GrowerTable,
    GrowingTree,
    NodeSummary,
    SearchScratch,
    TreeBuffers,
)
from cobblers.kernels.jit import step, u
from cobblers.kernels.layout import BY_LEVEL, MISSING_LEFT, RULE_SHIFT, Bytes, Nodes, Records
from cobblers.kernels.levels import write_set
from cobblers.kernels.simd import (
    WIDTH,
    bits,
    larger,
    largest,
    load,
    load_pair,
    ramp,
    smaller,
    smallest,
    splat,
    store,
    total,
    where,
)
from cobblers.kernels.thresholds import midpoint


@step
def partition(
    table: GrowerTable,
    node: NodeSummary,
    index: int,
    search: SearchScratch,
    seen: Bytes,
    growing: GrowingTree,
    tree: TreeBuffers,
    settings: GrowerSettings,
    state: GrowerState,
) -> None:
    """Move the samples to the other side of the arrays, the left child's first, keeping order."""
    split, entry, record = search.best[0], growing.open[u(index)], tree.nodes[u(index)]
    column = table.features[u(split.feature)]
    keys = search.keys
    cut = split.cut
    side = entry.depth & 1
    first, n_rows, missing = node.first, node.n_rows, column.n_values
    rows = growing.rows[u(side)][u(first) : u(first + n_rows)]
    if len(table.by_row):  # the search of a sparse matrix has left the keys
        read_keys(table, split.feature, rows, n_rows < settings.by_row_below, keys)
    if split.n_levels:
        for k in range(split.n_levels):
            seen[u(search.best_levels[k])] = k > split.cut
        for i in range(n_rows):
            keys[i] = seen[u(keys[i])]
        cut = 0

    on_left, lower, upper, has_missing, i = splat(0.0), splat(0.0), splat(missing), 0, 0
    stand_in = -1.0 if split.missing_left else float(missing)
    while i < n_rows:
        inside, ranks = ramp() + i < n_rows, load(keys, i)
        has_missing |= bits(inside & (ranks == missing))
        ranks = where(inside, where(ranks == missing, stand_in, ranks), missing)
        store(keys, i, ranks)
        goes_left = ranks <= cut
        on_left = where(goes_left, on_left + 1.0, on_left)
        lower = where(goes_left, larger(lower, ranks), lower)
        upper = where(goes_left, upper, smaller(upper, ranks))
        i += WIDTH
    n_left = int(total(on_left))

    samples = growing.samples[u(side)]
    moved_rows = growing.rows[u(1 - side)]
    moved = growing.samples[u(1 - side)]
    left, right = first, first + n_left
    for i in range(n_rows):
        goes_right = (cut - keys[i]) >> 63  # all ones or all zeros, so that nothing branches
        to = left + ((right - left) & goes_right)
        moved_rows[u(to)] = rows[i]
        store(moved, 2 * to, load_pair(samples, 2 * (first + i)))
        left, right = left + 1 + goes_right, right - goes_right

    entry.middle, more_left = first + n_left, 2 * n_left > n_rows
    missing_left = split.missing_left if has_missing else more_left
    entry.lower, entry.upper, record.threshold = largest(lower), smallest(upper), split.threshold
    if split.n_levels:
        missing_left = write_set(
            search.best_levels,
            split.n_levels,
            split.cut + 1,
            missing,
            more_left,
            seen,
            tree.levels,
            state.n_levels,
        )
        entry.lower, record.threshold = -1, state.n_levels
        state.n_levels += tree.levels[state.n_levels] + 1
    record.rule = (
        split.feature << RULE_SHIFT | BY_LEVEL * (split.n_levels > 0) | MISSING_LEFT * missing_left
    )


@step
def threshold_between(
    table: GrowerTable, column: Any, lower: int, upper: int, drawn: float
) -> float:
    """A value that parts two ranks: the one that was drawn at random, if it does."""
    if upper == column.n_values:
        return np.inf
    low, high = (
        table.values[u(column.first_value + lower)],
        table.values[u(column.first_value + upper)],
    )
    return drawn if low <= drawn < high else midpoint(low, high)


@step
def write_thresholds(table: GrowerTable, opened: Records, nodes: Nodes, n_nodes: int) -> None:
    """Turn ranks into values. Done in a separate loop, the cache misses overlap."""
    for index in range(n_nodes):
        record, entry = nodes[index], opened[index]
        if record.child >= 0 and entry.lower >= 0:
            column = table.features[u(record.rule >> RULE_SHIFT)]
            drawn = record.threshold
            record.threshold = threshold_between(table, column, entry.lower, entry.upper, drawn)
