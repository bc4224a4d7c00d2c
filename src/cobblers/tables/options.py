"""What the user can say about a file that the reader would otherwise work out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from cobblers.base.errors import InputError

DecimalMark = Literal["point", "comma"]
DateOrder = Literal["dmy", "mdy"]


@dataclass(frozen=True)
class ReadOptions:
    """Each field is a command option of the same name. None leaves the choice to the reader."""

    header: bool | None = None
    encoding: str | None = None
    decimal: DecimalMark | None = None
    separator: str | None = None
    sheet: str | None = None
    missing: Sequence[str] = ()
    dates: DateOrder | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, *get_args(DecimalMark)):
            raise InputError("--decimal must be point or comma.")
        if self.dates not in (None, *get_args(DateOrder)):
            raise InputError("--dates must be dmy or mdy.")
        if isinstance(self.missing, str):
            object.__setattr__(self, "missing", (self.missing,))


DETECT_ALL = ReadOptions()
