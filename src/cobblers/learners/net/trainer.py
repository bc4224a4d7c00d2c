"""Fit nets to an encoded table."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cobblers.columns.task import Task
from cobblers.kernels.layout import Floats
from cobblers.kernels.net.layout import Examples
from cobblers.learners.base import Trainer
from cobblers.learners.encoder import Encoder
from cobblers.learners.net.descent import Descent, Recipe
from cobblers.learners.net.function import NetFunction, outputs
from cobblers.learners.net.shape import NetShape, padded

_FACTORS = 2 ** np.linspace(-1.5, 1.5, 13)


class NetTrainer(Trainer):
    n_steps = 30

    def __init__(self, estimator: Any, encoder: Encoder, inputs: Floats, task: Task) -> None:
        self._table = np.ascontiguousarray(inputs, np.float32)
        self._classify, self._estimator = bool(task.classes), estimator
        n_numbers, n_plain = len(encoder.numbers), encoder.n_inputs - len(encoder.embedded)
        n_periodic = padded(2 * n_numbers) if n_numbers <= 24 else 0
        embedded = np.repeat(np.arange(len(encoder.embedded)), 4)
        sources = [
            np.resize(np.arange(n_numbers), n_periodic),
            np.arange(n_plain),
            n_plain + embedded,
        ]
        self._shape = NetShape(
            np.concatenate(sources),
            n_periodic,
            encoder.schema.n_levels[encoder.embedded[embedded]] + 1,
            np.append(estimator.hidden_layer_sizes, task.widths[0]).astype(np.int64),
            estimator.activation,
        )

    def fit(
        self, y: NDArray[Any], weights: Floats, seeds: Sequence[int], report: Callable[[int], None]
    ) -> list[NetFunction]:
        return [self._fit(y, *bag, report) for bag in zip(weights, seeds, strict=True)]

    def _fit(
        self, y: NDArray[Any], weights: Floats, seed: int, report: Callable[[int], None]
    ) -> NetFunction:
        random, shape = np.random.default_rng(seed), self._shape
        rows = random.permutation(np.flatnonzero(weights)).astype(np.int32)
        offset, scale, low, high = 0.0, 1.0, -math.inf, math.inf
        if not self._classify:
            offset, low, high = np.average(y, weights=weights), y[rows].min(), y[rows].max()
            scale = np.sqrt(np.average((y - offset) ** 2, weights=weights)) or 1.0
        targets = ((y - offset) / scale).astype(np.float32)[:, None]
        n_steps = int(self._estimator.effort * 500_000 * (len(rows) / 2500) ** 0.7 / 128) + 30
        examples = Examples(self._table, targets, self._classify, 0.05)
        descent = Descent(shape, examples, Recipe(n_steps, 128, 0.015, 0.2), random)
        held, rows = np.split(rows, [len(rows) * 3 // 20])
        descent.train_on(rows, weights[rows])
        best, factor, kept = math.inf, 1.0, descent.averaged.parameters
        for check in range(1, 31):
            descent.advance(math.ceil(n_steps * (check / 30) ** 2))
            report(check)
            if not len(held):
                continue
            scores = outputs(shape, descent.averaged, self._table[held])
            if self._classify:
                scores -= scores.max(axis=1, keepdims=True)
                losses = np.log(np.exp(_FACTORS[:, None, None] * scores).sum(axis=2))
                losses -= _FACTORS[:, None] * scores[np.arange(len(held)), y[held]]
                losses = losses @ weights[held] + 2 * np.log(_FACTORS) ** 2
            else:
                losses = weights[held] @ (scores - targets[held]) ** 2
            if losses.min() < best:
                best, kept = losses.min(), descent.averaged.parameters.copy()
                factor = _FACTORS[losses.argmin()] if self._classify else 1.0
        return NetFunction(
            shape,
            kept[None, shape.unpadded],
            np.array([factor * scale]),
            float(offset),
            float(low),
            float(high),
        )
