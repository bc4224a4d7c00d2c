"""Turn a table into a learning problem: features, a label, and any weights, groups and times."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cobblers.base.errors import quoted
from cobblers.selection.copies import find_copies
from cobblers.tables import (
    Layout,
    Reading,
    ReadOptions,
    find_column,
    read_table,
)
from cobblers.workflow.inputs import as_source, split_lists
from cobblers.workflow.problem.dates import has_trend, varying_parts
from cobblers.workflow.problem.labels import (
    check_label,
    label_array,
    merged_classes,
    sorted_classes,
    with_exact_label,
)
from cobblers.workflow.problem.leaks import as_codes, find_leaks
from cobblers.workflow.problem.roles import assign_roles, read_ids, usable_rows, with_numbers
from cobblers.workflow.problem.screening import (
    columns_to_drop,
    ids_of_copies,
    is_named_like_an_id,
)
from cobblers.workflow.problem.task import holds_classes
from cobblers.workflow.problem.texts import is_free_text


@dataclass(frozen=True, eq=False, repr=False)
class Problem:
    """The rows that have a label and a weight, and the columns that are worth learning from."""

    source: str
    path: Path | None
    layout: Layout
    features: pl.DataFrame
    target: str
    y: NDArray[Any]
    classes: NDArray[Any] | None  # sorted; None for regression
    weight: str | None
    weights: NDArray[np.float64] | None
    groups: NDArray[Any] | None  # from the group column, or else one for each set of duplicates
    times: NDArray[np.intp] | None  # each row's place among the distinct times
    row_numbers: NDArray[Any]  # in the file
    dropped: dict[str, str]  # by column, the reason
    leaks: list[str]
    notes: list[str]
    texts: tuple[str, ...] = ()  # the features that are free text
    # The time column, if it is among the features only to give its weekday, month and hour.
    calendar_only: str | None = None
    ids: pl.Series | None = None  # as they were given
    n_rows_read: int = 0  # with those that lack a label or a weight
    group: str | None = None  # the column that gives `groups`, if one does

    @property
    def task(self) -> str:
        return "regression" if self.classes is None else "classification"

    @property
    def coded_y(self) -> NDArray[Any]:
        """Each row's class number, or for regression its label."""
        return self.y if self.classes is None else np.searchsorted(self.classes, self.y)


