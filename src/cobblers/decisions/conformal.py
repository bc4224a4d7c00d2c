"""Calibrate intervals and sets of classes on out-of-fold predictions."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from cobblers.boosting.gradient_boosting.hist import HistGradientBoostingRegressor
from cobblers.columns.rows import take_rows
from cobblers.decisions.rules import SHARES, IntervalRule
from cobblers.kernels.layout import Floats

_FEWEST_ROWS_OF_A_CLASS = 20  # a rarer one takes the quantiles of all classes together
_ROWS_PER_KNOT, _MOST_KNOTS = 100, 24
_FEWEST_ROWS_FOR_SPREAD, _MOST_ROWS_FOR_SPREAD = 200, 30_000  # in one fit
_LEAST_ERROR = 1e-3  # as a share of the mean error, so that no scale is 0


def conformal_quantiles(values: Floats, weights: Floats) -> Floats:
    """At `SHARES`. A new value falls below the kth of n with chance k / (n + 1); NaN beyond."""
    order = np.argsort(values)
    shares = weights[order] / weights.sum()
    one_row = shares @ shares  # 1 / n, for the effective number of rows
    below = (shares.cumsum() - shares / 2 + one_row / 2) / (1 + one_row)
    return np.asarray(np.interp(SHARES, below, values[order], np.nan, np.nan))


def class_quantiles(table: Floats, y: NDArray[Any], weights: Floats) -> Floats:
    """Each class has its own, or a rare one would be in none of the sets."""
    own = table[np.arange(len(y)), y]
    quantiles = np.tile(conformal_quantiles(own, weights), (table.shape[1], 1))
    for label in np.flatnonzero(np.bincount(y) >= _FEWEST_ROWS_OF_A_CLASS):
        quantiles[label] = conformal_quantiles(own[y == label], weights[y == label])
    # Above the rows' reach the highest quantile serves. Below it, the class is always plausible.
    return np.asarray(np.fmax.accumulate(quantiles, axis=1))


class HeldOut(NamedTuple):
    """Rows with the predictions of models that did not see them."""

    X: Any
    y: Floats
    predictions: Floats
    weights: Floats
    folds: NDArray[np.intp]

    def take(self, rows: NDArray[Any]) -> "HeldOut":
        return HeldOut(*(take_rows(part, rows) for part in self))

    @property
    def errors(self) -> Floats:
        return self.y - self.predictions


class Calibration(NamedTuple):
    rule: IntervalRule
    spread: Any  # the fitted model of the features, or None where they say nothing of the errors
    scales: Floats  # each held-out row's, learned from other folds


def calibrate_intervals(rows: HeldOut, floor: float, n_jobs: int | None = None) -> Calibration:
    """Learn the errors' scale, and their quantiles in units of a scale that did not see them.

    The two halves are made of whole folds, so they keep groups apart and times in stretches.
    """
    is_early = rows.folds < (rows.folds.max() + 1) // 2
    halves = [np.flatnonzero(is_early), np.flatnonzero(~is_early)]
    is_enough = min(map(len, halves)) >= _FEWEST_ROWS_FOR_SPREAD
    rule = _scale_by_prediction(rows, floor)
    plain = rule.scale(rows.predictions, None)
    full, booster = plain.copy(), _spread_booster(len(rows.y), n_jobs)
    for own, other in (halves, halves[::-1]) if is_enough else ():
        known, new = rows.take(other), rows.take(own)
        partial = _scale_by_prediction(known, floor)
        spread = _fit_spread(booster, known, partial).predict(new.X)
        plain[own], full[own] = (partial.scale(new.predictions, by) for by in (None, spread))
    helps = _misfit(rows, full) < _misfit(rows, plain)
    scales = full if helps else plain
    return Calibration(
        rule._replace(quantiles=conformal_quantiles(rows.errors / scales, rows.weights)),
        _fit_spread(booster, rows, rule) if helps else None,
        scales,
    )


def _sizes(rows: HeldOut) -> Floats:
    sizes = np.abs(rows.errors)
    return np.asarray(np.maximum(sizes, max(_LEAST_ERROR * sizes.mean(), np.finfo(float).tiny)))


def _scale_by_prediction(rows: HeldOut, floor: float) -> IntervalRule:
    """Errors are averaged as roots, here and below, so that a few huge ones do not set a scale."""
    n_knots = int(np.clip(np.sqrt(len(rows.y) / _ROWS_PER_KNOT) * 2, 1, _MOST_KNOTS))
    edges = np.quantile(rows.predictions, np.arange(1, n_knots) / n_knots, method="lower")
    bins = np.unique(np.searchsorted(edges, rows.predictions), return_inverse=True)[1]
    knots, roots = (
        np.bincount(bins, rows.weights * values) / np.bincount(bins, rows.weights)
        for values in (rows.predictions, np.sqrt(_sizes(rows)))
    )
    knots, first = np.unique(knots, return_index=True)  # rounding can tie two
    return IntervalRule(knots, roots[first] ** 2, np.empty(0), floor)


def _spread_booster(n_rows: int, n_jobs: int | None) -> Any:
    """One size serves the halves and the whole, or the halves' quantiles would not suit it."""
    return HistGradientBoostingRegressor(
        loss="gamma",
        learning_rate=0.15,
        max_iter=int(np.clip(n_rows // 100, 15, 50)),
        max_leaf_nodes=int(np.clip(n_rows // 500, 4, 16)),
        min_samples_leaf=40,
        early_stopping=False,
        random_state=0,
        n_jobs=n_jobs,
    )


def _fit_spread(booster: Any, rows: HeldOut, rule: IntervalRule) -> Any:
    """Learn what the features add to the scale that the prediction gives."""
    if len(rows.y) > _MOST_ROWS_FOR_SPREAD:
        rows = rows.take(np.linspace(0, len(rows.y) - 1, _MOST_ROWS_FOR_SPREAD, dtype=np.intp))
    roots = np.sqrt(_sizes(rows) / rule.scale(rows.predictions, None))
    is_even = rows.weights.min() == rows.weights.max()
    return clone(booster).fit(
        rows.X, roots, None if is_even else rows.weights / rows.weights.mean()
    )


def _misfit(rows: HeldOut, scales: Floats) -> float:
    """The gamma loss of the roots."""
    return float(rows.weights @ (np.sqrt(_sizes(rows) / scales) + np.log(scales) / 2))


def floor_of(y: Floats) -> float:
    """A label that was never negative, such as a price, gets no negative bound."""
    return 0.0 if y.min() >= 0 else -np.inf
