"""Send rows down fitted trees."""

from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cobblers.kernels.jit import kernel, step, u
from cobblers.kernels.jit.signatures import Array
from cobblers.kernels.layout import (
    BY_LEVEL,
    MISSING_LEFT,
    RULE_SHIFT,
    Floats,
    Floats2D,
    Ints,
    Ints2D,
    Longs,
    Nodes,
    TreeArrays,
)
from cobblers.kernels.simd import WIDTH, gather, load, store, where

BLOCK = 256  # rows that stay in cache while every tree reads them
SMALL_TREE = 63  # nodes, up to which testing every split on vectors of rows beats walking


class Cells(NamedTuple):
    """Rows of a matrix in either memory order: X[i, j] is flat[i * row_step + j * feature_step]."""

    flat: Annotated[NDArray[Any], Array(np.float32), Array(np.float64)]
    row_step: int
    feature_step: int
    n_rows: int


class WalkScratch(NamedTuple):
    at: Ints  # [BLOCK]: each row's node
    moving: Ints  # [BLOCK]
    sides: Ints  # [BLOCK]: by level, 1 for those in a set


@step
def _in_set(levels: Ints, at: int, level: float) -> bool:
    span, low = levels[u(at)], at + 1
    while span > 1:
        half = span >> 1
        low += half * (levels[u(low + half)] <= level)
        span -= half
    return bool(levels[u(low)] == level)


@step
def goes_right(node: Any, x: float) -> bool:
    """At a split that has a threshold."""
    return bool((x > node.threshold) | ((x != x) & (node.rule & MISSING_LEFT == 0)))


@step
def child_of(node: Any, levels: Ints, x: float) -> int:
    missing_left = (node.rule & MISSING_LEFT) != 0
    if node.rule & BY_LEVEL:
        return int(node.child + (_in_set(levels, int(node.threshold), x) == missing_left))
    return int(node.child + goes_right(node, x))


@step
def _walk(
    nodes: Nodes, levels: Ints, X: Cells, first: int, start: int, end: int, scratch: WalkScratch
) -> None:
    """Take every row one level down at a time, so that many walks are in flight at once."""
    at, moving = scratch.at, scratch.moving
    n_moving = end - start if nodes[0].child >= 0 else 0
    for i in range(end - start):
        at[u(start + i)], moving[i] = 0, start + i
    while n_moving:
        still = 0
        for i in range(n_moving):
            row = moving[i]
            node = nodes[u(at[u(row)])]
            x = X.flat[u((first + row) * X.row_step + (node.rule >> RULE_SHIFT) * X.feature_step)]
            child = at[u(row)] = child_of(node, levels, x)
            moving[u(still)] = row
            still += nodes[u(child)].child >= 0
        n_moving = still


@step
def _sweep(
    nodes: Nodes, levels: Ints, X: Cells, first: int, size: int, scratch: WalkScratch
) -> bool:
    """Apply each split in turn to whole vectors of rows. Give up on a set of high levels."""
    for row in range(size):
        scratch.at[row] = 0
    for index in range(len(nodes)):
        node = nodes[index]
        if node.child < 0:
            continue
        start = first + (node.rule >> RULE_SHIFT) * X.feature_step
        by_level, threshold, beyond = node.rule & BY_LEVEL, node.threshold, 0
        with_missing = node.child + 1 - (node.rule & MISSING_LEFT)
        other = node.child + (node.rule & MISSING_LEFT)
        if by_level:
            members = levels[int(threshold) + 1 :][: levels[int(threshold)]]
            beyond = members[len(members) - 1] + 1
            if beyond >= BLOCK:
                return False
            for level in range(beyond + 1):
                scratch.sides[level] = 0
            for level in members:
                scratch.sides[level] = 1
        row, missing_left = 0, node.rule & MISSING_LEFT
        while row < size:
            x, at = load(X.flat, start + row), load(scratch.at, row)
            if by_level:
                apart = gather(scratch.sides, 0, where((x >= 0.0) & (x < beyond), x, beyond)) > 0.0
            else:
                apart = x > threshold if missing_left else x <= threshold
            store(scratch.at, row, where(at == index, where(apart, other, with_missing), at))
            row += WIDTH
    return True


@step
def _descend(trees: TreeArrays, tree: int, X: Cells, first: int, scratch: WalkScratch) -> int:
    """Leave in `scratch.at` the leaves of a block of rows, and return its size."""
    start, size, swept = trees.starts[tree], min(BLOCK, X.n_rows - first), 0
    nodes = trees.nodes[start.node : trees.starts[tree + 1].node]
    levels = trees.levels[start.level :]
    whole = size // WIDTH * WIDTH
    if whole and X.row_step == 1 and len(nodes) <= SMALL_TREE:
        swept = whole * _sweep(nodes, levels, X, first, whole, scratch)
    _walk(nodes, levels, X, first, swept, size, scratch)
    return size


@kernel
def find_leaves(
    trees: TreeArrays,
    X: Cells,
    as_values: bool,
    leaves: Ints2D,
    first_row: int,
    scratch: WalkScratch,
) -> None:
    """Fill leaves[tree, first_row:] with the nodes' numbers, or their rows of the value table."""
    for tree in range(len(leaves)):
        nodes, found = trees.nodes[trees.starts[tree].node :], leaves[tree, first_row:]
        for first in range(0, X.n_rows, BLOCK):
            for row in range(_descend(trees, tree, X, first, scratch)):
                leaf = scratch.at[row]
                found[u(first + row)] = ~nodes[u(leaf)].child if as_values else leaf


@kernel
def fill_ranges(
    nodes: Nodes,
    levels: Ints,
    X: Annotated[NDArray[np.float32], Array(np.float32, 2, "A")],
    measured: Floats2D,
    rows: Longs,
    low: Floats,
    high: Floats,
) -> None:
    """Send rows of X down a tree. Note by node its parent's feature's range in `measured`."""
    for row in rows:
        node = nodes[0]
        while node.child >= 0:
            feature = u(node.rule >> RULE_SHIFT)
            child, x = u(child_of(node, levels, X[u(row), feature])), measured[u(row), feature]
            low[child] = x if x < low[child] else low[child]
            high[child] = x if x > high[child] else high[child]
            node = nodes[child]


@kernel
def add_leaf_values(
    trees: TreeArrays,
    values: Floats2D,
    columns: Longs,
    X: Cells,
    sums: Floats2D,
    scratch: WalkScratch,
) -> None:
    """Add each tree's leaf values to the rows' sums, from that tree's column on."""
    for first in range(0, X.n_rows, BLOCK):
        block_sums = sums[first:]
        for tree in range(len(columns)):
            start, column = trees.starts[tree], u(columns[tree])
            nodes, tree_values = trees.nodes[start.node :], values[start.value :]
            for row in range(_descend(trees, tree, X, first, scratch)):
                value = u(~nodes[u(scratch.at[row])].child)
                for k in range(u(values.shape[1])):
                    block_sums[row, column + k] += tree_values[value, k]
