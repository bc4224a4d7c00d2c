"""The ways to blend. Each learns from a table [row, member, column] for some training rows."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize, nnls
from scipy.special import log_softmax, softmax

from cobblers.combining import rules
from cobblers.combining.greedy import greedy_weights
from cobblers.combining.training import Training
from cobblers.kernels.layout import Floats
from cobblers.metrics.losses import (
    Loss,
    absolute_error,
    log_loss,
    loss_for,
    relative_error,
    squared_log_error,
)
from cobblers.metrics.scoring import OF_ABSOLUTE_ERRORS, OF_LOGARITHMS, SCORING_ERRORS, Metric
from cobblers.selection.leaderboard import score_rows

Positions: TypeAlias = NDArray[np.intp]

_TRIAL_WEIGHT, _CLEAR_HARM, _FEWEST_ROWS_TO_JUDGE = 0.15, 1.0, 30  # the second in standard errors
_ROWS_TO_PROVE_WORTH = 500
_NEGLIGIBLE_GAIN = 0.002  # as a share of the loss
_MOST_POOLED_ROWS, _LEAST_POOLED_SHARE = 6000, 0.02


@dataclass(frozen=True, eq=False)
class Mean:
    weights: Floats

    def apply(self, table: Floats) -> Floats:
        return rules.mean(table, self.weights)


@dataclass(frozen=True, eq=False)
class GeometricMean:
    """Of probabilities. Unlike a mean, it can be surer than any member where they all agree."""

    weights: Floats
    temperature: float

    def apply(self, table: Floats) -> Floats:
        logs = self.weights @ rules.smooth_logs(table)
        return np.asarray(softmax(logs / self.temperature, axis=1))


@dataclass(frozen=True, eq=False)
class RankMean:
    """Ranks are among the training rows, so a row's result does not depend on its batch."""

    weights: Floats
    reference: Floats
    classify: bool

    def apply(self, table: Floats) -> Floats:
        blended = rules.rank_mean_in_units(table, self.weights, self.reference)
        return rules.normalised(blended) if self.classify else blended


@dataclass(frozen=True, eq=False)
class Stack:
    """Linear in the values, or in the logarithms of the probabilities.

    No coefficient is negative. Leaving a row out biases its prediction slightly against its label,
    and a negative coefficient would turn that bias into a score that new rows cannot repeat.
    """

    coefficients: Floats  # [member]
    intercepts: Floats  # [column]
    classify: bool
    weights: None = None

    def apply(self, table: Floats) -> Floats:
        scores = (
            self.coefficients @ (rules.smooth_logs(table) if self.classify else table)
            + self.intercepts
        )
        return np.asarray(softmax(scores, axis=1) if self.classify else scores)


Blender: TypeAlias = Mean | RankMean | Stack


def score_members(table: Floats, training: Training, rows: Positions, metric: Metric) -> Floats:
    """NaN for a member that the scorer refuses."""
    scores = np.full(table.shape[1], np.nan)
    for member in range(len(scores)):
        with suppress(*SCORING_ERRORS):
            scores[member] = score_rows(metric, table[:, member], rows, training)
    return scores


def weigh_greedily(table: Floats, training: Training, rows: Positions, metric: Metric) -> Floats:
    """Greedy weights by a smooth loss, since a stepwise score like accuracy is easy to overfit."""
    y, loss = training.rows.y[0, rows], _smooth_loss(training, metric)
    if loss is log_loss:  # which reads only the true class
        table, y = table[np.arange(len(y)), :, y, None], np.zeros_like(y)
    return greedy_weights(table, y, loss, training.rows.weights[rows])


def pool_geometrically(
    table: Floats, training: Training, rows: Positions, metric: Metric
) -> GeometricMean:
    """The weights and temperature with the least log loss. Tiny weights become 0."""
    # Every nth row would be of one class, in a table whose classes take turns.
    some = np.sort(np.random.default_rng(0).permutation(len(rows))[:_MOST_POOLED_ROWS])
    y, shares = training.rows.y[0, rows[some]], rules.normalised(training.rows.weights[rows[some]])
    found = _logistic_stack(
        rules.smooth_logs(table[some]), y, shares, has_intercepts=False
    ).coefficients
    weights = rules.normalised(found * (found >= _LEAST_POOLED_SHARE * found.sum()))
    return GeometricMean(weights, 1 / max(float(found.sum()), _LEAST_POOLED_SHARE))


