"""What the user can say about a file that the reader would otherwise work out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from cobblers.base.errors import InputError

DecimalMark = Literal["point", "comma"]
DateOrder = Literal["dmy", "mdy"]


@dataclass(frozen=True)
class ReadOptions:
    """Settles what a file leaves in doubt. None leaves the choice to the reader.

    Parameters
    ----------
    header : bool or None
        Whether the first row holds names.
    encoding : str or None
        Such as "cp1252" or "gbk". Only UTF-8, UTF-16 and UTF-32 are recognised without it.
    decimal : "point", "comma" or None
        The decimal mark.
    separator : str or None
        The character between cells.
    sheet : str or None
        The sheet of a workbook.
    missing : list of str
        Further spellings of "no value".
    dates : "dmy", "mdy" or None
        How to read 01/02/2024.
    """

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
