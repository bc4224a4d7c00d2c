"""Find the rows that are copies of other rows.

A copy in the training rows lets a model that memorises look good. But where the columns allow
only a few combinations, new rows will repeat old ones too, and so should the folds.
"""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from cobblers.columns.schema import Schema
from cobblers.columns.targets import read_groups
from cobblers.combining.folds import DEFAULT_FOLDS

DISTINCT_SHARE = 0.9  # of the rows: a column with so many values hardly repeats
_ROWS_PER_COMBINATION = 5  # from here on, rows are equal by necessity and not by being copied
_MOST_COLUMNS_SET_ASIDE = 4  # rows that differ in more than a few numbers and times are no copies
_MOST_DISAGREEMENT = 0.2  # among the labels of copies, as a share of that among any rows
_FEWEST_COPIES, _LEAST_SHARE_OF_COPIES = 5, 0.01  # fewer near copies may be coincidences
_EXPECTED_COLLISIONS = 9
_MOST_TIES_OF_A_MEASUREMENT = 0.2  # as a share of the pairs of rows
_TIMES_CHANCE = 50  # measurements are correlated, so that rows agree more often than they should
_ROWS_TO_PROBE, _COLUMNS_TO_SORT_BY = 1000, 6
_CHECKPOINTS = (32, 128, 512)  # numbers of columns, after which the rest may need no look


class _Column(NamedTuple):
    values: NDArray[Any]
    n_values: int
    chance_of_a_tie: float  # between two rows


def find_copies(X: Any, y: NDArray[Any]) -> NDArray[np.intp] | None:
    """Number the rows so that copies share a number; None if no row looks like a copy."""
    try:
        if np.ndim(X[:1] if isinstance(X, list | tuple) else X) == 1:  # such as texts
            matrix: Any = read_groups(X, len(X))[:, None]
        else:
            matrix = Schema.learn(X)[1]
    except (TypeError, ValueError):  # only the estimators need to be able to read X
        return None
    return _find_sparse_copies(matrix) if sparse.issparse(matrix) else _find_dense_copies(matrix, y)


def find_overlap(train: pl.DataFrame, test: pl.DataFrame, y: NDArray[Any]) -> NDArray[np.bool_]:
    """Whether each test row copies a training row, label and all. `y` runs through both tables."""
    numbers = find_copies(pl.concat([train, test], how="vertical_relaxed"), y)
    if numbers is None:
        return np.zeros(len(test), bool)
    labelled = _number_rows([numbers, np.unique(y, return_inverse=True)[1]])
    return np.isin(labelled[len(train) :], labelled[: len(train)])


def is_serial(values: NDArray[Any]) -> bool:
    """Whether these are whole numbers that never repeat, though measurements so dense would."""
    span = float(values.max()) - float(values.min()) + 1
    return (
        len(values) ** 2 >= 2 * span * _EXPECTED_COLLISIONS
        and bool((values % 1 == 0).all())
        and len(np.unique(values)) == len(values)
    )


def _find_dense_copies(matrix: NDArray[Any], y: NDArray[Any]) -> NDArray[np.intp] | None:
    """Copies are equal in every column, or in all but a few."""
    n_rows, columns, n_never_repeating = len(matrix), [], 0
    for values in matrix.T:
        counts = np.unique(values, return_counts=True)[1]
        columns.append(_Column(values, len(counts), _chance_of_a_tie(counts)))
        n_never_repeating += len(counts) == n_rows
        if n_never_repeating > _MOST_COLUMNS_SET_ASIDE:
            return None
        if len(columns) in _CHECKPOINTS and _tell_all_rows_apart(columns):
            return None
    columns.sort(key=lambda column: column.n_values)
    n_varied = sum(column.n_values >= DISTINCT_SHARE * n_rows for column in columns)
    fewest_compared = max(len(columns) - min(n_varied, _MOST_COLUMNS_SET_ASIDE), 1)
    choices = {tuple(range(n, len(columns))) for n in range(fewest_compared, len(columns) + 1)}
    for places in sorted(choices | _where_near_copies_differ(columns), key=len, reverse=True):
        compared = [column for place, column in enumerate(columns) if place not in places]
        set_aside = [columns[place] for place in places]
        if (hashes := _hash_rows([column.values for column in compared])).n_unique() == n_rows:
            continue
        numbers = _number_rows([hashes.to_numpy()])
        if _has_unforced_repeats(numbers, (column.n_values for column in compared)) and (
            not set_aside or _are_near_copies(numbers, compared, set_aside, y)
        ):
            return numbers
    return None


def _tell_all_rows_apart(columns: list[_Column]) -> bool:
    """Whether any two rows differ in more columns than could be set aside."""
    n_parts = _MOST_COLUMNS_SET_ASIDE + 1
    parts = ([column.values for column in columns[start::n_parts]] for start in range(n_parts))
    return all(_hash_rows(part).n_unique() == len(part[0]) for part in parts)


