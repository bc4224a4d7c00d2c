"""A bounded summary of a column's values, which merges with those of other partitions."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cobblers.kernels.layout import Floats

COLUMN_POINTS, CLASS_POINTS = 2048, 64


class Sketch(NamedTuple):
    """A sample by rank. Each value stands for the rows since the value before it."""

    values: Floats  # ascending
    counts: Floats
    is_whole: bool  # every distinct value is there

    @classmethod
    def of(cls, column: Floats) -> "Sketch":
        ordered = np.sort(column)
        ordered = ordered[: ordered.searchsorted(np.inf)]  # NaN sorts last
        ends = np.flatnonzero(np.append(ordered[1:] != ordered[:-1], len(ordered) > 0))
        return cls(ordered[ends], np.diff(ends, prepend=-1.0), True).thinned(COLUMN_POINTS)

    @classmethod
    def merge(cls, parts: Sequence["Sketch"], n_points: int) -> "Sketch":
        values, places = np.unique(np.concatenate([p.values for p in parts]), return_inverse=True)
        counts = np.bincount(places, np.concatenate([part.counts for part in parts]))
        return cls(values, counts, all(part.is_whole for part in parts)).thinned(n_points)

    def thinned(self, n_points: int) -> "Sketch":
        if len(self.values) <= n_points:
            return self
        kept = np.union1d(self.quantiles(n_points), self.tails(n_points // 16))
        return Sketch(self.values[kept], np.diff(self.counts.cumsum()[kept], prepend=0), False)

    def quantiles(self, count: int) -> NDArray[np.intp]:
        """The places of up to so many evenly spaced values. A heavy tie uses up only a few."""
        masses = self.counts
        for _ in range(3):
            masses = np.minimum(masses, 2 * masses.sum() / (count + 1))
        running = masses.cumsum()
        return np.unique(running.searchsorted(running[-1] * np.arange(1, count + 1) / (count + 1)))

    def tails(self, count: int) -> NDArray[np.intp]:
        """The places of so many values at each end, ever closer together, with the extremes."""
        running = self.counts.cumsum()
        depths = np.geomspace(1, max(running[-1] / 100, 1), count)
        return np.unique(running.searchsorted(np.append(depths, running[-1] + 1 - depths)))


class ColumnSketch(NamedTuple):
    rows: Sketch
    by_class: dict[object, Sketch]

    @classmethod
    def of(cls, column: Floats, classes: dict[object, NDArray[np.intp]]) -> "ColumnSketch":
        """`classes` has the rows of each, and is empty for regression."""
        if not classes:
            return cls(Sketch.of(column), {})
        each = {label: Sketch.of(column[rows]) for label, rows in classes.items()}
        thin = {label: own.thinned(CLASS_POINTS) for label, own in each.items() if len(own.values)}
        return cls(Sketch.merge(list(each.values()), COLUMN_POINTS), thin)

    @classmethod
    def merge(cls, parts: Sequence["ColumnSketch"]) -> "ColumnSketch":
        labels = dict.fromkeys(label for part in parts for label in part.by_class)
        by_class = {
            label: Sketch.merge(
                [part.by_class[label] for part in parts if label in part.by_class], CLASS_POINTS
            )
            for label in labels
        }
        return cls(Sketch.merge([part.rows for part in parts], COLUMN_POINTS), by_class)
