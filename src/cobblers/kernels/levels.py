"""Splits on a category: order its levels, penalise the best set of them, and write it."""

import math

from cobblers.kernels.jit import step, u
from cobblers.kernels.layout import TIE, Bytes, Floats, Ints
from cobblers.kernels.scalars import count_bits, lowest_bit, take_flags

LIST_SLACK = 8  # places that `list_seen` may write beyond its list


@step
def level_keys(
    cells: Floats,
    base: int,
    stride: int,
    bins: Ints,
    count: int,
    n_channels: int,
    by_class: bool,
    weights: Floats,
    keys: Floats,
) -> None:
    """Key each listed level by its mean of one channel: the one that varies most between levels.

    With two classes or one output, the best of all sets is then a prefix (Fisher 1958).
    """
    for k in range(count):
        weight = cells[u(2 * (base + bins[k]))]
        for channel in range(1, n_channels if by_class else 0):
            weight += cells[u(2 * (base + (channel >> 1) * stride + bins[k]) + (channel & 1))]
        weights[k] = weight
    chosen, most = 1, -1.0
    for channel in range(n_channels if n_channels > 2 else 0):
        if by_class or channel & 1:
            weight, total, squares = 0.0, 0.0, 0.0
            for k in range(count):
                part = cells[u(2 * (base + (channel >> 1) * stride + bins[k]) + (channel & 1))]
                weight, total = weight + weights[k], total + part
                squares += part * part / weights[k]
            if squares - total * total / weight > most + TIE * squares:
                chosen, most = channel, squares - total * total / weight
    for k in range(count):
        keys[k] = (
            cells[u(2 * (base + (chosen >> 1) * stride + bins[k]) + (chosen & 1))] / weights[k]
        )


@step
def optimism(n_levels: int, n_rows: int, impurity: float) -> float:
    """How much less the best set of levels will gain on new rows than it does on these.

    Each level explains 1 / (n_rows - 1) of the impurity by chance, and cutting the ordered
    levels in two captures 2 / pi of that. What fits noise here costs as much again on new rows,
    as in Mallows's Cp. Without this handicap, a column of IDs would win every split.
    """
    return 4 / math.pi * (n_levels - 2) * impurity / (n_rows - 1)


@step
def list_seen(seen: Bytes, base: int, n_codes: int, bins: Ints) -> int:
    """List the flagged codes, ascending, and clear their flags."""
    start, count = 0, 0
    while start < n_codes:
        flags = take_flags(seen, base + start)
        at, count = count, count + count_bits(flags)
        while flags:  # eight at a time, even past the end, so that the loop is easier to predict
            for _ in range(LIST_SLACK):
                bins[u(at)] = start + lowest_bit(flags)
                at, flags = at + 1, flags & (flags - 1)
        start += 64
    return count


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
