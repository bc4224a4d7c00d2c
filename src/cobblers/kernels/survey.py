"""Read a node's rows once, into the sums that every feature's search then uses."""

from typing import Any

from cobblers.kernels.compiler import step, u
from cobblers.kernels.criteria import entropy
from cobblers.kernels.layout import Ints
from cobblers.kernels.workspace import ENTROPY, ERROR, Summary, Sums, Target

GRID = 2.0**-52
_IMPURE = 1e-300


@step
def on_grid(weight: float) -> float:
    """Round a weight below 1 to a positive multiple of GRID.

    Sums of such weights are exact. So an empty side or bin has a weight of exactly 0, even when
    it is found by subtraction, and no sum depends on the order of its terms.
    """
    return max((weight + 1.0) - 1.0, GRID)


@step
def _survey_classes(
    target: Target, rows: Ints, first: int, n_rows: int, every_class: bool, sums: Sums, rules: Any
) -> tuple[int, float, float]:
    """Give a channel to each class that is present, or to every class."""
    i, n_channels, weight, heaviest = 0, 0, 0.0, 0.0
    while n_channels < rules.n_classes if every_class else i < n_rows:
        label = n_channels if every_class else int(target.labels[u(rows[u(first + i)])])
        plane, side = sums.planes[u(n_channels >> 1)], n_channels & 1
        if side == 0:
            plane.first, plane.at = i, 0
            sums.totals[u(n_channels + 1)] = 0.0
        total = 0.0
        while i < n_rows and target.labels[u(rows[u(first + i)])] == label:
            amount = on_grid(target.weights[u(rows[u(first + i)])] * rules.weight_scale)
            sums.amounts[u(2 * i + side)], sums.amounts[u(2 * i + 1 - side)] = amount, 0.0
            total += amount
            i += 1
        plane.last, sums.totals[u(n_channels)] = i, total
        n_channels, weight, heaviest = n_channels + 1, weight + total, max(heaviest, total)
    if rules.criterion == ERROR:
        return n_channels, weight, weight - heaviest
    mixed = 0.0
    for channel in range(n_channels):
        mixed += sums.totals[channel] * (weight - sums.totals[channel])
    return n_channels, weight, mixed / weight


@step
def _survey_outputs(
    target: Target, rows: Ints, first: int, n_rows: int, origin_row: int, sums: Sums, rules: Any
) -> tuple[int, float, float]:
    """Measure outputs from one row's, so that a large offset costs no precision."""
    weight, impurity, varies = 0.0, 0.0, False
    for output in range(len(target.outputs)):
        values, at = target.outputs[output], output * n_rows
        origin = 0.0 if rules.criterion == ENTROPY else values[u(origin_row)]
        first_value = values[u(rows[u(first)])]
        weight, total, squares = 0.0, 0.0, 0.0
        for i in range(n_rows):
            row = u(rows[u(first + i)])
            amount = on_grid(target.weights[row] * rules.weight_scale)
            value = (values[row] - origin) * rules.output_scale
            sums.amounts[u(2 * (at + i))] = amount
            sums.amounts[u(2 * (at + i) + 1)] = amount * value
            weight, total = weight + amount, total + amount * value
            squares += amount * value * value
            varies |= values[row] != first_value
        plane = sums.planes[output]
        plane.first, plane.last, plane.at = 0, n_rows, at
        sums.totals[2 * output], sums.totals[2 * output + 1] = weight, total
        impurity += squares - total * total / weight
    return 2 * len(target.outputs), weight, max(impurity, _IMPURE) if varies else 0.0


@step
def survey(
    target: Target, rows: Ints, first: int, n_rows: int, as_root: bool, sums: Sums, rules: Any
) -> Summary:
    """Fill `sums`. With `as_root`, channels mean what they do in every kept histogram."""
    if rules.n_classes:
        found = _survey_classes(target, rows, first, n_rows, as_root, sums, rules)
    else:
        origin_row = rules.root_row if as_root else int(rows[u(first)])
        found = _survey_outputs(target, rows, first, n_rows, origin_row, sums, rules)
    n_channels, weight, impurity = found
    if rules.criterion == ENTROPY and impurity > 0:
        impurity = max(entropy(sums.totals, n_channels, weight, rules), _IMPURE)
    n_planes = (n_channels + 1) >> 1
    if rules.min_leaf > 1:
        counting = sums.planes[n_planes]  # the amounts end with a pair (1, 0) for every row
        counting.first, counting.last = 0, n_rows
        counting.at = len(sums.amounts) // 2 - n_rows
        n_planes += 1
    return Summary(first, n_rows, n_channels, n_planes, weight, impurity)
