"""Marks placed on axes, ready for the SVG templates."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from cobblers.kernels.layout import Floats
from cobblers.report.axes import Axis

N_COLOURS, _N_SHADES = 6, 8  # as in the style sheet
_FINEST_MOVE = 0.25  # percent of the chart, or about a pixel


class Line(NamedTuple):
    points: str
    style: str
    name: str
    remark: str


@dataclass(eq=False)
class Chart:
    """Coordinates are percentages from the top left."""

    x: Axis
    y: Axis
    lines: list[Line] = field(default_factory=list)
    dots: list[tuple[float, float]] = field(default_factory=list)
    rug: list[float] = field(default_factory=list)

    def add_line(
        self, x: ArrayLike, y: ArrayLike, style: str, name: str = "", remark: str = ""
    ) -> None:
        """A line with a name is in the legend. Points too close to tell apart are left out."""
        points = self._place(x, y)
        moves = np.diff(points // _FINEST_MOVE, axis=0, prepend=np.nan, append=np.nan) != 0
        kept = points[(moves[:-1] | moves[1:]).any(axis=1)].tolist()
        self.lines.append(Line(" ".join(f"{x:g},{y:g}" for x, y in kept), style, name, remark))

    def add_level(self, y: float, style: str = "guide") -> None:
        self.add_line([self.x.low, self.x.high], [y, y], style)

    def add_diagonal(self) -> None:
        self.add_line([self.x.low, self.x.high], [self.x.low, self.x.high], "guide dashed")

    def add_dots(self, x: ArrayLike, y: ArrayLike) -> None:
        self.dots += map(tuple, self._place(x, y).tolist())

    def add_estimates(self, x: Floats, y: Floats, ends: Floats) -> None:
        """Joined dots, each with an upright line between its two `ends`."""
        for place, whisker in zip(x, ends, strict=True):
            self.add_line([place, place], whisker, "whisker")
        self.add_line(x, y, colour(0))
        self.add_dots(x, y)

    def _place(self, x: ArrayLike, y: ArrayLike) -> Floats:
        points = np.column_stack([self.x.place(x), np.round(100 - self.y.place(y), 2)])
        return np.asarray(points[np.isfinite(points).all(axis=1)])


class Interval(NamedTuple):
    """A value and one standard error each way, as places that stay on the axis."""

    low: float
    middle: float
    high: float
    is_inside: bool

    @classmethod
    def on(cls, axis: Axis, value: float, stderr: float) -> "Interval":
        places = axis.place(value + np.nan_to_num(stderr) * np.array([-1, 0, 1]))
        low, middle, high = np.nan_to_num(places).clip(0, 100).tolist()
        return cls(low, middle, high, bool(0 <= places[1] <= 100))


def colour(index: int) -> str:
    """Once the colours run out, they come again on dashed lines."""
    return f"colour-{index % N_COLOURS}" + " dashed" * (index >= N_COLOURS)


def shade(value: float, palest: float = 0) -> str:
    """The style of a heat map's cell, darkest at 1. Negative values have a hue of their own."""
    if not np.isfinite(value) or value == 0:
        return "shade-0"
    depth = np.ceil((value - palest) / (1 - palest) * _N_SHADES).clip(1, _N_SHADES)
    return f"shade-{depth:.0f}" if value > 0 else "shade-negative"
