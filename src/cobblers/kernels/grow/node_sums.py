"""Read a node's rows once, into the sums that every feature's search then uses.

`samples` holds a pair for each row: its weight, then its label or first output. Labels ascend.
`sums.terms` receives the pairs that histograms add up.
"""

from cobblers.kernels.grow.criteria import entropy, poisson_deviance
from cobblers.kernels.grow.hints import pick
from cobblers.kernels.grow.workspace import (
    ENTROPY,
    ERROR,
    POISSON,
    SQUARES,
    GrowerSettings,
    GrowerState,
    NodeSummary,
    NodeSums,
)
from cobblers.kernels.jit import step, u
from cobblers.kernels.layout import GRID, Floats, Floats2D, Ints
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

_MIN_IMPURITY = 1e-300  # the least impurity of a node that is not pure


@step
def round_weights(weights: Lanes) -> Lanes:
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
        start = pick(samples[u(2 * (start + half) - 1)] <= label, start + half, start)
        span -= half
    return start


@step
def _sum_classes(
    samples: Floats,
    n_rows: int,
    every_class: bool,
    sums: NodeSums,
    settings: GrowerSettings,
    state: GrowerState,
) -> tuple[int, float, float]:
    """Give a channel to each class that is present, or to every class."""
    i, n_channels, weight, heaviest, gini_numerator, scale = 0, 0, 0.0, 0.0, 0.0, state.weight_scale
    while (n_channels < settings.n_classes) if every_class else (i < n_rows):
        label = float(n_channels) if every_class else samples[u(2 * i + 1)]
        plane, slot = sums.planes[u(n_channels >> 1)], n_channels & 1
        plane.first, plane.at = plane.first if slot else i, 0
        end, summed = _end_of_class(samples, i, n_rows, label), splat(0.0)
        while i < end:
            weights = load(samples, 2 * i)
            weights = swap_pairs(weights) if slot else weights
            in_class = (parity() == slot) & (ramp() < 2 * (end - i))
            terms = where(in_class, round_weights(weights * scale), 0.0)
            store(sums.terms, 2 * i, terms)
            summed, i = summed + terms, i + WIDTH // 2
        i = plane.last = end
        class_weight = sums.totals[u(n_channels)] = total(summed)
        gini_numerator += 2 * weight * class_weight
        n_channels = n_channels + 1
        weight = weight + class_weight
        heaviest = max(heaviest, class_weight)
    return (
        n_channels,
        weight,
        weight - heaviest if settings.criterion == ERROR else gini_numerator / weight,
    )


@step
def _sum_outputs(
    outputs: Floats2D,
    rows: Ints,
    samples: Floats,
    n_rows: int,
    for_kept_histogram: bool,
    sums: NodeSums,
    settings: GrowerSettings,
    state: GrowerState,
) -> tuple[int, float, float]:
    """Measure outputs relative to one row's, so that a large offset costs no precision."""
    weight, impurity, varies, is_value = 0.0, 0.0, 0, parity() == 1.0
    for output in range(len(outputs)):
        values, at = outputs[output], output * n_rows
        source = sums.terms[2 * at :] if output else samples
        for i in range(n_rows if output else 0):
            source[2 * i], source[2 * i + 1] = samples[2 * i], values[u(rows[i])]
        first_value = source[1]
        origin = values[state.root_row] if for_kept_histogram else first_value
        origin = origin if settings.criterion == SQUARES else 0.0
        summed, squares, i = splat(0.0), splat(0.0), 0
        while i < n_rows:
            pairs, inside = load(source, 2 * i), ramp() < 2 * (n_rows - i)
            weights = round_weights(where(inside, pairs, 0.0) * state.weight_scale)
            offsets = where(inside & is_value, (pairs - origin) * state.output_scale, 0.0)
            terms = where(is_value, swap_pairs(weights) * offsets, where(inside, weights, 0.0))
            store(sums.terms, 2 * (at + i), terms)
            summed, squares = summed + terms, squares + terms * offsets
            varies |= bits(inside & is_value & ((pairs < first_value) | (pairs > first_value)))
            i += WIDTH // 2
        weight = total(where(is_value, 0.0, summed))
        summed_values = total(where(is_value, summed, 0.0))
        plane = sums.planes[output]
        plane.first, plane.last, plane.at = 0, n_rows, at
        sums.totals[u(2 * output)], sums.totals[u(2 * output + 1)] = weight, summed_values
        impurity += total(squares) - summed_values * summed_values / weight
    return 2 * len(outputs), weight, max(impurity, _MIN_IMPURITY) if varies else 0.0


@step
def _sum_deviance(n_rows: int, n_outputs: int, weight: float, sums: NodeSums) -> float:
    """Return the Poisson impurity, and round the outputs' terms so that sums of them are exact.

    A side that has only zeros then sums to exactly 0, even when it is found by subtraction.
    """
    deviance, is_value = splat(0.0), parity() == 1.0
    for output in range(n_outputs):
        whole, summed, i = sums.totals[2 * output + 1], splat(0.0), 0
        while whole > 0 and i < n_rows:
            at, inside = 2 * (output * n_rows + i), is_value & (ramp() < 2 * (n_rows - i))
            terms = load(sums.terms, at)
            expected = swap_pairs(terms) * (whole / weight)
            deviance += where(inside, expected * poisson_deviance(terms / expected), 0.0)
            rounded = (terms + 2 * whole) - 2 * whole
            store(sums.terms, at, where(inside, rounded, terms))
            summed, i = summed + where(inside, rounded, 0.0), i + WIDTH // 2
        sums.totals[2 * output + 1] = total(summed)
    return float(total(deviance))


@step
def summarise(
    outputs: Floats2D,
    rows: Ints,
    samples: Floats,
    first: int,
    for_kept_histogram: bool,
    sums: NodeSums,
    settings: GrowerSettings,
    state: GrowerState,
) -> NodeSummary:
    """Fill `sums`. Kept histograms get subtracted, so they need all classes and one origin."""
    n_rows = len(rows)
    if settings.n_classes:
        found = _sum_classes(samples, n_rows, for_kept_histogram, sums, settings, state)
    else:
        found = _sum_outputs(
            outputs, rows, samples, n_rows, for_kept_histogram, sums, settings, state
        )
    n_channels, weight, impurity = found
    if settings.criterion == ENTROPY and impurity > 0:
        impurity = max(entropy(sums.totals, n_channels, weight, settings), _MIN_IMPURITY)
    if settings.criterion == POISSON and impurity > 0:
        impurity = max(_sum_deviance(n_rows, len(outputs), weight, sums), _MIN_IMPURITY)
    n_planes = (n_channels + 1) >> 1
    if settings.min_leaf > 1:
        counting = sums.planes[n_planes]  # the terms end with a pair (1, 0) for every row
        counting.first, counting.last = 0, n_rows
        counting.at = len(sums.terms) // 2 - n_rows
        store(sums.totals, 2 * n_planes, pair(n_rows, 0.0))
        n_planes += 1
    return NodeSummary(first, n_rows, n_channels, n_planes, weight, impurity, state.min_weight)
