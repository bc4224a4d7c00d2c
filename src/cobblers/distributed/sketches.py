"""A bounded summary of a column's values, which merges with those of other partitions."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cobblers.kernels.layout import MAX_BINS, Floats

COLUMN_POINTS, CLASS_POINTS = 2048, 64
_SORTED_ROWS, _TAIL_VALUES = 2048, 24


class Sketch(NamedTuple):
    """A sample by rank. Each value stands for the rows since the value before it."""

    values: Floats  # ascending
    counts: Floats
    is_exact: bool  # every distinct value is there

    @classmethod
    def of(cls, column: Floats) -> "Sketch":
        """Of a long column with many values, only a sample and the tails are sorted."""
        step = max(len(column) // _SORTED_ROWS, 1)
        sample = cls._exact(column[::step])
        if step == 1 or len(sample.values) <= 2 * MAX_BINS:
            return (cls._exact(column) if step > 1 else sample).thinned(COLUMN_POINTS)
        values, counts = (part[_TAIL_VALUES:-_TAIL_VALUES] for part in sample[:2])
        tails = cls._exact(column[(column < values[0]) | (column > values[-1])])
        return cls.merge([cls(values, counts * step, False), tails], COLUMN_POINTS)

    @classmethod
    def _exact(cls, column: Floats) -> "Sketch":
        ordered = np.sort(column)
        ordered = ordered[: ordered.searchsorted(np.inf)]  # NaN sorts last
        ends = np.flatnonzero(np.append(ordered[1:] != ordered[:-1], len(ordered) > 0))
        return cls(ordered[ends], np.diff(ends, prepend=-1).astype(np.float64), True)

    @classmethod
    def merge(cls, parts: Sequence["Sketch"], n_points: int) -> "Sketch":
        values, places = np.unique(np.concatenate([p.values for p in parts]), return_inverse=True)
        counts = np.bincount(places, np.concatenate([part.counts for part in parts]))
        return cls(values, counts.astype(np.float64), all(part.is_exact for part in parts)).thinned(
            n_points
        )

    def thinned(self, n_points: int) -> "Sketch":
        if len(self.values) <= 2 * n_points:
            return self
        kept = np.zeros(len(self.values), bool)
        kept[self.quantiles(n_points)] = kept[self.tails(n_points // 16)] = True
        return Sketch(self.values[kept], np.diff(self.counts.cumsum()[kept], prepend=0), False)

    def sample(self, most: int) -> Floats:
        """The column's sorted values, or so many of them at even ranks."""
        running = self.counts.cumsum()
        count = min(int(running[-1]), most)
        ranks = (np.arange(count) + 0.5) * running[-1] / count
        return np.asarray(self.values[running.searchsorted(ranks)])

    def quantiles(self, count: int) -> NDArray[np.intp]:
        """The places of so many evenly spaced values. A heavy tie uses up only a few."""
        masses = self.counts
        for _ in range(3):
            masses = np.minimum(masses, 2 * masses.sum() / (count + 1))
        running = masses.cumsum()
        return np.asarray(running.searchsorted(running[-1] * np.arange(1, count + 1) / (count + 1)))

    def tails(self, count: int) -> NDArray[np.intp]:
        """The places of so many values at each end, ever closer together, with the extremes."""
        running = self.counts.cumsum()
        depths = max(running[-1] / 100, 1) ** (np.arange(count) / (count - 1))
        return np.asarray(running.searchsorted(np.append(depths, running[-1] + 1 - depths)))


class ColumnSketch(NamedTuple):
    rows: Sketch
    by_class: dict[object, Sketch]

    @classmethod
    def of(cls, columns: dict[object, Floats]) -> "ColumnSketch":
        """From each class's values. Regression has the one key None."""
        if None in columns:
            return cls(Sketch.of(columns[None]), {})
        each = {label: Sketch.of(column) for label, column in columns.items()}
        thin = {
            label: part.thinned(CLASS_POINTS) for label, part in each.items() if len(part.values)
        }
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
