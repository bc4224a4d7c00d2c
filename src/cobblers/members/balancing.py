"""Balanced sampling: a member sees equally many rows of each class."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cobblers.columns.targets import Labels, apply_class_weight
from cobblers.columns.task import Rows
from cobblers.kernels.layout import Floats
from cobblers.kernels.random import draw_bags


def with_even_classes(
    rows: Rows, classes: NDArray[Any], class_weight: Any, *, in_total: bool
) -> Rows:
    """Give each class the same mean weight, or total, and then its factor in `class_weight`.

    Weights that already make up for a rare class would otherwise favour it twice.
    """
    [labels] = rows.y
    weights = rows.weights / np.bincount(labels, rows.weights)[labels]
    if not in_total:
        weights *= np.bincount(labels)[labels]
    if isinstance(class_weight, Mapping | list):
        weights *= np.asarray(apply_class_weight(class_weight, Labels([classes], rows.y), None))
    # Rounding must not turn equal weights into unequal ones, which some members cannot take.
    is_even = np.ptp(weights) <= 1e-9 * weights.max()
    return replace(rows, weights=np.ones(len(rows)) if is_even else weights).unitless()


def rows_by_class(labels: NDArray[Any]) -> list[NDArray[np.intp]]:
    """Only of the classes that have any."""
    return [np.flatnonzero(labels == label) for label in np.flatnonzero(np.bincount(labels))]


def draw_from_each(
    classes: Sequence[NDArray[np.intp]], size: int, replace: bool, streams: Any, counts: Floats
) -> None:
    """For each stream, add `size` even draws from each class to `counts`, [stream, row].

    A row that a class lists twice can be drawn twice.
    """
    for rows in classes:
        drawn = np.zeros((len(streams), len(rows)))
        draw_bags(streams, size, replace, drawn)
        for bag, bag_drawn in zip(counts, drawn, strict=True):
            np.add.at(bag, rows, bag_drawn)


def draw_by_weight_from_each(
    classes: Sequence[NDArray[np.intp]], weights: Floats, seed: int
) -> tuple[Floats, Floats]:
    """Counts with as many draws from each class as the rarest has rows, and each draw's weight.

    A class keeps its total weight. The rarest is taken whole, and the others get one draw from each
    equal part of their cumulative weight, which misses fewer heavy rows than free draws do.
    """
    size, random = min(map(len, classes)), np.random.default_rng(seed)
    counts, drawn_weights = np.ones(len(weights)), weights.copy()
    for rows in classes:
        if len(rows) > size:
            ends = weights[rows].cumsum()
            step = ends[-1] / size
            points = (np.arange(size) + random.random(size)) * step
            counts[rows] = np.bincount(ends[:-1].searchsorted(points), minlength=len(rows))
            drawn_weights[rows] = step
    return counts, drawn_weights
