"""Score one model's predictions for labelled rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cobblers.base.errors import InputError, quoted
from cobblers.base.tables import format_table
from cobblers.columns.targets import check_weights
from cobblers.columns.task import Task
from cobblers.diagnostics.scoring import Metric
from cobblers.kernels.layout import Floats
from cobblers.workflow.applying.classes import match_classes

_USUAL_SCORES = {
    "amounts": ("r2", "neg_root_mean_squared_error", "neg_mean_absolute_error"),
    "two classes": ("accuracy", "balanced_accuracy", "neg_log_loss", "roc_auc"),
    "more classes": ("accuracy", "balanced_accuracy", "neg_log_loss"),
}


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """`table` holds a probability for each of `classes`, or one column of predicted amounts."""

    y: NDArray[Any]
    table: Floats
    classes: NDArray[Any] | None
    weights: Floats | None = None
    metric: str | None = None  # to come first among the scores

    @property
    def predictions(self) -> NDArray[Any]:
        return self._task.predictions(self.table)

    @property
    def probabilities(self) -> Floats | None:
        return None if self.classes is None else self.table

    @cached_property
    def scores(self) -> dict[str, float]:
        """By scikit-learn's names, so higher is better. NaN where these rows give no score."""
        width = self.table.shape[1]
        kind = (
            "amounts" if self.classes is None else "two classes" if width == 2 else "more classes"
        )
        names = dict.fromkeys(filter(None, (self.metric, *_USUAL_SCORES[kind])))
        return {
            name: Metric.of(name, self._task).score(self.table, self._coded, self.weights)
            for name in names
        }

    @cached_property
    def confusion(self) -> NDArray[Any]:
        """[true class, predicted class]: the number of rows, or their weight."""
        width = self.table.shape[1]
        cells = self._coded * width + self.table.argmax(axis=1)
        return np.bincount(cells, self.weights, width**2).reshape(width, width)

    @property
    def precision(self) -> Floats:
        return self._hits_over(self.confusion.sum(axis=0))

    @property
    def recall(self) -> Floats:
        return self._hits_over(self.confusion.sum(axis=1))

    @property
    def f1(self) -> Floats:
        return self._hits_over((self.confusion.sum(axis=0) + self.confusion.sum(axis=1)) / 2)

    def summary(self) -> dict[str, Any]:
        """The results as plain data for JSON."""
        scores = {name: figure(score) for name, score in self.scores.items()}
        metric = next(iter(scores))
        summary = {"rows": len(self.y), "metric": metric, "score": scores[metric], "scores": scores}
        if self.classes is not None:
            by_class = ("classes", "confusion", "precision", "recall", "f1")
            summary |= {name: getattr(self, name).tolist() for name in by_class}
        return summary

    def __repr__(self) -> str:
        return format_table([f"{len(self.y):,} rows", "score"], self.scores.items())

    @property
    def _task(self) -> Task:
        return Task([] if self.classes is None else [self.classes])

    @cached_property
    def _coded(self) -> NDArray[Any]:
        return self.y if self.classes is None else np.searchsorted(self.classes, self.y)

    def _hits_over(self, totals: NDArray[Any]) -> Floats:
        return np.asarray(self.confusion.diagonal() / np.where(totals > 0, totals, 1))


def figure(value: float) -> float | None:
    """JSON has no NaN."""
    return float(value) if np.isfinite(value) else None


def evaluate_table(
    table: Floats,
    known: pl.DataFrame,
    classes: NDArray[Any] | None,
    metric: str | None,
    notes: list[str],
) -> Evaluation:
    """`known` holds the label, and then the weight if there is one."""
    is_labelled = known[:, 0].is_not_null()
    if not is_labelled.any():
        raise InputError(f"No row has a value of {quoted(known.columns[0])} to score against.")
    if n_left_out := (~is_labelled).sum():
        notes.append(f"Left out for having no label: {n_left_out:,} of {known.height:,} rows.")
    table, known = table[is_labelled.to_numpy()], known.filter(is_labelled)
    weights = check_weights(known[:, 1].to_numpy(), known.height) if known.width > 1 else None
    if classes is None:
        return Evaluation(known[:, 0].to_numpy(), table, None, weights, metric)
    y, every_class, places = match_classes(known[:, 0], classes, notes)
    wide = np.zeros((len(y), len(every_class)))
    wide[:, places] = table
    return Evaluation(y, wide, every_class, weights, metric)
