"""Tell classification from regression."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cobblers.bagging.forests import RandomForestClassifier
from cobblers.base.errors import InputError, quoted
from cobblers.kernels.layout import Floats
from cobblers.selection.copies import DISTINCT_SHARE
from cobblers.tables.values.numbers import has_fractions
from cobblers.workflow.problem.labels import MAX_CLASSES
from cobblers.workflow.problem.leaks import FEWEST_ROWS_TO_TEST, sorts_label
from cobblers.workflow.problem.screening import reason_to_drop

# With fewer values, classes often lie in the order of their codes by chance, as the irises do.
_FEWEST_ORDERED_VALUES = 5
_MOST_USUAL_CLASSES = 20  # more whole numbers than this are likelier counts than codes
_FEWEST_ROWS_OF_A_CLASS = 5
_RAREST_SHARE_OF_A_CLASS = 0.001
_CELLS_TO_PROBE, _ROWS_TO_PROBE = 200_000, (1000, 10_000)
# Measured on public tables: coded classes stay below 0.55, and most below 0.3.
_CLEAR_ORDER, _SOME_ORDER, _NO_ORDER = 0.65, 0.4, 0.25


class _Probe(NamedTuple):
    """Out-of-bag results of a forest that takes the label's values as unordered classes."""

    order: float = 0.0  # the correlation between two values' nearness and their being confused
    has_signal: bool = False
    tells_values_apart: bool = False


def holds_classes(
    label: pl.Series, features: pl.DataFrame, task: str | None, notes: list[str]
) -> bool:
    """Whether to classify. Where whole numbers could be either, `notes` gets the decision."""
    name, n_values = quoted(label.name), label.n_unique()
    if task not in (None, "classification", "regression"):
        raise InputError(f"The task must be classification or regression, not {task!r}.")
    if label.dtype.is_temporal():
        raise InputError(f"The label {name} holds dates. Choose another column with --target.")
    if not label.dtype.is_numeric():
        if task == "regression":
            raise InputError(f"Regression needs numbers, but {name} has {quoted(label[0])}.")
        return True
    if task or n_values <= 2:
        return task != "regression"
    if n_values > min(MAX_CLASSES, len(label) / 2) or has_fractions(label):
        return False
    classify = n_values < _FEWEST_ORDERED_VALUES or not _is_numeric_target(label, features)
    taken = "classes" if classify else "a numeric target"
    other = "regression" if classify else "classification"
    notes.append(f"The label's {n_values} whole numbers are taken as {taken}; see --task {other}.")
    return classify


def _is_numeric_target(label: pl.Series, features: pl.DataFrame) -> bool:
    """Whether the order of whole numbers matters. Without a signal, their histogram decides."""
    y = label.cast(pl.Float64).to_numpy()
    values, counts = np.unique(y, return_counts=True)
    tapers = _tapers(counts)
    if len(values) > _MOST_USUAL_CLASSES:
        could_be_codes = values[0] in (0, 1) and values[-1] <= 1.1 * len(values)
        if tapers or not could_be_codes:
            return True
        probe = _probe(features, y)
        return not probe.tells_values_apart or probe.order > _NO_ORDER
    probe = _probe(features, y)
    if probe.tells_values_apart:
        return probe.order > (_SOME_ORDER if tapers else _CLEAR_ORDER)
    has_rare_value = counts.min() < max(_FEWEST_ROWS_OF_A_CLASS, _RAREST_SHARE_OF_A_CLASS * len(y))
    return tapers or has_rare_value or (probe.has_signal and probe.order > _SOME_ORDER)


def _tapers(counts: NDArray[Any]) -> bool:
    """Whether a histogram has about one peak and a thin tail, as counts and grades do."""
    rising, falling = np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1]
    dips = np.minimum(rising, falling) - counts
    is_peaked = np.median(counts) <= counts.max() * 2 / 3
    has_thin_tail = counts[[0, -1]].min() <= counts.max() / 4
    return bool(is_peaked and has_thin_tail and dips.sum() <= 0.15 * counts.sum())


def _probe(features: pl.DataFrame, label: Floats) -> _Probe:
    n_rows = np.clip(_CELLS_TO_PROBE // max(features.width, 1), *_ROWS_TO_PROBE)
    rows = np.sort(np.random.default_rng(0).permutation(len(label))[:n_rows])
    values, y, counts = np.unique(label[rows], return_inverse=True, return_counts=True)
    sample = features[rows] if features.width else features
    columns = [column for column in sample if not _identifies_rows(column, y)]
    if not columns or len(y) < FEWEST_ROWS_TO_TEST or len(values) < _FEWEST_ORDERED_VALUES:
        return _Probe()
    forest = RandomForestClassifier(40, min_samples_leaf=3, oob_score=True, random_state=0)
    probabilities = np.nan_to_num(forest.fit(pl.DataFrame(columns), y).oob_decision_function_)
    confusion = np.eye(len(values))[y].T @ probabilities
    if confusion.trace() > 0.99 * len(y):  # too few mistakes to show an order or the lack of one
        return _Probe()
    gains = probabilities[np.arange(len(y)), y] - probabilities.mean(axis=0)[y]
    stderr, most_gain = gains.std() / np.sqrt(len(y)), 1 - counts @ counts / len(y) ** 2
    return _Probe(
        _order_of_confusion(confusion),
        has_signal=gains.mean() > 3 * stderr,
        tells_values_apart=gains.mean() > max(6 * stderr, 0.05 * most_gain),
    )


def _identifies_rows(column: pl.Series, y: NDArray[Any]) -> bool:
    """Identifiers are left out: if assigned class by class, they make any classes look ordered."""
    if has_fractions(column) or column.n_unique() < DISTINCT_SHARE * len(column):
        return False
    return bool(reason_to_drop(column, y, True)) or sorts_label(column, y)


def _order_of_confusion(confusion: Floats) -> float:
    """The correlation, over pairs of values, between being near and being confused.

    Common values are confused more, so each pair is set against the model of quasi-independence,
    which is fitted by iterative scaling.
    """
    mistakes = confusion + confusion.T
    np.fill_diagonal(mistakes, 0)
    scales = totals = mistakes.sum(axis=1) + 1e-9
    for _ in range(50):
        scales = np.sqrt(scales * totals / (scales.sum() - scales))
    lower, upper = np.triu_indices(len(mistakes), 1)
    expected = scales[lower] * scales[upper]
    excess, nearness = np.sqrt(mistakes[lower, upper] / expected), -np.log(upper - lower)
    covariance = np.cov(excess, nearness, aweights=expected, ddof=0)
    return float(covariance[0, 1] / np.sqrt(covariance.diagonal().prod() + 1e-12))
