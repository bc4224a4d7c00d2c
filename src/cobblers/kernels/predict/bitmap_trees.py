"""Predict for 512 rows at once, with a few operations on bitmaps for each split.

Number a tree's leaves from left to right, and let *tail* k be the bitmap of the rows that end in
leaf k or a later one. A split has the leaves from a to c - 1 below it, and those from b on its
right. Then tail b is tail a for the rows that pass its test, and tail c for the others. Bit j of
the Gray code of a row's leaf flips at each odd multiple of 2**j, so it is the XOR of those tails.
"""

from typing import Annotated, Any, NamedTuple

import numpy as np

from cobblers.kernels.jit import kernel, step, u
from cobblers.kernels.jit.signatures import Array
from cobblers.kernels.layout import (
    BY_LEVEL,
    MISSING_LEFT,
    Bytes,
    Floats,
    Floats2D,
    Ints,
    Ints2D,
    Longs,
    Nodes,
    Records,
    TreeArrays,
)
from cobblers.kernels.predict.bit_vectors import (
    BITMAP_BYTES,
    BITMAP_ROWS,
    all_rows,
    first_aligned,
    load_bitmap,
    look_up,
    no_rows,
    store_bitmap,
    transpose_bitmaps,
)
from cobblers.kernels.predict.bitmap_index import EitherCells, Index, index_rows
from cobblers.kernels.predict.compact import add_values
from cobblers.kernels.scalars import lowest_bit
from cobblers.kernels.simd import WIDTH, load, load_pair, store

SPARE_TAILS = 9  # beyond one for each leaf

# A row passes the test if it is in either bitmap of the index, whose offsets are in bytes.
SPLIT = np.dtype(
    [
        ("bitmap", np.uint32),
        ("other_bitmap", np.uint32),
        ("tail", np.uint16),
        ("if_passed", np.uint16),
        ("if_failed", np.uint16),
    ],
    align=True,
)
# The union of some levels' bitmaps, which is worked out just before its tree needs it.
LEVEL_SET = np.dtype([(name, np.int64) for name in ("bitmap", "members", "first")])
BITMAP_TREE = np.dtype([(name, np.int64) for name in ("split", "level_set", "code")])
Splits = Annotated[Records, Array(SPLIT)]


class BitmapTrees(NamedTuple):
    starts: Annotated[Records, Array(BITMAP_TREE)]  # with one more for the end
    splits: Splits  # level by level, so that few have to wait for the one before
    level_sets: Annotated[Records, Array(LEVEL_SET)]
    levels: Ints
    value_rows: Ints  # by tree, then by the Gray code of the leaf
    n_bitmaps: int  # for the index and one tree's sets
    n_tails: int


class LeafValues(NamedTuple):
    table: Floats2D
    by_code: Floats2D  # table[value_rows], if a leaf has one value or two
    columns: Longs
    baseline: Floats
    divisor: int


class _Scratch(NamedTuple):
    bitmaps: Bytes
    tails: Bytes
    codes: Bytes  # [2 * BITMAP_ROWS]
    integers: Ints  # [BITMAP_ROWS]
    floats: Floats  # [BITMAP_ROWS] for each column of the result, and once more


def scratch_bytes(model: BitmapTrees, n_columns: int) -> int:
    n_aligned = model.n_bitmaps + model.n_tails + 1
    return n_aligned * BITMAP_BYTES + (2 + 4 + 8 * (n_columns + 1)) * BITMAP_ROWS


@step
def _share_out(memory: Bytes, model: BitmapTrees, n_columns: int) -> _Scratch:
    bitmaps = memory[first_aligned(memory) :]
    tails = bitmaps[model.n_bitmaps * BITMAP_BYTES :]
    codes = tails[model.n_tails * BITMAP_BYTES :]
    integers = codes[2 * BITMAP_ROWS : 6 * BITMAP_ROWS].view(np.int32)
    floats = codes[6 * BITMAP_ROWS :][: 8 * (n_columns + 1) * BITMAP_ROWS].view(np.float64)
    store_bitmap(tails, 0, all_rows())
    return _Scratch(bitmaps, tails, codes, integers, floats)


