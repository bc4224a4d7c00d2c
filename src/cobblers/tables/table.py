"""Read a whole table into typed columns, with a record of what was decided on the way."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from cobblers.base.errors import NoRowsError
from cobblers.tables.columns import ColumnReader
from cobblers.tables.decimals import DecimalMarks
from cobblers.tables.formats.opening import explain_failures, open_source
from cobblers.tables.inference import ReadingLearner
from cobblers.tables.layout import Layout
from cobblers.tables.memory import check_memory
from cobblers.tables.names import find_column, name_columns
from cobblers.tables.options import DETECT_ALL, ReadOptions
from cobblers.tables.reading import Kind, Reading
from cobblers.tables.source import Batch, Source
from cobblers.tables.totals import without_totals
from cobblers.tables.values.cells import trim, verbatim
from cobblers.tables.values.numbers import holds_whole_numbers, may_be_rounded

_BYTES_PER_TEXT_CELL = 16  # beside its characters


@dataclass(frozen=True)
class Table:
    """Columns of Float64, Int64 (where floats would lose digits), String, Enum or Datetime."""

    frame: pl.DataFrame
    source: str
    notes: list[str]
    row_numbers: pl.Series  # each row's place in the file, as a spreadsheet shows it
    layout: Layout
    row_name_column: str | None  # kept in `frame`, so that positions match the file's
    label: str | None  # the columns that the file declares for these roles
    weight: str | None
    _learner: ReadingLearner

    @property
    def index_columns(self) -> list[str]:
        """The columns that were a pandas index. They are never the default label."""
        is_added = self.row_name_column == self.layout.names[-1]
        return [*self._learner.source.index, *self.layout.names[-1:] * is_added]

    def cells(self, name: str) -> pl.Series:
        """A column as the file or frame holds it. This goes through the rows again."""
        position = self.layout.names.index(name)
        batches = map(Batch.filled, self._learner.source.batches([position]))
        return pl.concat(batch.cells[:, position] for batch in batches).alias(name)

    def as_categories(self, name: str, is_exact: bool = False) -> tuple[pl.Series, Reading]:
        """A column as the classes that are written in it, though they may look like numbers.

        With `is_exact`, each spelling is a class, even one such as NA.
        """
        reading, position = self.layout.readings[name], self.layout.names.index(name)
        if is_exact:
            return self._learner.as_categories(trim(verbatim(self.cells(name))), position, True)
        if reading.kind == "category":
            return self.frame.get_column(name), replace(reading, null_level=None)
        return self._learner.as_categories(self.cells(name), position)


def read_table(
    data: Any,
    options: ReadOptions = DETECT_ALL,
    *,
    categorical: Sequence[str] = (),
    as_text: Sequence[str] = (),
) -> Table:
    """Read a `Path`, or a Polars or pandas frame, or raise an `InputError`.

    `categorical` columns are read as levels, and `as_text` columns are kept verbatim. Both are
    given by name, or by position from 1.
    """
    with explain_failures(data, options):
        source = open_source(data, options)
        names = name_columns(source.header or [""] * source.width)
        kinds: dict[str, Kind] = {names[place]: kind for place, kind in source.declared.items()}
        kinds |= {find_column(names, wanted): "category" for wanted in categorical}
        kinds |= {find_column(names, wanted): "text" for wanted in as_text}
        keep_text = {i for i, name in enumerate(names) if kinds.get(name) in ("category", "text")}
        notes = list(source.notes)
        source = without_totals(source, notes)
        cells, row_numbers = _read_columns(source, keep_text)
    # A separator at the end of each row leaves a column with neither a name nor values.
    while len(cells) > source.width - source.spare_columns and _is_empty(cells[-1]):
        cells.pop()

    columns = {name: column.alias(name) for name, column in zip(names, cells, strict=False)}
    undecided = {name: column for name, column in columns.items() if name not in kinds}
    marks = DecimalMarks(undecided, source.separator, source.decimal)
    learner = ReadingLearner(source, ColumnReader(options, marks, row_numbers), notes)
    typed, readings = [], {}
    for position, (name, column) in enumerate(columns.items()):
        values, readings[name] = learner.learn(column, position, kinds.get(name))
        typed.append(values)
    marks_found = {reading.decimal for reading in readings.values()} - {None}
    decimal = options.decimal or (marks_found.pop() if len(marks_found) == 1 else None)
    has_header = source.header is not None
    layout = Layout(readings, has_header, source.separator, decimal, tuple(options.missing))

    title = "a table in memory"
    if isinstance(data, Path):
        traits = [*source.traits, *["decimal commas"] * (decimal == "comma")]
        title = f"{data.name} ({', '.join(traits)})"
    label, weight = (name and find_column(names, name) for name in (source.label, source.weight))
    # The learner is kept for single columns, and must not hold on to the text of all of them.
    learner = replace(learner, reader=ColumnReader(options, DecimalMarks()))
    row_names = _row_name_column(source, typed)
    return Table(
        pl.DataFrame(typed), title, notes, row_numbers, layout, row_names, label, weight, learner
    )


def peek(data: Any, options: ReadOptions | None, layout: Layout | None = None) -> Layout:
    """The names of the columns of a `Path` or a frame, and whether it has a header."""
    options = options or DETECT_ALL
    with explain_failures(data, options):
        source = open_source(data, options, layout)
    names = name_columns(source.header or [""] * source.width)
    kinds: dict[str, Kind] = dict.fromkeys(source.index, "text")
    return replace(Layout.of_names(names, kinds), header=source.header is not None)


def _read_columns(source: Source, keep_text: set[int]) -> tuple[list[pl.Series], pl.Series]:
    """All rows that are not empty. Reads again if a column taken for numbers needs its text."""
    batches = _load_batches(source, keep_text)
    if not any(batch.cells.height for batch in batches):
        raise NoRowsError("The table has no data.")
    parts = list(zip(*(batch.cells.get_columns() for batch in batches), strict=True))
    need_text = {position for position, column in enumerate(parts) if _needs_text(column)}
    if need_text - keep_text:
        del batches, parts
        return _read_columns(source, keep_text | need_text)
    columns = pl.concat([batch.cells for batch in batches], rechunk=False).get_columns()
    return columns, pl.concat([batch.row_numbers for batch in batches])


def _load_batches(source: Source, keep_text: Collection[int]) -> list[Batch]:
    batches = []
    n_bytes = 0.0
    for batch in source.batches(keep_text):
        cells = batch.cells
        n_texts = cells.height * cells.dtypes.count(pl.String())
        n_bytes += max(cells.estimated_size(), 8 * cells.height * cells.width)
        n_bytes += _BYTES_PER_TEXT_CELL * n_texts
        check_memory(n_bytes / batch.share_read)
        batches.append(batch.filled())
    return batches


def _needs_text(parts: Sequence[pl.Series]) -> bool:
    """Whether only some batches of a column were parsed as numbers, or parsing lost digits."""
    dtype = parts[0].dtype
    if any(part.dtype != dtype for part in parts):
        return True
    return dtype == pl.Float64 and any(map(may_be_rounded, parts))


def _is_empty(column: pl.Series) -> bool:
    return column.count() == 0 or (
        column.dtype == pl.String and (column.str.strip_chars() == "").all()
    )


def _row_name_column(source: Source, columns: list[pl.Series]) -> str | None:
    """pandas and R save row names under a blank heading: first, or last in Parquet."""
    for position in (0, len(columns) - 1) if source.header else ():
        column = columns[position]
        is_unnamed = source.header and not source.header[position].strip()
        is_in_place = position == 0 or "Parquet" in source.traits
        if not is_unnamed or not is_in_place or column.has_nulls():
            continue
        # Row numbers repeat where frames were joined end to end, or rows were drawn again.
        if holds_whole_numbers(column) or column.n_unique() == len(column):
            return column.name
    return None
