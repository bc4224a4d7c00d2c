"""The charts of what the features do."""

from typing import NamedTuple

import numpy as np

from cobblers.diagnostics.importances import Importances
from cobblers.report.axes import Axis, linear_axis, time_axis
from cobblers.report.contents import CurveEffect, Effects
from cobblers.report.drawing import Chart, Interval, colour

_MOST_BARS = 15


class Bar(NamedTuple):
    name: str
    value: float
    stderr: float
    interval: Interval
    is_clear: bool  # whether it is more than two standard errors above 0


def importance_bars(importances: Importances) -> tuple[Axis, list[Bar]]:
    shown = np.argsort(-importances.mean, kind="stable")[:_MOST_BARS]
    names, means, errors = importances.names, importances.mean[shown], importances.stderr[shown]
    axis = linear_axis([0, *means, *(means - errors), *(means + errors)], margin=0)
    return axis, [
        Bar(names[j], mean, error, Interval.on(axis, mean, error), importances.is_clear[j])
        for j, mean, error in zip(shown, means, errors, strict=True)
    ]


def effect_axis(effects: Effects) -> Axis:
    """All panels share it, so that a weak feature looks weak."""
    parts = [part for effect in effects.functions for part in (effect.values, effect.missing)]
    return linear_axis(np.concatenate([part for part in parts if part is not None], axis=None))


def effect_chart(effect: CurveEffect, axis: Axis) -> Chart:
    points = effect.points
    chart = Chart(time_axis(points) if effect.is_time else linear_axis(points, margin=0), axis)
    chart.rug = chart.x.place(effect.deciles).clip(0, 100).tolist()
    chart.add_level(0)
    for output, values in enumerate(effect.values.T):
        chart.add_line(points, values, colour(output))
        if effect.missing is not None:
            chart.add_level(effect.missing[output], f"{colour(output)} dotted")
    return chart
