"""The features in a form that the explaining models can learn from."""

from weakref import WeakKeyDictionary

import polars as pl

from cobblers.features.builder import FeatureBuilder
from cobblers.workflow.problem.dates import varying_parts
from cobblers.workflow.problem.problem import Problem

_KNOWN = WeakKeyDictionary[Problem, pl.DataFrame]()


def explained_features(problem: Problem, seed: int) -> pl.DataFrame:
    """Free text becomes its out-of-fold answer, and the time column its parts of the calendar."""
    if problem not in _KNOWN:
        _KNOWN[problem] = pl.DataFrame(
            [part for column in problem.features for part in _stand_ins(column, problem, seed)]
        )
    return _KNOWN[problem]


def _stand_ins(column: pl.Series, problem: Problem, seed: int) -> list[pl.Series]:
    name = column.name
    if name == problem.calendar_only:
        dates, others = {name: varying_parts(column)}, problem.features.columns
        builder = FeatureBuilder(dates=dates, drop=others)
        return builder.fit_transform(problem.features, problem.coded_y).get_columns()
    if name not in problem.texts:
        return [column]
    builder = FeatureBuilder(texts=[name], classes=problem.classes, random_state=seed)
    built = builder.fit_transform(
        column.to_frame(), problem.y, problem.weights, problem.groups, problem.times
    )
    scores = built[:, :-1].to_numpy()  # all but the length
    if scores.shape[1] == 1:
        return [pl.Series(name, scores[:, 0])]
    return [pl.Series(name, scores.argmax(axis=1)).cast(pl.String)]
