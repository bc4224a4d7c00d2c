"""Learn a kernel by stochastic ascent of the marginal likelihood, on small batches of rows.

The metric gives each input a scale, and then mixes the inputs. Mixing has so many parameters that
it would fit noise, so it moves only as fast as the rows hold information for it.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from cobblers.base.logistic import expit
from cobblers.kernels.layout import Floats, Longs
from cobblers.learners.kernel.function import to_coordinates
from cobblers.learners.kernel.likelihood import float_type, likelihood_gradients

# Places among the parameters, which are logarithms or log odds. The inputs' scales follow.
_BANDWIDTH, _ROUGHNESS, _NOISE, _SCALES = 0, 1, 2, slice(3, None)
_RATES, _SCALE_RATE, _MIXING_RATE = (0.15, 0.8, 1.0), 0.13, 0.65
_FIRST_DISTANCE, _FIRST_NOISE = 2.0, 0.05
_LEAST_LOG_NOISE, _MOST_LOG_NOISE = -18.0, 5.0
_NOISE_PER_ROUGHNESS = 0.002  # a rough kernel is hardly changed by this much, which allows float32
_ROUGHNESS_PER_ERROR = 1.5
_SCALE_PRIOR = 5.0  # the precision of the prior on each log scale
_INFORMATION_PER_PAIR = 200  # of directions; with this much, mixing moves at half its rate
_MOST_MIXED_INPUTS = 128
_FEWEST_BATCHES_FOR_LOCAL, _BATCHES_PER_POOL = 6, 12
_MOMENTUM, _SQUARES_MOMENTUM = 0.6, 0.8


class Hyperparameters(NamedTuple):
    metric: Floats
    roughness: float
    noise: float  # its variance, over that of the signal


@dataclass
class _Adam:
    """Running means of a gradient and of its square."""

    mean: Any = 0.0
    square: Any = 0.0
    n_steps: int = 0

    def direction(self, gradient: Floats, square: Any) -> Floats:
        self.n_steps += 1
        self.mean += (1 - _MOMENTUM) * (gradient - self.mean)
        self.square += (1 - _SQUARES_MOMENTUM) * (square - self.square)
        size = np.sqrt(self.square / (1 - _SQUARES_MOMENTUM**self.n_steps)) + 1e-6
        return np.asarray(self.mean / (1 - _MOMENTUM**self.n_steps) / size)


class KernelSearch:
    def __init__(
        self, inputs: Floats, targets: Floats, weights: Floats, batch_size: int, least_noise: float
    ) -> None:
        self._inputs, self._targets, self._weights = inputs, targets, weights
        self._batch_size, n_inputs = min(batch_size, len(inputs)), inputs.shape[1]
        bandwidth = np.log(_FIRST_DISTANCE) - np.log(max(2 * inputs.var(axis=0).sum(), 1e-6)) / 2
        self._least_log_noise = np.log(least_noise) if least_noise else _LEAST_LOG_NOISE
        log_noise = max(np.log(_FIRST_NOISE), self._least_log_noise)
        self._parameters = np.append([bandwidth, 0, log_noise], np.zeros(n_inputs))
        self._rates = np.append(_RATES, np.full(n_inputs, _SCALE_RATE))
        self._mixing = np.eye(n_inputs) if n_inputs <= _MOST_MIXED_INPUTS else None
        self._adam, self._mixing_adam = _Adam(), _Adam()
        self._unexplained = 1.0  # a running mean of the batches' leave-one-out error, as a share

    @property
    def kernel_for_classes(self) -> Hyperparameters:
        """The likelihood favours a kernel that has nothing to say between the classes' rows.

        The Laplace kernel's long tails still rank the classes there, where they are in doubt.
        """
        return self.kernel(min(_ROUGHNESS_PER_ERROR * self._unexplained, 0.5))

    def kernel(self, least_roughness: float = 0.0) -> Hyperparameters:
        parameters = self._parameters
        scales = np.exp(parameters[_BANDWIDTH] + parameters[_SCALES])
        roughness = max(float(expit(parameters[_ROUGHNESS])), least_roughness)
        return Hyperparameters(
            scales if self._mixing is None else scales[:, None] * self._mixing,
            roughness,
            max(float(np.exp(parameters[_NOISE])), _NOISE_PER_ROUGHNESS * roughness),
        )

    def step(self, rate: float, rng: np.random.Generator) -> None:
        (metric, roughness, noise), parameters = self.kernel(), self._parameters
        rows, dtype = self._draw_batch(metric, rng), float_type(noise)
        inputs = self._inputs[rows]
        inputs -= inputs.mean(axis=0)
        points = to_coordinates(inputs, metric)
        targets, weights = self._targets[rows].astype(dtype), self._weights[rows].astype(dtype)
        found = likelihood_gradients(points.astype(dtype), targets, weights, roughness, noise)
        if found is None:
            parameters[_NOISE] = np.log(noise) + 1
            return
        self._unexplained += (float(np.exp(-found.information)) - self._unexplained) / 4
        if self._mixing is None:
            by_scales = np.einsum("ij,ij->j", points, found.by_points)
        else:
            by_scales = np.vecdot(inputs.T @ found.by_points, metric)
            self._mixing += (
                rate * self._mixing @ self._mix(points, found.by_points, found.information)
            )
        prior = _SCALE_PRIOR * len(rows) / len(self._inputs) * parameters[_SCALES]
        gradient = np.append(
            [by_scales.sum(), found.by_roughness, found.by_noise], by_scales - prior
        )
        squares = gradient**2
        squares[_SCALES] += squares[_SCALES].mean()  # so that a weak gradient makes a short step
        parameters += rate * self._rates * self._adam.direction(gradient, squares)
        parameters[_NOISE] = np.clip(parameters[_NOISE], self._least_log_noise, _MOST_LOG_NOISE)

    def _mix(self, points: Floats, by_points: Floats, information: float) -> Floats:
        """The step, as a linear map of the coordinates."""
        scatter, gradient = points.T @ points, points.T @ by_points
        np.fill_diagonal(gradient, 0)
        n_directions = np.trace(scatter) ** 2 / (np.vdot(scatter, scatter) + 1e-300)
        information *= len(self._inputs) * max(self._targets.shape[1] - 1, 1) ** 0.5
        trust = information / (information + _INFORMATION_PER_PAIR * n_directions**2 + 1e-300)
        direction = self._mixing_adam.direction(gradient, np.vdot(gradient, gradient))
        return np.asarray(_MIXING_RATE * trust * direction)

    def _draw_batch(self, metric: Floats, rng: np.random.Generator) -> Longs:
        """In a large table, every other batch is a neighbourhood, which shows the fine detail."""
        n_rows, size = len(self._inputs), self._batch_size
        if n_rows < _FEWEST_BATCHES_FOR_LOCAL * size or self._adam.n_steps % 2 == 0:
            return rng.choice(n_rows, size, replace=False)
        pool = rng.choice(n_rows, min(n_rows, _BATCHES_PER_POOL * size), replace=False)
        points = to_coordinates(self._inputs[pool], metric)
        distances = np.vecdot(points, points) - 2 * points @ points[0]
        return pool[np.argsort(distances, kind="stable")[:size]]
