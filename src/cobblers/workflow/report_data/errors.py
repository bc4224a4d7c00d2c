"""Where the chosen model errs out of fold: in which segments, at what times and on which rows."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cobblers.kernels.layout import Floats
from cobblers.metrics.losses import log_loss
from cobblers.report.contents import (
    ErrorBreakdown,
    HardRow,
    HardRows,
    HeldOutResults,
    IntervalCoverage,
    Periods,
    Segment,
)
from cobblers.report.wording import cell, value_range
from cobblers.workflow.report_data.columns import as_numbers, commonest_levels, holds_levels
from cobblers.workflow.results import StudyResults

_MOST_COLUMNS, _MOST_LEVELS, _N_RANGES = 4, 6, 4
_MOST_PERIODS, _FEWEST_ROWS = 12, 20  # on average, in a period or a range
_HARD_ROWS = 10
_USUAL_LEVEL, _N_COVERAGE_GROUPS = 0.9, 5


@dataclass(frozen=True, eq=False)
class _RowErrors:
    name: str
    losses: Floats
    outcomes: Floats  # [actual or predicted, row]
    weights: Floats

    @classmethod
    def of(cls, results: HeldOutResults) -> Self:
        """A mean over rows, since a score such as AUC or R2 changes its meaning in a segment."""
        truth, answers, weights = results.truth, results.answers, results.weights
        if results.classes is None:
            losses = np.abs(truth - answers)
            return cls("mean absolute error", losses, np.array([truth, answers]), weights)
        if answers.shape[1] == 2:
            positive = results.classes.positive
            outcomes = np.array([truth == positive, answers[:, positive]])
        else:  # how often the likeliest class is right, and how often the model expects it to be
            outcomes = np.array([truth == answers.argmax(axis=1), answers.max(axis=1)])
        return cls("log loss", log_loss(answers[:, None], truth)[:, 0], outcomes, weights)

    def segment(self, label: str | None, is_inside: NDArray[np.bool_]) -> Segment:
        losses, shares = self.losses[is_inside], self.weights[is_inside]
        shares = shares / shares.sum()
        loss, (actual, predicted) = shares @ losses, self.outcomes[:, is_inside] @ shares
        stderr = np.linalg.norm(shares * (losses - loss)) if len(losses) > 1 else np.nan
        return Segment(label, len(losses), float(loss), float(stderr), actual, predicted)


def break_down_errors(
    study: StudyResults, results: HeldOutResults, ranked: list[str]
) -> ErrorBreakdown | None:
    """By the first of the `ranked` columns, and over time. None if the rows are too few."""
    problem, rows, errors = study.problem, study.comparison.rows, _RowErrors.of(results)
    if len(rows) < _N_RANGES * _FEWEST_ROWS:
        return None
    names = [name for name in ranked if name not in problem.texts][:_MOST_COLUMNS]
    segments = {
        name: [
            errors.segment(label, is_inside)
            for label, is_inside in _parts(problem.features[name].gather(rows))
            if is_inside.any()
        ]
        for name in names
    }
    periods, overall = _periods(study, errors), errors.segment("", np.ones(len(rows), bool))
    return ErrorBreakdown(errors.name, overall, segments, periods) if names or periods else None


def find_hard_rows(study: StudyResults, results: HeldOutResults, ranked: list[str]) -> HardRows:
    """The rows of the greatest loss, with their values of the first of the `ranked` columns."""
    problem, losses = study.problem, _RowErrors.of(results).losses
    places = np.argsort(-losses, kind="stable")[:_HARD_ROWS]
    rows, names = study.comparison.rows[places], ranked[:_MOST_COLUMNS]
    facts = zip(
        problem.row_numbers[rows].tolist(),
        (losses[places] if results.classes is None else np.exp(-losses[places])).tolist(),
        problem.y[rows].tolist(),
        study.validation.predictions[places].tolist(),
        zip(*(problem.features[name].gather(rows) for name in names), strict=True),
        strict=True,
    )
    return HardRows(names, list(map(HardRow._make, facts)))


def find_coverage(study: StudyResults) -> IntervalCoverage | None:
    """None for classes, or if the rows are too few for the usual level."""
    intervals = study.intervals
    if intervals is None or intervals.at(_USUAL_LEVEL) is None:
        return None
    lower, upper = intervals.bounds(_USUAL_LEVEL).T
    is_covered, groups = (lower <= intervals.y) & (intervals.y <= upper), []
    for mask in _ranges(intervals.predictions, _N_COVERAGE_GROUPS):
        shares = intervals.weights[mask] / intervals.weights[mask].sum()
        covered = min(shares @ is_covered[mask], 1)
        groups.append((np.median(intervals.predictions[mask]), covered, 1 / (shares @ shares)))
    levels = [(found.level, found.covered, found.mean_width) for found in intervals.coverages]
    return IntervalCoverage(levels, _USUAL_LEVEL, *np.transpose(groups))


def _parts(column: pl.Series) -> list[tuple[str | None, NDArray[np.bool_]]]:
    """The commonest values or some ranges, and then the missing ones, each with its rows."""
    parts: list[tuple[str | None, NDArray[np.bool_]]] = []
    if holds_levels(column) or column.n_unique() <= _MOST_LEVELS:
        levels = commonest_levels(column)["level"][:_MOST_LEVELS]
        for level in levels if column.dtype == pl.String else levels.sort():
            parts.append((cell(level), column.eq_missing(level).to_numpy()))
    else:
        for is_inside in _ranges(as_numbers(column), _N_RANGES):
            values = column.filter(is_inside)
            parts.append((value_range(values.min(), values.max()), is_inside))
    return [*parts, (None, column.is_null().to_numpy())]


def _ranges(numbers: Floats, most: int) -> list[NDArray[np.bool_]]:
    """Masks of about as many rows each. Equal numbers stay together, and NaN is in none."""
    is_known = ~np.isnan(numbers)
    if not is_known.any():
        return []
    known = numbers[is_known]
    cuts = np.quantile(known, np.arange(1, most) / most, method="lower")
    if (cuts == known.max()).any():  # or else a commonest value at the top would take all rows
        cuts = np.sort(np.append(cuts, np.nextafter(known.max(), -np.inf)))
    places = np.searchsorted(cuts, numbers)
    return [is_known & (places == place) for place in np.unique(places[is_known])]


def _periods(study: StudyResults, errors: _RowErrors) -> Periods | None:
    """By the time column, or else by the first column of dates."""
    problem = study.problem
    dates = [column.name for column in problem.features if column.dtype == pl.Datetime]
    name = problem.calendar_only or next(iter(dates if problem.times is None else ()), None)
    times: Any = problem.times if name is None else as_numbers(problem.features[name])
    if times is None:
        return None
    times = times[study.comparison.rows].astype(np.float64)
    masks = _ranges(times, min(len(times) // _FEWEST_ROWS, _MOST_PERIODS))
    if len(masks) < 2:
        return None
    middles = np.array([np.median(times[mask]) for mask in masks])
    return Periods(name, middles, [errors.segment("", mask) for mask in masks])
