"""Find what separates the cells of a text file."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import dropwhile, islice

from cobblers.base.errors import InputError, quoted
from cobblers.tables.names import name_key

# In order of preference. Commas and spaces come last because they also occur inside values.
SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
ONE_COLUMN = "\x1f"  # a separator that text does not hold

_SPELLED_OUT = {"\\t": "\t"} | {
    word: separator for separator, name in SEPARATORS.items() for word in (name, name[:-1])
}
_RECORDS_TO_COMPARE = 200
_EXCEL_HINT = re.compile(r'"?sep=([!#-~\t])"?[,;\t]*\n', re.IGNORECASE)
_SPACED_DECIMAL_COMMA = re.compile(r"(?<!\S)[-+]?\d+,\d+(?!\S)")
_LONGEST_CELL = 2**26


def records(text: str, separator: str, *, strict: bool = False) -> Iterator[tuple[list[str], int]]:
    """Each row's cells, and the number of the line on which it ends."""
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
    lines: Iterator[str] = io.StringIO(text, newline=None)
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    elif strict:
        # Blanks after a closing quote only pad the cell.
        padding = re.compile(rf'(?<=[^"{re.escape(separator)}\s]") +(?={re.escape(separator)}|$)')
        lines = (padding.sub("", line) if '" ' in line else line for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    return ((record, reader.line_num) for record in reader)


def filled(record: list[str]) -> list[str]:
    return [cell for cell in record if cell.strip()]


def usual_width(sample: list[list[str]]) -> tuple[int, float]:
    """The commonest number of cells in a row, and the share of rows that have it."""
    widths = Counter(len(record) for record in sample if any(map(str.strip, record)))
    if not widths:
        return 0, 0.0
    width = max(widths, key=lambda width: (widths[width], width))
    return width, widths[width] / widths.total()


def named_separator(option: str) -> str:
    separator = _SPELLED_OUT.get(option.lower(), option)
    if len(separator) != 1 or not separator.isascii() or separator in '"\r\n':
        raise InputError(
            f"--separator takes one ASCII character, or tab or space, not {quoted(option)}."
        )
    return separator


def choose_separator(head: str, known_names: Collection[str]) -> str:
    """The separator that splits most rows alike. `known_names` are keys of expected names."""
    if hint := _EXCEL_HINT.match(head):
        return hint[1]
    if name_key(head.lstrip().partition("\n")[0].strip('" ')) in known_names:
        return ONE_COLUMN
    merit = {}
    for separator in filter(head.__contains__, SEPARATORS):
        sample: list[list[str]] = []
        # A quote may seem open only because this is the wrong separator.
        with suppress(csv.Error):
            sample.extend(row for row, _ in islice(records(head, separator), _RECORDS_TO_COMPARE))
        # The lines of a title can outnumber the rows.
        from_first_split = list(dropwhile(_is_prose, sample))
        width, share = usual_width(from_first_split)
        if width > 1 and share >= 0.5:
            merit[separator] = share * len(from_first_split) / len(sample)
    if " " in merit and "," in merit and "," not in _SPACED_DECIMAL_COMMA.sub("", head):
        del merit[","]
    # Text with spaces can line up by chance, so spaces count only where nothing else does.
    return max(
        merit,
        key=lambda found: (found != " " and merit[found] >= 0.5, merit[found]),
        default=ONE_COLUMN,
    )


def _is_prose(record: list[str]) -> bool:
    return len(record) < 2 or record[0].startswith("#")
