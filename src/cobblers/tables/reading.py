"""How one column's cells become values. It is decided at fit, and saved with the model."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from functools import cached_property
from typing import Any, Literal, Self, get_args

import polars as pl

from cobblers.tables.options import DateOrder, DecimalMark
from cobblers.tables.values.cells import MISSING, normalise, trim
from cobblers.tables.values.numbers import LARGEST_EXACT

Kind = Literal["number", "duration", "time", "category", "text"]
LevelType = Literal["text", "integer", "float", "boolean"]

# Text that no tidying changes, and that is neither a number nor a truth value.
_PLAIN_WORDS = re.compile(r"(?!(?i:true|false)$)[A-Za-z]([ -~]*[!-~])?")


@dataclass(frozen=True)
class Reading:
    """Each kind uses some of the fields. A "text" column is kept verbatim."""

    kind: Kind = "number"

    decimal: DecimalMark | None = None  # None if no cell had a mark
    unit: str | None = None  # such as "$", "%" or "kg"
    abbreviated: bool = False  # 1.5K is 1500, and likewise with M and B
    span: tuple[float, ...] = ()  # the least and the greatest number, to resolve ambiguous cells

    minutes_first: bool = False  # the duration 12:30 is minutes and seconds, not hours and minutes

    date_order: DateOrder | None = None  # None if no date depended on it
    first_year: int = 1970  # a year of two digits lies in the century that starts here

    levels: tuple[str, ...] = ()  # as written; empty if nearly every cell is different
    spellings: Mapping[str, str] = field(default_factory=dict)  # other cells that mean a level
    null_level: str | None = None  # the level that a missing value stands for
    ordered: bool = False  # the levels have a declared order
    numeric_codes: bool = False  # any way to write a level's number means that level
    level_type: LevelType = "text"  # in which a class is given back

    @cached_property
    def level_of(self) -> dict[str, str]:
        """The level that each cell of the training rows means."""
        return {level: level for level in self.levels} | dict(self.spellings)

    def is_plainly_unseen(self, cell: Any, missing: Sequence[str]) -> bool:
        """Whether a cell surely means no level and is read as it is. It spares a slow search."""
        return (
            type(cell) is str
            and _PLAIN_WORDS.fullmatch(cell) is not None
            and not (cell in self.level_of or cell in self._tidy_levels or cell in MISSING)
            and all(word.isascii() and cell not in word for word in missing)
        )

    @cached_property
    def _tidy_levels(self) -> set[str]:
        return set(normalise(trim(pl.Series(self.levels, dtype=pl.String))))

    @cached_property
    def has_long_numbers(self) -> bool:
        """Whether the training rows had whole numbers of which a float may lose digits."""
        return any(abs(end) >= LARGEST_EXACT for end in self.span)

    def is_plausible(self, number: float) -> bool:
        """Whether a number is of a size that the training rows had, within a factor of two."""
        least, greatest = self.span
        return min(least / 2, 2 * least) <= number <= max(greatest / 2, 2 * greatest)

    def to_json(self) -> dict[str, Any]:
        """The fields that are not at their defaults."""
        defaults = asdict(Reading())
        values = {entry.name: getattr(self, entry.name) for entry in fields(self)}
        return {
            name: list(value) if isinstance(value, tuple) else value
            for name, value in values.items()
            if value != defaults[name]
        }

    @classmethod
    def from_json(cls, stored: Any) -> Self:
        """Undo `to_json`, or raise a `ValueError`."""
        if not isinstance(stored, dict) or not all(_is_valid(*item) for item in stored.items()):
            raise ValueError(DAMAGED)
        tuples: dict[str, Any] = {name: tuple(stored.get(name, ())) for name in ("levels", "span")}
        return cls(**stored | tuples)


DAMAGED = "The record of how the columns were read is damaged."
_CHOICES = {
    "kind": Kind,
    "decimal": DecimalMark,
    "date_order": DateOrder,
    "level_type": LevelType,
}


def _is_valid(name: str, value: Any) -> bool:
    match name, value:
        case _, str() if name in _CHOICES:
            return value in get_args(_CHOICES[name])
        case "levels", list():
            return all(isinstance(level, str) for level in value) and len(set(value)) == len(value)
        case "spellings", dict():
            return all(isinstance(level, str) for level in value.values())
        case "first_year", int():
            return -100 < value < 10_000
        case (
            ("unit" | "null_level", str())
            | ("span", [float(), float()])
            | ("abbreviated" | "minutes_first" | "ordered" | "numeric_codes", bool())
        ):
            return True
    return False
