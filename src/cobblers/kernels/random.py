"""SplitMix64: a random stream whose whole state is one word, owned by the caller."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from cobblers.kernels.compiler import kernel, step, u
from cobblers.kernels.layout import Floats, Ints

Stream: TypeAlias = NDArray[np.uint64]


@step
def next_word(stream: Stream) -> Any:
    word: Any = stream[0] + u(0x9E3779B97F4A7C15)
    stream[0] = word
    word = (word ^ (word >> u(30))) * u(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> u(27))) * u(0x94D049BB133111EB)
    return word ^ (word >> u(31))


@step
def uniform(stream: Stream) -> float:
    """A number in [0, 1)."""
    return float(np.int64(next_word(stream) >> u(11))) * 2.0**-53


@step
def below(stream: Stream, limit: int) -> int:
    """An integer in [0, limit)."""
    return int(uniform(stream) * limit)


@kernel
def draw_by_weight(cumulative: Floats, stream: Stream, guide: Ints, counts: Floats) -> None:
    """Draw as many rows as there are, with replacement, given their cumulative weights.

    `guide` (zeros) learns where each of n equal slices of the total weight starts, so that a
    draw looks at a row or two and not at log n.
    """
    n_rows = len(cumulative)
    per_weight = n_rows / cumulative[n_rows - 1]
    for row in range(n_rows - 1):
        guide[u(min(int(cumulative[row] * per_weight), n_rows) + 1)] = row + 1
    for part in range(n_rows):
        guide[part + 1] = max(guide[part + 1], guide[part])
    for _ in range(n_rows):
        point = uniform(stream) * n_rows
        found = u(guide[u(int(point))])
        found += u(cumulative[found] * per_weight < point)
        found = min(found, u(n_rows - 1))
        found += u(cumulative[found] * per_weight < point)
        while found < n_rows and cumulative[found] * per_weight < point:
            found += u(1)
        counts[min(found, u(n_rows - 1))] += 1.0
