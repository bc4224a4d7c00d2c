"""Apply a split to a node's rows, and record it in the user's terms."""

from typing import Any

import numpy as np

from cobblers.kernels.compiler import step, u
from cobblers.kernels.histograms import list_seen
from cobblers.kernels.layout import BY_LEVEL, MISSING_LEFT, RULE_SHIFT, Bytes, Columns, Ints
from cobblers.kernels.ranked import put_missing_first, read_keys
from cobblers.kernels.workspace import Growth, Search, Split, Summary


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
    levels[at] = list_seen(seen, np.int64(0), missing, levels[at + 1 :])
    return missing_left


@step
def partition(
    columns: Columns,
    node: Summary,
    split: Split,
    search: Search,
    seen: Bytes,
    growth: Growth,
    record: Any,
    rules: Any,
) -> int:
    """Move the left child's rows to the front, keeping their order. Return how many they are."""
    rows, keys, cut = growth.rows, search.keys, split.cut
    column = columns.features[u(split.feature)]
    _, highest = read_keys(columns, split.feature, rows, node, keys)
    if column.by_level:
        for k in range(split.n_levels):
            seen[u(search.best_levels[k])] = k > split.cut
        for i in range(node.n_rows):
            keys[i] = seen[u(keys[i])]
        cut = 0
    elif split.missing_left:
        put_missing_first(keys, node.n_rows, column.n_values)

    n_left, lower, upper = 0, 0, column.n_values
    for i in range(node.n_rows):
        row, key = rows[u(node.first + i)], keys[i]
        rows[u(node.first + n_left)] = growth.spare[u(i - n_left)] = row
        goes_right = (cut - key) >> 63  # all ones or all zeros, so that nothing branches
        n_left += 1 + goes_right
        lower = max(lower, key & ~goes_right)
        upper = min(upper, (key | ~goes_right) & 0x7FFFFFFF)
    for i in range(node.n_rows - n_left):
        rows[u(node.first + n_left + i)] = growth.spare[i]

    more_left = 2 * n_left > node.n_rows
    if column.by_level:
        missing_left = write_set(
            search.best_levels, split.n_levels, split.cut + 1, column.n_values, more_left, seen,
            growth.levels, rules.n_levels,
        )  # fmt: skip
        record.threshold = rules.n_levels
        rules.n_levels += growth.levels[rules.n_levels] + 1
    else:
        missing_left = split.missing_left if highest == column.n_values else more_left
        record.threshold = np.inf
        if upper < column.n_values:
            values, at = columns.values, column.first_value
            record.threshold = threshold_between(
                values[u(at + lower)], values[u(at + upper)], split.threshold
            )
    flags = BY_LEVEL * column.by_level + MISSING_LEFT * missing_left
    record.rule = split.feature << RULE_SHIFT | flags
    return n_left
