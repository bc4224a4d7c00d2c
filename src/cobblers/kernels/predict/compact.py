"""Predict from a compact copy of the trees: eight bytes a node, and no branch on the data.

Values and thresholds become *keys*, the leading 32 bits of their place among all floats, rounded
up for a value and down for a threshold. Keys settle every comparison except where a value's is
exactly one above a threshold's. That rare case is decided by the original node, so the result is
exactly that of a plain walk. A set of levels becomes a bit for each level, and one for missing,
that says whether it goes right; with too many levels, the original node decides.

A row's keys sit in *slots*. Slot 0 always holds LOW_KEY; then come the keys, and then the levels of
the categories. If any row lacks a value, a second set of slots follows, where missing is lowest
instead of highest, for the splits that send it left.
"""

from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cobblers.kernels.class_shares import first_largest
from cobblers.kernels.jit import kernel, step, u, vectorised_step
from cobblers.kernels.jit.signatures import Array
from cobblers.kernels.layout import (
    BY_LEVEL,
    MISSING_LEFT,
    RULE_SHIFT,
    Bytes,
    Floats,
    Floats2D,
    Ints,
    Ints2D,
    Longs,
    Longs2D,
    Nodes,
    TreeArrays,
)
from cobblers.kernels.predict.walk import child_of
from cobblers.kernels.scalars import flatten, float_bits, lowest_bit, take_flags
from cobblers.kernels.simd import WIDTH, load, load_pair, store

LOW_KEY, HIGH_KEY = 1 - 2**31, 2**31 - 1
WALKS = 256  # in flight at once
SCRATCH = 9 * WALKS  # integers that a call needs besides its keys
_CACHED_NODES = 2**19
_ENDED_SHARE = 0.3  # of the walks, from which dropping those that have ended pays

# A node is one word:
#                split                                        leaf
#   upper half   its threshold's key, or its first set word   its row in all trees' value table
#   lower half   (left child - itself) << slot bits | slot    0, so that a walk stays where it is
_HALF = 2**32 - 1

# A plan is one array, since every further argument slows a one-row call: this header, the feature
# in each slot from 1 on, each category's number of levels, then for each tree its root, the start
# of its levels, and the first column of the result that it adds to.
N_USED, N_CATEGORIES, N_TREES, SLOT_BITS, DIVISOR, HEADER = 0, 1, 2, 3, 4, 5


class Walks(NamedTuple):
    numbers: Ints  # of those still moving; by tree, then row
    at: Ints
    key_starts: Ints
    leaves: Ints  # by number: the row of the value table
    found: Ints
    set_words: Ints
    nodes: Longs
    unsure: Bytes


@step
def _place(x: float) -> int:
    """A float's place among all floats, with both zeros at 0."""
    word = float_bits(x)
    return int(word if word >= 0 else -(word & (2**63 - 1)))


@kernel
def flag_features(nodes: Nodes, used: Longs) -> None:
    """Set used[feature + 1] for each feature that a split uses."""
    for at in range(len(nodes)):
        used[u((nodes[at].rule >> RULE_SHIFT) + 1 & ~(nodes[at].child >> 31))] = 1