def pose_problem(
    data: Any,
    target: str | None = None,
    *,
    task: str | None = None,
    categorical: Sequence[str] = (),
    ignore: Sequence[str] = (),
    keep: Sequence[str] = (),
    weight: str | None = None,
    group: str | None = None,
    time: str | None = None,
    id_column: str | None = None,
    reading: ReadOptions | None = None,
) -> Problem:
    """Read a table and decide what is to be learned from what. Columns go by name or position.

    Parameters
    ----------
    data : path or frame
        A file, or a pandas or Polars frame.
    target : column or None
        The label. By default the one that the file declares, a column called target or label, a
        first one called class, or else the last.
    task : "classification", "regression" or None
        By default inferred from the label.
    categorical : columns
        Those whose numbers are codes, or whose phrases are not free text. This and the next two
        take a list, or text such as "a,b".
    ignore : columns
        Those to leave out.
    keep : columns
        Those to use though they look like identifiers.
    weight : column or None
        Row weights, for fitting and for scoring.
    group : column or None
        Rows with the same value here stay in the same fold.
    time : column or None
        Each fold is then tested on rows that come after its training rows. Dates here still
        give their weekday, month and hour, unless they are ignored too.
    id_column : column or None
        Names the rows in the out-of-fold predictions, and changes nothing else.
    reading : ReadOptions or None
        What to do where a file itself is ambiguous.
    """
    data, reading = as_source(data), reading or ReadOptions()
    path = data if isinstance(data, Path) else None
    categorical, ignore, keep = split_lists(data, reading, categorical, ignore, keep)
    as_text = [name for name in [*ignore, group] if name and name not in (weight, time)]
    table = read_table(data, reading, categorical=categorical, as_text=as_text)
    target, weight = table.label if target is None else target, weight or table.weight
    roles = assign_roles(table, target, ignore, weight=weight, group=group, time=time)
    named = {role: name for name, role in roles.items()}
    for role in "weight", "time", *["label"] * (task == "regression"):
        table = with_numbers(table, named[role]) if role in named else table
    kept = {find_column(table.frame.columns, wanted) for wanted in keep}
    table = with_exact_label(table, named["label"], named["label"] in kept)
    notes = list(table.notes)
    usable = usable_rows(table, named, notes)
    columns = {column.name: column for column in table.frame.filter(usable)}
    label, layout = columns[named["label"]], table.layout
    if label.dtype.is_temporal() and table.cells(label.name).dtype == pl.String:
        label = table.as_categories(label.name)[0].filter(usable)  # such as the season 2010-11
    offered = pl.DataFrame([column for name, column in columns.items() if name not in roles])
    classify = holds_classes(label, offered, task, notes) if len(label) else False
    label_reading = Reading()
    if classify:
        levels, label_reading = table.as_categories(label.name)
        label, layout = levels.filter(usable), layout.with_readings({label.name: label_reading})
        notes += merged_classes(label_reading)
    check_label(label, classify)
    y = label_array(label, label_reading)
    classes = sorted_classes(label, label_reading) if classify else None

    coded, ignored = ({find_column(list(columns), n) for n in ns} for ns in (categorical, ignore))
    texts = tuple(
        name
        for name, column in columns.items()
        if name not in {*roles, *coded, table.row_name_column}
        and is_free_text(column, y, classify, name in kept)
    )
    # Without levels, the model file holds none of the texts.
    layout = layout.with_readings(dict.fromkeys(texts, Reading("category")))
    calendar_only = None
    if time and named["time"] not in kept | ignored and varying_parts(columns[named["time"]]):
        calendar_only = named["time"]
        notes.append(
            f"Of {quoted(calendar_only)}, only the calendar is learned from: "
            f"{', '.join(varying_parts(columns[calendar_only]))}. For the date itself, see --keep."
        )
    if (
        time
        and named["time"] not in kept | ignored
        and not classify
        and has_trend(y, as_codes(columns[named["time"]]))
    ):
        notes.append(
            f"The label rises or falls with {quoted(named['time'])}. The model can follow that "
            f"trend only with --keep {quoted(named['time'])}."
        )
    kept |= {*texts, *filter(None, [calendar_only])}
    dropped = columns_to_drop(columns, roles, kept, table.row_name_column, y, classify)
    # The checks are of the columns whose own values the model sees.
    features = pl.DataFrame(
        [columns[name] for name in columns if name not in (*dropped, label.name, calendar_only)]
    )
    if (copies := find_copies(features, y) if features.width else None) is not None:
        repeated_ids = ids_of_copies(features, kept, copies, y, classify)
        features, dropped = features.drop(*repeated_ids), dropped | repeated_ids
    groups = as_codes(columns[named["group"]]) if group else None
    leaks = find_leaks(features, y, classify, groups, notes) if features.width > 1 else []
    if group is None and (ids := list(filter(is_named_like_an_id, features.columns))):
        notes.append(f"If rows with the same {quoted(ids[0])} belong together, see --group.")
    if time is None and (dates := [c.name for c in features if c.dtype.is_temporal()]):
        notes.append(f"The folds ignore the order of {quoted(dates[0])}. To forecast, see --time.")
    groups = groups if group else copies
    if groups is not None and not group:
        notes.append(
            f"Duplicate rows ({len(y) - groups.max() - 1:,}) stay in their original's fold."
        )
    # Notes on how cells were read as values or levels do not apply to identifiers and free text.
    unread = [*texts, *(name for name, why in dropped.items() if why == "identifier")]
    starts = tuple(f"Column {quoted(name)} " for name in unread)
    notes = [note for note in notes if not note.startswith(starts)]
    features = pl.DataFrame([c for n, c in columns.items() if n not in (*dropped, label.name)])
    return Problem(
        table.source,
        path,
        layout.only_for([*features.columns, label.name]),
        features,
        label.name,
        y,
        classes,
        named.get("weight"),
        columns[named["weight"]].cast(pl.Float64).to_numpy() if weight else None,
        groups,
        as_codes(columns[named["time"]]) if time else None,
        table.row_numbers.filter(usable).to_numpy(),
        dropped,
        leaks,
        notes,
        texts,
        calendar_only,
        None if id_column is None else read_ids(table, id_column, label.name, usable),
        table.frame.height,
        named.get("group"),
    )
