"""What each feature does to the prediction, by boosted stumps."""

from itertools import islice
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.metrics import r2_score

from cobblers.boosting.gradient import L2BoostRegressor, LogitBoostClassifier
from cobblers.diagnostics.shapes import ShapeFunction, shape_functions
from cobblers.report.contents import (
    Explainer,
    FeatureShape,
    ForestImportances,
    LevelShape,
    Shapes,
    StepShape,
)
from cobblers.report.drawing import N_COLOURS
from cobblers.trees.estimators import DecisionTreeRegressor
from cobblers.workflow.report_data.columns import commonest_levels
from cobblers.workflow.report_data.samples import ExplainerRows, out_of_fold
from cobblers.workflow.results import StudyResults

_MOST_ROWS = 10_000
_MOST_STUMPS, _MOST_CELLS_READ = 400, 150_000_000
_FEWEST_ROUNDS, _MOST_ROUNDS = 20, 200
_MOST_SHAPES, _MOST_LEVELS = 6, 8
_TAIL = 0.01  # the share of rows left off each end of a chart, where the line would be flat


def find_shapes(study: StudyResults, forest: ForestImportances | None) -> Shapes | None:
    """For the features that are clearly important, since stumps draw shapes for noise too.

    The stumps learn from one fold, so their score respects groups and time as the others do.
    """
    if forest is None:
        return None
    found = forest.importances
    order = np.argsort(-found.mean, kind="stable")
    clear = [found.names[j] for j in order if found.is_clear[j]]
    clear = [name for name in clear if name not in study.problem.texts]  # text has no axis
    train, test = _fold(study)
    sample, classes = ExplainerRows.draw(study, _MOST_ROWS, train), study.problem.classes
    classify = classes is not None
    labels = [] if classes is None else [str(label) for label in classes[np.unique(sample.y)]]
    if len(labels) == 1 or not clear:
        return None
    # Of two classes, the model's score is the log odds of the second.
    is_reversed = len(labels) == 2 and labels[0] == str(study.validation.positive)
    outputs = [labels[0 if is_reversed else 1]] if len(labels) == 2 else labels
    model = (LogitBoostClassifier if classify else L2BoostRegressor)(
        DecisionTreeRegressor(max_depth=1, min_samples_leaf=max(len(sample.y) // 100, 1)),
        n_estimators=_count_rounds(sample, len(outputs) or 1),
        learning_rate=0.3,
        random_state=study.seed,
    ).fit(sample.X, sample.y, sample.weights)
    functions = {function.name: function for function in shape_functions(model).functions}
    times = {name for name, kind in study.problem.features.schema.items() if kind.is_temporal()}
    described = (
        _describe(functions[name], sample, name in times, is_reversed)
        for name in clear
        if name in functions
    )
    shown = list(islice(filter(None, described), _MOST_SHAPES))
    if not shown:
        return None
    stumps_score, chosen_score = _scores(study, model, test)
    stumps = Explainer(len(model.history_.alpha), len(sample.y), stumps_score)
    return Shapes(stumps, chosen_score, outputs, shown)


def _fold(study: StudyResults) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The last fold's rows, of no more classes than a chart can tell apart."""
    (train, test), y = study.comparison.splits[-1], study.problem.coded_y
    if study.problem.classes is None or len(study.problem.classes) <= N_COLOURS:
        return train, test
    commonest = commonest_levels(pl.Series(y[train]))["level"][:N_COLOURS].to_list()
    return train[np.isin(y[train], commonest)], test[np.isin(y[test], commonest)]


def _count_rounds(sample: ExplainerRows, n_outputs: int) -> int:
    n_stumps = min(_MOST_STUMPS, _MOST_CELLS_READ // (sample.X.height * sample.X.width))
    return min(max(n_stumps // n_outputs, _FEWEST_ROUNDS), _MOST_ROUNDS, len(sample.y))


def _scores(study: StudyResults, model: Any, test: NDArray[np.intp]) -> tuple[float, float]:
    if len(test) < 2:
        return np.nan, np.nan
    held = ExplainerRows.draw(study, _MOST_ROWS, test)
    classes, predicted = study.problem.classes, model.predict(held.X)
    chosen = np.array(out_of_fold(study, held.rows), object)
    if classes is None:
        scores = [r2_score(held.y, v, sample_weight=held.weights) for v in (predicted, chosen)]
    else:
        hits = predicted == held.y, chosen == classes[held.y]
        scores = [np.average(hit, weights=held.weights) for hit in hits]
    return float(scores[0]), float(scores[1])


def _describe(
    function: ShapeFunction, sample: ExplainerRows, is_time: bool, is_reversed: bool
) -> FeatureShape | None:
    """The function with its mean taken off, or None if it is flat."""
    column = sample.X.get_column(function.name)
    steps = _steps_of_rows(function, column)
    table = np.vstack([function.values, function.missing]) * (-1 if is_reversed else 1)
    shares = np.bincount(steps, sample.weights, len(table)).astype(np.float64)
    shares /= shares.sum()
    table = table - shares @ table
    if not (shares @ np.abs(table)).any():
        return None
    missing = table[-1] if shares[-1] else None
    if function.levels:
        levels = commonest_levels(column)["level"][:_MOST_LEVELS].to_list()
        values = table[[function.levels.index(level) for level in levels]]
        return LevelShape(function.name, values, missing, levels, len(function.levels))
    numbers = column.to_numpy()
    numbers = numbers[np.isfinite(numbers)]
    if not len(numbers):
        return None
    low, high = np.quantile(numbers, [_TAIL, 1 - _TAIL], method="nearest")
    first, last = function.thresholds.searchsorted([low, high])
    if first == last:
        low, high, first, last = numbers.min(), numbers.max(), 0, len(function.thresholds)
    edges = np.array([low, *function.thresholds[first:last], high])
    deciles = np.quantile(numbers, np.arange(1, 10) / 10)
    return StepShape(function.name, table[first : last + 1], missing, edges, deciles, is_time)


def _steps_of_rows(function: ShapeFunction, column: pl.Series) -> NDArray[Any]:
    """Each row's place in the function's values, or one past the end if it is missing."""
    n_steps = len(function.values)
    if function.levels:
        places = column.cast(pl.String).replace_strict(
            function.levels, range(n_steps), default=n_steps
        )
        return places.to_numpy()
    numbers = column.to_numpy()
    return np.where(np.isnan(numbers), n_steps, function.thresholds.searchsorted(numbers))
