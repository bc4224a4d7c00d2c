"""Read a node's rows once, into the sums that every feature's search then uses."""

from typing import Any

from cobblers.kernels.grow.criteria import entropy
from cobblers.kernels.grow.workspace import ENTROPY, ERROR, Summary, Sums
from cobblers.kernels.jit import step, u
from cobblers.kernels.layout import Floats, Ints
from cobblers.kernels.simd import (
    WIDTH,
    Lanes,
    bits,
    larger,
    load,
    pair,
    parity,
    ramp,
    splat,
    store,
    swap_pairs,
    total,
    where,
)

GRID = 2.0**-52
_IMPURE = 1e-300


@step
def on_grid(weights: Lanes) -> Lanes:
    """Round weights below 1 to positive multiples of GRID.

    Sums of such weights are exact. So an empty side or bin has a weight of exactly 0, even when
    it is found by subtraction, and no sum depends on the order of its terms.
    """
    return larger((weights + 1.0) - 1.0, GRID)


@step
def _end_of_class(samples: Floats, start: int, n_rows: int, label: float) -> int:
    """Labels ascend, so a search finds the first row from `start` on that has a higher one."""
    if samples[u(2 * n_rows - 1)] <= label:
        return n_rows
    span = n_rows - start
    while span > 1:
        half = span >> 1
        start += half * (samples[u(2 * (start + half) - 1)] <= label)
        span -= half
    return start


@step
def _survey_classes(
    samples: Floats, n_rows: int, every_class: bool, sums: Sums, rules: Any
) -> tuple[int, float, float]:
    """Give a channel to each class that is present, or to every class."""
    i, n_channels, weight, heaviest, mixed, scale = 0, 0, 0.0, 0.0, 0.0, rules.weight_scale
    while n_channels < rules.n_classes if every_class else i < n_rows:
        label = float(n_channels) if every_class else samples[u(2 * i + 1)]
        plane, side = sums.planes[u(n_channels >> 1)], n_channels & 1
        plane.first, plane.at = plane.first if side else i, 0
        end, summed = _end_of_class(samples, i, n_rows, label), splat(0.0)
        while i < end:
            weights = load(samples, 2 * i)
            weights = swap_pairs(weights) if side else weights
            is_own = (parity() == side) & (ramp() < 2 * (end - i))
            amounts = where(is_own, on_grid(weights * scale), 0.0)
            store(sums.amounts, 2 * i, amounts)
            summed, i = summed + amounts, i + WIDTH // 2
        i = plane.last = end
        own = sums.totals[u(n_channels)] = total(summed)
        mixed += 2 * weight * own
        n_channels, weight, heaviest = n_channels + 1, weight + own, max(heaviest, own)
    return n_channels, weight, weight - heaviest if rules.criterion == ERROR else mixed / weight


@step
def _survey_outputs(
    outputs: Floats, rows: Ints, samples: Floats, n_rows: int, as_root: bool, sums: Sums, rules: Any
) -> tuple[int, float, float]:
    """Measure outputs from one row's, so that a large offset costs no precision."""
    weight, impurity, varies, is_value = 0.0, 0.0, 0, parity() == 1.0
    for output in range(len(outputs)):
        values, at = outputs[output], output * n_rows
        source = sums.amounts[2 * at :] if output else samples
        for i in range(n_rows if output else 0):
            source[2 * i], source[2 * i + 1] = samples[2 * i], values[u(rows[i])]
        first_value = source[1]
        origin = values[rules.root_row] if as_root else first_value
        origin = 0.0 if rules.criterion == ENTROPY else origin
        summed, squares, i = splat(0.0), splat(0.0), 0
        while i < n_rows:
            own, inside = load(source, 2 * i), ramp() < 2 * (n_rows - i)
            weights = on_grid(where(inside, own, 0.0) * rules.weight_scale)
            offsets = where(inside & is_value, (own - origin) * rules.output_scale, 0.0)
            amounts = where(is_value, swap_pairs(weights) * offsets, where(inside, weights, 0.0))
            store(sums.amounts, 2 * (at + i), amounts)
            summed, squares = summed + amounts, squares + amounts * offsets
            varies |= bits(inside & is_value & ((own < first_value) | (own > first_value)))
            i += WIDTH // 2
        weight, summed_values = (
            total(where(is_value, 0.0, summed)),
            total(where(is_value, summed, 0.0)),
        )
        plane = sums.planes[output]
        plane.first, plane.last, plane.at = 0, n_rows, at
        sums.totals[u(2 * output)], sums.totals[u(2 * output + 1)] = weight, summed_values
        impurity += total(squares) - summed_values * summed_values / weight
    return 2 * len(outputs), weight, max(impurity, _IMPURE) if varies else 0.0


@step
def survey(
    outputs: Floats, rows: Ints, samples: Floats, first: int, as_root: bool, sums: Sums, rules: Any
) -> Summary:
    """Fill `sums`. With `as_root`, channels mean what they do in every kept histogram."""
    n_rows = len(rows)
    if rules.n_classes:
        found = _survey_classes(samples, n_rows, as_root, sums, rules)
    else:
        found = _survey_outputs(outputs, rows, samples, n_rows, as_root, sums, rules)
    n_channels, weight, impurity = found
    if rules.criterion == ENTROPY and impurity > 0:
        impurity = max(entropy(sums.totals, n_channels, weight, rules), _IMPURE)
    n_planes = (n_channels + 1) >> 1
    if rules.min_leaf > 1:
        counting = sums.planes[n_planes]  # the amounts end with a pair (1, 0) for every row
        counting.first, counting.last = 0, n_rows
        counting.at = len(sums.amounts) // 2 - n_rows
        store(sums.totals, 2 * n_planes, pair(n_rows, 0.0))
        n_planes += 1
    by_weight = (
        (rules.min_leaf_by_weight - 0.5) * weight / n_rows if rules.min_leaf_by_weight else 0.0
    )
    rules.min_weight = max(rules.min_tree_weight, by_weight)
    return Summary(first, n_rows, n_channels, n_planes, weight, impurity)
