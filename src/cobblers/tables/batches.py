"""Read new rows for a model, in bounded memory and the way its training table was read."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from cobblers.base.errors import InputError, NoRowsError, listed, quoted
from cobblers.tables.cells import spell_levels, tidy
from cobblers.tables.columns import ColumnReader, verbatim
from cobblers.tables.formats import explain_failures, open_source
from cobblers.tables.layout import Layout
from cobblers.tables.names import find_column, match_names, name_columns
from cobblers.tables.options import DETECT_ALL, ReadOptions
from cobblers.tables.source import Batch, Source
from cobblers.tables.totals import without_totals

VERBATIM_PREFIX = "\0"  # no column's name can start with it


def read_batches(
    data: Any,
    layout: Layout,
    columns: Sequence[str],
    options: ReadOptions = DETECT_ALL,
    *,
    as_text: Sequence[str] = (),
    label: str | None = None,
    notes: list[str] | None = None,
    levels: Mapping[str, Sequence[str]] | None = None,
) -> Iterator[pl.DataFrame]:
    """Yield `columns` of a path or a frame in input order. Numbers are always Float64.

    Each `as_text` column is added verbatim, under `VERBATIM_PREFIX` and its name. A file without
    a header may lack the `label` column. `notes` is complete once the last batch is out. `levels`
    are a model's own spellings of its categories, if it was not fitted on a table from this reader.
    """
    data = Path(data) if isinstance(data, str) else data
    notes = [] if notes is None else notes
    options = replace(options, missing=(*layout.missing, *options.missing))
    with explain_failures(data, options):
        source = open_source(data, options, layout)
        notes.extend(source.notes)
        names, positions = _locate(source, layout, columns, label, notes)
        kept = {name: names.index(name) for name in (find_column(names, c) for c in as_text)}
        keep_text = {positions[name] for name in columns if layout.kinds[name] != "number"}
        reader = ColumnReader(
            options, source.decimal, notes, dict(layout.dates), dict(layout.units)
        )
        spellings = {name: _spellings(known) for name, known in (levels or {}).items()}

        batches = without_totals(source, notes).batches(keep_text | set(kept.values()))
        for batch in _keep_rows_in_line(batches, notes):
            cells = batch.cells.get_columns()
            reader.row_numbers = batch.row_numbers
            read = [reader.read(cells[positions[c]].alias(c), layout.kinds[c]) for c in columns]
            read = [c.replace(spellings[c.name]) if c.name in spellings else c for c in read]
            read += [verbatim(cells[i]).alias(VERBATIM_PREFIX + name) for name, i in kept.items()]
            yield pl.DataFrame(read)


def _spellings(levels: Sequence[str]) -> dict[str, str]:
    """From the reader's spelling of each level to the model's."""
    ours = spell_levels(tidy(pl.Series(levels, dtype=pl.String)))
    return {level: theirs for level, theirs in zip(ours, levels, strict=True) if level is not None}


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
            f"It has {listed(names)}."
        )
    uses = Counter(source.header)
    for position, name in enumerate(names):
        # The second "a" is named "a (2)". Unless training had it too, either could be meant.
        heading = source.header[position]
        if uses[heading] > 1 and heading in columns and name not in layout.kinds:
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


def _keep_rows_in_line(batches: Iterator[Batch], notes: list[str]) -> Iterator[Batch]:
    """Keep empty rows that data follows, since dropping one would shift all later answers."""
    waiting: list[pl.Series] = []  # the numbers of empty rows that may prove to be the last
    n_rows = n_empty = 0
    first_row = last_row = 0
    for batch in batches:
        if end := batch.end_of_data():
            ready = [
                Batch(batch.cells.clear(len(rows)), rows, 0.0) for rows in waiting if len(rows)
            ]
            ready.append(Batch(batch.cells[:end], batch.row_numbers[:end], batch.share_read))
            n_new = sum(part.cells.height for part in ready)
            n_filled = end if batch.is_empty is None else int((~batch.is_empty).sum())
            n_rows, n_empty = n_rows + n_new, n_empty + n_new - n_filled
            first_row, last_row = first_row or ready[0].row_numbers[0], batch.row_numbers[end - 1]
            waiting = []
            yield from ready
        waiting.append(batch.row_numbers[end:])
    if n_rows == 0:
        raise NoRowsError("The table has no data.")
    counts = {
        "Empty rows kept in place, with every value missing": n_empty,
        "Lines between rows that hold no data and were skipped": last_row - first_row + 1 - n_rows,
        "Empty rows skipped at the end": sum(map(len, waiting)),
    }
    notes.extend(f"{what}: {count:,}." for what, count in counts.items() if count)
