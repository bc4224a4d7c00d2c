"""From an estimator's parameters and the size of a table to a net's shape and its training."""

import math
from typing import Any, NamedTuple

import numpy as np

from cobblers.learners.encoder import Encoder
from cobblers.learners.net.descent import Recipe
from cobblers.learners.net.shape import NetShape, padded

_MOST_UNITS_OF_SMALL_NET = 32
# With fewer rows or more numbers, sines cost time and fit noise.
_ROWS_FOR_SINES, _MOST_NUMBERS_FOR_SINES, _SINES_PER_NUMBER = 5_000, 32, 2
_EMBEDDING_SIZE = 4
_FEWEST_STEPS, _ROWS_FOR_ONE_NET = 100, 3_000
_FEWEST_ROWS_TO_HOLD_OUT, _HELD_SHARE, _MOST_HELD_ROWS = 30, 0.15, 2_000


class Plan(NamedTuple):
    recipe: Recipe  # of the first net
    n_held: int  # rows that each net holds out; with none, there is one net
    total_steps: int
    most_nets: int


def choose_shape(estimator: Any, encoder: Encoder, n_rows: int, n_outputs: int) -> NetShape:
    sizes = np.append(estimator.hidden_layer_sizes, n_outputs).astype(np.int64)
    n_numbers, n_plain = len(encoder.numbers), encoder.n_inputs - len(encoder.embedded)
    has_sines = n_rows >= _ROWS_FOR_SINES and n_numbers <= _MOST_NUMBERS_FOR_SINES
    n_periodic = padded(_SINES_PER_NUMBER * n_numbers) if has_sines and not _is_small(sizes) else 0
    periodic = np.resize(np.arange(n_numbers), n_periodic)
    embedded = np.repeat(np.arange(len(encoder.embedded)), _EMBEDDING_SIZE)
    return NetShape(
        np.concatenate([periodic, np.arange(n_plain), n_plain + embedded]),
        n_periodic,
        encoder.schema.n_levels[encoder.embedded[embedded]] + 1,
        sizes,
        estimator.activation,
    )


def choose_plan(estimator: Any, shape: NetShape, n_rows: int) -> Plan:
    is_small, effort = _is_small(shape.sizes), float(estimator.effort)
    holds_out = not is_small if estimator.early_stopping == "auto" else estimator.early_stopping
    holds_out &= n_rows >= _FEWEST_ROWS_TO_HOLD_OUT
    batch_size = 64 if n_rows < 2_000 else 128 if n_rows < 50_000 else 256
    if estimator.batch_size != "auto":
        batch_size = padded(min(int(estimator.batch_size), n_rows))
    if estimator.max_iter is None:
        # Larger tables need fewer epochs, and wider ones can afford fewer.
        n_draws = (75_000 if is_small else 650_000) * (n_rows / 2_500) ** 0.62
        n_draws /= 1 + len(shape.sources) / 300
        total_steps = max(n_draws / batch_size, _FEWEST_STEPS) * effort
        # Past some point, a second net gains more than a longer first one.
        n_nets = math.sqrt(effort * min(max(n_rows / _ROWS_FOR_ONE_NET, 1), 9))
        n_steps = total_steps / max(n_nets, 1) if holds_out else total_steps
    else:
        n_steps = int(estimator.max_iter) * math.ceil(n_rows / batch_size)
        total_steps = n_steps * max(effort, 1) if holds_out else n_steps
    rate = estimator.learning_rate_init or min(0.12 / math.sqrt(shape.sizes.max()), 0.04)
    recipe = Recipe(
        math.ceil(n_steps),
        batch_size,
        float(rate),
        float(estimator.alpha),
        decay=0.0 if is_small else 0.05,
        scale_rate=0.0 if is_small else 6.0,
    )
    n_held = min(int(_HELD_SHARE * n_rows), _MOST_HELD_ROWS) if holds_out else 0
    return Plan(recipe, n_held, math.ceil(total_steps), math.ceil(8 * effort))


def _is_small(sizes: Any) -> bool:
    """A small net is a weak learner: it cannot overfit much, and is wanted by the hundred."""
    return bool(sizes[:-1].sum() <= _MOST_UNITS_OF_SMALL_NET)