@kernel
def number_leaves(
    trees: TreeArrays,
    code_starts: Longs,
    splits: Splits,
    split_nodes: Nodes,
    value_rows: Ints,
    scratch: Ints2D,
) -> None:
    """Fill in each split's tails and node, and by Gray code each leaf's row of the value table."""
    counts, firsts, queue, n_splits = scratch[0], scratch[1], scratch[2], 0
    for tree in range(len(trees.starts) - 1):
        nodes = trees.nodes[trees.starts[tree].node : trees.starts[tree + 1].node]
        for back in range(len(nodes)):
            at = u(len(nodes) - 1 - back)
            child = nodes[at].child
            counts[at] = 1 if child < 0 else counts[u(child)] + counts[u(child + 1)]
        firsts[0], queue[0], n_queued = 0, 0, 1
        for turn in range(len(nodes)):
            at = u(queue[turn])
            child, first = nodes[at].child, firsts[at]
            if child < 0:
                code = first ^ first >> 1
                value_rows[u(code_starts[tree] + code)] = trees.starts[tree].value + ~child
                continue
            split, end = splits[u(n_splits)], first + counts[at]
            firsts[u(child)], firsts[u(child + 1)] = first, first + counts[u(child)]
            passes_left = nodes[at].rule & (BY_LEVEL | MISSING_LEFT) == BY_LEVEL
            split_nodes[u(n_splits)] = nodes[at]
            split.tail = firsts[u(child + 1)]
            split.if_passed, split.if_failed = (end, first) if passes_left else (first, end)
            queue[u(n_queued)], queue[u(n_queued + 1)] = child, child + 1
            n_splits, n_queued = n_splits + 1, n_queued + 2


@step
def _unite_levels(model: BitmapTrees, tree: int, bitmaps: Bytes) -> None:
    for at in range(model.starts[u(tree)].level_set, model.starts[u(tree + 1)].level_set):
        level_set, rows = model.level_sets[u(at)], no_rows()
        for member in range(model.levels[u(level_set.members)]):
            level = model.levels[u(level_set.members + 1 + member)]
            rows = rows | load_bitmap(bitmaps, (level_set.first + level) * BITMAP_BYTES)
        store_bitmap(bitmaps, level_set.bitmap, rows)


@step
def _set_tail(split: Any, passed: Any, tails: Bytes) -> None:
    one = load_bitmap(tails, split.if_passed * BITMAP_BYTES)
    other = load_bitmap(tails, split.if_failed * BITMAP_BYTES)
    store_bitmap(tails, split.tail * BITMAP_BYTES, (one ^ other) & passed ^ other)


@step
def _find_codes(model: BitmapTrees, tree: int, has_missing: bool, scratch: _Scratch) -> int:
    """Leave in `codes` the low byte of each row's Gray code, and after those any high bytes.

    Return the number of bytes in a code.
    """
    bitmaps, tails, codes = scratch.bitmaps, scratch.tails, scratch.codes
    _unite_levels(model, tree, bitmaps)
    splits = model.splits[u(model.starts[u(tree)].split) : u(model.starts[u(tree + 1)].split)]
    n_leaves = len(splits) + 1
    n_bytes = 1 + (n_leaves > 256)
    for spare in range(8):
        store_bitmap(tails, (n_leaves + spare) * BITMAP_BYTES, no_rows())
    for at in range(len(splits) if has_missing else 0):
        split = splits[at]
        passed = load_bitmap(bitmaps, split.bitmap) | load_bitmap(bitmaps, split.other_bitmap)
        _set_tail(split, passed, tails)
    for at in range(0 if has_missing else len(splits)):
        _set_tail(splits[at], load_bitmap(bitmaps, splits[at].bitmap), tails)
    for bit in range(3, 8 * n_bytes):
        store_bitmap(codes, bit * BITMAP_BYTES, no_rows())
    ones = twos = fours = no_rows()
    for leaf in range(0, n_leaves, 8):
        at, higher = leaf * BITMAP_BYTES, lowest_bit(leaf + 8) * BITMAP_BYTES
        for k in range(4):
            ones = ones ^ load_bitmap(tails, at + (2 * k + 1) * BITMAP_BYTES)
        for k in range(2):
            twos = twos ^ load_bitmap(tails, at + (4 * k + 2) * BITMAP_BYTES)
        fours = fours ^ load_bitmap(tails, at + 4 * BITMAP_BYTES)
        eighth = load_bitmap(tails, at + 8 * BITMAP_BYTES)
        store_bitmap(codes, higher, load_bitmap(codes, higher) ^ eighth)
    store_bitmap(codes, 0, ones)
    store_bitmap(codes, BITMAP_BYTES, twos)
    store_bitmap(codes, 2 * BITMAP_BYTES, fours)
    for byte in range(n_bytes):
        transpose_bitmaps(codes, byte * BITMAP_ROWS)
    return n_bytes


