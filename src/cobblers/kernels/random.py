"""SplitMix64: a random stream whose whole state is one word, owned by the caller."""

from typing import Any

import numpy as np

from cobblers.kernels.jit import kernel, step, u
from cobblers.kernels.layout import Floats, Floats2D, Stream, Streams
from cobblers.kernels.simd import WIDTH, load, running_total, splat, spread_last, store
from cobblers.kernels.vector_math import x_log2_x

STRIDE = 0x9E3779B97F4A7C15  # from one state to the next


@step
def mixed(state: Any) -> Any:
    """The random word that a stream gives in this state."""
    word = (state ^ (state >> u(30))) * u(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> u(27))) * u(0x94D049BB133111EB)
    return word ^ (word >> u(31))


@step
def next_word(stream: Stream) -> Any:
    stream[0] += u(STRIDE)
    return mixed(stream[0])


@step
def scaled(word: Any, limit: int) -> Any:
    """A random word as an integer in [0, limit)."""
    return np.int64((word >> u(32)) * u(limit) >> u(32))


@step
def uniform(stream: Stream) -> float:
    """A number in [0, 1)."""
    return float(np.int64(next_word(stream) >> u(11))) * 2.0**-53


@step
def below(stream: Stream, limit: int) -> Any:
    """An integer in [0, limit)."""
    return scaled(next_word(stream), limit)


@kernel
def draw_by_weight(weights: Floats, stream: Stream, scratch: Floats2D, counts: Floats) -> None:
    """Draw as many rows as there are, with replacement, each in proportion to its weight.

    Sorted uniform points have exponential gaps, so they can be made in order and merged with the
    cumulative weights, with no search and no jumping about in memory.
    """
    points, ends, n_rows = scratch[0], scratch[1], len(weights)
    for at in range(len(points)):
        points[at] = 1.0 - uniform(stream)
    reached, at = splat(0.0), 0
    while at <= n_rows:
        uniforms = load(points, at)
        reached = spread_last(reached) - running_total(x_log2_x(uniforms) / uniforms)
        store(points, at, reached)
        at += WIDTH
    total = 0.0
    for row in range(n_rows):
        total = ends[row] = total + weights[row]
    scale = points[n_rows] / total
    for row in range(n_rows):
        ends[row] = ends[row] * scale if ends[row] < total else np.inf
    row, drawn = 0, 0
    while drawn < n_rows:
        hits = points[u(drawn)] < ends[u(row)]
        drawn += hits
        counts[u(row)] = drawn
        row += 1 - hits
    while row:
        counts[u(row)] -= counts[u(row - 1)]
        row -= 1


@kernel
def draw_bags(streams: Streams, n_draws: int, replace: bool, counts: Floats2D) -> None:
    """For each stream, count how often each unit comes up in so many even draws."""
    n_units = counts.shape[1]
    for bag in range(len(counts)):
        stream, bag_counts, wanted = streams[bag], counts[bag], n_draws
        for _ in range(n_draws if replace else 0):
            bag_counts[u(below(stream, n_units))] += 1.0
        for unit in range(0 if replace else n_units):
            taken = below(stream, n_units - unit) < wanted
            bag_counts[unit], wanted = taken, wanted - taken
