"""Summarise the training columns, and say which columns of new rows are far from that.

Each sign of drift is a share of rows, so counts add up over batches. Sizes are compared by ratio,
as a change of units would alter them, so that a year or a timestamp may move on.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from cobblers.base.errors import quoted
from cobblers.tables import Layout

_FEWEST_ROWS = 10
_MARGIN = 1.5  # beyond the first and the last decile of the sizes
_RARE = 0.05
_LEAST_LOG_LIKELIHOOD_RATIO = 20  # which chance reaches less than once in 10^9 tests
_MOST_ROWS_FOR_QUANTILES = 100_000


class Counts(NamedTuple):
    """Of a column's cells. A zero is neither small nor large, since it is zero in any unit."""

    rows: int = 0
    missing: int = 0
    zero: int = 0
    negative: int = 0
    small: int = 0
    large: int = 0

    @classmethod
    def of(cls, column: pl.Series, sizes: tuple[float, ...]) -> Self:
        if not sizes:
            return cls(len(column), column.null_count())
        values = column.drop_nulls().to_numpy()
        size = np.abs(values)
        zero, negative, small, large = (
            int(np.count_nonzero(cells))
            for cells in (size == 0, values < 0, size < sizes[0], size > sizes[2])
        )
        return cls(len(column), column.null_count(), zero, negative, small - zero, large)

    @property
    def present(self) -> int:
        return self.rows - self.missing

    @property
    def nonzero(self) -> int:
        return self.present - self.zero


class ColumnProfile(NamedTuple):
    counts: Counts
    sizes: tuple[float, ...]  # the least usual, the median and the greatest usual; only of numbers


@dataclass(frozen=True)
class Profile:
    """A few counts and rounded quantiles for each training column."""

    columns: Mapping[str, ColumnProfile] = field(default_factory=dict)

    @classmethod
    def of(cls, features: pl.DataFrame, layout: Layout) -> Self:
        columns = {}
        for column in features:
            is_quantity = layout.readings[column.name].kind in ("number", "duration")
            sizes = _usual_sizes(column) if is_quantity and column.dtype.is_numeric() else ()
            columns[column.name] = ColumnProfile(Counts.of(column, sizes), sizes)
        return cls(columns)

    def to_json(self) -> dict[str, Any]:
        return {name: [list(counts), list(sizes)] for name, (counts, sizes) in self.columns.items()}

    @classmethod
    def from_json(cls, stored: Any) -> Self:
        """Undo `to_json`, or raise a `ValueError`."""
        if not isinstance(stored, dict) or not all(map(_is_valid, stored.values())):
            raise ValueError("The summary of the training columns is damaged.")
        return cls({name: ColumnProfile(Counts(*c), tuple(s)) for name, (c, s) in stored.items()})


class DriftCounter:
    """Counts the batches of one table."""

    def __init__(self, profile: Profile) -> None:
        self._profile, self._counts = profile, dict[str, Counts]()

    def add(self, batch: pl.DataFrame) -> None:
        if batch.height < _FEWEST_ROWS and not self._counts:
            return
        for column in batch:
            if trained := self._profile.columns.get(name := column.name):
                new = Counts.of(column, trained.sizes if column.dtype.is_numeric() else ())
                so_far = self._counts.get(name, Counts())
                self._counts[name] = Counts(*map(sum, zip(so_far, new, strict=True)))

    def notes(self) -> Iterator[str]:
        for name, counts in self._counts.items():
            if change := _describe_change(self._profile.columns[name], counts):
                yield f"{quoted(name)} has drifted: {change}"


def _usual_sizes(column: pl.Series) -> tuple[float, ...]:
    size = np.abs(column.drop_nulls().cast(pl.Float64).to_numpy())
    size = size[size > 0]
    if not len(size):
        return ()
    sample = size[:: len(size) // _MOST_ROWS_FOR_QUANTILES + 1]
    least, low, median, high, most = np.quantile(sample, [0.01, 0.1, 0.5, 0.9, 0.99]).tolist()
    sizes = min(least, low / _MARGIN), median, max(most, high * _MARGIN)
    rounded = tuple(float(f"{size:.3g}") for size in sizes)
    return rounded if _are_sizes(rounded) else ()


def _describe_change(trained: ColumnProfile, new: Counts) -> str | None:
    old = trained.counts
    has_lost_half = 2 * new.present * old.rows < old.present * new.rows
    if has_lost_half and _differ(old.missing, old.rows, new.missing, new.rows):
        return (
            f"it is missing in {new.missing:,} of {new.rows:,} rows, against "
            f"{old.missing / old.rows:.0%} in training."
        )
    if not trained.sizes:
        return None
    least, median, most = (f"{size:,.15g}" for size in trained.sizes)
    units = f"where training had a median size of {median}. Check its units."
    rarely = "which was rare in training."
    signs = {
        f"zero, {rarely}": (old.zero, old.present, new.zero, new.present),
        f"over {most} in size, {units}": (old.large, old.nonzero, new.large, new.nonzero),
        f"under {least} in size, {units}": (old.small, old.nonzero, new.small, new.nonzero),
        f"negative, {rarely}": (old.negative, old.nonzero, new.negative, new.nonzero),
    }
    for what, (before, n_before, now, n_now) in signs.items():
        is_now_usual = before <= _RARE * n_before and 2 * now > n_now >= _FEWEST_ROWS
        if is_now_usual and _differ(before, n_before, now, n_now):
            return f"{now:,} of {new.present:,} values are {what}"
    return None


def _differ(before: int, n_before: int, now: int, n_now: int) -> bool:
    """The likelihood-ratio test of two shares."""
    apart = _log_likelihood(before, n_before) + _log_likelihood(now, n_now)
    return apart - _log_likelihood(before + now, n_before + n_now) > _LEAST_LOG_LIKELIHOOD_RATIO


def _log_likelihood(count: int, total: int) -> float:
    return sum(part * math.log(part / total) for part in (count, total - count) if part)


def _are_sizes(sizes: Any) -> bool:
    return all(isinstance(size, float) and 0 < size < math.inf for size in sizes)


def _is_valid(stored: Any) -> bool:
    match stored:
        case [list(numbers), [] | [_, _, _] as sizes] if len(numbers) == len(Counts._fields):
            if all(type(n) is int and 0 <= n < 2**63 for n in numbers) and _are_sizes(sizes):
                counts = Counts(*numbers)
                return max(counts.negative, counts.small, counts.large) <= counts.nonzero
    return False
