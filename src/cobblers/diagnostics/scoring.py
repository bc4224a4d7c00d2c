"""Apply any scikit-learn scorer to predictions that exist already."""

import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context, metrics

from cobblers.bagging.out_of_bag import KnownClasses, KnownValues
from cobblers.columns.task import Task
from cobblers.kernels.layout import Floats

_ONE_SIDED = {
    "f1": (metrics.f1_score, "predict"),
    "jaccard": (metrics.jaccard_score, "predict"),
    "precision": (metrics.precision_score, "predict"),
    "recall": (metrics.recall_score, "predict"),
    "average_precision": (metrics.average_precision_score, "predict_proba"),
    "neg_brier_score": (metrics.brier_score_loss, "predict_proba"),
}


def positive_class(scoring: str, classes: NDArray[Any]) -> Any:
    """Of two classes, the one that a score is about: 1 as in scikit-learn, or else the second."""
    if scoring not in _ONE_SIDED or len(classes) != 2:
        return None
    first, second = classes.tolist()
    return first if first == 1 else second


@dataclass(frozen=True, eq=False)
class Metric:
    """Higher is better."""

    name: str
    scorer: Any
    task: Task
    takes_likeliest: bool = True  # or the scorer has its own way from a table to classes

    @classmethod
    def of(cls, scoring: Any, task: Task, for_classes: str = "accuracy") -> Self:
        if scoring is None:
            scoring = for_classes if task.classes else "r2"
        if not isinstance(scoring, str) and not callable(scoring):
            raise ValueError(f"scoring must be one scorer or its name. Got {scoring!r} instead.")
        name, scorer = scoring if isinstance(scoring, str) else "score", metrics.get_scorer(scoring)
        if task.classes and (positive := positive_class(name, task.classes[0])) is not None:
            function, method = _ONE_SIDED[name]
            scorer = metrics.make_scorer(
                function,
                response_method=method,
                greater_is_better=not name.startswith("neg_"),
                pos_label=positive,
            )
        return cls(name, scorer, task)

    def score(self, table: Floats, y: NDArray[Any], weights: Floats | None = None) -> float:
        """The score of a table, [row, class or output]; NaN if these rows are too few for it."""
        if len(y) == 0:
            return np.nan
        # scikit-learn's checks of the input take far longer than these two scores do.
        if self.name == "accuracy" and self.task.classes and self.takes_likeliest:
            return float(np.average(table.argmax(axis=1) == y, weights=weights))
        if self.name == "r2" and not self.task.classes and (y != y[0]).any():
            spread = np.average((y - np.average(y, weights=weights)) ** 2, weights=weights)
            error = np.average((y - table[:, 0]) ** 2, weights=weights)
            if spread > 0 and np.isfinite(error):
                return float(1 - error / spread)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # a part of the rows may well lack a class
            try:
                return self._apply(table, y, weights)
            except ValueError:
                absent = np.setdiff1d(np.arange(table.shape[1]), y)
                if not self.task.classes or len(absent) == 0:
                    raise
            # Log loss and its kind learn the classes from y, so show them some rows of no weight.
            weights = np.append(
                np.ones(len(y)) if weights is None else weights, np.zeros(len(absent))
            )
            table = np.vstack([table, np.eye(table.shape[1])[absent]])
            try:
                return self._apply(table, np.append(y, absent), weights)
            except (TypeError, ValueError):
                return np.nan

    def _apply(self, table: Floats, y: NDArray[Any], weights: Floats | None) -> float:
        stand_in = (KnownClasses if self.task.classes else KnownValues)(self.task)
        options = {} if weights is None else {"sample_weight": weights}
        with config_context(enable_metadata_routing=False):
            return float(self.scorer(stand_in, table, self.task.decode([y]), **options))
