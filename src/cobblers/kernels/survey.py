"""Read a node's rows once, into the sums that every feature's search then uses."""

from typing import Any

from cobblers.kernels.compiler import step, u
from cobblers.kernels.criteria import entropy
from cobblers.kernels.lanes import pair, store
from cobblers.kernels.layout import Floats, Ints
from cobblers.kernels.workspace import ENTROPY, ERROR, Summary, Sums

GRID = 2.0**-52
_IMPURE = 1e-300


@step
def on_grid(weight: float) -> float:
    """Round a weight below 1 to a positive multiple of GRID.

    Sums of such weights are exact. So an empty side or bin has a weight of exactly 0, even when
    it is found by subtraction, and no sum depends on the order of its terms.
    """
    rounded = (weight + 1.0) - 1.0
    return rounded if rounded > GRID else GRID


@step
def _survey_classes(
    samples: Floats, n_rows: int, every_class: bool, sums: Sums, rules: Any
) -> tuple[int, float, float]:
    """Give a channel to each class that is present, or to every class."""
    i, n_channels, weight, heaviest, mixed, scale = 0, 0, 0.0, 0.0, 0.0, rules.weight_scale
    while n_channels < rules.n_classes if every_class else i < n_rows:
        label = float(n_channels) if every_class else samples[u(2 * i + 1)]
        plane, side, total = sums.planes[u(n_channels >> 1)], n_channels & 1, 0.0
        plane.first, plane.at = plane.first if side else i, 0
        while i < n_rows and samples[u(2 * i + 1)] == label:
            amount = on_grid(samples[u(2 * i)] * scale)
            store(sums.amounts, 2 * i, pair(1.0 - side, side) * amount)
            total += amount
            i += 1
        plane.last, sums.totals[u(n_channels)] = i, total
        mixed += 2 * weight * total
        n_channels, weight, heaviest = n_channels + 1, weight + total, max(heaviest, total)
    return n_channels, weight, weight - heaviest if rules.criterion == ERROR else mixed / weight


@step
def _survey_outputs(
    outputs: Floats, rows: Ints, samples: Floats, n_rows: int, as_root: bool, sums: Sums, rules: Any
) -> tuple[int, float, float]:
    """Measure outputs from one row's, so that a large offset costs no precision."""
    weight, impurity, varies = 0.0, 0.0, False
    weight_scale, output_scale = rules.weight_scale, rules.output_scale
    for output in range(len(outputs)):
        values, at = outputs[output], output * n_rows
        first_value = values[u(rows[0])] if output else samples[1]
        origin = values[rules.root_row] if as_root else first_value
        origin = 0.0 if rules.criterion == ENTROPY else origin
        weight, total, squares = 0.0, 0.0, 0.0
        for i in range(n_rows):
            own = values[u(rows[i])] if output else samples[u(2 * i + 1)]
            amount, value = on_grid(samples[u(2 * i)] * weight_scale), (own - origin) * output_scale
            store(sums.amounts, 2 * (at + i), pair(amount, amount * value))
            weight, total = weight + amount, total + amount * value
            squares += amount * value * value
            varies |= own != first_value
        plane = sums.planes[output]
        plane.first, plane.last, plane.at = 0, n_rows, at
        sums.totals[u(2 * output)], sums.totals[u(2 * output + 1)] = weight, total
        impurity += squares - total * total / weight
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
