"""Send rows down fitted trees."""

from typing import Any

from numpy.typing import NDArray

from cobblers.kernels.compiler import kernel, step, u
from cobblers.kernels.layout import (
    BY_LEVEL,
    MISSING_LEFT,
    RULE_SHIFT,
    Floats,
    Ints,
    Longs,
    Packed,
    Records,
)

BLOCK = 256  # rows that stay in cache while every tree reads them


@step
def _in_set(levels: Ints, at: int, level: float) -> bool:
    span, low = levels[u(at)] + 0, at + 1
    while span > 1:
        half = span >> 1
        low += half * (levels[u(low + half)] <= level)
        span -= half
    return bool(levels[u(low)] == level)


@step
def _descend(nodes: Records, levels: Ints, X: NDArray[Any], at: Ints, moving: Ints) -> None:
    """Take every row one level down at a time, so that many walks are in flight at once."""
    n_moving = len(X) if nodes[0].child >= 0 else 0
    for row in range(len(X)):
        at[row], moving[row] = 0, row
    while n_moving:
        still = 0
        for i in range(n_moving):
            walker = u(moving[i])
            node = nodes[u(at[walker])]
            x, missing_left = X[walker, u(node.rule >> RULE_SHIFT)], (node.rule & MISSING_LEFT) != 0
            if node.rule & BY_LEVEL:
                right = _in_set(levels, int(node.threshold), x) == missing_left
            else:
                right = (x > node.threshold) | ((x != x) & (not missing_left))  # noqa: PLR0124
            at[walker] = node.child + right
            moving[u(still)] = walker
            still += nodes[u(node.child + right)].child >= 0
        n_moving = still


@kernel
def find_leaves(trees: Packed, tree: int, X: NDArray[Any], leaves: Ints, moving: Ints) -> None:
    """Give each row the number of its leaf in one tree."""
    start = trees.starts[tree]
    nodes, levels = trees.nodes[start.node :], trees.levels[start.level :]
    for first in range(0, len(X), BLOCK):
        _descend(nodes, levels, X[first : first + BLOCK], leaves[first:], moving)


@kernel
def add_leaf_values(
    trees: Packed, values: Floats, columns: Longs, X: NDArray[Any], sums: Floats, scratch: Ints
) -> None:
    """Add each tree's leaf values to the rows' sums, from that tree's column on."""
    at, width = scratch[0], values.shape[1]
    for first in range(0, len(X), BLOCK):
        block, block_sums = X[first : first + BLOCK], sums[first:]
        for tree in range(len(columns)):
            start = trees.starts[tree]
            nodes = trees.nodes[start.node :]
            _descend(nodes, trees.levels[start.level :], block, at, scratch[1])
            for row in range(len(block)):
                value = u(start.value + ~nodes[u(at[row])].child)
                for k in range(width):
                    block_sums[row, u(columns[tree] + k)] += values[value, k]
