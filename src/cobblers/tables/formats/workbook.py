"""Open one sheet of an Excel workbook."""

import zipfile
from collections.abc import Collection, Iterator
from functools import cache
from pathlib import Path
from xml.etree.ElementTree import ParseError

import fastexcel
import numpy as np
import polars as pl

from cobblers.base.errors import InputError, listed, quoted
from cobblers.tables.formats.grid import find_grid
from cobblers.tables.formats.sheet_xml import (
    Merged,
    filled_cells,
    sheet_parts,
    time_cells,
    time_styles,
)
from cobblers.tables.layout import Layout
from cobblers.tables.memory import check_compression, check_memory
from cobblers.tables.names import find_name, match_names, name_columns
from cobblers.tables.options import DecimalMark, ReadOptions
from cobblers.tables.reading import Reading
from cobblers.tables.source import Batch, Source, number_rows
from cobblers.tables.values.numbers import find_decimal_mark, span_of

_SAMPLE_CELLS, _FEWEST_SAMPLE_ROWS = 20_000, 30
_BYTES_PER_CELL = 32
_FRACTION = r"^-?\d+\.\d+$"
# A sheet whose rectangle has more cells than the first limit must not be almost empty.
_CELLS_ALWAYS_ALLOWED, _MOST_CELLS_FOR_EACH_FILLED = 5_000_000, 200
_DAY = 86_400_000  # milliseconds
_REMEDY = "Delete what is not needed from the workbook, or save the sheet as CSV."


