"""Choose and apply a way to combine prediction tables, without the models that made them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cobblers.base.errors import listed
from cobblers.columns.rows import count_rows, take_rows
from cobblers.columns.task import Task
from cobblers.combining.prediction_tables import (
    holds_labels,
    read_member,
    read_table,
    split_members,
)
from cobblers.combining.training import Training
from cobblers.kernels.layout import Floats
from cobblers.metrics.positive import asked_positive
from cobblers.metrics.scoring import Metric
from cobblers.metrics.stand_ins import Predictions
from cobblers.selection.blenders import BLENDERS, Blender, Stack, score_members
from cobblers.selection.folds import shared_splits
from cobblers.selection.leaderboard import Leaderboard, rank_candidates, score_folds
from cobblers.selection.lone_columns import LoneColumns, find_lone_columns, is_flat


@dataclass(frozen=True, eq=False, repr=False)
class Blend(Leaderboard):
    """What `blend` returns: the methods' scores, and the best of them fitted on all rows.

    `entries`, `scoring`, `positive`, `baseline` and `notes` are as in a `Comparison`.

    Attributes
    ----------
    predictions : ndarray or None
        For `test`: values or probabilities, shaped like a member's.
    weights : dict or None
        Each member's. None for a stack, which is no weighted mean.
    member_scores : dict
        NaN for a member that the metric cannot score.
    minimum : float or None
        Where predictions are clipped, if the metric needs that.
    """

    member_scores: dict[str, float]
    weights: dict[str, float] | None
    predictions: Floats | None
    _task: Task
    _blender: Blender
    _gives_labels: dict[str, bool]
    _lone: LoneColumns
    minimum: float | None = None

    @property
    def method(self) -> str:
        """The name of the best method."""
        return self.best.name

    @property
    def classes(self) -> NDArray[Any] | None:
        """In the order of the probabilities' columns."""
        return self._task.classes[0] if self._task.classes else None

    @property
    def coefficients(self) -> dict[str, float] | None:
        """A stack's factor for each member's values or log probabilities. None for a mean."""
        if not isinstance(self._blender, Stack):
            return None
        return dict(zip(self.member_scores, self._blender.coefficients.tolist(), strict=True))

    @property
    def intercepts(self) -> Floats | None:
        """What a stack adds to its value, or to each class's score. None for a mean."""
        return self._blender.intercepts if isinstance(self._blender, Stack) else None

    def predict(self, test: Any) -> NDArray[Any]:
        """Blended values or classes, from a table with the same members in any order."""
        return self._task.predictions(self._apply(test))

    def predict_proba(self, test: Any) -> Floats:
        """Blended probabilities, [row, class]."""
        if not self._task.classes:
            raise ValueError("Regression has no probabilities.")
        return self._apply(test)

    def _apply(self, test: Any) -> Floats:
        members, known = split_members(test), self._gives_labels
        faults = {
            "lacks": [name for name in known if name not in members],
            "has in addition": [name for name in members if name not in known],
        }
        if found := [f"{fault} {listed(names)}" for fault, names in faults.items() if names]:
            raise ValueError(f"test needs the same members as oof, but {' and '.join(found)}.")
        n_rows = count_rows(next(iter(members.values())))
        responses = [
            read_member(name, members[name], self._task, n_rows, labels)
            for name, labels in known.items()
        ]
        table = np.stack([response.by_row for response in responses], axis=1)
        table = self._lone.in_class_order(table, {name: members[name] for name in known})
        return _clipped(self._blender.apply(table), self.minimum)


def blend(
    oof: Any,
    y: Any,
    test: Any = None,
    *,
    X: Any = None,
    scoring: Any = None,
    cv: Any = None,
    groups: Any = None,
    sample_weight: Any = None,
    task: str | None = None,
    positive: Any = None,
    random_state: Any = 0,
) -> Blend:
    """Cross-validate the mean, rank mean, greedy weights and a stack against the best member.

    Each method, and the choice of the best member too, learns from some rows and is scored on
    the others. The winner, or the simplest of those that tie, is then fitted on all rows.

    Parameters
    ----------
    oof : dict, frame or array
        The out-of-fold predictions by member name, or as [row, member] or [row, member, class].
        Each member holds values, classes, a column of probabilities for each sorted class, or a
        lone column for one of two classes. Which class that is shows in what it predicts.
    test : dict, frame, array or None
        The same members' predictions for new rows, to be blended.
    X : table or None
        The features of the rows of `oof`, for a scorer that reads them.
    scoring : str, scorer or None
        A scorer or its name, or a short name such as "auc". By default log loss or R2.
    cv : int, splitter or list of (train, test) pairs
        A number, by default 5, gives shuffled and stratified folds that keep `groups` together.
    task : "classification", "regression" or None
        For a y that could be either.
    positive : label or None
        Of two classes, the one that recall, precision and F1 are about, and lone columns too if
        they predict neither class clearly.
    """
    members = split_members(oof)
    answers = read_table(members, y, task)
    kind, table = answers.task, answers.stacked()
    positive = asked_positive(kind.classes[0] if kind.classes else None, positive)
    lone = find_lone_columns(members, answers, positive)
    table = lone.in_class_order(table, members)
    training = Training.read(table, y, sample_weight, groups, classify=bool(kind.classes))
    if training.has_one_class:
        raise ValueError("y has only one class, so there is nothing to choose a blend by.")
    table, every_row = training.rows.X, np.arange(len(training.rows))
    if X is not None and count_rows(X) != len(answers.y):
        raise ValueError(f"X has {count_rows(X)} rows, but y has {len(answers.y)}.")
    metric = Metric.of(
        scoring, kind, training.rows.y[0], for_classes="neg_log_loss", positive=positive
    )
    splits = shared_splits(cv, training, metric, random_state)
    training = training.with_features(None if X is None else take_rows(X, training.rows.positions))
    minimum, notes = metric.least_prediction(training.rows.y[0]), list(lone.notes)
    if minimum is not None:
        notes.append(f"For {metric.name}, the blend predicts at least {minimum:.4g}.")
    by_fold: dict[str, list[Predictions]] = {name: [] for name in BLENDERS}
    for name, fit in BLENDERS.items():
        for train, held in splits:
            blended = fit(table[train], training, train, metric).apply(table[held])
            by_fold[name].append(Predictions(_clipped(blended, minimum)))
    scores = score_folds(by_fold, splits, training, metric, notes)
    leaderboard = rank_candidates(scores, by_fold, splits, training, metric)
    winner = BLENDERS[leaderboard.entries[0].name](table, training, every_row, metric)
    member_scores = score_members(table, training, every_row, metric).tolist()
    weights = winner.weights
    result = Blend(
        metric.name,
        leaderboard.entries,
        notes + leaderboard.notes,
        positive=metric.positive,
        baseline=leaderboard.baseline,
        minimum=minimum,
        member_scores=dict(zip(members, member_scores, strict=True)),
        weights=None if weights is None else dict(zip(members, weights.tolist(), strict=True)),
        predictions=None,
        _task=kind,
        _blender=winner,
        _lone=lone,
        _gives_labels={name: holds_labels(given, kind) for name, given in members.items()},
    )
    if test is None:
        return result
    blended = result._apply(test)
    is_lone = blended.shape[1] <= 2 and all(map(is_flat, members.values()))
    return replace(result, predictions=blended[:, lone.place] if is_lone else blended)


def _clipped(table: Floats, minimum: float | None) -> Floats:
    return table if minimum is None else table.clip(minimum)
