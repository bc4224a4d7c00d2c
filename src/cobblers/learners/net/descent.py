"""One net on its way from random weights down the loss."""

import math
from typing import NamedTuple

import numpy as np

from cobblers.kernels.layout import Floats, Ints
from cobblers.kernels.net.layout import GROUP, Examples, Groups, Optimiser, Sampler
from cobblers.kernels.net.training import take_steps
from cobblers.kernels.net.vectors import Floats32, Floats32x2D
from cobblers.learners.net.shape import NetShape, zeros32

_N_MASKS = 4096
_FREQUENCY = 3.0  # the deviation of the sines' first frequencies
_EMBEDDING_ALPHA = 10.0  # a level needs about this many rows to be believed
_AVERAGED_SHARE = 0.05  # of the steps
_WORK_PER_CALL = 2**28  # parameters times rows: some 20 ms


class Recipe(NamedTuple):
    """How a net starts, and how it is trained."""

    n_steps: int
    batch_size: int
    learning_rate: float
    alpha: float  # the L2 penalty, against the loss summed over the rows
    decay: float  # of the weights, as in AdamW
    scale_rate: float  # how much faster the inputs' scales learn, which mutes useless columns
    dropout: float = 0.0
    gain: float = 1.5  # the size of the first weights


class Descent:
    def __init__(
        self, shape: NetShape, examples: Examples, recipe: Recipe, random: np.random.Generator
    ) -> None:
        self.recipe, self.n_done = recipe, 0
        self._examples, self._random = examples, random
        self.net = shape.arrays(_first_parameters(shape, recipe, random))
        self._steps_per_call = math.ceil(
            _WORK_PER_CALL / (shape.n_padded + 2048) / recipe.batch_size
        )
        self._batch = shape.batch(recipe.batch_size)
        gradient, mean, square, average, transposed = (zeros32(shape.n_padded) for _ in range(5))
        self._groups = _groups(shape, recipe)
        self.optimiser = Optimiser(
            self._groups.copy(),
            gradient,
            mean,
            square,
            average,
            transposed,
            _schedule(recipe),
            _masks(shape, recipe.dropout, random),
        )
        self.averaged = self.net._replace(parameters=average)

    def train_on(self, rows: Ints, weights: Floats) -> None:
        """Draw the next batches from these rows, in proportion to these weights."""
        size, ends = self.recipe.batch_size, np.cumsum(weights)
        order = np.resize(rows, math.ceil(len(rows) / size) * size)
        self._random.shuffle(order)  # in case this is the middle of an epoch
        stream = self._random.integers(2**63, size=1, dtype=np.uint64)
        self._sampler = Sampler(rows, ends / ends[-1] * len(order), order, stream)
        self.optimiser.groups["penalty"] = self._groups["penalty"] * size / len(rows)

    def advance(self, stop: int) -> int:
        """Take steps up to this one, but only for a moment. Return how many."""
        n_steps = min(stop - self.n_done, self._steps_per_call)
        stop = self.n_done + n_steps
        take_steps(
            self.net, self._examples, self._sampler, self._batch, self.optimiser, self.n_done, stop
        )
        self.n_done = stop
        return n_steps


def _first_parameters(shape: NetShape, recipe: Recipe, random: np.random.Generator) -> Floats32:
    parameters, n_periodic = zeros32(shape.n_padded), shape.n_periodic
    [(scales, shifts), *layers], embeddings = shape.parts(parameters)
    scales[:] = 1.0
    scales[0, :n_periodic] = random.normal(0, _FREQUENCY, n_periodic)
    shifts[:n_periodic] = random.uniform(-math.pi, math.pi, n_periodic)
    for weights, _ in layers:
        weights[:] = random.normal(0, recipe.gain / math.sqrt(len(weights)), weights.shape)
    layers[0][0][:n_periodic] *= 0.5  # so that the net starts smooth
    layers[-1][0][:] *= 0.1
    for embedding in embeddings:
        embedding[:] = random.normal(0, 0.1, len(embedding))
    return parameters


def _groups(shape: NetShape, recipe: Recipe) -> Groups:
    """Biases and frequencies are free of decay and penalty."""
    n_inputs, n_periodic = int(shape.layers[0]["width"]), shape.n_periodic
    groups = [
        (0, n_periodic, 1.0, 0.0, 0.0),
        (
            n_periodic,
            n_inputs,
            recipe.scale_rate,
            recipe.decay / max(recipe.scale_rate, 1),
            recipe.alpha,
        ),
        (n_inputs, 2 * n_inputs, 1.0, 0.0, 0.0),
        (shape.embedding_starts[0], shape.n_padded, 1.0, 0.0, _EMBEDDING_ALPHA),
    ]
    for _, width, weights, biases, _ in shape.layers[1:].tolist():
        groups.append((weights, biases, 1.0, recipe.decay, recipe.alpha))
        groups.append((biases, biases + width, 1.0, 0.0, 0.0))
    return np.array(groups, GROUP)


def _schedule(recipe: Recipe) -> Floats32x2D:
    """The rate rises for a twentieth of the steps, and falls for the last seven tenths."""
    steps = np.arange(1.0, recipe.n_steps + 1)
    done = steps / recipe.n_steps
    rate = recipe.learning_rate * np.minimum(done / 0.05, (1 - done) / 0.7 + 0.005).clip(max=1)
    mean, square = (
        (1 - beta) / (1 - np.cumprod(np.full(len(steps), beta))) for beta in (0.9, 0.99)
    )
    average = np.maximum(8 / steps, 1 / (_AVERAGED_SHARE * recipe.n_steps)).clip(max=1)
    return np.stack([rate, mean, square, average], axis=1, dtype=np.float32)


def _masks(shape: NetShape, dropout: float, random: np.random.Generator) -> Floats32:
    size = _N_MASKS + int(shape.layers["width"].max()) if dropout else 0
    return ((random.random(size) >= dropout) / (1 - dropout)).astype(np.float32)
