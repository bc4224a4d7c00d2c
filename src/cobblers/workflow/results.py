"""The outcome of comparing the methods on a table."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cobblers.columns.task import Task
from cobblers.metrics.scoring import Metric
from cobblers.report.contents import ErrorCurve
from cobblers.report.wording import rounded, rounded_like, score_name, unsigned, with_error
from cobblers.selection.comparison import COMBINATION, Comparison
from cobblers.selection.leaderboard import Leaderboard
from cobblers.workflow.decisions import Intervals, Threshold
from cobblers.workflow.problem.problem import Problem
from cobblers.workflow.table_model.evaluation import Evaluation, finite_or_none
from cobblers.workflow.table_model.model import TableModel

SIGNIFICANT = 0.05
_STANDARD_ERRORS = 2.5  # more than the usual 2, since the best of several is a little lucky


class FoldModel(NamedTuple):
    """The chosen model, put together from the members of one fold."""

    estimator: Any  # takes the problem's own columns
    rows: NDArray[np.intp]  # that the fold held out


@dataclass(frozen=True, eq=False, repr=False)
class StudyResults:
    problem: Problem
    comparison: Comparison
    chosen: str
    model: TableModel
    sizes: dict[str, int]  # the members or rounds chosen for each ensemble
    find_curves: Callable[[], dict[str, ErrorCurve]]
    baseline: float  # the score of guessing from each fold's training rows
    temperature: float | None  # None where calibration did not help
    validation: Evaluation  # of the chosen model, out of fold
    test: Evaluation | None
    notes: list[str]
    seed: int
    n_jobs: int
    n_rows: int | None = None  # of the whole table, where the problem is a sample of it
    test_overlap: int = 0  # the test rows that repeat a training row
    threshold: Threshold | None = None  # None where the model predicts the likeliest class
    intervals: Intervals | None = None  # for regression
    fold_models: list[FoldModel] = field(kw_only=True)  # of a large table, only the first
    hopeless: list[str] = field(kw_only=True)  # the candidates that were dropped after one fold

    @cached_property
    def curves(self) -> dict[str, ErrorCurve]:
        """Each ensemble's score against its size, on one fold."""
        return self.find_curves()

    @cached_property
    def other_scores(self) -> dict[str, dict[str, float]]:
        """By metric and then by row of the leaderboard, the scores that are shown beside it."""
        comparison, classes, weights = (
            self.comparison,
            self.problem.classes,
            self.validation.weights,
        )
        names = (
            ["neg_root_mean_squared_error"]
            if classes is None
            else ["accuracy", "roc_auc"][: 1 + (len(classes) == 2)]
        )
        task, y = Task([] if classes is None else [classes]), self.problem.coded_y[comparison.rows]
        tables = {
            e.name: comparison.oof.get(e.name, comparison.combined).reshape(len(y), -1)
            for e in comparison
        }
        return {
            name: {
                row: Metric.of(name, task).score(table, y, weights) for row, table in tables.items()
            }
            for name in names
            if name != comparison.scoring
        }

    @property
    def verdict(self) -> str:
        """A few sentences on the chosen model, and on its threshold or intervals."""
        return f"{self._choice} {self.threshold or self.intervals or ''}".strip()

    @property
    def _choice(self) -> str:
        comparison, chosen, baseline = self.comparison, self.chosen, self.baseline
        entry, rivals = comparison[chosen], [other for other in comparison if other.name != chosen]
        scoring, score = comparison.scoring, unsigned(entry.score, comparison.scoring)
        name = score_name(scoring, comparison.positive)
        result = f"{name} {rounded(score)} {with_error(score, entry.stderr)}".strip()
        guessing = f"{rounded_like(round(unsigned(baseline, scoring), 12), score)} for guessing"
        # A fold that is hard for guessing too widens the score's error, but not that of the gain.
        stderr = np.nan_to_num(np.fmin(entry.stderr, entry.gain_stderr))
        if entry.score - _STANDARD_ERRORS * stderr <= baseline:
            if self._beats_guessing_once_calibrated:
                calibrated = rounded(unsigned(self.validation.scores[scoring], scoring))
                return (
                    f"Chose {chosen}, with {name} {calibrated} on held-out rows once calibrated "
                    f"({guessing})."
                )
            return f"No clear signal was found: {chosen} has {result}, against {guessing}."
        if not rivals:
            versus_rival = ""
        elif entry is not comparison.best:
            versus_rival = f"; {rivals[0].name} has {rounded(unsigned(rivals[0].score, scoring))}"
            versus_rival += ", which is within noise of it" * (entry.p_value >= SIGNIFICANT)
        elif rivals[0].p_value < SIGNIFICANT:
            versus_rival = f", clearly ahead of {rivals[0].name}"
        else:
            versus_rival = f", though {rivals[0].name} is within noise of it"
        aside = f" ({guessing})" if np.isfinite(baseline) else ""
        return f"Chose {chosen}, with {result} on held-out rows{aside}{versus_rival}."

    @property
    def _beats_guessing_once_calibrated(self) -> bool:
        """The leaderboard's log loss can be ruined by a few probabilities of 0."""
        comparison = self.comparison
        if self.temperature is None or comparison.scoring != "neg_log_loss":
            return False
        folds = (np.isin(comparison.rows, test) for _, test in comparison.splits)
        scores = [self.validation.take(rows).scores[comparison.scoring] for rows in folds]
        stderr = np.std(scores, ddof=1) / np.sqrt(len(scores))
        return bool(np.mean(scores) - _STANDARD_ERRORS * stderr > self.baseline)

    def summary(self) -> dict[str, Any]:
        """The results as plain data for JSON, in which a figure that does not exist is None."""
        problem, comparison = self.problem, self.comparison
        is_combination = self.chosen == COMBINATION
        return {
            "task": problem.task,
            "rows": self.n_rows or len(problem.y),
            "target": problem.target,
            "metric": comparison.scoring,
            "positive": self.validation.positive,
            "metric_label": comparison.label,
            "chosen": self.chosen,
            "leaderboard": leaderboard_summary(comparison),
            "other_scores": {
                name: {row: finite_or_none(score) for row, score in scores.items()}
                for name, scores in self.other_scores.items()
            },
            "baseline": finite_or_none(self.baseline),
            "verdict": self.verdict,
            "sizes": self.sizes,
            "weights": {n: w for n, w in comparison.weights.items() if w}
            if is_combination
            else None,
            "temperature": self.temperature,
            "threshold": self.threshold and self.threshold.summary(),
            "intervals": self.intervals and self.intervals.summary(),
            "test": self.test and {**self.test.summary(), "overlap": self.test_overlap},
            "features": problem.features.columns,
            "dropped": problem.dropped,
            "leaks": problem.leaks,
            "notes": self.notes,
        }


def hopeless_note(names: list[str]) -> str:
    return f"Dropped after one fold, as no help: {', '.join(names)}."


def leaderboard_summary(leaderboard: Leaderboard) -> list[dict[str, Any]]:
    return [
        {"name": row.name, "score": finite_or_none(row.score), "stderr": finite_or_none(row.stderr)}
        for row in leaderboard
    ]
