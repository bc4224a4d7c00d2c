"""What `fit_table` returns: the results, and the ways to write them to files."""

import os
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from cobblers.base.atomic import replacing
from cobblers.tables.writing import write_table
from cobblers.workflow.outputs import check_output
from cobblers.workflow.results import StudyResults
from cobblers.workflow.study.display import as_html, as_text
from cobblers.workflow.study.out_of_fold import out_of_fold_table


@dataclass(frozen=True, eq=False, repr=False)
class Study(StudyResults):
    """What `fit_table` returns: how each method did, and the chosen model fitted on all rows.

    Attributes
    ----------
    model : TableModel
        The chosen model.
    chosen : str
        Its name on the leaderboard.
    comparison : Comparison
        The leaderboard, the combination's weights and the out-of-fold predictions.
    baseline : float
        The score of guessing from each fold's training rows.
    validation : Evaluation
        Of the chosen model, out of fold.
    test : Evaluation or None
        Of the final model, on the test table.
    test_overlap : int
        How many test rows repeat a training row.
    notes : list of str
        What the user should know about the table and the search.
    threshold
        Its `value`, `positive`, `reason` and `is_met`; and on held-out rows `caught`, `missed`,
        `false_alarms`, `recall` and `precision`. None if the likeliest class is predicted.
    intervals
        For regression, the held-out `coverages`, `at(level)` and each row's `bounds(level)`.
    temperature : float or None
        What calibrates the probabilities. None where that did not help.
    sizes : dict
        The members or rounds that were chosen for each ensemble.
    hopeless : list of str
        The candidates that were dropped after one fold.
    problem
        The table and its columns' roles, from `pose_problem`.
    n_rows : int or None
        Of the whole table, where the problem is a sample of it.
    seed, n_jobs : int
        Those of the run.
    fold_models, find_curves
        What the report is made from.
    """

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, for `TableModel.load` or the other commands."""
        self.model.save(self._output(path))

    def write_report(self, path: str | os.PathLike[str]) -> None:
        """Write one HTML page that needs no network."""
        from cobblers.workflow.report_data.contents import render_report  # slow to import

        page = render_report(self)
        with replacing(self._output(path)) as file:
            file.write(page.encode())

    def out_of_fold(self) -> pl.DataFrame:
        """For each row that a fold tested: any id, the label, and every candidate's prediction."""
        return out_of_fold_table(self)

    def write_out_of_fold(self, path: str | os.PathLike[str]) -> None:
        """Write `out_of_fold` for `cobblers blend`, in the format that the name's ending says."""
        write_table([self.out_of_fold()], self._output(path))

    def __repr__(self) -> str:
        return as_text(self)

    def _repr_html_(self) -> str:
        return as_html(self)

    def _output(self, path: str | os.PathLike[str]) -> Path:
        check_output(Path(path), [self.problem.path] if self.problem.path else [])
        return Path(path)
