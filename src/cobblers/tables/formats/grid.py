"""Find the table in the first rows of a text file or a sheet: titles, header and numbers."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cobblers.base.errors import InputError, listed, quoted
from cobblers.tables.formats.dialect import filled, usual_width
from cobblers.tables.layout import Layout
from cobblers.tables.names import name_columns, name_key
from cobblers.tables.options import ReadOptions
from cobblers.tables.values.cells import as_values, tidy
from cobblers.tables.values.numbers import LIKE_A_QUANTITY, ZERO_PADDED, is_number
from cobblers.tables.values.times import looks_like_time

_FEW_LEVELS_SHARE = 0.5
_ROWS_TO_TRUST_LEVELS = 20
_YEARS = range(1900, 2100)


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
        """Which cells are numbers, prices or dates."""
        values = as_values(self.text)
        found = is_number(values)
        if not (found | values.is_null()).all():
            has_sign = values.str.contains(LIKE_A_QUANTITY) & values.str.contains(r"[\p{Sc}%]")
            found = found | has_sign | looks_like_time(values)
        return self.as_grid(found)

    def mostly_values(self) -> NDArray[np.bool_]:
        """Which columns hold more numbers, prices and dates than words."""
        return np.asarray(2 * self.holds_value().sum(axis=0) > self.is_present.sum(axis=0))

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
    is_underlined = _is_underlined(first, list(chain(*records[top + 1 : top + 2])))
    below = [record for record in records[top + 1 + is_underlined :] if any(map(str.strip, record))]
    sample = Sample(below, width, options.missing)

    names = _fit_to_width(first, sample, layout)
    has_header = options.header
    if has_header is None:
        has_header = _holds_names(names or first, known) or _detect_header(
            Sample([names or [*first, *[""] * width], *below], width, options.missing), layout
        )
    if has_header and names is None:
        remedy = "Give each column one name."
        if len(first) == width - 1:
            remedy = "Nothing shows which column lacks its name, so add it to the header."
        raise InputError(
            f"Row {top + 1} has {len(first)} names, but most rows have {width} cells: "
            f"{quoted(', '.join(first))}.\n{remedy}"
        )
    if not has_header:
        top = _first_row_of_data(records, top, sample)
        sample = Sample(records[top:], width, options.missing)

    titles = [" ".join(filled(record)) for record in records[:top] if filled(record)]
    titles = [title for title in titles if not title.lower().startswith("sep=")]
    notes = [f"Skipped above the table: {listed(titles)}."] if titles else []
    in_use = sample.as_grid(sample.raw.str.strip_chars() != "").sum(axis=0) > 0
    if has_header and names:
        in_use |= [bool(name.strip()) for name in names]
    spare = int(np.argmax(in_use[::-1]))
    first_row = top + 1 + is_underlined if has_header else top
    return Grid(first_row, width, names if has_header else None, sample, spare, notes)


def _is_underlined(names: list[str], following: list[str]) -> bool:
    """psql and sqlcmd put a dash under each letter of the header."""
    line, letters = "".join(following), "".join(map(str.strip, names))
    has_letters = any(map(str.isalpha, letters))
    return has_letters and not line.strip("-+ ") and line.count("-") >= len(letters)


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
    no_titles = (
        index
        for index, (record, following) in enumerate(pairwise([*records, []]))
        if not (_is_comment(record) and _is_comment(following))
        and not _is_title(record, width, most_filled)
    )
    top = next(chain(no_titles, (index for index, record in enumerate(records) if filled(record))))
    # A model's names make a header of whatever holds most of them.
    n_known = {
        index: sum(name_key(cell) in known for cell in record)
        for index, record in enumerate(records[: top + 1])
        if (index == top or len(record) >= width) and _holds_names(record, known)
    }
    return max(n_known, key=n_known.__getitem__, default=top), width


def _is_comment(record: list[str]) -> bool:
    return (bool(record) and record[0].startswith(("# ", "##", "//"))) or record[:1] == ["#"]


def _is_title(record: list[str], width: int, most_filled: int) -> bool:
    cells = filled(record)
    if not cells:
        return True
    if not any(character.isalpha() or character in "#=" for character in "".join(cells)):
        return False
    # pandas leaves the heading over its row names blank.
    if len(record) == width == len(cells) + 1 and not record[0]:
        return False
    # A spreadsheet pads a title, or a "name, value" line, to the width of the table.
    if len(cells) <= min(2, most_filled // 2):
        return True
    # One cell more or less is more likely a faulty header, which must not vanish.
    return len(record) < width - 1 or len(cells) > width + 1


def _fit_to_width(first: list[str], below: Sample, layout: Layout | None) -> list[str] | None:
    """The first row as one name for each column, or None if it cannot be that."""
    width = below.width
    if first[0] == "#" and len(first) == width + 1:
        return first[1:]
    if len(first) >= width:
        names = [first[0].removeprefix("# "), *first[1:width]]
        return None if filled(first[width:]) else names
    if not below.is_present[:, len(first) :].any():
        return first + [""] * (width - len(first))
    if len(first) != width - 1:
        return None
    first_unnamed, last_unnamed = ["", *first], [*first, ""]
    for names in first_unnamed, last_unnamed:
        if layout and name_columns(names) == layout.names:
            return names
    # R gives its row names no heading.
    starts = [record[0] for record in below.records]
    if len(set(starts)) == len(starts) and not any("." in name for name in starts):
        return first_unnamed
    # Other files leave the label unnamed. It is the first or last column, and alone of its kind.
    has_fractions = below.as_grid(below.text.str.contains(r"\d[.,]\d")).any(axis=0)
    kinds = np.where(below.mostly_values(), has_fractions, -1)
    is_alone = [np.count_nonzero(kinds == kinds[end]) == 1 for end in (0, -1)]
    if is_alone[0] == is_alone[1]:
        return None
    return first_unnamed if is_alone[0] else last_unnamed


def _detect_header(sample: Sample, layout: Layout | None) -> bool:
    """A column is evidence for a header if its first cell is unlike the rest, and else for data.

    Evidence for both, or for neither, is an error.
    """
    first = sample.records[0]
    is_value, is_present = sample.holds_value(), sample.is_present
    of_values = 2 * is_value[1:].sum(axis=0) > is_present[1:].sum(axis=0)
    for_header = bool((of_values & is_present[0] & ~is_value[0]).any())
    for_data = bool((of_values & is_value[0]).any())
    # Rows for a model that was fitted without a header have none, unless there is more to go by
    # than one rare word. A row that is taken for the header would get no answer.
    is_short = len(sample.records) <= _ROWS_TO_TRUST_LEVELS
    if layout and not layout.header and not for_header and (for_data or is_short):
        return False
    hints = {
        _starts_with_name(sample.text.gather_every(sample.width, int(position)))
        for position in np.flatnonzero(~of_values & is_present[0])
        if not for_header or for_data
    }
    # Data often starts with a rare level, so that is outweighed by numbers in the first row.
    for_header |= True in hints and (not for_data or _counts_up(first))
    numbered = _numbered_names(sample, of_values & is_value[0])
    for_header |= bool(numbered) and numbered[0] in _YEARS
    for_data = (for_data and not (numbered and for_header)) or False in hints
    # pandas writes 0, 1, 2, ... over columns that have no names.
    for_header |= sample.width > 2 and first[-sample.width + 1 :] in _positions(sample.width)
    for_data |= bool(layout and not layout.header and not of_values.any())
    if layout and not for_header and (is_value[0].any() or not layout.header):
        return False
    if len(sample.records) == 1 and not is_value.any() and not layout:
        return True
    if for_header == for_data:
        raise InputError(
            f"Cannot tell whether the first row, {quoted(', '.join(first))}, holds names or "
            "data. Pass --header or --no-header."
        )
    return for_header


def _numbered_names(sample: Sample, is_candidate: NDArray[np.bool_]) -> list[int]:
    """The first row's numbers, if they rise in even steps over numbers of other kinds."""
    numbers = sample.text.cast(pl.Int32, strict=False).to_numpy().reshape(-1, sample.width)
    numbers, is_present = numbers[:, is_candidate], sample.is_present[1:, is_candidate]
    steps = np.diff(numbers[0])
    if not len(steps) or not ((steps == steps[0]) & (steps > 0)).all():
        return []
    # Fractions are NaN here, so they are like nothing. Whole numbers are alike by their digits.
    is_year = (numbers >= _YEARS.start) & (numbers < _YEARS.stop)
    kinds = np.where(is_year, -1, np.floor(np.log10(np.abs(numbers * 1.0).clip(1))))
    is_unlike = 4 * (kinds[1:] == kinds[0]).sum(axis=0) < is_present.sum(axis=0)
    return list(map(int, numbers[0])) if is_unlike.all() else []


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


def _first_row_of_data(records: list[list[str]], top: int, below: Sample) -> int:
    """With no header, a seeming title is a row of data unless it has a word over numbers."""
    width = below.width
    has_words = (below.is_present & ~below.holds_value()).any(axis=0)
    is_of_values = below.is_present.any(axis=0) & ~has_words
    first = top
    for index in reversed(range(top)):
        above = records[index]
        if filled(above):
            # One of another width is a faulty row, to be reported, if it was split at all.
            is_split = len(above) == width or (len(above) > 1 and not _is_comment(above))
            cells = Sample([above + [""] * width], width, ())
            if not is_split or (cells.is_present & ~cells.holds_value() & is_of_values).any():
                return first
            first = index
    # There is no title, so the empty rows at the top are data too.
    return 0
