"""The outcome of comparing the methods on a table."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cobblers.base.atomic import replacing
from cobblers.selection.comparison import COMBINATION, Comparison
from cobblers.workflow.candidates.sizing import Curve
from cobblers.workflow.outputs import check_output
from cobblers.workflow.problem.problem import Problem
from cobblers.workflow.study.verdict import verdict
from cobblers.workflow.table_model.evaluation import Evaluation, figure
from cobblers.workflow.table_model.model import TableModel

if TYPE_CHECKING:
    pass


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """What was read, how each method did, and the chosen model fitted on all rows."""

    problem: Problem
    comparison: Comparison
    chosen: str
    model: TableModel
    sizes: dict[str, int]  # the members or rounds chosen for each ensemble
    curves: dict[str, Curve]
    baseline: float  # the score of guessing from each fold's training rows
    temperature: float | None  # None where calibration did not help
    validation: Evaluation  # of the chosen model, out of fold
    test: Evaluation | None
    notes: list[str]
    seed: int
    n_jobs: int
    n_rows: int | None = None  # of the whole table, where the problem is a sample of it
    test_overlap: int = 0  # the test rows that repeat a training row

    @property
    def verdict(self) -> str:
        return verdict(self.comparison, self.chosen, self.baseline)

    def summary(self) -> dict[str, Any]:
        """The results as plain data for JSON, in which a figure that does not exist is None."""
        problem, comparison = self.problem, self.comparison
        is_mixed = self.chosen == COMBINATION
        return {
            "task": problem.task,
            "rows": self.n_rows or len(problem.y),
            "target": problem.target,
            "metric": comparison.scoring,
            "positive": self.validation.positive,
            "metric_label": comparison.label,
            "chosen": self.chosen,
            "leaderboard": [
                {"name": own.name, "score": figure(own.score), "stderr": figure(own.stderr)}
                for own in comparison
            ],
            "baseline": figure(self.baseline),
            "verdict": self.verdict,
            "sizes": self.sizes,
            "weights": {n: w for n, w in comparison.weights.items() if w} if is_mixed else None,
            "temperature": self.temperature,
            "test": self.test and {**self.test.summary(), "overlap": self.test_overlap},
            "features": problem.features.columns,
            "dropped": problem.dropped,
            "leaks": problem.leaks,
            "notes": self.notes,
        }

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, for `TableModel.load` or the other commands."""
        self.model.save(self._output(path))

    def write_report(self, path: str | os.PathLike[str]) -> None:
        """Write one HTML page that needs no network."""
        from cobblers.workflow.report_data import render_report

        page = render_report(self)
        with replacing(self._output(path)) as file:
            file.write(page.encode())

    def __repr__(self) -> str:
        return f"{replace(self.comparison, notes=self.notes)!r}\n{self.verdict}"

    def _output(self, path: str | os.PathLike[str]) -> Path:
        check_output(Path(path), [self.problem.path] if self.problem.path else [])
        return Path(path)
