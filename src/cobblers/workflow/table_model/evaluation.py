"""Score one model's predictions for labelled rows."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cobblers.base.errors import InputError, quoted
from cobblers.base.text import format_table
from cobblers.columns.rows import take_rows
from cobblers.columns.targets import check_weights
from cobblers.columns.task import Task
from cobblers.kernels.layout import Floats
from cobblers.metrics.positive import named_class, positive_class
from cobblers.metrics.scoring import SCORING_ERRORS, Metric
from cobblers.metrics.stand_ins import Predictions
from cobblers.selection.baseline import guessing
from cobblers.workflow.table_model.classes import match_classes

_USUAL_SCORES = {
    "regression": ("r2", "neg_root_mean_squared_error", "neg_mean_absolute_error"),
    "two classes": ("accuracy", "balanced_accuracy", "neg_log_loss", "roc_auc"),
    "more classes": ("accuracy", "balanced_accuracy", "neg_log_loss"),
}


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """A model's answers on labelled rows, and their `scores`.

    Attributes
    ----------
    y : ndarray
        The labels.
    table : ndarray
        A probability for each of `classes`, or one column of predicted values.
    classes : ndarray or None
        None for regression.
    weights : ndarray or None
        The rows' weights.
    metric : scorer, str or None
        It comes first among the scores.
    positive : label or None
        Of two classes, the one that recall, precision and F1 are about.
    guess : ndarray or None
        The training rows' shares of `classes`, or the one value that suits the study's metric.
    choices : ndarray or None
        The predicted class numbers; by default the likeliest.
    X, estimator
        For a scorer that reads the features, or asks the model itself.
    """

    y: NDArray[Any]
    table: Floats
    classes: NDArray[Any] | None
    weights: Floats | None = None
    metric: Any = None
    _: KW_ONLY
    positive: Any = None
    guess: Floats | None = None
    choices: NDArray[np.intp] | None = None
    X: Any = None
    estimator: Any = None

    def __post_init__(self) -> None:
        if self.positive is None and self.classes is not None:
            object.__setattr__(self, "positive", positive_class(self.classes, self._true_codes))

    def as_trained(self, summary: Mapping[str, Any], classes: NDArray[Any] | None) -> Self:
        """With the positive class and the guess of the study that chose a model of `classes`."""
        guess = None if summary.get("guess") is None else np.array(summary["guess"], np.float64)
        if guess is not None and classes is not None and self.classes is not None:
            shares = dict(zip(map(str, classes.tolist()), guess, strict=True))
            guess = np.array([shares.get(str(label), 0.0) for label in self.classes.tolist()])
        positive = named_class(self.classes, summary.get("positive"))
        return replace(self, positive=positive, guess=guess)

    def take(self, rows: NDArray[Any]) -> Self:
        """The evaluation of some of the rows, by position or by mask."""
        by_row = {name: getattr(self, name) for name in ("y", "table", "weights", "choices", "X")}
        taken = {name: take_rows(part, rows) for name, part in by_row.items() if part is not None}
        return replace(self, **taken)

    @property
    def predictions(self) -> NDArray[Any]:
        """Each row's predicted class or value."""
        return self.table[:, 0] if self.classes is None else self.classes[self._predicted_codes]

    @property
    def probabilities(self) -> Floats | None:
        """[row, class], or None for regression."""
        return None if self.classes is None else self.table

    @property
    def scores(self) -> dict[str, float]:
        """By scikit-learn's names, so higher is better. NaN where these rows give no score."""
        return self._scores_and_failures[0]

    @property
    def unscored(self) -> dict[str, str]:
        """Why the scorer refused, for each score that is NaN for that reason."""
        return self._scores_and_failures[1]

    @cached_property
    def baselines(self) -> dict[str, float]:
        """The scores of giving `guess` for every row; empty if it is not known."""
        return {} if self.guess is None else self._score(guessing(self.guess, len(self.y)))[0]

    @property
    def positives(self) -> dict[str, Any]:
        """The class that each score is about, or None."""
        return {metric.name: metric.positive for metric in self._metrics}

    @property
    def labels(self) -> dict[str, str]:
        """Each score's name, with its positive class if it has one."""
        return {metric.name: metric.label for metric in self._metrics}

    @cached_property
    def confusion(self) -> NDArray[Any]:
        """[true class, predicted class]: the number of rows, or their weight."""
        width = self.table.shape[1]
        cells = self._true_codes * width + self._predicted_codes
        return np.bincount(cells, self.weights, width**2).reshape(width, width)

    @property
    def precision(self) -> Floats:
        """For each class, the share of the rows predicted as it that are right."""
        return self._hits_over(self.confusion.sum(axis=0))

    @property
    def recall(self) -> Floats:
        """For each class, the share of its rows that are predicted as it."""
        return self._hits_over(self.confusion.sum(axis=1))

    @property
    def f1(self) -> Floats:
        """For each class, the harmonic mean of precision and recall."""
        return self._hits_over((self.confusion.sum(axis=0) + self.confusion.sum(axis=1)) / 2)

    def summary(self) -> dict[str, Any]:
        """The results as plain data for JSON."""
        scores = {name: finite_or_none(score) for name, score in self.scores.items()}
        metric = next(iter(scores))
        summary = {"rows": len(self.y), "metric": metric, "score": scores[metric], "scores": scores}
        summary["unscored"] = self.unscored
        summary["baselines"] = {
            name: finite_or_none(score) for name, score in self.baselines.items()
        }
        if self.classes is not None:
            summary["positive"] = self.positive
            by_class = ("classes", "confusion", "precision", "recall", "f1")
            summary |= {name: getattr(self, name).tolist() for name in by_class}
        return summary

    def __repr__(self) -> str:
        columns = {"score": self.scores} | ({"guessing": self.baselines} if self.baselines else {})
        rows = [
            (label, *(column[name] for column in columns.values()))
            for name, label in self.labels.items()
        ]
        return format_table([f"{len(self.y):,} rows", *columns], rows)

    @cached_property
    def _metrics(self) -> list[Metric]:
        width = self.table.shape[1]
        kind = (
            "regression"
            if self.classes is None
            else "two classes"
            if width == 2
            else "more classes"
        )
        usual = [name for name in _USUAL_SCORES[kind] if name != self.metric]
        wanted = [self.metric, *usual] if self.metric else usual
        return [Metric.of(scoring, self._task, positive=self.positive) for scoring in wanted]

    @cached_property
    def _scores_and_failures(self) -> tuple[dict[str, float], dict[str, str]]:
        return self._score(Predictions(self.table, self.choices, self.estimator))

    def _score(self, predicted: Predictions) -> tuple[dict[str, float], dict[str, str]]:
        scores, reasons = {}, {}
        for metric in self._metrics:
            try:
                scores[metric.name] = metric.score(
                    predicted, self._true_codes, self.weights, self.X
                )
            except SCORING_ERRORS as error:
                scores[metric.name], reasons[metric.name] = np.nan, " ".join(str(error).split())
        return scores, reasons

    @property
    def _task(self) -> Task:
        return Task([] if self.classes is None else [self.classes])

    @cached_property
    def _true_codes(self) -> NDArray[Any]:
        return self.y if self.classes is None else np.searchsorted(self.classes, self.y)

    @property
    def _predicted_codes(self) -> NDArray[np.intp]:
        return self.table.argmax(axis=1) if self.choices is None else self.choices

    def _hits_over(self, totals: NDArray[Any]) -> Floats:
        return np.asarray(self.confusion.diagonal() / np.where(totals > 0, totals, 1))


def finite_or_none(value: float) -> float | None:
    """A score for JSON, which has no NaN."""
    return float(value) if np.isfinite(value) else None


def evaluate_table(
    table: Floats,
    known: pl.DataFrame,
    classes: NDArray[Any] | None,
    metric: Any,
    notes: list[str],
    choices: NDArray[np.intp] | None = None,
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
    choices = None if choices is None else places[choices[is_labelled.to_numpy()]]
    return Evaluation(y, wide, every_class, weights, metric, choices=choices)
