"""Scales and their ticks. A place on an axis is a percentage, so a chart fits any width."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cobblers.report.wording import fixed

_LONGEST_LABEL = 6
_MOST_CHARACTERS = 24  # of all the labels, on the narrowest chart
_MOST_STEPS = 6
# From this size on, numbers are written with this suffix, in this unit.
_SUFFIXES = ((1e12, "T", 1e12), (1e9, "G", 1e9), (1e6, "M", 1e6), (1e4, "k", 1e3))
# The span in seconds from which each unit tells three ticks apart.
_TIME_UNITS = ((1.3e8, "Y"), (1.1e7, "M"), (3.5e5, "D"), (240, "m"), (0, "s"))


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: dict[float, str]
    title: str = ""
    is_log: bool = False

    def place(self, values: ArrayLike) -> Any:
        scale: Any = np.log if self.is_log else np.asarray
        low, high = scale(self.low), scale(self.high)
        return np.round((scale(values) - low) / (high - low) * 100, 2)

    @property
    def has_long_labels(self) -> bool:
        return any(len(label) > _LONGEST_LABEL for label in self.ticks.values())


def linear_axis(values: ArrayLike, title: str = "", margin: float = 0.04) -> Axis:
    """An axis that holds the finite `values`, with round ticks."""
    low, high = _extent(values, margin)
    ticks = _round_ticks(low, high)
    stride = math.ceil(sum(map(len, ticks.values())) / _MOST_CHARACTERS)
    return Axis(low, high, dict(list(ticks.items())[::stride]), title)


def share_axis(title: str) -> Axis:
    return Axis(0, 1, {share: f"{share:.0%}" for share in (0, 0.25, 0.5, 0.75, 1)}, title)


def count_axis(low: int, high: int, title: str) -> Axis:
    """Logarithmic, since the first few members change the most."""
    high = max(high, low + 1)
    steps = (1, 2, 5) if high / low <= 200 else (1,)
    counts = [step * 10**power for power in range(len(str(high))) for step in steps]
    inside = [count for count in counts if low <= count <= high]
    ticks = inside if len(inside) > 1 else [low, high]
    return Axis(low, high, {count: f"{count:,}" for count in ticks}, title, is_log=True)


def time_axis(seconds: ArrayLike) -> Axis:
    low, high = _extent(seconds, 0)
    unit = next(unit for span, unit in _TIME_UNITS if high - low >= span)
    places = np.linspace(low, high, 4)[1:] if unit in "YMD" else np.linspace(low, high, 5)[1::2]
    times = places.astype("datetime64[s]").astype(f"datetime64[{unit}]")
    starts = times.astype("datetime64[s]").astype(float)
    labels = [str(time).replace("T", " ") for time in times]
    return Axis(low, high, {at: text for at, text in zip(starts, labels, strict=True) if at >= low})


def _extent(values: ArrayLike, margin: float) -> tuple[float, float]:
    numbers = np.ravel(np.asarray(values, float))
    finite = numbers[np.isfinite(numbers)]
    low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 0.0)
    if high - low <= abs(high) * 1e-14:
        room = abs(high) / 10 or 1
        return low - room, high + room
    return low - (high - low) * margin, high + (high - low) * margin


def _round_ticks(low: float, high: float) -> dict[float, str]:
    least = (high - low) / _MOST_STEPS
    power = 10.0 ** math.floor(math.log10(least))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)
    ticks = [step * count for count in range(math.ceil(low / step), math.floor(high / step) + 1)]
    largest = max(abs(low), abs(high))
    if not 1e-4 <= largest < 1e15:
        digits = math.floor(math.log10(largest)) - math.floor(math.log10(step)) + 1
        return {tick: f"{tick:.{digits}g}" for tick in ticks}
    usable = (
        (mark, unit) for size, mark, unit in _SUFFIXES if largest >= size and step >= unit / 10
    )
    suffix, unit = next(usable, ("", 1.0))
    decimals = max(-math.floor(math.log10(step / unit) + 1e-9), 0)
    labels = (fixed(tick / unit, decimals).replace(",", "") + suffix for tick in ticks)
    return {tick: label if tick else "0" for tick, label in zip(ticks, labels, strict=True)}
