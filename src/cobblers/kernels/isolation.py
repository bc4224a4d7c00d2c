"""Grow isolation trees. Each reads only its own few rows, straight from the table."""

from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cobblers.kernels.jit import kernel, step, u
from cobblers.kernels.jit.signatures import Array
from cobblers.kernels.layout import (
    BY_LEVEL,
    MISSING_LEFT,
    RULE_SHIFT,
    Bytes,
    Floats,
    Ints,
    Ints2D,
    Longs,
    Longs2D,
    Stream,
    Streams,
    TreeArrays,
)
from cobblers.kernels.levels import list_seen, write_set
from cobblers.kernels.random import below, uniform

_CONSTANT = -1  # in place of a rule or its flags, where there is nothing to split on


class RawTable(NamedTuple):
    """A matrix that has not been binned: dense, or with `row_starts` in CSR format."""

    cells: Annotated[NDArray[Any], Array(np.float32), Array(np.float64)]
    row_step: int  # dense X[i, j] is cells[i * row_step + j * feature_step]
    feature_step: int
    row_starts: Longs
    columns: Ints
    n_levels: Longs


class IsolationScratch(NamedTuple):
    rows: Longs  # the tree's distinct rows; each node has a range of them
    values: Floats  # one feature's, for those rows
    spans: Longs2D  # [node, (start, end, depth)]
    candidates: Ints  # the features that may vary among the tree's rows
    flags: Bytes  # by feature or level, with room for `list_seen`; all 0 between uses
    ordered: Ints  # the levels in a node


@kernel
def draw_rows(streams: Streams, replace: bool, is_taken: Bytes, rows: Longs2D) -> None:
    """Fill rows[tree] evenly from as many as `is_taken` has, without visiting the others."""
    n_rows, n_draws = len(is_taken), rows.shape[1]
    for tree in range(len(rows)):
        stream, drawn = streams[tree], rows[tree]
        for k in range(n_draws):
            last = n_rows - 1 if replace else n_rows - n_draws + k  # Floyd's algorithm
            row = below(stream, last + 1)
            drawn[k] = last if is_taken[u(row)] else row
            is_taken[u(drawn[k])] = not replace
        for k in range(n_draws):
            is_taken[u(drawn[k])] = 0


@step
def _stored_value(X: RawTable, row: int, feature: int) -> float:
    low, end = X.row_starts[u(row)], X.row_starts[u(row + 1)]
    high = end
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if X.columns[u(middle)] < feature else (low, middle)
    return np.float64(X.cells[u(low)]) if low < end and X.columns[u(low)] == feature else 0.0


@step
def _read_feature(X: RawTable, feature: int, rows: Longs, values: Floats) -> None:
    if len(X.row_starts):
        for k in range(len(rows)):
            values[k] = _stored_value(X, rows[k], feature)
    else:
        for k in range(len(rows)):
            values[k] = X.cells[u(rows[k] * X.row_step + feature * X.feature_step)]


@step
def _list_candidates(X: RawTable, features: Ints, rows: Longs, scratch: IsolationScratch) -> int:
    """Of a sparse matrix, leave out the features in which the rows have no entry."""
    is_dense, count = len(X.row_starts) == 0, 0
    for k in range(0 if is_dense else len(rows)):
        for entry in range(X.row_starts[u(rows[k])], X.row_starts[u(rows[k] + 1)]):
            scratch.flags[u(X.columns[u(entry)])] = 1
    for feature in features:
        scratch.candidates[u(count)] = feature
        count += is_dense or scratch.flags[u(feature)] != 0
    for feature in range(len(X.n_levels)):
        scratch.flags[feature] = 0
    return count


@step
def _draw_threshold(values: Floats, stream: Stream) -> tuple[int, float]:
    """A split's flags and threshold. Each value becomes 1 if its row goes left, or else 0."""
    low, high, n_missing = np.inf, -np.inf, 0
    for x in values:
        low, high = x if x < low else low, x if x > high else high
        n_missing += x != x
    if low > high or (low == high and n_missing == 0):
        return _CONSTANT, 0.0
    share = uniform(stream)
    threshold = low * (1 - share) + high * share  # high - low could overflow
    threshold = threshold if low <= threshold < high else low
    missing_left, n_left = n_missing > 0 and low < high and uniform(stream) < 0.5, 0
    for k in range(len(values)):
        goes_left = (values[k] <= threshold) | ((values[k] != values[k]) & missing_left)
        values[k], n_left = goes_left, n_left + goes_left
    # Where no row lacks the value, one that does is not taken to be unusual.
    return MISSING_LEFT * (missing_left if n_missing else 2 * n_left > len(values)), threshold


