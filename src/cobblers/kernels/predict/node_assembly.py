"""Put nodes together from a file's columns, checking every index that other kernels will trust."""

from typing import NamedTuple

import numpy as np

from cobblers.kernels.jit import kernel, step, u
from cobblers.kernels.layout import BY_LEVEL, RULE_SHIFT, Bytes, Floats, Ints, Longs, TreeArrays

SOUND, BAD_CHILD, SHARED_CHILD, BAD_FEATURE, BAD_SET, BAD_LEAF = range(6)
FAULTS = {
    BAD_CHILD: "a node's child is outside its tree, or makes a cycle",
    SHARED_CHILD: "two nodes share a child",
    BAD_FEATURE: "a split has a feature that the table lacks, or no threshold",
    BAD_SET: "a split's set of levels is malformed",
    BAD_LEAF: "a leaf's value row, count or weight is out of range",
}


class Splits(NamedTuple):
    places: Longs  # among all nodes, ascending
    pairs: Ints  # the children are nodes 2 * pair + 1 and 2 * pair + 2 of the tree
    rules: Ints
    thresholds: Floats


class Leaves(NamedTuple):
    places: Longs
    value_rows: Ints
    counts: Ints
    weights: Floats


@step
def _mark_sets(levels: Ints, is_set: Bytes) -> bool:
    """Flag where each set starts. Return whether they are all ascending and lie end to end."""
    at = 0
    while at < len(levels):
        size, previous = levels[at], -1
        if size < 1 or at + size >= len(levels):
            return False
        for place in range(at + 1, at + size + 1):
            if levels[place] <= previous:
                return False
            previous = levels[place]
        is_set[at] = 1
        at += size + 1
    return True


@step
def _is_set_within(levels: Ints, is_set: Bytes, offset: float, n_levels: int) -> bool:
    if not 0 <= offset < len(levels):
        return False
    at = int(offset)
    return bool(at == offset and is_set[at] != 0 and levels[at + levels[at]] < n_levels)


@kernel
def assemble_nodes(
    splits: Splits,
    leaves: Leaves,
    n_levels: Longs,
    trees: TreeArrays,
    is_taken: Bytes,
    is_set: Bytes,
) -> int:
    """Fill in `trees.nodes`, or return the first fault.

    The caller has checked that each tree has one more leaf than splits. Then, if no two splits
    share a pair and each comes before its own, every node is reached from the root exactly once.
    """
    first_split = 0
    for tree in range(len(trees.starts) - 1):
        start, end = trees.starts[tree], trees.starts[tree + 1]
        n_splits, levels = (end.node - start.node) // 2, trees.levels[start.level : end.level]
        tree_sets = is_set[start.level :]
        if not _mark_sets(levels, tree_sets):
            return BAD_SET
        for i in range(u(first_split), u(first_split + n_splits)):
            pair, rule, threshold = splits.pairs[i], splits.rules[i], splits.thresholds[i]
            if pair >= n_splits or 2 * pair + 1 <= splits.places[i] - start.node:
                return BAD_CHILD
            if is_taken[u(first_split + pair)]:
                return SHARED_CHILD
            is_taken[u(first_split + pair)] = 1
            if rule < 0 or rule >> RULE_SHIFT >= len(n_levels) or np.isnan(threshold):
                return BAD_FEATURE
            if rule & BY_LEVEL and not _is_set_within(
                levels, tree_sets, threshold, n_levels[rule >> RULE_SHIFT]
            ):
                return BAD_SET
            node = trees.nodes[u(splits.places[i])]
            node.child, node.rule, node.threshold = 2 * pair + 1, rule, threshold
        for i in range(u(first_split + tree), u(first_split + tree + n_splits + 1)):
            row, count, weight = leaves.value_rows[i], leaves.counts[i], leaves.weights[i]
            if not (0 <= row < end.value - start.value and count >= 0 and weight >= 0):
                return BAD_LEAF
            node = trees.nodes[u(leaves.places[i])]
            node.child, node.rule, node.threshold = ~row, count, weight
        first_split += n_splits
    return SOUND
