"""Summarise the table's columns."""

import numpy as np
import polars as pl

from cobblers.kernels.layout import Floats
from cobblers.report.contents import ColumnSummary, DataSummary
from cobblers.workflow.problem.problem import Problem

_MOST_COLUMNS = 200
_MOST_BINS = 20
_MOST_EXAMPLES = 3


def summarise_data(problem: Problem) -> DataSummary:
    features, target = problem.features, _target(problem)
    return DataSummary(
        source=problem.source if problem.path is None else problem.path.name,
        n_rows=features.height,
        n_features=features.width,
        target=_summarise(target, is_category=problem.classes is not None),
        columns=[
            _summarise_text(column)
            if column.name in problem.texts
            else _summarise(column, is_category=holds_levels(column))
            for column in features.get_columns()[:_MOST_COLUMNS]
        ],
        dropped=problem.dropped,
        leaks=problem.leaks,
        is_weighted=problem.weights is not None,
    )


def holds_levels(column: pl.Series) -> bool:
    return isinstance(column.dtype, pl.String | pl.Enum)


def as_numbers(column: pl.Series) -> Floats:
    """Times become seconds since 1970, and missing values NaN."""
    numbers = column.dt.epoch("us") / 1e6 if column.dtype.is_temporal() else column
    return numbers.cast(pl.Float64).to_numpy()


def commonest_levels(column: pl.Series) -> pl.DataFrame:
    """Each `level` and its `count`, with ties in sorted order so that the page is repeatable."""
    counts = column.drop_nulls().alias("level").value_counts()
    return counts.sort("count", "level", descending=[True, False])


def _target(problem: Problem) -> pl.Series:
    if problem.classes is None:
        return pl.Series(problem.target, problem.y)
    labels = pl.Series(problem.target, problem.classes.tolist())
    return labels.gather(problem.coded_y)


def _summarise(column: pl.Series, is_category: bool) -> ColumnSummary:
    missing = column.null_count() / len(column)
    if is_category:
        levels = commonest_levels(column)
        examples, counts = levels["level"][:_MOST_EXAMPLES], levels["count"][:_MOST_BINS].to_numpy()
        return ColumnSummary(column.name, "category", missing, len(levels), list(examples), counts)
    present = column.drop_nulls()
    kind, n_distinct = "time" if column.dtype.is_temporal() else "number", present.n_unique()
    counts = _histogram(as_numbers(present), min(n_distinct, _MOST_BINS))
    return ColumnSummary(
        column.name, kind, missing, n_distinct, [present.min(), present.max()], counts
    )


def _summarise_text(column: pl.Series) -> ColumnSummary:
    lengths = _summarise(column.str.len_chars(), is_category=False)
    return lengths._replace(kind="text", n_distinct=column.drop_nulls().n_unique())


def _histogram(numbers: Floats, n_bins: int) -> Floats:
    finite = numbers[np.isfinite(numbers)]
    # NumPy cannot make bins for numbers that differ only in their last digits.
    offsets = finite - finite.min(initial=np.inf)
    return np.asarray(np.histogram(offsets, max(n_bins, 1))[0], np.float64)
