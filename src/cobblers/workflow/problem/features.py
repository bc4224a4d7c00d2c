"""Decide which columns are worth making from a problem's own."""

import numpy as np
import polars as pl

from cobblers.features.builder import FeatureBuilder
from cobblers.workflow.problem.dates import varying_parts
from cobblers.workflow.problem.problem import Problem

_MANY_LEVELS = 32  # trees split well on fewer, and a linear model has a column for each
_LEAST_SHARE_OF_REPEATS = 0.1  # of the rows, for a text to be a category too
_MOST_CLASSES = 30  # for the levels' effects, which take a fit and a column for each class


def feature_builder(problem: Problem, seed: int) -> FeatureBuilder | None:
    """An unfitted builder for `problem.features`, or None if they need nothing."""
    features, classes = problem.features, problem.classes
    dates = {column.name: parts for column in features if (parts := varying_parts(column))}
    categories = [
        column.name
        for column in (features if classes is None or len(classes) <= _MOST_CLASSES else ())
        if column.dtype == pl.String
        and column.n_unique() >= _MANY_LEVELS
        and (column.name not in problem.texts or _repeats(column))
    ]
    if not (problem.texts or dates or categories):
        return None
    # Categories are handed on too, since only their levels let trees find interactions.
    return FeatureBuilder(
        texts=problem.texts,
        dates=dates or None,
        categories=tuple(categories),
        drop=() if problem.calendar_only is None else (problem.calendar_only,),
        classes=None if classes is None else classes.tolist(),
        random_state=seed,
    )


def _repeats(texts: pl.Series) -> bool:
    return bool(np.mean(texts.drop_nulls().is_duplicated().to_numpy()) >= _LEAST_SHARE_OF_REPEATS)
