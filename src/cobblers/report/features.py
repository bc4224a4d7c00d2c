"""The charts of what the features do."""

from typing import NamedTuple

import numpy as np

from cobblers.diagnostics.importances import Importances
from cobblers.report.axes import Axis, linear_axis, time_axis
from cobblers.report.contents import Shapes, StepShape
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


def effect_axis(shapes: Shapes) -> Axis:
    """All panels share it, so that a weak feature looks weak."""
    parts = [part for shape in shapes.functions for part in (shape.values, shape.missing)]
    return linear_axis(np.concatenate([part for part in parts if part is not None], axis=None))


def step_chart(shape: StepShape, effects: Axis) -> Chart:
    edges = shape.edges
    chart = Chart(time_axis(edges) if shape.is_time else linear_axis(edges, margin=0), effects)
    chart.rug = chart.x.place(shape.deciles).tolist()
    chart.add_level(0)
    for output, values in enumerate(shape.values.T):
        chart.add_line(edges.repeat(2)[1:-1], values.repeat(2), colour(output))
        if shape.missing is not None:
            chart.add_level(shape.missing[output], f"{colour(output)} dotted")
    return chart
