"""Find what separates the cells of a text file."""

import re
from collections import Counter
from collections.abc import Collection
from itertools import dropwhile

from cobblers.base.errors import InputError, quoted
from cobblers.tables.formats.records import records
from cobblers.tables.memory import MOST_COLUMNS
from cobblers.tables.names import name_key

# In order of preference. Commas and spaces come last because they also occur inside values.
SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
ONE_COLUMN = "\x1f"  # a separator that text does not hold

_SPELLED_OUT = {"\\t": "\t"} | {
    word: separator for separator, name in SEPARATORS.items() for word in (name, name[:-1])
}
_RECORDS_TO_COMPARE, _CELLS_TO_COMPARE = 200, 5 * MOST_COLUMNS
_EXCEL_HINT = re.compile(r'"?sep=([!#-~\t])"?[,;\t]*\n', re.IGNORECASE)
_SPACED_DECIMAL_COMMA = re.compile(r"(?<!\S)[-+]?\d+,\d+(?!\S)")
# Two numbers with blanks between them, which are not the groups of one such as 12 345.
_SPACED_NUMBERS = re.compile(r"(?<!\S)[-+]?\d[\d.]* (?!\d{3}(?![\d.]))[-+ ]*\d[\d.]*(?!\S)")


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
    scores = {
        separator: share
        for separator in filter(head.__contains__, SEPARATORS)
        if (share := _share_of_equal_width(head, separator))
    }
    # Columns aligned by spaces may have a tab among them.
    if scores.get(" ", 0) >= scores.get("\t", 2) and _most_lines_match(_SPACED_NUMBERS, head):
        del scores["\t"]
    if " " in scores and "," in scores and "," not in _SPACED_DECIMAL_COMMA.sub("", head):
        del scores[","]
    # Text with spaces can line up by chance, so spaces count only where nothing else does.
    return max(
        scores,
        key=lambda found: (found != " " and scores[found] >= 0.5, scores[found]),
        default=ONE_COLUMN,
    )


def _share_of_equal_width(head: str, separator: str) -> float:
    sample, n_cells = [], 0
    for record, _ in records(head, separator):
        sample.append(record)
        n_cells += len(record)
        if len(sample) == _RECORDS_TO_COMPARE or n_cells > _CELLS_TO_COMPARE:
            break
    # The lines of a title can outnumber the rows.
    from_first_split = list(dropwhile(_is_prose, sample))
    width, share = usual_width(from_first_split)
    return share * len(from_first_split) / len(sample) if width > 1 and share >= 0.5 else 0.0


def _most_lines_match(pattern: re.Pattern[str], head: str) -> bool:
    lines = filled(head.split("\n"))
    return 2 * sum(bool(pattern.search(line)) for line in lines) > len(lines)


def _is_prose(record: list[str]) -> bool:
    return len(record) < 2 or record[0].startswith("#")
