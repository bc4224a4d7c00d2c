"""One column in a form that no longer depends on the library it came from."""

import datetime as dt
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cache
from itertools import count
from numbers import Complex, Real
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from cobblers.columns.containers import EXACT_INTEGER_LIMIT

Kind = Literal["numbers", "datetimes", "durations", "text", "bytes", "objects", "nothing"]

_TICKS_PER_SECOND = {
    unit: 1000**power for power, unit in enumerate(["s", "ms", "us", "ns", "ps", "fs", "as"])
}
_TIMES: set[Kind] = {"datetimes", "durations"}
_COMPLEX_MESSAGE = "holds complex numbers. Complex data not supported."


class ColumnError(ValueError):
    """A fault in a column. `naming` puts the column's name in front of the message."""


class ValueTypeError(ColumnError, TypeError):
    """A value of an unusable type, for which scikit-learn's callers expect a TypeError."""


@contextmanager
def naming(subject: str) -> Iterator[None]:
    """Start the message of any ColumnError raised inside with the name of the column."""
    try:
        yield
    except ColumnError as error:
        error.args = (f"{subject} {error}",)
        raise


@dataclass(frozen=True)
class Quantities:
    """Ordered values, exactly as given. Times are integer ticks, datetimes since 1970 in UTC."""

    values: NDArray[Any]
    # Rows whose entry in `values` is a placeholder. Floats may also be NaN themselves.
    missing: NDArray[np.bool_] | None = None
    kind: Kind = "numbers"
    ticks_per_second: int = 1
    time_zone: str | None = None

    def present(self) -> NDArray[Any]:
        """Return the values that are not missing."""
        values = self.values if self.missing is None else self.values[~self.missing]
        return values[values == values] if values.dtype.kind in "fO" else values

    def take(self, rows: NDArray[Any]) -> "Quantities":
        """Pick rows, where -1 makes a missing row."""
        missing = np.zeros(len(self.values), bool) if self.missing is None else self.missing
        values = np.append(self.values, np.zeros(1, self.values.dtype))
        return replace(self, values=values[rows], missing=np.append(missing, True)[rows])

    def to_floats(self) -> NDArray[np.float64]:
        """Round to float64, with times in seconds whatever their unit and NaN where missing."""
        if self.ticks_per_second == 1:
            try:
                with np.errstate(over="ignore"):
                    floats = self.values.astype(np.float64, copy=False)
            except OverflowError as error:
                raise ColumnError("holds an integer too large for float64.") from error
        else:
            # Splitting off whole seconds gives one instant the same float in every unit.
            seconds, ticks = np.divmod(self.values, self.ticks_per_second)
            floats = seconds + ticks / self.ticks_per_second
        return floats if self.missing is None else np.where(self.missing, np.nan, floats)


@dataclass(frozen=True)
class Categories:
    """Codes into `levels`, -1 where missing. Levels may be unused, repeated or missing values."""

    codes: NDArray[Any]
    levels: Sequence[Any]
    ordered: bool = False  # the dtype declares that the levels ascend

    def present(self) -> list[Any]:
        """Return the distinct values that occur, sorted the same way for every library."""
        used = np.zeros(len(self.levels) + 1, dtype=bool)
        used[self.codes.astype(np.intp, copy=False)] = True  # three times as fast as narrow codes
        levels = (self.levels[code] for code in np.flatnonzero(used[:-1]).tolist())
        distinct = {level for level in levels if type(level) is str or not is_missing(level)}
        try:
            return sorted(distinct)
        except TypeError:
            return sorted(distinct, key=lambda level: (kind_of(level), str(level)))

    def take(self, rows: NDArray[Any]) -> "Categories":
        """Pick rows, where -1 makes a missing row."""
        return replace(self, codes=np.append(self.codes, -1)[rows])

    def recode(self, levels: Sequence[Any], other: float, dtype: type[Any]) -> NDArray[Any]:
        """Give each row the position of its value in `levels`, or else `other`."""
        position = dict(zip(levels, count()))
        lookup = [position.get(level, other) for level in self.levels]
        return np.array([*lookup, other], dtype=dtype).take(self.codes)


Column = Quantities | Categories


def kind_of(value: object) -> Kind:
    """Say what sort of value this is."""
    value_type: type = type(value)
    return _kind_of_type(value_type)


@cache
def _kind_of_type(value_type: type) -> Kind:
    if value_type.__name__ in ("NoneType", "NAType", "NaTType"):
        return "nothing"
    # Durations come before numbers because NumPy's count as integers.
    kinds: dict[Kind, tuple[type, ...]] = {
        "text": (str,),
        "bytes": (bytes,),
        "datetimes": (dt.date, np.datetime64),
        "durations": (dt.timedelta, dt.time, np.timedelta64),
        "numbers": (Real, Decimal, np.bool_),
    }
    return next((kind for kind, types in kinds.items() if issubclass(value_type, types)), "objects")


def kinds_in(values: Sequence[Any]) -> set[Kind]:
    """Say what sorts of value a sequence holds."""
    return {_kind_of_type(value_type) for value_type in set(map(type, values))} - {"nothing"}


def is_missing(value: Any) -> bool:
    """Tell None, NaN, NaT and pandas' NA from real values."""
    return kind_of(value) == "nothing" or bool(value != value)


def read_array(array: NDArray[Any]) -> Column:
    """Read a 1-D NumPy array of any dtype."""
    if isinstance(array, np.ma.MaskedArray):
        missing = np.ma.getmaskarray(array)
        positions = np.where(missing, -1, np.cumsum(~missing) - 1)
        return read_array(array.data[~missing]).take(positions)
    kind = array.dtype.kind
    if kind in "biuf":
        return Quantities(array)
    if kind in "Mm":
        return read_times(array)
    if kind == "c":
        raise ColumnError(_COMPLEX_MESSAGE)
    return read_objects(array.tolist())


