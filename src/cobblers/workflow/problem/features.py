"""Decide which columns are worth making from a problem's own."""

import numpy as np
import polars as pl

from cobblers.features.builder import FeatureBuilder
from cobblers.workflow.problem.dates import varying_parts
from cobblers.workflow.problem.problem import Problem

_MANY_LEVELS = 32  # trees split well on fewer, and a linear model has a column for each
_MOST_LEVELS_HANDED_ON = 255
_LEAST_SHARE_OF_REPEATS = 0.1  # of the rows, for a text to be a category too
_MOST_EFFECTS = 100  # over all categories, since each adds a column for every class


def feature_builder(problem: Problem, seed: int) -> FeatureBuilder | None:
    """An unfitted builder for `problem.features`, or None if they need nothing."""
    features, classes = problem.features, problem.classes
    dates = {column.name: parts for column in features if (parts := varying_parts(column))}
    n_levels = {
        column.name: column.n_unique()
        for column in features
        if column.dtype == pl.String and (column.name not in problem.texts or _repeats(column))
    }
    n_scores = 1 if classes is None or len(classes) == 2 else len(classes)
    largest = sorted(n_levels, key=n_levels.__getitem__, reverse=True)[: _MOST_EFFECTS // n_scores]
    categories = [name for name in n_levels if name in largest and n_levels[name] >= _MANY_LEVELS]
    if not (problem.texts or dates or categories):
        return None
    drop = [name for name in categories if n_levels[name] > _MOST_LEVELS_HANDED_ON]
    return FeatureBuilder(
        texts=tuple(problem.texts),
        dates=dates or None,
        categories=tuple(categories),
        drop=(*drop, *filter(None, [problem.calendar_only])),
        classes=None if classes is None else classes.tolist(),
        random_state=seed,
    )


def _repeats(texts: pl.Series) -> bool:
    return bool(np.mean(texts.drop_nulls().is_duplicated().to_numpy()) >= _LEAST_SHARE_OF_REPEATS)
