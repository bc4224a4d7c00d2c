"""How the values of one column become floats, and how a threshold reads in the user's terms."""

import datetime as dt
import math
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from itertools import filterfalse
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cobblers.base.caches import FieldsOnly
from cobblers.columns.containers import EXACT_INTEGER_LIMIT
from cobblers.columns.values import (
    Categories,
    Column,
    ColumnError,
    Kind,
    Quantities,
    as_categories,
    as_quantities,
    is_missing,
    kind_of,
    kinds_in,
)

_NUMBERS = {float, int, bool, np.float64, np.float32, np.int64, np.int32, np.bool_}
_SECONDS_PER_DAY = 86_400
# An unseen value stays this far from its neighbours' ranks, so it never rounds onto one.
_RANK_MARGIN = 2.0**-16


@dataclass(frozen=True, eq=False)
class Coding(FieldsOnly):
    """The rule for one column, as plain data.

    With `levels`, a value's code is its position there. With `ranked`, the sorted training values
    that float64 would merge, it is its rank. Otherwise a number is itself and a time is a count
    of seconds. The kind "nothing" marks a column that had no values at all. Text without levels is
    free text, which is NaN in a matrix.

    Levels are those that occur, sorted, unless they are `ordered`. Then they are all that the dtype
    declares, in its order, and models treat the code as a number.
    """

    kind: Kind = "numbers"
    levels: tuple[Any, ...] = ()
    ranked: NDArray[Any] | None = None
    ticks_per_second: int = 1
    time_zone: str | None = None
    ordered: bool = False

    @classmethod
    def learn(cls, column: Column) -> "Coding":
        """Choose the rule for a training column. Plain numbers all share `PLAIN`."""
        if isinstance(column, Categories):
            levels = tuple(column.present())
            if not levels:
                return EMPTY
            if column.ordered:
                levels = tuple(filterfalse(is_missing, dict.fromkeys(column.levels)))
            return cls(kind_of(levels[0]), levels, ordered=column.ordered)
        if column.kind == "numbers" and column.values.dtype.kind in "bf":
            return PLAIN
        present = column.present()
        if not len(present):
            return EMPTY
        ranked = _values_to_rank(replace(column, values=present, missing=None))
        if ranked is None and column.kind == "numbers":
            return PLAIN
        return cls(column.kind, (), ranked, column.ticks_per_second, column.time_zone)

    @property
    def n_levels(self) -> int:
        """The number of levels that have no order; 0 for a column that is used as a number."""
        return 0 if self.ordered else len(self.levels)

    @property
    def is_free_text(self) -> bool:
        return self.kind == "text" and not self.levels

    def encode(self, column: Column) -> NDArray[np.float64]:
        """Apply the rule. Missing values and unseen levels become NaN."""
        if self.levels:
            categories = as_categories(column)
            expected = kinds_in(self.levels)
            # Levels that no row uses, and NaN, may be of any kind; so look closer before refusing.
            if not kinds_in(categories.levels) <= expected:
                _refuse_other_kinds(categories, expected)
            return categories.recode(self.levels, np.nan, np.float64)
        quantities = as_quantities(column)
        expected_kind = "numbers" if self.kind == "nothing" else self.kind
        if quantities is not None and quantities.kind == expected_kind:
            return quantities.to_floats() if self.ranked is None else self._rank(quantities)
        categories = as_categories(column)
        if self.kind != "nothing":
            _refuse_other_kinds(categories, {self.kind})
        return np.full(len(categories.codes), np.nan)

    def encode_simple(self, value: Any) -> float | None:
        """The code of one plain number or known level; None for whatever needs a closer look."""
        if value is None or (type(value) is float and math.isnan(value)):
            return math.nan
        if self.levels:
            return self._text_codes.get(value) if type(value) is str else None
        return (
            float(value)
            if self.kind == "numbers" and self.ranked is None and type(value) in _NUMBERS
            else None
        )

    @cached_property
    def _text_codes(self) -> dict[str, int]:
        return {level: code for code, level in enumerate(self.levels) if type(level) is str}

    def _rank(self, column: Quantities) -> NDArray[np.float64]:
        assert self.ranked is not None
        ranks = np.array(column.to_floats())
        finite = np.isfinite(ranks)
        known, values = self.ranked, column.values[finite]
        if values.dtype != known.dtype or column.ticks_per_second != self.ticks_per_second:
            # Python's integers compare exactly where no NumPy type holds both sides.
            known = known.astype(object) * column.ticks_per_second
            values = values.astype(object) * self.ticks_per_second
        ranks[finite] = _interpolate_ranks(known, values)
        return ranks

    def format_threshold(self, threshold: float, decimals: int) -> str:
        """Write a threshold on the coded column as a value of the user's column."""
        if self.ordered and 0 <= threshold < len(self.levels):
            return str(self.levels[math.floor(threshold)])
        if not math.isfinite(threshold) or self.levels or self.kind == "nothing":
            return _format_number(threshold, decimals)
        if self.ranked is not None:
            ticks = _value_at_rank(self.ranked, threshold)
            if self.kind == "numbers":
                return str(ticks)
            digits = len(str(self.ticks_per_second)) - 1
        elif self.kind == "numbers":
            return _format_number(threshold, decimals)
        else:
            # Show no more digits of a second than the float holds.
            digits = min(9, max(0, -math.ceil(math.log10(math.ulp(abs(threshold) + 1)))))
            ticks = round(Fraction(threshold) * 10**digits)
        return self._format_time(ticks, digits)

    def _format_time(self, ticks: int, digits: int) -> str:
        is_duration = self.kind == "durations"
        seconds, part = divmod(abs(ticks) if is_duration else ticks, 10**digits)
        fraction = f".{part:0{digits}d}".rstrip("0") if part else ""
        if is_duration:
            return f"{'-' if ticks < 0 else ''}{dt.timedelta(seconds=seconds)}{fraction}"
        text = str(np.datetime64(seconds, "s")).replace("T", " ") + fraction
        if self.time_zone is not None:
            return f"{text} UTC"
        return text if part or seconds % _SECONDS_PER_DAY else text.split()[0]


