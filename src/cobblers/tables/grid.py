"""Find the table in the first rows of a text file or a sheet: titles, header and numbers."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cobblers.base.errors import InputError, listed, quoted
from cobblers.tables.cells import as_values, tidy
from cobblers.tables.dialect import filled, usual_width
from cobblers.tables.layout import Layout
from cobblers.tables.names import name_key
from cobblers.tables.numbers import LIKE_A_QUANTITY, ZERO_PADDED, is_number
from cobblers.tables.options import ReadOptions
from cobblers.tables.times import looks_like_time

_FEW_LEVELS_SHARE = 0.5
_ROWS_TO_TRUST_LEVELS = 20


class Sample:
    """Rows of equal width, held as one long column so that a wide table costs no more."""

    def __init__(self, records: Sequence[list[str]], width: int, missing: Sequence[str]) -> None:
        self.records = [record[:width] for record in records if len(record) >= width]
        self.width = width
        self.raw = pl.Series(list(chain.from_iterable(self.records)), dtype=pl.String)
        self.text = tidy(self.raw, missing)
        self.is_present = self.as_grid(self.text.is_not_null())

    def as_grid(self, flags: pl.Series) -> NDArray[np.bool_]:
        return flags.fill_null(False).to_numpy().reshape(-1, self.width)

    def holds_value(self) -> NDArray[np.bool_]:
        """Which cells are numbers, amounts or dates."""
        values = as_values(self.text)
        found = is_number(values)
        if not (found | values.is_null()).all():
            is_amount = values.str.contains(LIKE_A_QUANTITY) & values.str.contains(r"[\p{Sc}%]")
            found = found | is_amount | looks_like_time(values)
        return self.as_grid(found)

    def plain_columns(self) -> NDArray[np.bool_]:
        """Which columns hold nothing but numbers as a program writes them."""
        is_plain = self.as_grid(self.text.cast(pl.Float64, strict=False).is_not_null())
        is_plain &= ~self.as_grid(self.text.str.contains(ZERO_PADDED))
        return np.asarray((is_plain == self.is_present).all(axis=0))


@dataclass(frozen=True)
class Grid:
    first_row: int  # of data, counted from 0
    width: int
    header: list[str] | None
    sample: Sample
    spare_columns: int
    notes: list[str]


def known_names(layout: Layout | None) -> set[str]:
    """Keys of the names that a header of this file is likely to hold."""
    return set(map(name_key, layout.names)) if layout and layout.header else set()


def find_grid(records: list[list[str]], options: ReadOptions, layout: Layout | None) -> Grid:
    """`layout` is that of the training table, when the file is read for a model."""
    known = known_names(layout)
    top, width = _find_top(records, known)
    first = records[top]
    below = [record for record in records[top + 1 :] if any(map(str.strip, record))]
    sample = Sample(below, width, options.missing)

    names = _fit_to_width(first, sample)
    has_header = options.header
    if has_header is None:
        has_header = _holds_names(names or first, known) or _detect_header(
            Sample([names or [*first, *[""] * width], *below], width, options.missing), layout
        )
    if has_header and names is None:
        raise InputError(
            f"Row {top + 1} has {len(first)} names, but most rows have {width} cells: "
            f"{quoted(', '.join(first))}."
        )
    if not has_header:
        top = _reclaim_sparse_rows(records, top, sample)
        sample = Sample(records[top:], width, options.missing)

    titles = [" ".join(filled(record)) for record in records[:top] if filled(record)]
    titles = [title for title in titles if not title.lower().startswith("sep=")]
    notes = [f"Skipped above the table: {listed(titles)}."] if titles else []
    in_use = sample.as_grid(sample.raw.str.strip_chars() != "").sum(axis=0) > 0
    if has_header and names:
        in_use |= [bool(name.strip()) for name in names]
    spare = int(np.argmax(in_use[::-1]))
    return Grid(top + has_header, width, names if has_header else None, sample, spare, notes)


def _holds_names(record: list[str], known: Collection[str]) -> bool:
    if not known:
        return False
    cells = filled(record)
    found = [cell for cell in cells if name_key(cell) in known]
    # One match could be a value that happens to be spelled like a column.
    return 2 * len(found) > min(len(cells), len(known)) and (
        len(set(found)) >= min(len(cells), len(known) - 1)
        or any(character.isalpha() for character in "".join(found))
    )


def _find_top(records: list[list[str]], known: Collection[str]) -> tuple[int, int]:
    """The index of the first row that is no title, and the width of the table."""
    rows = [record for record in records if not _is_comment(record)] or records
    width, _ = usual_width(rows)
    if width == 0:
        raise InputError("Found no table: all cells are empty.")
    if width == 1:
        width = max(usual_width([record for record in rows if len(record) > 1])[0], 1)
    most_filled = max(len(filled(record)) for record in rows[:100])
    for index, record in enumerate(records):
        following = records[index + 1] if index + 1 < len(records) else []
        if _is_comment(record) and _is_comment(following):
            continue
        if not _is_title(record, width, most_filled):
            return index, width
        if len(record) >= width and _holds_names(record, known) and len(filled(record)) > 1:
            return index, width
    return next(index for index, record in enumerate(records) if filled(record)), width


def _is_comment(record: list[str]) -> bool:
    return (bool(record) and record[0].startswith(("# ", "##", "//"))) or record[:1] == ["#"]


def _is_title(record: list[str], width: int, most_filled: int) -> bool:
    cells = filled(record)
    if not cells:
        return True
    if not any(character.isalpha() or character in "#=" for character in "".join(cells)):
        return False
    # A spreadsheet pads a title, or a "name, value" line, to the width of the table.
    if len(cells) <= min(2, most_filled // 2):
        return True
    # One cell more or less is more likely a faulty header, which must not vanish.
    return len(record) < width - 1 or len(cells) > width + 1


def _fit_to_width(first: list[str], below: Sample) -> list[str] | None:
    """The first row as one name for each column, or None if it cannot be that."""
    width = below.width
    if first[0] == "#" and len(first) == width + 1:
        return first[1:]
    if len(first) >= width:
        names = [first[0].removeprefix("# "), *first[1:width]]
        return None if filled(first[width:]) else names
    if not below.is_present[:, len(first) :].any():
        return first + [""] * (width - len(first))
    # R gives its row names no heading.
    row_names = [record[0] for record in below.records]
    is_like_r = len(first) == width - 1 and len(set(row_names)) == len(row_names)
    return ["", *first] if is_like_r and not any("." in name for name in row_names) else None


def _detect_header(sample: Sample, layout: Layout | None) -> bool:
    """Ask each column whether its first cell is unlike the rest, and refuse to break a tie."""
    first = sample.records[0]
    is_value, is_present = sample.holds_value(), sample.is_present
    of_values = 2 * is_value[1:].sum(axis=0) > is_present[1:].sum(axis=0)
    says_names = bool((of_values & is_present[0] & ~is_value[0]).any())
    says_data = bool((of_values & is_value[0]).any())
    hints = {
        _starts_with_name(sample.text.gather_every(sample.width, int(position)))
        for position in np.flatnonzero(~of_values & is_present[0])
        if not says_names or says_data
    }
    # A rare word on top of its column is common enough to yield to numbers in other columns.
    says_names |= True in hints and (not says_data or _counts_up(first))
    says_data |= False in hints
    # pandas writes 0, 1, 2, ... over columns that have no names.
    says_names |= sample.width > 2 and first[-sample.width + 1 :] in _positions(sample.width)
    if layout and not says_names and (is_value[0].any() or not layout.header):
        return False
    if len(sample.records) == 1 and not is_value.any() and not layout:
        return True
    if says_names == says_data:
        raise InputError(
            f"Cannot tell whether the first row, {quoted(', '.join(first))}, holds names or "
            "data. Pass --header or --no-header."
        )
    return says_names


def _positions(width: int) -> list[list[str]]:
    """The end of a numbered header, without and with a column of row names in front."""
    return [list(map(str, range(1, width))), list(map(str, range(width - 1)))]


def _counts_up(record: list[str]) -> bool:
    """Whether the numbers in a row could be names, such as years or wavelengths."""
    numbers = pl.Series(record).cast(pl.Float64, strict=False).drop_nulls()
    return len(numbers) < 3 or bool((numbers.diff().drop_nulls() > 0).all())


def _starts_with_name(text: pl.Series) -> bool | None:
    """None where a column of words gives no evidence."""
    first, *below = text.drop_nulls().to_list()
    if first in below:
        return False
    levels = set(below)
    is_long = len(below) >= _ROWS_TO_TRUST_LEVELS
    if is_long and len(levels) <= _FEW_LEVELS_SHARE * len(below):
        return True
    return True if below and all(below.count(level) > 1 for level in list(levels)[:50]) else None


def _reclaim_sparse_rows(records: list[list[str]], top: int, below: Sample) -> int:
    """With no header, a seeming title whose words stand over words is a row of data."""
    has_words = (below.is_present & ~below.holds_value()).any(axis=0)
    while top and len(above := records[top - 1]) == below.width and filled(above):
        is_word = Sample([above], below.width, ())
        if (is_word.is_present & ~is_word.holds_value() & ~has_words).any():
            break
        top -= 1
    return top
