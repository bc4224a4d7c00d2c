"""How each column of a training table was read, so that later files are read the same way."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self, get_args

Kind = Literal["number", "category", "time", "text"]

DECIMAL_MARKS = {"point": ".", "comma": ","}


@dataclass(frozen=True)
class Layout:
    """`kinds` lists the columns in the file's order. A "text" column is kept verbatim."""

    kinds: Mapping[str, Kind]
    header: bool = True
    decimal: str | None = None  # None where no number showed a mark
    dates: str | None = None  # None where no date showed the order of day and month
    missing: tuple[str, ...] = ()

    @property
    def names(self) -> list[str]:
        return list(self.kinds)

    @classmethod
    def of_names(cls, names: Sequence[str], kinds: Mapping[str, Kind] | None = None) -> Self:
        """The layout of a table known by its names alone. Columns not in `kinds` are numbers."""
        return cls({name: (kinds or {}).get(name, "number") for name in names})

    def to_json(self) -> dict[str, Any]:
        return {
            "columns": [[name, kind] for name, kind in self.kinds.items()],
            "header": self.header,
            "decimal": self.decimal,
            "dates": self.dates,
            "missing": list(self.missing),
        }

    @classmethod
    def from_json(cls, stored: Any) -> Self:
        """Undo `to_json`, or raise a `ValueError`."""
        match stored:
            case {
                "columns": list(columns),
                "header": bool(header),
                "decimal": None | "point" | "comma" as decimal,
                "dates": None | "dmy" | "mdy" as dates,
                "missing": list(missing),
            } if (
                all(map(_is_column, columns))
                and 0 < len(columns) == len(dict(columns))
                and all(isinstance(word, str) for word in missing)
            ):
                return cls(dict(columns), header, decimal, dates, tuple(missing))
        raise ValueError("The record of how the columns were read is damaged.")


def _is_column(stored: Any) -> bool:
    match stored:
        case [str(), str(kind)]:
            return kind in get_args(Kind)
    return False
