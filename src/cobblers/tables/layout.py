"""How each column of a training table was read, so that later files are read the same way."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, Self, get_args

from cobblers.tables.options import DateOrder, DecimalMark

Kind = Literal["number", "category", "time", "text"]


@dataclass(frozen=True)
class Layout:
    """`kinds` lists the columns in the file's order. A "text" column is kept verbatim."""

    kinds: Mapping[str, Kind]
    header: bool = True
    separator: str | None = None
    decimal: DecimalMark | None = None  # None where no number showed a mark
    missing: tuple[str, ...] = ()
    dates: Mapping[str, DateOrder] = field(default_factory=dict)  # by column, where it mattered
    units: Mapping[str, str] = field(default_factory=dict)  # by column, such as "$" or "kg"

    @property
    def names(self) -> list[str]:
        return list(self.kinds)

    @classmethod
    def of_names(cls, names: Sequence[str], kinds: Mapping[str, Kind] | None = None) -> Self:
        """The layout of a table known by its names alone. Columns not in `kinds` are numbers."""
        return cls({name: (kinds or {}).get(name, "number") for name in names})

    def to_json(self) -> dict[str, Any]:
        # Pairs, because a JSON object need not keep its order.
        kinds = [[name, kind] for name, kind in self.kinds.items()]
        return asdict(self) | {"kinds": kinds, "missing": list(self.missing)}

    @classmethod
    def from_json(cls, stored: Any) -> Self:
        """Undo `to_json`, or raise a `ValueError`."""
        match stored:
            case {
                "kinds": list(kinds),
                "header": bool(header),
                "separator": None | str() as separator,
                "decimal": None | "point" | "comma" as decimal,
                "missing": list(missing),
                "dates": dict(dates),
                "units": dict(units),
            } if (
                all(map(_is_name_and_kind, kinds))
                and 0 < len(kinds) == len(dict(kinds))
                and all(order in get_args(DateOrder) for order in dates.values())
                and all(isinstance(word, str) for word in [*missing, *units.values()])
            ):
                return cls(dict(kinds), header, separator, decimal, tuple(missing), dates, units)
        raise ValueError("The record of how the columns were read is damaged.")


def _is_name_and_kind(stored: Any) -> bool:
    match stored:
        case [str(), str(kind)]:
            return kind in get_args(Kind)
    return False
