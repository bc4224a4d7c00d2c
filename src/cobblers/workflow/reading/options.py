"""What the user can say about a file that the reader would otherwise work out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class ReadOptions:
    """Each field is a command option of the same name. None leaves the choice to the reader."""

    header: bool | None = None
    encoding: str | None = None
    decimal: Literal["point", "comma"] | None = None
    separator: str | None = None
    sheet: str | None = None
    missing: Sequence[str] = ()
    dates: Literal["dmy", "mdy"] | None = None


DETECT_ALL = ReadOptions()