def find_hopeless(
    table: Floats, training: Training, rows: Positions, metric: Metric, are_costly: list[bool]
) -> NDArray[np.bool_]:
    """The members that have no weight on these rows, and that would clearly do harm with some.

    Given enough rows, a costly member must also do some good.
    """
    y, shares = training.rows.y[0, rows], rules.normalised(training.rows.weights[rows])
    weights, loss = weigh_greedily(table, training, rows, metric), _smooth_loss(training, metric)
    blended = rules.mean(table, weights)[:, None]
    harms = loss(blended + _TRIAL_WEIGHT * (table - blended), y) - loss(blended, y)
    harm = shares @ harms
    stderr = np.linalg.norm(shares[:, None] * (harms - harm), axis=0)
    is_harmful = (harm > _CLEAR_HARM * stderr) & (len(rows) >= _FEWEST_ROWS_TO_JUDGE)
    is_hopeless = (weights == 0) & is_harmful
    if len(rows) < _ROWS_TO_PROVE_WORTH:
        return np.asarray(is_hopeless)
    # One at a time, since of two that are alike, each can be spared but not both.
    most_loss = (shares @ loss(blended, y)).item() * (1 + _NEGLIGIBLE_GAIN)
    for member in sorted(np.flatnonzero(are_costly), key=lambda member: weights[member]):
        others = np.where(np.arange(len(weights)) == member, 0, weights)
        if others.any() and shares @ loss(rules.mean(table, others)[:, None], y) <= most_loss:
            is_hopeless[member], weights = True, others
    return np.asarray(is_hopeless)


def _smooth_loss(training: Training, metric: Metric) -> Loss:
    if metric.name == "neg_mean_absolute_percentage_error":
        return relative_error
    if metric.name in OF_ABSOLUTE_ERRORS:
        return absolute_error
    if metric.name in OF_LOGARITHMS:
        return squared_log_error
    return loss_for(training.task, logarithmic=metric.name in ("neg_log_loss", "roc_auc"))


def _best_single(table: Floats, training: Training, rows: Positions, metric: Metric) -> Blender:
    least = metric.least_prediction(training.rows.y[0])
    scores = score_members(table if least is None else table.clip(least), training, rows, metric)
    return Mean(1.0 * (np.arange(len(scores)) == np.nan_to_num(scores, nan=-np.inf).argmax()))


def _mean(table: Floats, training: Training, rows: Positions, metric: Metric) -> Blender:
    return Mean(_even(table))


def _rank_mean(table: Floats, training: Training, rows: Positions, metric: Metric) -> Blender:
    return RankMean(_even(table), table, bool(training.task.classes))


def greedy_mean(table: Floats, training: Training, rows: Positions, metric: Metric) -> Mean:
    return Mean(weigh_greedily(table, training, rows, metric))


def _stack(table: Floats, training: Training, rows: Positions, metric: Metric) -> Blender:
    y, shares = training.rows.y[0, rows], rules.normalised(training.rows.weights[rows])
    if training.task.classes:
        return _logistic_stack(rules.smooth_logs(table), y, shares)
    values, roots = table[:, :, 0], np.sqrt(shares)
    centres, level = shares @ values, shares @ y
    unit = np.abs(y - level).max() or 1
    coefficients = nnls((values - centres) / unit * roots[:, None], (y - level) / unit * roots)[0]
    return Stack(coefficients, np.array([level - centres @ coefficients]), classify=False)


def _logistic_stack(
    logs: Floats, y: Positions, shares: Floats, *, has_intercepts: bool = True
) -> Stack:
    n_rows, n_members, n_classes = logs.shape
    truth, start = np.eye(n_classes)[y], np.append(_even(logs), np.zeros(n_classes))

    def loss_and_gradient(parameters: Floats) -> tuple[float, Floats]:
        fitted = log_softmax(parameters[:n_members] @ logs + parameters[n_members:], axis=1)
        residuals = (np.exp(fitted) - truth) * shares[:, None]
        gradient = np.append(np.einsum("rmc,rc->m", logs, residuals), residuals.sum(axis=0))
        # A ridge as heavy as one row keeps it finite where the members separate the classes.
        shift = parameters - start
        loss = shift @ shift / (2 * n_rows) - shares @ fitted[np.arange(n_rows), y]
        return loss, gradient + shift / n_rows

    bounds = [(0, None)] * n_members + [(None, None) if has_intercepts else (0, 0)] * n_classes
    best = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", bounds=bounds).x
    return Stack(best[:n_members], best[n_members:], classify=True)


def _even(table: Floats) -> Floats:
    return np.full(table.shape[1], 1 / table.shape[1])


# Simplest first, which settles ties.
BLENDERS: dict[str, Callable[[Floats, Training, Positions, Metric], Blender]] = {
    "best single": _best_single,
    "mean": _mean,
    "rank mean": _rank_mean,
    "greedy": greedy_mean,
    "stack": _stack,
}
