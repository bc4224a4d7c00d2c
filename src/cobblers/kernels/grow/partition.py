"""Apply a split to a node's rows, and record it in the user's terms."""

from typing import Any

import numpy as np

from cobblers.kernels.grow.histograms import list_seen
from cobblers.kernels.grow.ranked import read_keys
from cobblers.kernels.grow.workspace import GrowerTable, Growth, Search, Summary, TreeBuffers
from cobblers.kernels.jit import step, u
from cobblers.kernels.layout import (
    BY_LEVEL,
    MISSING_LEFT,
    RULE_SHIFT,
    Bytes,
    Ints,
    Records,
)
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


@step
def threshold_between(lower: float, upper: float, wanted: float) -> float:
    """The wanted threshold if it parts the two values, or else the one midway."""
    if lower <= wanted < upper:
        return wanted
    middle = lower / 2 + upper / 2
    return middle if lower <= middle < upper else lower


@step
def write_set(
    ordered: Ints,
    count: int,
    n_left: int,
    missing: int,
    more_left: bool,
    seen: Bytes,
    levels: Ints,
    at: int,
) -> bool:
    """Write the set for "the first n_left of these levels go left". Return whether missing does.

    Where training saw no missing value, it goes with the most rows.
    """
    missing_left = more_left
    for k in range(count):
        if ordered[k] == missing:
            missing_left = k < n_left
    for k in range(count):
        seen[u(ordered[k])] = (k < n_left) != missing_left
    levels[at] = list_seen(seen, 0, missing, levels[at + 1 :])
    return missing_left


@step
def partition(
    table: GrowerTable,
    node: Summary,
    index: int,
    search: Search,
    seen: Bytes,
    growth: Growth,
    tree: TreeBuffers,
    rules: Any,
) -> None:
    """Move the samples to the other side of the arrays, the left child's first, keeping order."""
    split, entry, record = search.best[0], growth.open[u(index)], tree.nodes[u(index)]
    column, keys, cut, side = (
        table.features[u(split.feature)],
        search.keys,
        split.cut,
        entry.depth & 1,
    )
    first, n_rows, missing = node.first, node.n_rows, column.n_values
    rows = growth.rows[u(side)][u(first) : u(first + n_rows)]
    read_keys(table, split.feature, rows, n_rows < rules.by_row_below, keys)
    if split.n_levels:
        for k in range(split.n_levels):
            seen[u(search.best_levels[k])] = k > split.cut
        for i in range(n_rows):
            keys[i] = seen[u(keys[i])]
        cut = 0

    on_left, lower, upper, has_missing, i = splat(0.0), splat(0.0), splat(missing), 0, 0
    stand_in = -1.0 if split.missing_left else float(missing)
    while i < n_rows:
        inside, own = ramp() + i < n_rows, load(keys, i)
        has_missing |= bits(inside & (own == missing))
        own = where(inside, where(own == missing, stand_in, own), missing)
        store(keys, i, own)
        goes_left = own <= cut
        on_left = where(goes_left, on_left + 1.0, on_left)
        lower, upper = (
            where(goes_left, larger(lower, own), lower),
            where(goes_left, upper, smaller(upper, own)),
        )
        i += WIDTH
    n_left = int(total(on_left))

    samples, moved_rows, moved = (
        growth.samples[u(side)],
        growth.rows[u(1 - side)],
        growth.samples[u(1 - side)],
    )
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
            rules.n_levels,
        )
        entry.lower, record.threshold = -1, rules.n_levels
        rules.n_levels += tree.levels[rules.n_levels] + 1
    record.rule = (
        split.feature << RULE_SHIFT | BY_LEVEL * (split.n_levels > 0) | MISSING_LEFT * missing_left
    )


@step
def write_thresholds(table: GrowerTable, opened: Records, nodes: Records, n_nodes: int) -> None:
    """Turn ranks into values. In a loop of their own, the cache misses overlap."""
    for index in range(n_nodes):
        record, entry = nodes[index], opened[index]
        if record.child >= 0 and entry.lower >= 0:
            column = table.features[u(record.rule >> RULE_SHIFT)]
            if entry.upper == column.n_values:
                record.threshold = np.inf
            else:
                lower, upper = (
                    table.values[u(column.first_value + entry.lower)],
                    table.values[u(column.first_value + entry.upper)],
                )
                record.threshold = threshold_between(lower, upper, record.threshold)
