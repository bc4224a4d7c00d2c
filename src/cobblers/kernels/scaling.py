"""Put a table's numbers on one scale, which no outlier can dominate."""

import math
from typing import Annotated, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from cobblers.kernels.jit import kernel, step, u
from cobblers.kernels.jit.signatures import Array
from cobblers.kernels.layout import Floats, Floats2D, Longs

LARGEST = 1e100  # in spreads; beyond this, numbers count as equal
_WITHIN_ONE_SIGMA = 0.6827
_SLACK = 1e-9  # off a share, so that rounding cannot decide an exact tie
_LARGEST_FLOAT = float(np.finfo(np.float64).max)

Table: TypeAlias = Annotated[NDArray[np.float64], Array(np.float64, 2, "A")]


class Scaling(NamedTuple):
    """Each array has an entry for each number."""

    columns: Longs
    median: Floats
    spread: Floats
    per_spread: Floats  # its reciprocal, since dividing is slow
    centre: Floats
    per_scale: Floats
    reach: float


@kernel
def summarise_columns(table: Table, lowest: Floats, highest: Floats, n_missing: Longs) -> None:
    """Add these rows to each column's range and count of missing values."""
    for row in range(len(table)):
        for j in range(len(lowest)):
            x = table[row, j]
            lowest[j] = x if x < lowest[j] else lowest[j]
            highest[j] = x if x > highest[j] else highest[j]
            n_missing[j] += x != x


@step
def _spread(values: Floats, weights: Floats, median: float, below: int, above: int) -> float:
    """Take the nearest rows from `below` down and from `above` up, until they weigh enough."""
    wanted, distance = 0.0, np.nan
    for place in range(len(values)):
        wanted += weights[place] * ((place <= below) | (place >= above))
    wanted *= _WITHIN_ONE_SIGMA - _SLACK
    while wanted > 0 and (below >= 0 or above < len(values)):
        down = min(median - values[u(below)], _LARGEST_FLOAT) if below >= 0 else np.inf
        up = min(values[u(above)] - median, _LARGEST_FLOAT) if above < len(values) else np.inf
        goes_down = 1 * (down < up)
        distance, wanted = min(down, up), wanted - weights[u(above + (below - above) * goes_down)]
        below, above = below - goes_down, above + 1 - goes_down
    return distance


@kernel
def find_spreads(ascending: Floats2D, weights: Floats2D, median: Floats, spread: Floats) -> None:
    """Each sorted column's median and spread, or NaN. Columns may share one row of weights.

    The spread leaves out the rows at the median, so that a mostly constant column has one.
    """
    for j in range(len(ascending)):
        values, own = ascending[j], weights[j % len(weights)]
        count, wanted = 0, 0.0
        while count < len(values) and values[u(count)] == values[u(count)]:
            count, wanted = count + 1, wanted + own[u(count)]
        middle, wanted = 0, wanted * (0.5 - _SLACK) - own[0]
        while wanted > 0 and middle + 1 < count:
            middle, wanted = middle + 1, wanted - own[u(middle + 1)]
        below, above, median[j] = middle, middle, values[u(middle)]
        while below >= 0 and not values[u(below)] < median[j]:
            below -= 1
        while above < count and values[u(above)] == median[j]:
            above += 1
        spread[j] = _spread(values[:count], own, median[j], below, above)


@step
def _shortened(spreads: float, reach: float) -> float:
    """A distance from the median, growing only as a logarithm beyond the reach. Missing is 0."""
    size = min(abs(spreads), LARGEST) if spreads == spreads else 0.0
    inner = min(size, reach)
    return math.copysign(inner + math.log1p(size - inner), spreads)


@kernel
def scale_numbers(table: Table, scaling: Scaling, inputs: Floats2D) -> None:
    """Fill the first columns of `inputs`."""
    limit = min(scaling.reach, LARGEST)
    for row in range(len(table)):
        for k in range(len(scaling.columns)):
            offset = table[row, u(scaling.columns[k])] - scaling.median[k]
            spreads = offset * scaling.per_spread[k]
            if not abs(spreads) <= limit:
                spreads = _shortened(offset / scaling.spread[k], scaling.reach)
            inputs[row, k] = (spreads - scaling.centre[k]) * scaling.per_scale[k]
