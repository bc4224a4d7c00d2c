"""Fit nets to an encoded table, and average them."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cobblers.columns.task import Task
from cobblers.kernels.layout import Floats, Ints
from cobblers.kernels.net.layout import Examples
from cobblers.kernels.net.vectors import Floats32
from cobblers.learners.base import Trainer
from cobblers.learners.encoder import Encoder
from cobblers.learners.net.descent import Descent, Recipe
from cobblers.learners.net.function import NetFunction
from cobblers.learners.net.held_out import FACTORS, HeldOut
from cobblers.learners.net.plan import Plan, choose_plan, choose_shape
from cobblers.learners.net.shape import NetShape

_SMOOTHING = 0.02
# The shares of the steps at which a net is judged. Noisy tables are learned in the first few.
_CHECKS = np.linspace(0, 1, 21)[1:] ** 2
_CHECK_COST = 20  # in steps, for all of a net's checks and its start
_FEWEST_STEPS = 150
_NEVER = -1e4  # the bias of a class that had no weight, which a short descent leaves likely


class NetTrainer(Trainer):
    n_steps = 100  # it reports percentages

    def __init__(self, estimator: Any, encoder: Encoder, inputs: Floats, task: Task) -> None:
        self._estimator, self._classify = estimator, bool(task.classes)
        self._table = np.ascontiguousarray(inputs, np.float32)
        self._shape = choose_shape(estimator, encoder, len(inputs), task.widths[0])

    def fit(
        self, y: NDArray[Any], weights: Floats, seeds: Sequence[int], report: Callable[[int], None]
    ) -> list[NetFunction]:
        return [self._fit(y, bag, seed, report) for bag, seed in zip(weights, seeds, strict=True)]

    def _fit(
        self, y: NDArray[Any], weights: Floats, seed: int, report: Callable[[int], None]
    ) -> NetFunction:
        rows = np.flatnonzero(weights).astype(np.int32)
        plan = choose_plan(self._estimator, self._shape, len(rows))
        offset, scale, low, high, targets = 0.0, 1.0, -math.inf, math.inf, y
        if not self._classify:
            low, high = float(y[rows].min()), float(y[rows].max())
            shares = weights[rows] / weights.sum()
            offset = float((shares * y[rows]).sum())
            scale = math.sqrt((shares * (y[rows] - offset) ** 2).sum())
            targets = (y.clip(low, high) - offset) / (scale or 1.0)
        smoothing = _SMOOTHING if plan.n_held else 0.0
        examples = Examples(
            self._table, targets.astype(np.float32)[:, None], self._classify, smoothing
        )
        training = _Training(self._shape, examples, weights, plan, seed, report)
        nets = training.stopped_nets(rows) if plan.n_held else [training.whole_net(rows)]
        for net in nets if self._classify else ():
            *_, (_, biases) = self._shape.parts(net.parameters)[0]
            biases[np.bincount(y[rows], minlength=len(biases)) == 0] = _NEVER
        parameters = np.array([net.parameters[self._shape.unpadded] for net in nets])
        if not np.isfinite(parameters).all():
            raise ValueError("The net's weights overflowed. Lower learning_rate_init or alpha.")
        if self._classify and plan.n_held:
            scale = FACTORS[np.sum([net.losses for net in nets], axis=0).argmin()]
        n_epochs = math.ceil(training.n_done * plan.recipe.batch_size / len(rows))
        report(self.n_steps)
        return NetFunction(
            self._shape, parameters, float(scale) / len(nets), offset, low, high, n_epochs
        )


class _Result(NamedTuple):
    parameters: Floats32
    n_steps: int  # that led to them
    losses: Floats  # on the held-out rows


class _Training:
    """The nets of one fit."""

    def __init__(
        self,
        shape: NetShape,
        examples: Examples,
        weights: Floats,
        plan: Plan,
        seed: int,
        report: Callable[[int], None],
    ) -> None:
        self._shape, self._examples, self._weights, self._plan = shape, examples, weights, plan
        self._random, self._report, self.n_done = np.random.default_rng(seed), report, 0

    def whole_net(self, rows: Ints) -> _Result:
        descent = self._start(self._plan.recipe, rows)
        self._advance(descent, descent.recipe.n_steps)
        return _Result(descent.averaged.parameters, descent.n_done, np.empty(0))

    def stopped_nets(self, rows: Ints) -> list[_Result]:
        """A table with little noise spends all the steps on one net, and a noisy one on several.

        Each holds out other rows. After one that overfits early, the next has fewer steps and
        more dropout.
        """
        plan, rows = self._plan, self._random.permutation(rows)
        recipe, nets = plan.recipe, list[_Result]()
        while len(nets) < plan.most_nets:
            rows = np.roll(rows, plan.n_held)
            nets.append(self._stopped_net(recipe, rows))
            if nets[-1].n_steps < 0.35 * recipe.n_steps:
                n_steps = min(max(4 * nets[-1].n_steps, _FEWEST_STEPS), recipe.n_steps)
                dropout = min(recipe.dropout + 0.1, 0.3)
                recipe = recipe._replace(n_steps=n_steps, dropout=dropout, gain=1.0)
            if self.n_done + _CHECK_COST * len(nets) + recipe.n_steps / 3 > plan.total_steps:
                break
        return nets

    def _stopped_net(self, recipe: Recipe, rows: Ints) -> _Result:
        held, others = np.split(rows, [self._plan.n_held])
        judge = HeldOut(self._shape, self._examples, held, self._weights)
        descent = self._start(recipe, others)
        # Within the noise of the held-out loss, the later net is taken.
        lowest, tolerance = math.inf, 1 + 0.1 / math.sqrt(len(held))
        best = _Result(descent.averaged.parameters, 0, np.zeros_like(FACTORS))
        for share in _CHECKS:
            self._advance(descent, math.ceil(share * recipe.n_steps))
            losses = judge.losses(descent.averaged)
            if losses.min() <= lowest * tolerance:
                gains, lowest = losses.min() * tolerance < lowest, min(lowest, losses.min())
                best = _Result(descent.averaged.parameters.copy(), descent.n_done, losses)
                # A regressor that still gains this late needs rows more than it needs stopping.
                # A classifier keeps them out to the end, to calibrate on.
                if gains and share > 0.45 and not self._examples.classify:
                    descent.train_on(rows, self._weights[rows])
                    self._advance(descent, recipe.n_steps)
                    return _Result(descent.averaged.parameters, descent.n_done, losses)
            elif descent.n_done > 2 * best.n_steps + 0.1 * recipe.n_steps:
                break
        return best

    def _start(self, recipe: Recipe, rows: Ints) -> Descent:
        descent = Descent(self._shape, self._examples, recipe, self._random)
        descent.train_on(rows, self._weights[rows])
        return descent

    def _advance(self, descent: Descent, stop: int) -> None:
        while descent.n_done < stop:
            self.n_done += descent.advance(stop)
            self._report(min(100 * self.n_done // self._plan.total_steps, 99))
