"""What each leading feature does to the chosen model's prediction: its partial dependence."""

from typing import NamedTuple

import numpy as np
import polars as pl

from cobblers.kernels.layout import Floats
from cobblers.report.contents import CurveEffect, Effect, Effects, LevelEffect
from cobblers.report.drawing import N_COLOURS
from cobblers.workflow.report_data.columns import as_numbers, commonest_levels, holds_levels
from cobblers.workflow.report_data.samples import HeldOutSample, affordable_predictions
from cobblers.workflow.results import StudyResults

_MOST_EFFECTS, _MOST_LEVELS, _MOST_POINTS = 6, 8, 16
_FEWEST_ROWS, _MOST_ROWS = 20, 100
_TAIL = 0.01  # the share of rows left off each end of a chart, where few rows support the line
_WEEK = 7 * 24 * 3600


class _Grid(NamedTuple):
    values: pl.Series  # to try, with a null at the end if the column has any
    counts: Floats  # of the rows that each stands for


def find_effects(study: StudyResults, leading: list[str]) -> Effects | None:
    """For those of the `leading` columns that have an axis."""
    problem = study.problem
    names = [name for name in leading if name not in (*problem.texts, problem.calendar_only)]
    columns = [problem.features[name] for name in names[:_MOST_EFFECTS]]
    if not columns:
        return None
    grids = [_grid(column) for column in columns]
    points = [grid.values[j : j + 1] for grid in grids for j in range(len(grid.values))]
    size = min(max(affordable_predictions(study) // (2 * len(points)), _FEWEST_ROWS), _MOST_ROWS)
    random = np.random.default_rng(study.seed)
    sample = HeldOutSample.draw(study, study.fold_models[0], size, random)
    answers = sample.predict([{p.name: p.new_from_index(0, len(sample.rows))} for p in points])
    outputs = _outputs(study)
    means = np.average(answers, axis=1, weights=sample.weights)[:, outputs]
    tables = np.split(means, np.cumsum([len(grid.values) for grid in grids])[:-1])
    labels = [] if problem.classes is None else list(map(str, problem.classes[outputs]))
    return Effects(len(sample.rows), labels, list(map(_describe, columns, grids, tables)))


def _outputs(study: StudyResults) -> list[int]:
    """The positive one of two classes, or as many of the commonest as a chart can tell apart."""
    classes = study.problem.classes
    if classes is None:
        return [0]
    if len(classes) == 2:
        return [classes.tolist().index(study.validation.positive)]
    return sorted(commonest_levels(pl.Series(study.problem.coded_y))["level"][:N_COLOURS])


def _grid(column: pl.Series) -> _Grid:
    if holds_levels(column):
        levels = commonest_levels(column)[:_MOST_LEVELS]
        levels = levels.sort("level") if column.dtype == pl.Enum else levels
        values, counts = levels["level"].alias(column.name), levels["count"].to_numpy()
    else:
        values, counts = _quantile_grid(column.filter(np.isfinite(as_numbers(column))).sort())
    if n_missing := column.null_count():
        values, counts = values.extend_constant(None, 1), np.append(counts, n_missing)
    return _Grid(values, counts)


def _quantile_grid(ordered: pl.Series) -> _Grid:
    if ordered.is_empty():
        return _Grid(ordered, np.empty(0))
    places = np.linspace(_TAIL, 1 - _TAIL, _MOST_POINTS) * (len(ordered) - 1)
    values = ordered.gather(places.round().astype(np.intp)).unique(maintain_order=True)
    if len(values) == 1:
        values = ordered.gather([0, len(ordered) - 1])
    offsets = as_numbers(values) - as_numbers(values[:1])
    if values.dtype == pl.Datetime and offsets[-1] > _MOST_POINTS * _WEEK:
        # Whole weeks apart, so that weekdays and hours do not pass for a trend.
        steps = pl.Series(np.unique(offsets // _WEEK).astype(np.int64) * _WEEK * 1000)
        values = (values[:1] + steps.cast(pl.Duration("ms"))).cast(values.dtype)
    points = as_numbers(values)
    nearest = np.searchsorted(points[:-1] / 2 + points[1:] / 2, as_numbers(ordered))
    return _Grid(values, np.bincount(nearest, minlength=len(points)).astype(np.float64))


def _describe(column: pl.Series, grid: _Grid, table: Floats) -> Effect:
    table = table - np.average(table, axis=0, weights=grid.counts)
    known = grid.values.drop_nulls()
    values, missing = table[: len(known)], table[-1] if column.has_nulls() else None
    if holds_levels(column) or len(known) <= 2:
        n_levels = column.drop_nulls().n_unique() if holds_levels(column) else len(known)
        return LevelEffect(column.name, values, missing, known.to_list(), n_levels)
    numbers = as_numbers(column)
    deciles = np.quantile(numbers[np.isfinite(numbers)], np.arange(1, 10) / 10)
    is_time = column.dtype.is_temporal()
    return CurveEffect(column.name, values, missing, as_numbers(known), deciles, is_time)
