"""Out-of-bag predictions and scores, gathered one member at a time."""

import inspect
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import get_scorer

from cobblers.bagging.model import BaggedModel
from cobblers.base.threads import map_threads, slices
from cobblers.columns.rows import take_rows
from cobblers.columns.task import Rows, Task
from cobblers.kernels.layout import Floats, Longs
from cobblers.kernels.predict.out_of_bag import OutOfBagSums, add_out_of_bag_answers
from cobblers.members.protocol import Response
from cobblers.metrics.names import known_scoring
from cobblers.metrics.stand_ins import Predictions, stand_in

# n_estimators="auto" stops once the variance of the members' mean is below TOLERANCE times the
# squared error. An error near zero counts as LEAST_ERROR times the target's variance.
TOLERANCE, LEAST_ERROR = 0.005, 0.01
# These scorers give the same for class numbers, which they sort far faster than text.
_ANY_LABELS = ("roc_auc", "neg_log_loss", "accuracy", "balanced_accuracy", "matthews", "f1_")


def _is_scorer(function: Any) -> bool:
    return next(iter(inspect.signature(function).parameters), None) == "estimator"


class OutOfBag:
    """Running sums of each row's predictions by the members that never saw it.

    `metric` is True (accuracy or R2), a scorer or its name, or a function of y and labels.
    """

    def __init__(self, task: Task, rows: Rows, data: Any, metric: Any) -> None:
        self._task, self._rows, self._data = task, rows, data
        self._metric = known_scoring(metric, task.widths)
        n_rows, self._y = len(rows), rows.y.astype(np.float64)
        # Sums of squares would lose a target's small differences under a large offset.
        self._origin = 0.0 if task.classes else self._y.mean(axis=1)
        self._y -= np.reshape(self._origin, (-1, 1))
        sums, losses = np.zeros((n_rows, sum(task.widths))), np.zeros((n_rows, task.n_outputs))
        self._totals = OutOfBagSums(sums, np.zeros(n_rows), np.zeros(n_rows), losses)
        self._n_classes = np.array(task.widths if task.classes else [0] * task.n_outputs, np.int64)
        self.curve: list[float] = []

    def follow(self, model: BaggedModel, n_threads: int) -> None:
        """Add the model's members that have not been counted yet."""

        def predict_left_out(index: int) -> tuple[Longs, Response | None]:
            rows = model.left_out(index, self._rows.n_given)
            return rows, model.respond(index, take_rows(self._data, rows)) if len(rows) else None

        pending = range(len(self.curve), len(model.members))
        if pending and not self.curve:
            self._data = model.hide_single_row_levels(self._data)
        for part in slices(len(pending), 8 * n_threads):
            for rows, response in map_threads(predict_left_out, pending[part], n_threads):
                if response:
                    table = response.table - self._origin
                    add_out_of_bag_answers(
                        table, response.leaf_index, rows, self._y, self._n_classes, self._totals
                    )
                self.curve.append(self._score())

    def table(self) -> Floats:
        """The mean prediction for each row; NaN for those that every member saw."""
        with np.errstate(invalid="ignore"):
            means: Floats = self._totals.sums / self._totals.counts[:, None] + self._origin
        return means

    def is_settled(self) -> bool:
        """Whether more members would hardly change the predictions."""
        sums, squares, counts, _ = self._totals
        known = counts > 1
        if not known.any():
            return True
        means, n_votes = sums[known] / counts[known, None], counts[known]
        variances = (squares[known] - n_votes * (means**2).sum(axis=1)) / (n_votes - 1)
        truth = self._y.T[known]
        if self._task.classes:
            pairs = zip(self._rows.y[:, known], self._task.widths, strict=True)
            truth = np.hstack([codes[:, None] == np.arange(width) for codes, width in pairs])
        error = max(
            ((means - truth) ** 2).sum(axis=1).mean(), LEAST_ERROR * truth.var(axis=0).sum()
        )
        return bool(
            variances.mean() / len(self.curve) <= TOLERANCE * error + 1e-12 * squares.mean()
        )

    def final_curve(self) -> Floats:
        """The curve, whose last point is scored even if the rows so far lack a class."""
        last = self._score(is_final=True) if np.isnan(self.curve[-1]) else self.curve[-1]
        return np.array([*self.curve[:-1], last])

    def _score(self, *, is_final: bool = False) -> float:
        known, losses = self._totals.counts > 0, self._totals.losses
        n_known = np.count_nonzero(known)
        if n_known == 0:
            return np.nan
        if not isinstance(self._metric, bool | np.bool_):
            is_early = not is_final and self._are_too_few(known)
            return np.nan if is_early else self._score_with_metric(known)
        if self._task.classes:
            is_wrong = losses.any(axis=1) if losses.shape[1] > 1 else losses > 0
            return float(1 - np.count_nonzero(is_wrong) / n_known)
        y = self._y if n_known == len(known) else self._y.compress(known, axis=1)
        errors, variances = losses.sum(axis=0) / n_known, y.var(axis=1)
        unexplained = np.divide(errors, variances, out=1.0 * (errors > 0), where=variances > 0)
        return float(1 - unexplained.mean())

    def _score_with_metric(self, known: NDArray[np.bool_]) -> float:
        task, table = self._task, self.table()[known]
        if isinstance(self._metric, str) and self._metric.startswith(_ANY_LABELS):
            task = Task([np.arange(len(classes)) for classes in task.classes], task.n_outputs)
        y = task.decode(self._rows.y[:, known])
        if task.classes and task.n_outputs == 1:  # a class without weight is as if deleted
            present = np.flatnonzero(np.bincount(self._rows.y[0]))
            task, table = Task([task.classes[0][present]]), table[:, present]
        if callable(self._metric) and not _is_scorer(self._metric):
            return float(self._metric(y, task.predictions(table)))
        X = self._rows.X if known.all() else take_rows(self._rows.X, known)
        estimator = stand_in(task, X, Predictions(table), with_decisions=callable(self._metric))
        try:
            return float(get_scorer(self._metric)(estimator, X, y))
        except ValueError:
            if self._are_too_few(known):
                return np.nan
            raise

    def _are_too_few(self, known: NDArray[np.bool_]) -> bool:
        """Whether these rows lack a class, or are a single row, which many metrics warn of."""
        return int(np.count_nonzero(known)) < 2 or any(
            np.count_nonzero(np.bincount(codes[known])) < np.count_nonzero(np.bincount(codes))
            for codes in (self._rows.y if self._task.classes else ())
        )
