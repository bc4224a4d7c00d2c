"""Open one sheet of an Excel workbook."""

import re
import zipfile
from collections.abc import Collection, Iterator
from functools import cache
from pathlib import Path

import fastexcel
import polars as pl

from cobblers.base.errors import InputError, listed, quoted
from cobblers.tables.grid import find_grid
from cobblers.tables.layout import Layout
from cobblers.tables.memory import require_room
from cobblers.tables.names import match_names
from cobblers.tables.numbers import find_decimal_mark
from cobblers.tables.options import DecimalMark, ReadOptions
from cobblers.tables.source import Batch, Source, number_rows

_SAMPLE_CELLS, _FEWEST_SAMPLE_ROWS = 20_000, 30
_BYTES_A_CELL = 32
_FRACTION = r"^-?\d+\.\d+$"
_EXTENT = re.compile(rb'<dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d+)"')


def open_workbook(path: Path, options: ReadOptions, layout: Layout | None) -> Source:
    _require_room(path)
    try:
        # From bytes, so that the contents decide the format and not the name.
        book = fastexcel.read_excel(path.read_bytes())
        name, text, notes = _choose_sheet(book, options.sheet)
        numbers = _load(book, name, "float")
    except fastexcel.FastExcelError as error:
        raise OSError("it is damaged, protected by a password or no workbook") from error

    top = text.head(max(_SAMPLE_CELLS // text.width, _FEWEST_SAMPLE_ROWS)).fill_null("")
    grid = find_grid(list(map(list, top.iter_rows())), options, layout)
    text, numbers = text[grid.first_row :], numbers[grid.first_row :]

    @cache
    def stored() -> pl.DataFrame:
        """Null in the cells that hold text, even that of a number."""
        return _load(book, name, "boolean")[grid.first_row :]

    def column(position: int, keep_text: bool) -> pl.Series:
        words = text[:, position]
        merged = _merge(words, numbers[:, position], keep_text)
        if keep_text or merged.dtype != pl.String or not merged.str.contains(_FRACTION).any():
            return merged
        # Among typed cells, a stored 1.234 is written so that it cannot be over a thousand.
        digits = merged.str.replace(r"^(-?[1-9]\d{0,2}\.\d{3})$", "${1}0")
        if (options.decimal or _typed_mark(words)) == "comma":
            digits = digits.str.replace(r"^(-?\d+)\.", "$1,")
        return digits.zip_with(stored()[:, position].is_not_null(), words)

    def batches(keep_text: Collection[int]) -> Iterator[Batch]:
        cells = pl.DataFrame(column(i, i in keep_text) for i in range(text.width))
        is_empty = pl.all_horizontal(pl.all().str.strip_chars().fill_null("") == "")
        rows = number_rows(grid.first_row + 1, text.height)
        yield Batch(cells, rows, 1.0, text.select(is_empty).to_series())

    traits = [f"sheet {quoted(name)}", "no header" if grid.header is None else "header"]
    return Source(
        traits, grid.header, grid.width, batches, grid.spare_columns,
        notes=notes + grid.notes,
    )  # fmt: skip


def _require_room(path: Path) -> None:
    """A sheet is loaded whole, as a rectangle that reaches its farthest cell."""
    if not zipfile.is_zipfile(path):
        return
    remedy = "Delete what is not needed from the workbook, or save the sheet as CSV."
    with zipfile.ZipFile(path) as archive:
        if not {"xl/workbook.xml", "xl/workbook.bin", "content.xml"} & set(archive.namelist()):
            raise InputError(f"{quoted(path.name)} is a zip archive. Unpack the table first.")
        require_room(sum(part.file_size for part in archive.infolist()), remedy)
        for part in archive.namelist():
            if part.startswith("xl/worksheets/") and part.endswith(".xml"):
                with archive.open(part) as sheet:
                    extent = _EXTENT.search(sheet.read(4096))
                if extent:
                    letters = enumerate(reversed(extent[1]))
                    width = sum((letter - ord("A") + 1) * 26**place for place, letter in letters)
                    require_room(width * int(extent[2]) * _BYTES_A_CELL, remedy)


def _load(book: fastexcel.ExcelReader, name: str, dtype: fastexcel.DType) -> pl.DataFrame:
    return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype).to_polars()


def _choose_sheet(
    book: fastexcel.ExcelReader, wanted: str | None
) -> tuple[str, pl.DataFrame, list[str]]:
    """The named sheet, or the only visible one that holds a table."""
    names = book.sheet_names
    if wanted is not None:
        position = match_names(names, [wanted]).get(wanted)
        if position is None and wanted.isdecimal() and 1 <= int(wanted) <= len(names):
            position = int(wanted) - 1
        if position is None:
            raise InputError(f"There is no sheet {quoted(wanted)}. There are {listed(names)}.")
        names = [names[position]]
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


def _typed_mark(cells: pl.Series) -> DecimalMark | None:
    """A number stored as a number always comes with a point, which says nothing of typed text."""
    return find_decimal_mark(cells.filter(cells.str.contains(",", literal=True)))


def _merge(text: pl.Series, numbers: pl.Series, keep_text: bool) -> pl.Series:
    """The text of a number is rounded, so take the digits from the number itself."""
    rounded = text.cast(pl.Float64, strict=False)
    if not keep_text and rounded.count() == numbers.count() == text.count():
        return numbers
    return numbers.cast(pl.String).zip_with((rounded != numbers).fill_null(False), text)
