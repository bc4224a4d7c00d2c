"""Text for a terminal: escaping, numbers and aligned tables."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from numbers import Integral, Real
from typing import Any

# Control characters, line separators, and the marks that reorder what is shown.
_ACTIVE_CHARACTERS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def escape_controls(text: str) -> str:
    """The text with what a terminal would act on spelled out. Joiners and the like stay."""
    return _ACTIVE_CHARACTERS.sub(lambda match: ascii(match[0])[1:-1], text)


def plain(value: Any) -> str:
    """The user's text with line breaks and terminal codes escaped."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(value))


def format_table(header: Sequence[Any], rows: Iterable[Sequence[Any]]) -> str:
    """The first column is aligned left and the others right. Floats get four digits."""
    lines = [[_cell(value) for value in row] for row in (header, *rows)]
    widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]

    def padded(place: int, text: str) -> str:
        padding = " " * (widths[place] - _width(text))
        return padding + text if place else text + padding

    return "\n".join("  ".join(map(padded, range(len(line)), line)).rstrip() for line in lines)


def _cell(value: Any) -> str:
    if not isinstance(value, Real) or isinstance(value, Integral):
        return plain(value)
    return format_number(float(value))


def format_number(number: float, digits: int = 4) -> str:
    if 10**digits <= abs(number) + 0.5 < 1e10:  # such as an error in a price
        return f"{number:.0f}"
    return f"{number:.{digits}{'f' if 0.01 <= abs(number) < 100 or number == 0 else 'g'}}"


def _width(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text)
