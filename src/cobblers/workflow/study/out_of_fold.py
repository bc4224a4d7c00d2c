"""The candidates' out-of-fold predictions, as a table that `cobblers blend` reads."""

import polars as pl

from cobblers.tables.levels import as_level_type
from cobblers.workflow.results import StudyResults


def out_of_fold_table(study: StudyResults) -> pl.DataFrame:
    problem, rows = study.problem, study.comparison.rows
    labels = pl.Series(problem.y[rows].tolist())
    if labels.dtype == pl.String:
        labels = as_level_type(labels, problem.layout.readings[problem.target].level_type)
    columns = {problem.target: labels}
    if problem.ids is not None:
        columns = {problem.ids.name: problem.ids[rows], **columns}
    elif len(rows) < problem.n_rows_read:  # so a row's place no longer says which it is
        columns = {_unused("row", columns): pl.Series(problem.row_numbers[rows]), **columns}
    endings = [""] if problem.classes is None else [f"_{label}" for label in problem.classes]
    for name, table in study.comparison.oof.items():
        # With a class called forest, `blend` would take forest_grass for that class's column.
        is_unclear = any(e and f"_{name}".casefold().startswith(e.casefold()) for e in endings)
        heading = f"oof_{name}" if is_unclear else name
        for ending, values in zip(endings, table.reshape(len(rows), -1).T, strict=True):
            columns[_unused(heading + ending, columns)] = pl.Series(values)
    return pl.DataFrame(columns)


def _unused(name: str, columns: dict[str, pl.Series]) -> str:
    """`blend` passes over the word oof in a member's name."""
    return _unused(f"oof_{name}", columns) if name in columns else name