@step
def _decode(codes: Bytes, n_bytes: int, size: int, value_rows: Ints, found: Ints) -> None:
    for row in range(size if n_bytes == 1 else 0):
        found[row] = value_rows[codes[row]]
    for row in range(size if n_bytes == 2 else 0):
        found[row] = value_rows[u(codes[row] + (codes[BITMAP_ROWS + row] << 8))]


@kernel
def find_value_rows(
    X: EitherCells, found: Ints2D, index: Index, model: BitmapTrees, memory: Bytes
) -> None:
    """Fill found[tree, row] with the leaf's row in the value table of all the trees."""
    scratch = _share_out(memory, model, 0)
    for first_row in range(0, found.shape[1], BITMAP_ROWS):
        size = min(BITMAP_ROWS, found.shape[1] - first_row)
        has_missing = index_rows(
            index, X, first_row, size, scratch.floats, scratch.integers, scratch.bitmaps
        )
        for tree in range(len(found)):
            n_bytes = _find_codes(model, tree, has_missing, scratch)
            value_rows = model.value_rows[u(model.starts[tree].code) :]
            _decode(scratch.codes, n_bytes, size, value_rows, found[tree, u(first_row) :])


@kernel
def predict_bitmaps(
    X: EitherCells,
    table: Floats2D,
    index: Index,
    model: BitmapTrees,
    values: LeafValues,
    memory: Bytes,
) -> None:
    """Fill `table` with the baseline plus the trees' values, over the divisor."""
    n_columns, width = table.shape[1], values.table.shape[1]
    scratch = _share_out(memory, model, n_columns)
    codes, integers, sums = scratch.codes, scratch.integers, scratch.floats[BITMAP_ROWS:]
    # Trees with one value to a leaf add to vectors of rows; others add a vector to each row.
    row_step, column_step = (1, BITMAP_ROWS) if width == 1 else (n_columns, 1)
    for first_row in range(0, len(table), BITMAP_ROWS):
        size = min(BITMAP_ROWS, len(table) - first_row)
        has_missing = index_rows(
            index, X, first_row, size, scratch.floats, integers, scratch.bitmaps
        )
        for column in range(n_columns):
            for row in range(size + -size % WIDTH):
                sums[u(row * row_step + column * column_step)] = values.baseline[column]
        for tree in range(len(values.columns)):
            n_bytes = _find_codes(model, tree, has_missing, scratch)
            first_code, at = model.starts[tree].code, values.columns[tree] * column_step
            if n_bytes == 1 and width == 1:
                for row in range(0, size, WIDTH):
                    found = look_up(values.by_code, first_code, codes[u(row) :])
                    store(sums, at + row, load(sums, at + row) + found)
            elif n_bytes == 1 and width == 2:
                for row in range(size):
                    found = load_pair(values.by_code, 2 * (first_code + codes[row]))
                    store(sums, at + row * row_step, load_pair(sums, at + row * row_step) + found)
            else:
                _decode(codes, n_bytes, size, model.value_rows[u(first_code) :], integers)
                add_values(integers, size, values.table, sums[u(at) :], row_step)
        for column in range(n_columns):
            for row in range(size):
                total = sums[u(row * row_step + column * column_step)]
                table[u(first_row + row), column] = total / values.divisor