def read_times(array: NDArray[Any], time_zone: object = None) -> Quantities:
    """Read a datetime64 or timedelta64 array. `time_zone` is for display alone."""
    unit = np.datetime_data(array.dtype)[0]
    unit = unit if unit in _TICKS_PER_SECOND else "s"
    return Quantities(
        array.astype(f"{array.dtype.kind}8[{unit}]", copy=False).view(np.int64),
        np.isnat(array),
        "datetimes" if array.dtype.kind == "M" else "durations",
        _TICKS_PER_SECOND[unit],
        None if time_zone is None else str(time_zone),
    )


def read_objects(values: Sequence[Any]) -> Column:
    """Read Python objects: quantities if all are of one ordered kind, else categories."""
    if values and isinstance(values[0], str):
        # A column with text is categorical, so only its few levels need a look at their types.
        with suppress(TypeError):  # an unhashable value, or one refused below
            column = _factorize(values)
            _refuse_unusable(set(map(type, column.levels)))
            return column
    types = set(map(type, values))
    _refuse_unusable(types)
    if types <= {float, type(None)}:
        return Quantities(np.array(values, dtype=np.float64))
    column = _factorize(values)
    return as_quantities(column) or column


def _refuse_unusable(types: set[type]) -> None:
    for value_type in types:
        # The intervals of `pd.cut` are levels, also where they have lost their category dtype.
        if _kind_of_type(value_type) == "objects" and value_type.__name__ != "Interval":
            if issubclass(value_type, Complex):
                raise ColumnError(_COMPLEX_MESSAGE)
            raise ValueTypeError(
                f"holds a {value_type.__name__}, but each argument must be a string, a time "
                "or a number."
            )


def _factorize(values: Sequence[Any]) -> Categories:
    # A dictionary that numbers its own new keys keeps the loop over rows in C.
    code_of: dict[Any, int] = defaultdict(count().__next__)
    codes = np.fromiter(map(code_of.__getitem__, values), dtype=np.intp, count=len(values))
    return Categories(codes, list(code_of))


def as_quantities(column: Column) -> Quantities | None:
    """View a column as ordered values; None if it holds text or mixes kinds."""
    if isinstance(column, Quantities):
        return column
    levels = column.present()
    kinds = kinds_in(levels)
    if kinds <= {"numbers"}:
        distinct = Quantities(_exact_numbers(levels))
    elif kinds in ({"datetimes"}, {"durations"}):
        distinct = read_times(
            np.array([_numpy_time(level) for level in levels]), getattr(levels[0], "tzinfo", None)
        )
    else:
        return None
    return distinct.take(column.recode(levels, -1, np.intp))


def parse_numbers(column: Column) -> Column:
    """Read a column whose every text is a number as numbers, as NumPy would."""
    if isinstance(column, Quantities) or "text" not in kinds_in(column.levels):
        return column
    try:
        levels = [
            _parse_number(level) if isinstance(level, str) else level for level in column.levels
        ]
    except ValueError:
        return column
    return as_quantities(Categories(column.codes, levels)) or column


def _parse_number(text: str) -> float:
    return int(text) if text.isdecimal() else float(text.strip() or "nan")


def as_categories(column: Column) -> Categories:
    """View a column as codes into its distinct values."""
    if isinstance(column, Categories):
        return column
    values = column.values
    if values.dtype.kind in "biu" and len(values) and 0 <= values.min() <= values.max() < 256:
        levels, codes = np.arange(int(values.max()) + 1), values.astype(np.intp, copy=False)
    else:
        levels = np.unique(values)
        codes = np.searchsorted(levels, values)
    if column.kind != "numbers":
        unit = {ticks: unit for unit, ticks in _TICKS_PER_SECOND.items()}[column.ticks_per_second]
        levels = levels.astype(f"{'M' if column.kind == 'datetimes' else 'm'}8[{unit}]")
    if column.missing is not None:
        codes = np.where(column.missing, -1, codes)
    return Categories(codes, levels.tolist() if column.kind == "numbers" else list(levels))


def declared_categories(codes: NDArray[Any], levels: Sequence[Any], ordered: bool) -> Categories:
    """Read a category dtype. Times among its levels take one form, so that they match by value."""
    if kinds_in(levels) & _TIMES:
        levels = [_numpy_time(level) if kind_of(level) in _TIMES else level for level in levels]
    return Categories(codes, levels, ordered)


def _exact_numbers(ascending: Sequence[Any]) -> NDArray[Any]:
    """Store sorted numbers as floats, unless they are integers that floats would round."""
    limit = EXACT_INTEGER_LIMIT
    is_wide = len(ascending) > 0 and (ascending[0] <= -limit or ascending[-1] >= limit)
    if not is_wide or not all(abs(n) != np.inf and n == int(n) for n in ascending):
        return np.array(ascending, dtype=np.float64)
    integers = [int(number) for number in ascending]
    for dtype in (np.int64, np.uint64):
        if np.iinfo(dtype).min <= integers[0] and integers[-1] <= np.iinfo(dtype).max:
            return np.array(integers, dtype=dtype)
    return np.array(integers, dtype=object)


def _numpy_time(value: Any) -> Any:
    if hasattr(value, "to_numpy"):  # pandas' scalars, which may hold nanoseconds
        return value.to_numpy()
    if isinstance(value, dt.time):
        value = dt.datetime.combine(dt.date.min, value.replace(tzinfo=None)) - dt.datetime.min
    if isinstance(value, dt.datetime) and value.tzinfo is not None:
        value = value.astimezone(dt.UTC).replace(tzinfo=None)
    return np.timedelta64(value) if kind_of(value) == "durations" else np.datetime64(value)