def _where_near_copies_differ(columns: list[_Column]) -> set[tuple[int, ...]]:
    """The places of the few columns, such as a source or a date, that may be hiding copies.

    Sorting by the most varied columns puts copies side by side. Any of the first may itself be
    one that differs, so each gets a turn to lead. Rows that are merely alike differ now in one
    column and now in another, whereas copies always differ in the same ones.
    """
    most = min(_MOST_COLUMNS_SET_ASIDE, len(columns) // 2)
    by_variety = sorted(columns, key=lambda column: column.chance_of_a_tie)
    found = set()
    for turn, leader in enumerate(by_variety[: most + 1]):
        if leader.chance_of_a_tie > _MOST_TIES_OF_A_MEASUREMENT:
            break
        rows = np.argpartition(leader.values, min(_ROWS_TO_PROBE, len(leader.values) - 1))
        rows = rows[:_ROWS_TO_PROBE]
        keys = [column.values[rows] for column in by_variety[turn : turn + _COLUMNS_TO_SORT_BY]]
        rows = rows[np.lexsort(keys[::-1])]
        cells = np.column_stack([column.values[rows] for column in columns])
        differs = (cells[1:] != cells[:-1]) & ~(np.isnan(cells[1:]) & np.isnan(cells[:-1]))
        differs = differs[differs.any(axis=1) & (differs.sum(axis=1) <= most)]
        if len(differs) < max(_FEWEST_COPIES, _LEAST_SHARE_OF_COPIES * len(rows)):
            continue
        is_usual = differs.sum(axis=0) > _MOST_DISAGREEMENT * len(differs)
        n_unusual = np.count_nonzero(differs[:, ~is_usual].any(axis=1))
        if is_usual.sum() <= most and n_unusual <= _MOST_DISAGREEMENT * len(differs):
            found.add(tuple(np.flatnonzero(is_usual).tolist()))
    return found


def _are_near_copies(
    numbers: NDArray[np.intp], compared: list[_Column], set_aside: list[_Column], y: NDArray[Any]
) -> bool:
    """Tell copies from distinct rows that share their categories and differ in a measurement."""
    n_rows, sizes = len(numbers), np.bincount(numbers)
    n_copies = n_rows - len(sizes)
    if n_copies < max(_FEWEST_COPIES, _LEAST_SHARE_OF_COPIES * n_rows):
        return False
    if len(sizes) ** 2 < 2 * n_rows:  # a few large sets of rows are categories
        return False
    labels = np.unique(y, return_inverse=True)[1]
    originals = np.unique(numbers, return_index=True)[1]
    disagreement = np.count_nonzero(labels != labels[originals][numbers]) / n_copies
    if disagreement > _MOST_DISAGREEMENT * (1 - _chance_of_a_tie(np.bincount(labels))):
        return False
    n_pairs = math.comb(n_rows, 2)
    n_ties = n_pairs * _chance_of_a_tie(sizes)
    chances = [column.chance_of_a_tie for column in compared]
    if any(column.n_values < DISTINCT_SHARE * n_rows for column in set_aside):
        # Distinct rows often differ in one category alone, so only measurements are evidence.
        measured = (chance for chance in chances if chance <= _MOST_TIES_OF_A_MEASUREMENT)
        return n_ties > _TIMES_CHANCE * n_pairs * math.prod(measured)
    by_chance = n_pairs * math.prod(chances)
    is_beyond_chance = n_ties > 2 * by_chance + 4 * math.sqrt(by_chance)
    return is_beyond_chance or all(is_serial(column.values) for column in set_aside)


def _find_sparse_copies(matrix: Any) -> NDArray[np.intp] | None:
    rows = matrix.tocsr().sorted_indices()
    rows.eliminate_zeros()
    spans = map(slice, rows.indptr[:-1], rows.indptr[1:])
    keys = (rows.indices[span].tobytes() + rows.data[span].tobytes() for span in spans)
    seen: dict[bytes, int] = {}
    numbers = np.array([seen.setdefault(key, len(seen)) for key in keys])
    n_values = (len(np.unique(column.toarray())) for column in matrix.T)
    return numbers if _has_unforced_repeats(numbers, n_values) else None


def _has_unforced_repeats(numbers: NDArray[np.intp], n_values: Iterable[int]) -> bool:
    """Whether some rows are equal although columns with so many values have room for more."""
    if not DEFAULT_FOLDS <= numbers.max() < len(numbers) - 1:
        return False
    combinations = 1
    for count in n_values:
        combinations *= count
        if combinations * _ROWS_PER_COMBINATION > len(numbers):
            return True
    return False


def _number_rows(columns: list[NDArray[Any]]) -> NDArray[np.intp]:
    """Equal rows get the same number, counted in the order of their first appearance."""
    hashes = _hash_rows(columns).to_frame("hash")
    first_row = pl.col("index").first().over("hash")
    numbers = hashes.with_row_index().select(first_row.rank("dense") - 1)
    return numbers.to_series().to_numpy().astype(np.intp)


def _hash_rows(columns: list[NDArray[Any]]) -> pl.Series:
    return pl.DataFrame(columns, orient="col").hash_rows()


def _chance_of_a_tie(counts: NDArray[Any]) -> float:
    n_rows = int(counts.sum())
    return float(counts @ (counts - 1)) / max(n_rows * (n_rows - 1), 1)
