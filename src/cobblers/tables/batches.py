"""Read new rows for a model, in bounded memory and the way its training table was read."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from cobblers.base.errors import InputError, NoRowsError, listed, quoted
from cobblers.tables.columns import ColumnReader
from cobblers.tables.decimals import DecimalMarks
from cobblers.tables.few_records import MOST_RECORDS, read_few_records
from cobblers.tables.formats.frames import from_objects
from cobblers.tables.formats.mappings import with_absent_keys
from cobblers.tables.formats.opening import explain_failures, open_source
from cobblers.tables.layout import Layout
from cobblers.tables.names import find_column, match_names, name_columns
from cobblers.tables.options import DETECT_ALL, ReadOptions
from cobblers.tables.source import Batch, Source
from cobblers.tables.totals import without_totals
from cobblers.tables.values.cells import as_given

VERBATIM_PREFIX = "\0"  # no column's name can start with it
GIVEN_PREFIX = 2 * VERBATIM_PREFIX


def read_batches(
    data: Any,
    layout: Layout,
    columns: Sequence[str],
    options: ReadOptions = DETECT_ALL,
    *,
    copied: Sequence[str] = (),
    given: Sequence[str] = (),
    label: str | None = None,
    notes: list[str] | None = None,
    labelled: bool = False,
) -> Iterator[pl.DataFrame]:
    """Yield `columns` of a path, a frame or records, a row for each row.

    Numbers are Float64, but Int64 in a batch where floats would lose digits that training kept.
    Those of `columns` that are in `given` follow unread, under `GIVEN_PREFIX` and their name, and
    so does each `copied` column of the file, under `VERBATIM_PREFIX`. A file without a header may
    lack the `label` column. `notes` is complete once the last batch is out.
    Rows that are `labelled` are read as for training: without empty rows or a last one of totals.
    """
    notes = [] if notes is None else notes
    is_as_trained = options == DETECT_ALL
    options = replace(options, missing=(*layout.missing, *options.missing))
    with explain_failures(data, options):
        source = open_source(data, options, layout)
        notes.extend(source.notes)
        if source.objects and not labelled:
            source = with_absent_keys(source, columns, layout, notes)
        names, positions = _locate(source, layout, columns, label, notes)
        kept = {GIVEN_PREFIX + name: positions[name] for name in given}
        for name in (find_column(names, column) for column in copied):
            kept[VERBATIM_PREFIX + name] = names.index(name)
        objects = source.objects
        if objects and len(objects[0]) <= MOST_RECORDS and is_as_trained and not labelled:
            few = read_few_records({c: objects[positions[c]] for c in columns}, layout, options)
            copies = [as_given(from_objects(objects[i])).alias(name) for name, i in kept.items()]
            yield few.hstack(copies) if copies else few
            return
        readings = {name: layout.readings[name] for name in columns}
        keep_text = set(kept.values()) | {
            positions[name]
            for name, reading in readings.items()
            if reading.kind != "number"
            or reading.has_long_numbers
            or (source.separator and (reading.decimal or layout.decimal) == "comma")
        }
        batches: Iterator[Batch]
        if labelled:
            batches = map(Batch.filled, without_totals(source, notes).batches(keep_text))
        else:
            batches = _count_gaps(source.batches(keep_text), notes)
        n_rows = 0
        for batch in filter(lambda batch: batch.cells.height, batches):
            cells = batch.cells.get_columns()
            raw = {name: cells[positions[name]].alias(name) for name in columns}
            numbers = {name: raw[name] for name in columns if readings[name].kind == "number"}
            marks = DecimalMarks(numbers, source.separator, source.decimal, layout)
            reader = ColumnReader(options, marks, batch.row_numbers)
            read = [
                reader.read(raw[name], reading, reading.has_long_numbers)
                for name, reading in readings.items()
            ]
            read += [as_given(cells[i]).alias(name) for name, i in kept.items()]
            n_rows += batch.cells.height
            yield pl.DataFrame(read)
        if n_rows == 0:
            raise NoRowsError("The table has no data.")


def _locate(
    source: Source, layout: Layout, columns: Sequence[str], label: str | None, notes: list[str]
) -> tuple[list[str], dict[str, int]]:
    """The names of the file's columns, and the position of each of `columns`."""
    if source.header is None:
        names = _names_by_position(source, layout, columns, label)
        if layout.header:
            notes.append("The file has no header, so its columns are matched by position.")
        return names, match_names(names, columns)
    names = name_columns(source.header)
    positions = match_names(names, columns)
    if not layout.header and not positions:
        notes.append("The training file had no header, so columns are matched by position.")
        return names, match_names(_names_by_position(source, layout, columns, label), columns)
    if absent := [name for name in columns if name not in positions]:
        raise InputError(
            f"The table lacks the column{'s' * (len(absent) > 1)} {listed(absent)}.\n"
            f"It has {listed(names) or 'none'}."
        )
    uses = Counter(source.header)
    for position, name in enumerate(names):
        # The second "a" is named "a (2)". Unless training had it too, either could be meant.
        heading = source.header[position]
        if uses[heading] > 1 and heading in columns and name not in layout.readings:
            raise InputError(f"Several columns are named {quoted(heading)}. Rename all but one.")
    return names, positions


def _names_by_position(
    source: Source, layout: Layout, columns: Sequence[str], label: str | None
) -> list[str]:
    unlabelled = [name for name in layout.names if name != label]
    choices = [layout.names] if label is None or label in columns else [layout.names, unlabelled]
    widths = range(source.width - source.spare_columns, source.width + 1)
    fitting = [names for names in choices if len(names) in widths]
    if not fitting:
        expected = f"{len(layout.names)} as in training"
        if len(choices[-1]) < len(layout.names):
            expected += f", or {len(unlabelled)} without the label"
        raise InputError(
            f"Columns are matched by position, but there are {widths[0]}, not {expected}.\n"
            "Add or remove columns, or give both files a header."
        )
    if len({tuple(match_names(names, columns).values()) for names in fitting}) > 1:
        raise InputError(
            "The last column is empty, so it is unclear whether the rows hold the label.\n"
            "Add a header, remove the separator that ends each row, or write NA there."
        )
    return fitting[0]


def _count_gaps(batches: Iterator[Batch], notes: list[str]) -> Iterator[Batch]:
    """Note empty and skipped rows, since predictions may then not line up with the file."""
    n_rows = n_empty = first_row = last_row = 0
    for batch in batches:
        if batch.cells.height:
            n_rows += batch.cells.height
            n_empty += 0 if batch.is_empty is None else int(batch.is_empty.sum())
            first_row, last_row = first_row or batch.row_numbers[0], batch.row_numbers[-1]
        yield batch
    counts = {
        "Empty rows, answered with every value missing": n_empty,
        "Lines between rows that hold no data and were skipped": last_row - first_row + 1 - n_rows,
    }
    notes.extend(f"{what}: {count:,}." for what, count in counts.items() if count)