PLAIN = Coding()
EMPTY = Coding("nothing")
FREE_TEXT = Coding("text")


def _values_to_rank(column: Quantities) -> NDArray[Any] | None:
    """Return the sorted distinct values if two of them would become the same float."""
    largest = max(-int(column.values.min()), int(column.values.max()))
    if largest < EXACT_INTEGER_LIMIT // 4:  # with room for the rounding of ticks to seconds
        return None
    ordered = np.sort(column.values)
    distinct = ordered[np.append(True, ordered[1:] != ordered[:-1])]
    floats = replace(column, values=distinct).to_floats()
    return distinct if (floats[1:] == floats[:-1]).any() else None


def _interpolate_ranks(known: NDArray[Any], values: NDArray[Any]) -> NDArray[np.float64]:
    below = np.searchsorted(known, values, side="right") - 1
    ranks = np.where(known[below] == values, below, below + 0.5)
    between = (ranks != below) & (below >= 0) & (below < len(known) - 1)
    lower = below[between]
    offset, gap = values[between] - known[lower], known[lower + 1] - known[lower]
    if known.dtype == np.int64:  # a difference may wrap around, but is never truly negative
        offset, gap = offset.view(np.uint64), gap.view(np.uint64)
    ranks[between] = lower + np.clip(offset / gap, _RANK_MARGIN, 1 - _RANK_MARGIN)
    return ranks


def _value_at_rank(known: NDArray[Any], rank: float) -> int:
    """Return the largest integer whose rank is at most `rank`."""
    lower = min(max(math.floor(rank), 0), len(known) - 2)
    low, high = int(known[lower]), int(known[lower + 1])
    return low + math.floor((Fraction(rank) - lower) * (high - low))


def _format_number(number: float, decimals: int) -> str:
    if EXACT_INTEGER_LIMIT // 2 <= abs(number) <= 2**64:
        return str(int(number))
    if abs(number) > 2**64 or 0 < abs(number) < 10.0 ** (1 - max(decimals, 1)):
        # Fixed decimals would show a single digit of a small number, or none.
        return f"{number:.{max(decimals, 2)}g}"
    return f"{number:.{decimals}f}"


def _refuse_other_kinds(column: Categories, expected: set[Kind]) -> None:
    for value in column.present():
        if (kind := kind_of(value)) not in expected:
            raise ColumnError(
                f"held {' and '.join(sorted(expected))} at fit, but now holds {kind}: {value!r}."
            )
