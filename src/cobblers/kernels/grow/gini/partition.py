"""Apply a split to a node's samples, and record it."""

from typing import Any

import numpy as np

from cobblers.kernels.grow.gini.vectors import (
    filled,
    least,
    load_four,
    masked,
    reordered,
    store_four,
    words_at,
)
from cobblers.kernels.grow.gini.workspace import row_of
from cobblers.kernels.grow.hints import never_inline
from cobblers.kernels.grow.partition import threshold_between
from cobblers.kernels.grow.ranked import rank_mask
from cobblers.kernels.grow.workspace import GrowerTable
from cobblers.kernels.jit import shared_step, step, u
from cobblers.kernels.layout import MISSING_LEFT, RULE_SHIFT, Bytes, Ints, Longs
from cobblers.kernels.scalars import count_bits, flatten, load_word
from cobblers.kernels.simd import WIDTH, bits, smaller, where


def _order(go_left: int) -> int:
    """The halves of four samples in the order that they are stored, as octal digits."""
    places = sorted(range(4), key=lambda k: k if go_left >> k & 1 else 7 - k)
    return sum((2 * k | 2 * k + 1 << 3) << 6 * at for at, k in enumerate(places))


ORDERS = np.array([_order(go_left) for go_left in range(16)], np.int32)


@step
def _four_offsets(samples: Longs, i: int, row_size: int) -> tuple[int, int, int, int]:
    return (
        row_of(samples[u(i)]) * row_size,
        row_of(samples[u(i + 1)]) * row_size,
        row_of(samples[u(i + 2)]) * row_size,
        row_of(samples[u(i + 3)]) * row_size,
    )


@step
def _move_four(samples: Longs, i: int, go_left: int, moved: Longs, left: int, orders: Ints) -> int:
    """Store all four at both ends of the gap, and return where it then starts.

    What is stored at the wrong end is overwritten later. The gap is a multiple of four, so the
    two stores are apart or the same.
    """
    four = reordered(orders, go_left, load_four(samples, i))
    store_four(moved, left, four)
    store_four(moved, left + len(samples) - i - 4, four)
    return int(left + count_bits(go_left))


@shared_step
def _move_in_eights(
    column: Bytes,
    split: tuple[int, int, int, int, int],
    samples: Longs,
    moved: Longs,
    orders: Ints,
    like: Any,
) -> tuple[int, int, int]:
    never_inline()
    row_size, mask, moved_left, cut, left = split
    below, above, i = filled(like, np.inf), filled(like, np.inf), len(samples) % WIDTH
    while i < len(samples):
        offsets = _four_offsets(samples, i, row_size) + _four_offsets(samples, i + 4, row_size)
        ranks = masked(like, words_at(column, 0, offsets), mask)
        ranks = where(ranks == moved_left, -1.0, ranks)
        goes_left = ranks <= cut
        below = smaller(below, where(goes_left, cut - ranks, np.inf))
        above = smaller(above, where(goes_left, np.inf, ranks))
        left = _move_four(samples, i, bits(goes_left) & 15, moved, left, orders)
        left = _move_four(samples, i + 4, bits(goes_left) >> 4, moved, left, orders)
        i += WIDTH
    return left, cut - int(min(least(below), 2.0**31)), int(min(least(above), 2.0**31))


@step
def partition(
    table: GrowerTable,
    samples: Longs,
    moved: Longs,
    split: Any,
    record: Any,
    orders: Ints,
    like: Any,
) -> int:
    """Move the left child's samples to the front, and the others to the back in reverse.

    Both stay grouped by class. Return how many go left. Ranks are compared in the type of `like`.
    """
    column, n_rows, cut = table.features[u(split.feature)], len(samples), split.cut
    ranks, row_size = flatten(table.by_row)[u(column.rank_offset) :], table.by_row.shape[1]
    mask, moved_left = rank_mask(column.rank_size), column.n_values if split.missing_left else -1
    n_left, nearest_left, nearest_right = 0, u(-(2**31)), u(2**31)
    i = 0
    while i < n_rows % WIDTH:
        rank = load_word(ranks, row_of(samples[u(i)]) * row_size) & mask
        excess = (rank | -np.int64(rank == moved_left)) - cut - 1
        moved[u(n_left)] = moved[u(n_left + n_rows - 1 - i)] = samples[u(i)]
        # Without a sign, the nearest on the left is the largest, and on the right the smallest.
        nearest_left, nearest_right = max(nearest_left, u(excess)), min(nearest_right, u(excess))
        n_left, i = n_left + (excess < 0), i + 1
    lower, upper = np.int64(nearest_left) + cut + 1, np.int64(nearest_right) + cut + 1
    if n_rows >= WIDTH:
        rule = row_size, mask, moved_left, cut, n_left
        n_left, low, high = _move_in_eights(ranks, rule, samples, moved, orders, like)
        lower, upper = max(lower, low), min(upper, high)

    has_missing, i = False, 0
    while column.has_missing and i < n_rows and not has_missing:
        rank = load_word(ranks, row_of(samples[u(i)]) * row_size) & mask
        has_missing, i = rank == column.n_values, i + 1
    missing_left = split.missing_left if has_missing else 2 * n_left > n_rows
    record.rule = split.feature << RULE_SHIFT | MISSING_LEFT * missing_left
    record.threshold = threshold_between(table, column, lower, upper, split.threshold)
    return n_left