@step
def _draw_set(
    values: Floats, n_levels: int, stream: Stream, levels: Ints, at: int, scratch: IsolationScratch
) -> int:
    """The same for a category, whose set is written to `levels`. Missing counts as a level."""
    flags, ordered, n_rows_left = scratch.flags, scratch.ordered, 0
    for k in range(len(values)):
        values[k] = values[k] if values[k] < n_levels else n_levels
        flags[u(int(values[k]))] = 1
    count = list_seen(flags, 0, n_levels + 1, ordered)
    if count < 2:
        return _CONSTANT
    n_left = 1 + below(stream, count - 1)
    for k in range(n_left):
        other = k + below(stream, count - k)
        ordered[k], ordered[other] = ordered[other], ordered[k]
        flags[u(ordered[k])] = 1
    for k in range(len(values)):
        values[k] = flags[u(int(values[k]))]
        n_rows_left += values[k] > 0
    # A level that the node lacks is rare, so it goes with the fewer rows.
    fewer_left = 2 * n_rows_left < len(values)
    missing_left = write_set(ordered, count, n_left, n_levels, fewer_left, flags, levels, at)
    return BY_LEVEL | MISSING_LEFT * missing_left


@step
def _draw_split(
    X: RawTable,
    rows: Longs,
    values: Floats,
    n_candidates: int,
    stream: Stream,
    levels: Ints,
    at: int,
    scratch: IsolationScratch,
) -> tuple[int, float]:
    """A rule and a threshold, on a feature that is drawn from those that vary among the rows."""
    candidates = scratch.candidates
    for k in range(n_candidates):
        other = k + below(stream, n_candidates - k)
        feature = candidates[other]
        candidates[other], candidates[k] = candidates[k], feature
        _read_feature(X, feature, rows, values)
        if X.n_levels[feature]:
            flags = _draw_set(values, X.n_levels[feature], stream, levels, at, scratch)
            threshold = float(at)
        else:
            flags, threshold = _draw_threshold(values, stream)
        if flags != _CONSTANT:
            return feature << RULE_SHIFT | flags, threshold
    return _CONSTANT, 0.0


@step
def _partition(rows: Longs, goes_left: Floats) -> int:
    n_left = 0
    for k in range(len(rows)):
        rows[k], rows[u(n_left)] = rows[u(n_left)], rows[k]
        n_left += goes_left[k] > 0
    return n_left


@kernel
def grow_isolation_trees(
    X: RawTable,
    samples: Longs2D,
    features: Ints2D,
    max_depth: int,
    streams: Streams,
    scratch: IsolationScratch,
    trees: TreeArrays,
    depths: Floats,
) -> None:
    """Grow a tree, level by level, on each row of `samples`, which ascends and may repeat.

    `features` has a row for each tree, or one for all. `depths` gets those of the leaves.
    """
    spans = scratch.spans
    for tree in range(len(samples)):
        start, stream, sample, n_rows = trees.starts[tree], streams[tree], samples[tree], 0
        nodes, levels = trees.nodes[start.node :], trees.levels[start.level :]
        for k in range(len(sample)):
            scratch.rows[u(n_rows)] = sample[k]
            n_rows += k == 0 or sample[k] != sample[k - 1]
        n_candidates = _list_candidates(X, features[tree % len(features)], sample, scratch)
        spans[0, 0], spans[0, 1], spans[0, 2] = 0, n_rows, 0
        index, n_nodes, n_leaves, n_listed = 0, 1, 0, 0
        while index < n_nodes:
            first, end, depth = spans[index, 0], spans[index, 1], spans[index, 2]
            node, rows, values = nodes[index], scratch.rows[first:end], scratch.values[first:end]
            n_tried = n_candidates if len(rows) > 1 and depth < max_depth else 0
            rule, threshold = _draw_split(
                X, rows, values, n_tried, stream, levels, n_listed, scratch
            )
            if rule == _CONSTANT:
                node.child, node.rule, node.threshold = ~n_leaves, len(rows), len(rows)
                depths[start.value + n_leaves] = depth
                n_leaves += 1
            else:
                node.child, node.rule, node.threshold = n_nodes, rule, threshold
                n_listed += 1 + levels[n_listed] if rule & BY_LEVEL else 0
                middle, left, right = first + _partition(rows, values), n_nodes, n_nodes + 1
                spans[left, 0], spans[left, 1], spans[left, 2] = first, middle, depth + 1
                spans[right, 0], spans[right, 1], spans[right, 2] = middle, end, depth + 1
                n_nodes += 2
            index += 1
        following = trees.starts[tree + 1]
        following.node, following.value = start.node + n_nodes, start.value + n_leaves
        following.level = start.level + n_listed
