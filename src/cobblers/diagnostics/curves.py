"""The score against the number of members."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from cobblers.base.text import format_table
from cobblers.columns.rows import take_rows
from cobblers.columns.task import Task
from cobblers.diagnostics.sources import is_model, read_answers, read_truth, unwrap_ensemble
from cobblers.kernels.layout import Floats, Longs
from cobblers.metrics.scoring import SCORING_ERRORS, Metric, score_label


@dataclass(frozen=True, eq=False, repr=False)
class SizeCurve:
    """An ensemble's score against its size.

    Attributes
    ----------
    scores : ndarray
        Of the first member, the first two, and so on. Higher is better. NaN at a size that
        cannot be scored.
    scoring : str
        The score's name.
    positive : label or None
        The class that a score such as recall is about.
    """

    scores: Floats
    scoring: str
    positive: Any = None

    @property
    def sizes(self) -> Longs:
        """The number of members behind each of `scores`."""
        return np.arange(1, len(self.scores) + 1)

    @property
    def best_size(self) -> int:
        """The fewest members that reach the highest score."""
        return int(np.nan_to_num(self.scores, nan=-np.inf).argmax()) + 1

    def __repr__(self) -> str:
        round_sizes = {step * 10**power for step in (1, 2, 5) for power in range(7)}
        shown = sorted(round_sizes | {self.best_size, len(self.scores)})
        rows = [(size, self.scores[size - 1]) for size in shown if size <= len(self.scores)]
        return format_table(["members", score_label(self.scoring, self.positive)], rows)


def size_curve(
    source: Any,
    X: Any = None,
    y: Any = None,
    *,
    scoring: Any = None,
    out_of_bag: bool = False,
    task: str | None = None,
    sizes: Collection[int] | None = None,
) -> SizeCurve:
    """Score the ensemble after each member, or for boosting after each round.

    Call it as `size_curve(ensemble, X, y)` or `size_curve(table, y)`, to which X may be added for
    a scorer that reads it. Members of a table, a vote or a stack are averaged, with their fixed
    weights if they have any.

    Parameters
    ----------
    scoring : str, scorer or None
        A scorer or its name, or a short name such as "auc". By default accuracy or R2.
    out_of_bag : bool
        X holds a bagged model's training rows; ask each member only about those it never saw.
    task : {None, "classification", "regression"}
        For a table whose y could be either.
    sizes : collection of int
        Score only these, which is quicker, and leave NaN for the others.
    """
    features = None if y is None else X
    source, X = unwrap_ensemble(source, X) if is_model(source) or y is None else (source, None)
    if hasattr(type(source), "staged_predict") and not out_of_bag:
        kind, truth = read_truth(source, X, y)
        stages = _stages(source, X, kind)
    else:
        answers = read_answers(source, X, y, task, out_of_bag)
        kind, truth, stages = answers.task, answers.y, answers.running_means()
    metric, scores, errors = Metric.of(scoring, kind, truth), [], []
    for size, table in enumerate(stages, 1):
        if sizes is not None and size not in sizes:
            scores.append(np.nan)
            continue
        known = ~np.isnan(table[:, 0])
        rows = slice(None) if known.all() else known
        seen = features if metric.is_custom else None
        seen = seen if seen is None or known.all() else take_rows(seen, known)
        try:
            scores.append(metric.score(table[rows], truth[rows], X=seen))
        except SCORING_ERRORS as error:
            scores.append(np.nan)
            errors.append(error.with_traceback(None))
    if errors and np.isnan(scores).all():
        raise errors[-1]
    return SizeCurve(np.array(scores), metric.name, metric.positive)


def _stages(model: Any, X: Any, task: Task) -> Iterator[Floats]:
    if task.classes:
        return map(np.asarray, model.staged_predict_proba(X))
    return (np.reshape(stage, (-1, 1)) for stage in model.staged_predict(X))