@kernel
def compact_trees(
    trees: TreeArrays, slots: Longs2D, slot_bits: int, compact: Longs, sets: Ints
) -> int:
    """`slots` has each feature's key slot, level slot (or 0) and count of levels.

    Return how many words of `sets` were used.
    """
    n_words = 1
    for tree in range(len(trees.starts) - 1):
        start = trees.starts[tree]
        for place in range(trees.starts[tree + 1].node - start.node):
            node = trees.nodes[u(start.node + place)]
            is_leaf, missing_left = node.child >> 31, node.rule & MISSING_LEFT  # all ones, or zeros
            feature_slots = slots[u(node.rule >> RULE_SHIFT & ~is_leaf)]
            slot = feature_slots[0] | missing_left << slot_bits - 1
            key = _place(node.threshold) >> 32
            if node.rule & BY_LEVEL & ~is_leaf:
                slot = feature_slots[1]
                key = n_words if feature_slots[1] else LOW_KEY - 1
                words = sets[n_words:]
                members = trees.levels[start.level + int(node.threshold) :]
                for word in range(feature_slots[2] // 32 + 1 if slot else 0):
                    words[word] = missing_left - 1
                    n_words += 1
                for level in members[1 : 1 + members[0] * (slot > 0)]:
                    if level < feature_slots[2]:
                        words[u(level >> 5)] ^= 1 << (level & 31)
            split = key << 32 | (node.child - place) << slot_bits | slot
            compact[u(start.node + place)] = (
                start.value + ~node.child
            ) << 32 & is_leaf | split & ~is_leaf
    return n_words


@step
def _write_keys(
    X: NDArray[Any], features: Longs, n_levels: Longs, second_set: int, stride: int, keys: Ints
) -> None:
    n_keys = len(features) - len(n_levels)
    for row in range(len(X)):
        values, row_keys = X[row], keys[u(row * stride + 1) :]
        keys[u(row * stride)] = LOW_KEY
        for slot in range(n_keys):
            row_keys[slot] = (_place(values[u(features[slot])]) + _HALF) >> 32
        for slot in range(n_keys if second_set else 0):
            is_missing = np.isnan(values[u(features[slot])])
            row_keys[u(second_set + slot)] = LOW_KEY if is_missing else row_keys[slot]
            row_keys[slot] = HIGH_KEY if is_missing else row_keys[slot]
        for k in range(len(n_levels)):
            level = values[u(features[u(n_keys + k)])]
            row_keys[u(n_keys + k)] = level if level < n_levels[k] else n_levels[k]


@vectorised_step
def _advance(
    compact: Longs, keys: Ints, sets: Ints, slots: tuple[int, int, int], count: int, walks: Walks
) -> tuple[bool, int]:
    """Take each walk one level down, or else flag it as unsure. Return whether any is, and how many
    were at a leaf already.

    The two look-ups have loops to themselves, where many can be in flight, and the compiler turns
    the other loops into vector code. That beats one loop, and gather instructions.
    """
    at, nodes, found, any_unsure = walks.at, walks.nodes, walks.found, False
    (slot_bits, slot_mask, last_key_slot), n_ended = slots, 0
    for i in range(count):
        nodes[i] = compact[u(at[i])]
    for i in range(count):
        found[i] = walks.key_starts[i] + (nodes[i] & slot_mask)
    for i in range(count):
        found[i] = keys[u(found[i])]
    if len(sets) > 1:
        words, low_bits = walks.set_words, (1 << slot_bits - 1) - 1
        for i in range(count):
            words[i] = (
                (nodes[i] >> 32) + (found[i] >> 5) if nodes[i] & low_bits > last_key_slot else 0
            )
        for i in range(count):
            words[i] = sets[u(words[i])]
        for i in range(count):  # a key 2 above the node's goes right, and an equal one left
            bit = words[i] >> (found[i] & 31) & 1
            found[i] = (
                (nodes[i] >> 32) + 2 * bit if nodes[i] & low_bits > last_key_slot else found[i]
            )
    for i in range(count):
        gap = found[i] - (nodes[i] >> 32)
        at[i] += 0 if gap == 1 else ((nodes[i] & _HALF) >> slot_bits) + (gap > 0)
        walks.unsure[i] = gap == 1
        any_unsure |= gap == 1
        n_ended += nodes[i] & _HALF == 0
    return any_unsure, n_ended


@step
def _drop_finished(count: int, walks: Walks) -> int:
    """Keep the walks whose last node was not a leaf."""
    numbers, at, key_starts, still = walks.numbers, walks.at, walks.key_starts, 0
    for i in range(count):
        number, node = numbers[i], walks.nodes[i]
        walks.leaves[u(number)] = node >> 32
        numbers[u(still)], at[u(still)], key_starts[u(still)] = number, at[i], key_starts[i]
        still += node & _HALF != 0
    return still


@step
def add_values(leaves: Ints, size: int, values: Floats, sums: Floats, row_step: int) -> None:
    """Add each row's leaf's values to the flat `sums`, from row * row_step on."""
    width, k = values.shape[1], 0
    while k + WIDTH <= width:
        for row in range(size):
            at = row * row_step + k
            store(sums, at, load(sums, at) + load(values, leaves[row] * width + k))
        k += WIDTH
    while k + 2 <= width:
        for row in range(size):
            at = row * row_step + k
            store(sums, at, load_pair(sums, at) + load_pair(values, leaves[row] * width + k))
        k += 2
    for row in range(size if k < width else 0):
        sums[u(row * row_step + k)] += values[u(leaves[row]), u(k)]


@kernel
def predict_compact(
    X: Annotated[NDArray[Any], Array(np.float32, 2), Array(np.float64, 2)],
    scratch: Ints,
    table: Floats2D,
    first_nodes: Ints2D,
    compact: Longs,
    sets: Ints,
    plan: Longs,
    nodes: Nodes,
    levels: Ints,
    values: Floats2D,
    baseline: Floats,
) -> int:
    """Fill `table` with the baseline plus the trees' values, over the divisor.

    Walks start at the roots, or if `first_nodes` is not empty, at first_nodes[tree, row].
    Return the first row's largest column, or -1 if X holds an infinity.
    """
    n_rows, n_used, n_trees, slot_bits = len(X), plan[N_USED], plan[N_TREES], plan[SLOT_BITS]
    features = plan[HEADER : HEADER + n_used]
    n_levels = plan[HEADER + n_used :][: plan[N_CATEGORIES]]
    trees = plan[HEADER + n_used + len(n_levels) :]
    cells, has_missing, has_infinity = flatten(X), False, False
    for place in range(len(cells)):
        has_missing |= np.isnan(cells[place])
        has_infinity |= np.isinf(cells[place])
    if has_infinity:
        return -1
    second_set = (1 << slot_bits - 1) * has_missing
    stride, slot_mask = second_set + n_used + 1, (1 << slot_bits - 1) - 1 | second_set
    keys, slots = scratch[SCRATCH:], (slot_bits, slot_mask, n_used - len(n_levels))
    walks = Walks(
        scratch[:WALKS],
        scratch[WALKS : 2 * WALKS],
        scratch[2 * WALKS : 3 * WALKS],
        scratch[3 * WALKS : 4 * WALKS],
        scratch[4 * WALKS : 5 * WALKS],
        scratch[5 * WALKS : 6 * WALKS],
        scratch[6 * WALKS : 8 * WALKS].view(np.int64),
        scratch[8 * WALKS : SCRATCH].view(np.uint8),
    )
    _write_keys(X, features, n_levels, second_set, stride, keys)
    for row in range(n_rows):
        for k in range(len(baseline)):
            table[row, k] = baseline[k]

    # Many rows go down one tree together, or a few rows down many.
    group = max(WALKS // n_rows, 1)
    for first_tree in range(0, n_trees, group):
        group_trees, n_grouped = trees[3 * first_tree :], min(group, n_trees - first_tree)
        n_nodes = (group_trees[3] if len(group_trees) > 3 else len(compact)) - group_trees[0]
        # Where the rows will visit most of a tree, it is far quicker to fetch it in order.
        for line in range(n_nodes // 8 if n_nodes < min(32 * n_rows, _CACHED_NODES) else 0):
            walks.nodes[line % WALKS] = compact[u(group_trees[0] + 8 * line)]
        for first_row in range(0, n_rows, WALKS):
            size, n_moving = min(WALKS, n_rows - first_row), 0
            for tree in range(n_grouped):
                for row in range(size):
                    walks.numbers[u(n_moving)] = n_moving
                    walks.at[u(n_moving)] = group_trees[3 * tree]
                    walks.key_starts[u(n_moving)] = (first_row + row) * stride
                    n_moving += 1
                for row in range(size if len(first_nodes) else 0):
                    node = first_nodes[u(first_tree + tree), u(first_row + row)]
                    walks.at[u(tree * size + row)] = node
            while n_moving:
                n_ended = 0
                while n_ended < _ENDED_SHARE * n_moving:
                    any_unsure, n_ended = _advance(compact, keys, sets, slots, n_moving, walks)
                    for chunk in range(0, n_moving if any_unsure else 0, 64):
                        flags = take_flags(walks.unsure, chunk) & ~(
                            -2 << min(n_moving - chunk - 1, 63)
                        )
                        while flags:
                            i, flags = u(chunk + lowest_bit(flags)), flags & (flags - 1)
                            tree = walks.numbers[i] // size if n_grouped > 1 else 0
                            split = nodes[u(walks.at[i])]
                            row = first_row + walks.numbers[i] - tree * size
                            x = X[u(row), u(split.rule >> RULE_SHIFT)]
                            right = (
                                child_of(split, levels[u(group_trees[u(3 * tree + 1)]) :], x)
                                - split.child
                            )
                            walks.at[i] += ((walks.nodes[i] & _HALF) >> slot_bits) + right
                n_moving = _drop_finished(n_moving, walks)
            for tree in range(n_grouped):
                leaves, column = walks.leaves[u(tree * size) :], group_trees[3 * tree + 2]
                sums = flatten(table)[u(first_row * len(baseline) + column) :]
                add_values(leaves, size, values, sums, len(baseline))
    for row in range(n_rows):
        for k in range(len(baseline)):
            table[row, k] /= plan[DIVISOR]
    return first_largest(table[0])
