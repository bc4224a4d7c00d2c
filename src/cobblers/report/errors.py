"""The charts of where the chosen model errs."""

import numpy as np

from cobblers.report.axes import Axis, linear_axis, time_axis
from cobblers.report.contents import ErrorBreakdown, Periods
from cobblers.report.drawing import Chart, colour


def loss_axis(errors: ErrorBreakdown) -> Axis:
    """All columns share it."""
    segments = [segment for column in errors.segments.values() for segment in column]
    ends = [segment.loss + np.nan_to_num(segment.stderr) for segment in segments]
    return linear_axis([0, *ends], margin=0)


def period_charts(periods: Periods, errors: ErrorBreakdown, outcome: str) -> tuple[Chart, Chart]:
    """The loss, and the actual and predicted means."""
    times = periods.times
    x = time_axis(times) if periods.column else linear_axis(times, "place in time order")
    loss, stderr, actual, predicted = np.array([period[2:] for period in periods.segments]).T
    ends = np.column_stack([loss - stderr, loss + stderr])
    losses = Chart(x, linear_axis([0, *loss, *ends.flat], errors.loss))
    losses.add_level(errors.overall.loss, "guide dashed")
    losses.add_estimates(times, loss, ends)
    means = Chart(x, linear_axis([actual, predicted], outcome))
    means.add_line(times, actual, colour(0), "actual")
    means.add_line(times, predicted, colour(1), "predicted")
    return losses, means
