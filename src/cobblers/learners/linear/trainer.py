"""Fit linear models to one table: choose the penalty, and start each bag from the whole's fit."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cobblers.columns.task import Task
from cobblers.kernels.layout import Floats
from cobblers.learners.base import Trainer
from cobblers.learners.linear.function import LinearFunction
from cobblers.learners.linear.lasso import minimise_lasso
from cobblers.learners.linear.lbfgs import inverse_hessian, minimise_ridge
from cobblers.learners.linear.objectives import (
    LogisticObjective,
    Objective,
    SoftmaxObjective,
    SquaredObjective,
)
from cobblers.learners.linear.ridge import fit_ridge
from cobblers.learners.linear.row_span import RowSpan

_CELLS_PER_BATCH = 2**17
_N_FOLDS = 5
_ENOUGH_HELD_OUT = 1000  # rows; a larger table is scored on fewer of its folds
_HIGHEST_POWER = 6
_LEAST_GAIN = 1e-3  # a share of the held-out loss
# How far above its least a summed loss may end. Sampling alone moves it by half a unit for each
# coefficient.
_TOLERANCE, _BAG_TOLERANCE, _FOLD_TOLERANCE = 1e-4, 1e-2, 1e-1


class _Solution(NamedTuple):
    coefficients: Floats  # [score, input]
    alpha: float  # on the summed loss


class _WarmStart(NamedTuple):
    whole: _Solution  # on all the rows
    objective: Objective
    inverse_hessian: Floats | None


class LinearTrainer(Trainer):
    def __init__(self, inputs: Floats, task: Task, is_lasso: bool, alpha: float | None) -> None:
        self._task, self._is_lasso, self._alpha = task, is_lasso, alpha
        is_wide = inputs.shape[1] > len(inputs) and not is_lasso and inputs.any()
        self._span = RowSpan(inputs) if is_wide else None
        inputs = self._span.coordinates if self._span else inputs
        self._design = np.empty((inputs.shape[1] + 1, len(inputs)))
        self._design[:-1], self._design[-1] = inputs.T, 1
        self._start: _WarmStart | None = None
        self.batch_size = max(_CELLS_PER_BATCH // (len(inputs) * task.widths[0]), 8)

    def start_bags(self, y: NDArray[Any], weights: Floats) -> None:
        whole, objective, inverse = (
            self._solve(y, weights, lambda _: None),
            self._objective(y),
            None,
        )
        if self._task.classes and not self._is_lasso:
            inverse = inverse_hessian(objective, whole.coefficients, weights, whole.alpha)
        self._start = _WarmStart(whole, objective, inverse)

    def fit(
        self, y: NDArray[Any], weights: Floats, seeds: Sequence[int], report: Callable[[int], None]
    ) -> list[LinearFunction]:
        if self._start is None:
            solutions = [self._solve(y, row, report) for row in weights]
        else:
            solutions = self._solve_bags(y, weights, self._start)
        totals = weights.sum(axis=1)
        return [self._function(*pair) for pair in zip(solutions, totals, strict=True)]

    @property
    def _is_by_row(self) -> bool:
        """Whether alpha is added to the mean loss, as in scikit-learn's `Lasso`, or to the sum."""
        return self._is_lasso and not self._task.classes

    def _given_alpha(self, total: float) -> float | None:
        return self._alpha and self._alpha * (total if self._is_by_row else 1)

    def _function(self, solution: _Solution, total: float) -> LinearFunction:
        slopes, intercepts = solution.coefficients[:, :-1], solution.coefficients[:, -1]
        slopes = self._span.slopes(slopes) if self._span else slopes.copy()
        alpha = solution.alpha / (total if self._is_by_row else 1)
        return LinearFunction(slopes, intercepts.copy(), float(alpha))

    def _solve(self, y: NDArray[Any], weights: Floats, report: Callable[[int], None]) -> _Solution:
        alpha = self._given_alpha(weights.sum())
        if not (self._task.classes or self._is_lasso):
            return _Solution(*fit_ridge(self._design, y, weights, alpha))
        objective = self._objective(y)
        start = self._constant_model(objective, y, weights)
        if alpha is None:
            start, alpha = self._cross_validate(objective, y, weights, start, report)
        [coefficients] = self._minimise(objective, y, weights[None], alpha, start, _TOLERANCE)
        return _Solution(coefficients, alpha)

    def _solve_bags(self, y: NDArray[Any], weights: Floats, start: _WarmStart) -> list[_Solution]:
        whole, objective, inverse = start
        if not (self._task.classes or self._is_lasso):
            return [_Solution(*fit_ridge(self._design, y, row, whole.alpha)) for row in weights]
        given = self._given_alpha(weights.sum(axis=1).mean())
        alpha = whole.alpha if given is None else given
        found = self._minimise(
            objective, y, weights, alpha, whole.coefficients, _BAG_TOLERANCE, inverse
        )
        return [_Solution(coefficients, alpha) for coefficients in found]

    def _objective(self, y: NDArray[Any]) -> Objective:
        if not self._task.classes:
            return SquaredObjective(self._design, y)
        if self._task.widths == [2]:
            return LogisticObjective(self._design, y)
        return SoftmaxObjective(self._design, y, self._task.widths[0])

    def _constant_model(self, objective: Objective, y: NDArray[Any], weights: Floats) -> Floats:
        coefficients = np.zeros((objective.n_scores, len(self._design)))
        if self._task.classes:
            logs = np.log(np.bincount(y, weights, self._task.widths[0]) / weights.sum() + 1e-9)
            coefficients[:, -1] = np.diff(logs) if len(logs) == 2 else logs - logs.mean()
        else:
            coefficients[:, -1] = np.average(y, weights=weights)
        return coefficients

    def _minimise(
        self,
        objective: Objective,
        y: NDArray[Any],
        weights: Floats,
        alpha: float,
        start: Floats,
        tolerance: float,
        inverse: Floats | None = None,
    ) -> Floats:
        total = weights.sum() / len(weights)
        tolerance = np.clip(tolerance, total * 1e-10, total * tolerance / 100)
        if not self._task.classes:  # the loss is in the target's units, and may come near 0
            tolerance *= max(y.var() / 100, (1e-8 * np.abs(y).max()) ** 2)
        start = np.broadcast_to(start, (len(weights), *start.shape[-2:]))
        tolerance *= max(start[0].size / 500, 1)
        if self._is_lasso:
            return minimise_lasso(objective, weights, alpha, start, tolerance)
        return minimise_ridge(objective, weights, alpha, start, tolerance, inverse)

    def _cross_validate(
        self,
        objective: Objective,
        y: NDArray[Any],
        weights: Floats,
        constant: Floats,
        report: Callable[[int], None],
    ) -> _Solution:
        """Walk from a likely alpha in the direction that lowers the held-out loss, while it does.

        Return the best alpha, with the folds' mean coefficients near it.
        """
        held = _held_out(y, weights, self._task)
        # A weaker ridge would leave nearly collinear inputs free to give wild answers for new rows.
        first, factor, lowest = 8 * weights[weights > 0].mean(), 6.0, -3
        if self._is_lasso:
            gradients = objective.losses(constant[None], weights[None])[1]
            first, factor, lowest = max(np.abs(gradients[..., :-1]).max() / 9, 1e-300), 3.0, -7
        if not held.any():
            return _Solution(constant, first)
        kept, scored = weights * ~held, weights * held
        losses: dict[int, float] = {}  # by the power of `factor`
        fits: dict[int, Floats] = {}

        def score(power: int, start: Floats) -> None:
            alpha = first * factor**power
            fits[power] = self._minimise(objective, y, kept, alpha, start, _FOLD_TOLERANCE)
            losses[power] = np.vecdot(objective.losses(fits[power], kept)[0], scored).sum()
            report(len(losses))

        score(0, constant)
        score(-1, fits[0])
        best, direction = (-1, -1) if losses[-1] < losses[0] else (0, 1)
        while lowest < best < _HIGHEST_POWER:
            if losses[best] > losses[best - direction] * (1 - _LEAST_GAIN) and direction < 0:
                break
            score(best + direction, fits[best])
            if losses[best + direction] >= losses[best]:
                break
            best += direction
        return _Solution(fits[best].mean(axis=0), first * factor ** _vertex(losses, best))


def _held_out(y: NDArray[Any], weights: Floats, task: Task) -> NDArray[np.bool_]:
    """[fold, row], with even shares of each class. A class's only row is never held out."""
    rows = np.random.default_rng(0).permutation(np.flatnonzero(weights))
    if task.classes:
        rows = rows[np.bincount(y[rows])[y[rows]] > 1]
    folds = np.full(len(y), -1)
    if len(rows) > 1:
        folds[rows[np.argsort(y[rows], kind="stable")]] = np.arange(len(rows)) % _N_FOLDS
    n_folds = min(-(-_ENOUGH_HELD_OUT * _N_FOLDS // max(len(rows), 1)), _N_FOLDS)
    return np.asarray(folds == np.arange(n_folds)[:, None])


def _vertex(losses: dict[int, float], best: int) -> float:
    """Where the parabola through the least loss and its two neighbours is lowest."""
    if not {best - 1, best + 1} <= losses.keys():
        return best
    below, above = losses[best - 1] - losses[best], losses[best + 1] - losses[best]
    return best + (below - above) / (2 * (below + above) or 1)
