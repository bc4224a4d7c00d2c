"""Each ensemble's score against its size. Only the report needs these, so they wait for it."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from cobblers.diagnostics.curves import size_curve
from cobblers.metrics.scoring import SCORING_ERRORS, Metric
from cobblers.report.contents import ErrorCurve
from cobblers.report.wording import unsigned
from cobblers.workflow.study.search import Search

_MOST_ROWS, _MOST_POINTS = 2000, 40


def size_curves(search: Search) -> Callable[[], dict[str, ErrorCurve]]:
    test = search.folds[0].test
    assert test is not None
    rows = test.rows.take(np.unique(np.linspace(0, len(test.rows) - 1, _MOST_ROWS).astype(np.intp)))
    models = {
        name: t.fits[0].model
        for name, t in search.trials.items()
        if t.size and not t.candidate.spec.fits_logarithm
    }
    return partial(_curves, models, rows.X, test.task.decode(rows.y), search.metric)


def _curves(models: dict[str, Any], X: Any, y: Any, metric: Metric) -> dict[str, ErrorCurve]:
    curves = {}
    for name, model in models.items():
        size = (
            len(model[-1] if hasattr(model, "steps") else model) if hasattr(model, "__len__") else 0
        )
        sizes = np.unique(np.geomspace(1, max(size, 1), _MOST_POINTS).round().astype(np.intp))
        try:
            scores = size_curve(model, X, y, scoring=metric, sizes=sizes).scores
        except (*SCORING_ERRORS, TypeError):  # such as a fold that lacks a class
            continue
        curves[name] = ErrorCurve(
            sizes, np.array([unsigned(s, metric.name) for s in scores[sizes - 1]])
        )
    return curves
