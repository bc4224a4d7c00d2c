"""How a training table was read, so that later rows are read the same way."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from cobblers.tables.options import DecimalMark
from cobblers.tables.reading import DAMAGED, Kind, Reading


@dataclass(frozen=True)
class Layout:
    """`readings` lists the columns in the file's order."""

    readings: Mapping[str, Reading]
    header: bool = True
    separator: str | None = None
    decimal: DecimalMark | None = None  # the mark that all columns agreed on, if there was one
    missing: tuple[str, ...] = ()  # the user's further spellings of "no value"

    @property
    def names(self) -> list[str]:
        return list(self.readings)

    @classmethod
    def of_names(cls, names: Sequence[str], kinds: Mapping[str, Kind] | None = None) -> Self:
        """The layout of a table known by its names alone. Columns not in `kinds` are numbers."""
        return cls({name: Reading((kinds or {}).get(name, "number")) for name in names})

    def with_readings(self, readings: Mapping[str, Reading]) -> Self:
        return replace(self, readings={**self.readings, **readings})

    def with_levels(self, levels: Mapping[str, Collection[str]]) -> Self:
        """Give a model's levels to the categories that have none recorded."""
        return self.with_readings(
            {
                name: replace(reading, levels=tuple(sorted(levels[name])))
                for name, reading in self.readings.items()
                if reading.kind == "category" and not reading.levels and name in levels
            }
        )

    def only_for(self, used: Collection[str]) -> Self:
        """Forget the cells of other columns, such as people's names, which no model needs."""
        unused = (name for name in self.readings if name not in used)
        return self.with_readings(
            {
                name: replace(
                    self.readings[name],
                    levels=(),
                    spellings={},
                    ordered=False,
                    null_level=None,
                    span=(),
                )
                for name in unused
            }
        )

    def to_json(self) -> dict[str, Any]:
        return {
            # Pairs, because a JSON object need not keep its order.
            "columns": [[name, reading.to_json()] for name, reading in self.readings.items()],
            "header": self.header,
            "separator": self.separator,
            "decimal": self.decimal,
            "missing": list(self.missing),
        }

    @classmethod
    def from_json(cls, stored: Any) -> Self:
        """Undo `to_json`, or raise a `ValueError`."""
        match _from_format_1(stored):
            case {
                "columns": list(columns),
                "header": bool(header),
                "separator": None | str() as separator,
                "decimal": None | "point" | "comma" as decimal,
                "missing": list(missing),
            } if _are_named_pairs(columns) and all(isinstance(word, str) for word in missing):
                readings = {name: Reading.from_json(reading) for name, reading in columns}
                return cls(readings, header, separator, decimal, tuple(missing))
        raise ValueError(DAMAGED)


def _from_format_1(stored: Any) -> Any:
    """Convert a record of format 1, which kept the levels only in the estimator."""
    match stored:
        case {"kinds": list(kinds), "dates": dict(dates), "units": dict(units)} if _are_named_pairs(
            kinds
        ):
            columns = []
            for name, kind in kinds:
                reading = {"kind": kind, "numeric_codes": kind == "category"}
                reading |= {"date_order": dates[name]} if name in dates else {}
                reading |= {"unit": units[name]} if name in units else {}
                columns.append([name, reading])
            return stored | {"columns": columns}
    return stored


def _are_named_pairs(pairs: list[Any]) -> bool:
    if not all(isinstance(pair, list) and len(pair) == 2 for pair in pairs):
        return False
    return all(isinstance(name, str) for name, _ in pairs) and 0 < len(pairs) == len(dict(pairs))