def open_workbook(path: Path, options: ReadOptions, layout: Layout | None) -> Source:
    try:
        times_by_sheet, merged_by_sheet = _scan_archive(path)
        # From bytes, so that the contents decide the format and not the name.
        book = fastexcel.read_excel(path.read_bytes())
        name, text, notes = _choose_sheet(book, options.sheet)
        numbers = _load(book, name, "float")
        if name in times_by_sheet:
            text = _with_times(book, name, text, times_by_sheet[name])
    except (fastexcel.FastExcelError, ParseError, KeyError, RuntimeError) as error:
        raise OSError("it is damaged, protected by a password or no workbook") from error

    is_empty = text.select(pl.all_horizontal(pl.all().str.strip_chars().fill_null("") == ""))[:, 0]
    margin = is_empty.arg_min() or 0
    top = text.head(margin + max(_SAMPLE_CELLS // text.width, _FEWEST_SAMPLE_ROWS))[margin:]
    grid = find_grid(
        [[]] * margin + list(map(list, top.fill_null("").iter_rows())), options, layout
    )
    # Empty rows above a table are its margin, and not rows without values.
    first_row = max(grid.first_row, margin)
    text, numbers = text[first_row:], numbers[first_row:]
    value_rows = _value_rows(book, name, merged_by_sheet.get(name, []), first_row, text.height)
    durations = _durations(grid.header, layout)

    @cache
    def stored() -> pl.DataFrame:
        """Null in the cells that hold text, even that of a number."""
        return _load(book, name, "boolean")[first_row:]

    def column(position: int, keep_text: bool) -> pl.Series:
        words = text[:, position]
        if position in durations:
            return _days_as_clock(words, numbers[:, position], durations[position])
        exact = _with_exact_digits(words, numbers[:, position], keep_text)
        if keep_text or exact.dtype != pl.String or not exact.str.contains(_FRACTION).any():
            return exact
        # The column mixes numbers with text, so it is parsed as text. The number 1.234 becomes
        # 1.2340, whose point cannot be mistaken for a thousands mark.
        digits = exact.str.replace(r"^(-?[1-9]\d{0,2}\.\d{3})$", "${1}0")
        if (options.decimal or _mark_in_text_cells(words)) == "comma":
            digits = digits.str.replace(r"^(-?\d+)\.", "$1,")
        return digits.zip_with(stored()[:, position].is_not_null(), words)

    def batches(keep_text: Collection[int]) -> Iterator[Batch]:
        columns = (column(i, i in keep_text) for i in range(text.width))
        cells = pl.DataFrame(
            c.gather(value_rows[i]) if i in value_rows else c for i, c in enumerate(columns)
        )
        yield Batch(cells, number_rows(first_row + 1, text.height), 1.0, is_empty[first_row:])

    traits = [f"sheet {quoted(name)}", "no header" if grid.header is None else "header"]
    return Source(
        traits, grid.header, grid.width, batches, grid.spare_columns,
        notes=notes + grid.notes,
    )  # fmt: skip


def _scan_archive(path: Path) -> tuple[dict[str, pl.DataFrame], dict[str, list[Merged]]]:
    """Refuse a workbook too large to load, and find each sheet's times and merged cells."""
    if not zipfile.is_zipfile(path):
        return {}, {}
    with zipfile.ZipFile(path) as archive:
        if not {"xl/workbook.xml", "xl/workbook.bin", "content.xml"} & set(archive.namelist()):
            raise InputError(f"{quoted(path.name)} is a zip archive. Unpack the table first.")
        n_bytes = sum(part.file_size for part in archive.infolist())
        check_compression(n_bytes, path.stat().st_size, _REMEDY)
        check_memory(n_bytes, _REMEDY)
        if "xl/workbook.xml" not in archive.namelist():
            return {}, {}
        styles, times_by_sheet = time_styles(archive), {}
        merged: dict[str, list[Merged]] = {}
        for name, part in sheet_parts(archive).items():
            corner, n_filled, times = (0, 0), 0, []
            for cells in filter(len, filled_cells(archive, part, merged.setdefault(name, []))):
                farthest = cells.select("row", "column").max().row(0)
                corner = max(corner[0], farthest[0]), max(corner[1], farthest[1])
                n_filled += cells.height
                if styles and len(found := time_cells(cells, styles)):
                    times.append(found)
            _require_compact(name, corner[0] + 1, corner[1] + 1, n_filled)
            if times:
                times_by_sheet[name] = pl.concat(times)
        return times_by_sheet, merged


def _require_compact(name: str, height: int, width: int, n_filled: int) -> None:
    """A sheet is loaded whole, as a rectangle that reaches its farthest cell."""
    if height * width > max(_CELLS_ALWAYS_ALLOWED, _MOST_CELLS_FOR_EACH_FILLED * n_filled):
        raise InputError(
            f"Sheet {quoted(name)} reaches to row {height:,} and column {width:,}, but only "
            f"{n_filled:,} of its cells are filled: too few for the memory that it would take.\n"
            "Delete the cells that lie far from the table (Ctrl+End finds the corner)."
        )
    check_memory(height * width * _BYTES_PER_CELL, _REMEDY)


def _with_times(
    book: fastexcel.ExcelReader, name: str, text: pl.DataFrame, cells: pl.DataFrame
) -> pl.DataFrame:
    """Spell times of day and durations as the sheet's CSV would. fastexcel makes them dates."""
    sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="duration")
    durations, columns = sheet.to_polars(), text.get_columns()
    for position, column in enumerate(sheet.selected_columns):
        found = cells.filter(pl.col("column") == column.absolute_index, pl.col("row") < text.height)
        length = durations[:, position].gather(found["row"]).dt.total_milliseconds()
        found = found.with_columns(length=length).drop_nulls("length")
        if found.height:
            shown = pl.when("is_elapsed").then("length").otherwise(pl.col("length") % _DAY)
            clock = found.select(_clock(shown)).to_series()
            columns[position] = columns[position].clone().scatter(found["row"], clock)
    return pl.DataFrame(columns)


def _value_rows(
    book: fastexcel.ExcelReader, name: str, merged: list[Merged], first_row: int, height: int
) -> dict[int, pl.Series]:
    """For each column with cells merged among the data, the row that holds each row's value."""
    merged = [cells for cells in merged if cells.start >= first_row]
    if not merged:
        return {}
    columns = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").selected_columns
    positions = {column.absolute_index: position for position, column in enumerate(columns)}
    rows = {column: np.arange(height) for column in positions.keys() & {m.column for m in merged}}
    for column, start, stop in merged:
        if column in rows:
            rows[column][start - first_row : max(stop - first_row, 0)] = start - first_row
    return {positions[column]: pl.Series(value_rows) for column, value_rows in rows.items()}


def _durations(header: list[str] | None, layout: Layout | None) -> dict[int, Reading]:
    """A model's readings of durations, by their position in the sheet."""
    if header is None or layout is None:
        return {}
    names = [name for name, reading in layout.readings.items() if reading.kind == "duration"]
    positions = match_names(name_columns(header), names)
    return {position: layout.readings[name] for name, position in positions.items()}


def _days_as_clock(text: pl.Series, days: pl.Series, reading: Reading) -> pl.Series:
    """pandas writes a duration as a number of days. Read it so if that fits the training range."""
    days = days.set(text.cast(pl.Float64, strict=False).is_null(), None)
    if not reading.span or not all(map(reading.is_plausible, span_of(days * _DAY / 1000))):
        return text
    clock = pl.select(_clock(pl.lit((days * _DAY).round().cast(pl.Int64, strict=False))))
    return clock.to_series().fill_null(text).alias(text.name)


def _clock(milliseconds: pl.Expr) -> pl.Expr:
    size = milliseconds.abs()
    parts = [
        (size // 3_600_000, 2),
        (size // 60_000 % 60, 2),
        (size // 1000 % 60, 2),
        (size % 1000, 3),
    ]
    sign = pl.when(milliseconds < 0).then(pl.lit("-")).otherwise(pl.lit(""))
    digits = (part.cast(pl.String).str.zfill(width) for part, width in parts)
    return pl.format("{}{}:{}:{}.{}", sign, *digits).str.strip_suffix(".000")


def _load(book: fastexcel.ExcelReader, name: str, dtype: fastexcel.DType) -> pl.DataFrame:
    return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype).to_polars()


def _choose_sheet(
    book: fastexcel.ExcelReader, wanted: str | None
) -> tuple[str, pl.DataFrame, list[str]]:
    """The named sheet, or the only visible one that holds a table."""
    names = book.sheet_names
    if wanted is not None:
        if (found := find_name(names, wanted)) is None:
            raise InputError(f"There is no sheet {quoted(wanted)}. There are {listed(names)}.")
        names = [found]
    elif len(names) > 1:
        names = [name for name in names if book.load_sheet(name, n_rows=0).visible == "visible"]
    sheets = {name: text for name in names if (text := _load(book, name, "string")).width}
    if not sheets:
        raise InputError("Found no table: the sheet is empty.")
    tables = [name for name, text in sheets.items() if min(text.shape) > 1] or list(sheets)
    if len(tables) > 1:
        raise InputError(f"Several sheets hold a table: {listed(tables)}. Choose one with --sheet.")
    others = [name for name in sheets if name != tables[0]]
    notes = [f"Sheets without a table were skipped: {listed(others)}."] if others else []
    return tables[0], sheets[tables[0]], notes


def _mark_in_text_cells(cells: pl.Series) -> DecimalMark | None:
    """Only commas count, since cells that are stored as numbers always come with a point."""
    return find_decimal_mark(cells.filter(cells.str.contains(",", literal=True)))


def _with_exact_digits(text: pl.Series, numbers: pl.Series, keep_text: bool) -> pl.Series:
    """The text of a number is rounded, so take the digits from the number itself."""
    rounded = text.cast(pl.Float64, strict=False)
    if not keep_text and rounded.count() == numbers.count() == text.count():
        return numbers
    return numbers.cast(pl.String).zip_with((rounded != numbers).fill_null(False), text)
