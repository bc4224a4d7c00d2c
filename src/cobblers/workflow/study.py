"""The whole job: compare the methods on a table, choose one, calibrate it and refit it."""

import os
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from joblib import parallel_config
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from cobblers.base.atomic import replacing
from cobblers.base.progress import progress
from cobblers.boosting.stagewise import ChanceWarning
from cobblers.combining.calibration import tempered
from cobblers.combining.folds import DEFAULT_FOLDS, Split
from cobblers.combining.training import Training
from cobblers.diagnostics.scoring import Metric, positive_class
from cobblers.workflow.candidates import make_candidates
from cobblers.workflow.comparison import COMBINATION, Comparison, compare
from cobblers.workflow.errors import InputError, quoted
from cobblers.workflow.evaluation import Evaluation, figure
from cobblers.workflow.finishing import helpful_temperature, refit, stack_of
from cobblers.workflow.folds import forward_splits, shared_splits
from cobblers.workflow.holdout import Holdout
from cobblers.workflow.leaderboard import score_rows
from cobblers.workflow.methods import Learner, Method
from cobblers.workflow.metrics import checked_scorer_name, default_metric
from cobblers.workflow.outputs import check_output
from cobblers.workflow.problem import Problem, pose_problem
from cobblers.workflow.reading import ReadOptions
from cobblers.workflow.sizing import Curve, choose_sizes
from cobblers.workflow.table_model import TableModel
from cobblers.workflow.verdict import verdict

if TYPE_CHECKING:
    from cobblers.workflow.on_cluster import SpreadTable

_ROWS_FOR_FEWER_FOLDS, _FEWER_FOLDS = 25_000, 3


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """What was read, how each method did, and the chosen model fitted on all rows."""

    problem: Problem
    comparison: Comparison
    chosen: str
    model: TableModel
    sizes: dict[str, int]  # the members or rounds chosen for each ensemble
    curves: dict[str, Curve]
    baseline: float  # the score of ignoring the features
    temperature: float | None  # None where calibration did not help
    validation: Evaluation  # of the chosen model, out of fold
    test: Evaluation | None
    notes: list[str]
    seed: int
    n_jobs: int
    n_rows: int | None = None  # of the whole table, where the problem is a sample of it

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
            "test": self.test and self.test.summary(),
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
        from cobblers.workflow.findings import render_report

        page = render_report(self)
        with replacing(self._output(path)) as file:
            file.write(page.encode())

    def __repr__(self) -> str:
        return f"{replace(self.comparison, notes=self.notes)!r}\n{self.verdict}"

    def _output(self, path: str | os.PathLike[str]) -> Path:
        check_output(Path(path), [self.problem.path] if self.problem.path else [])
        return Path(path)


def fit_table(
    data: Any,
    target: str | None = None,
    *,
    method: str = "auto",
    learner: str = "tree",
    settings: Mapping[str, Any] | None = None,
    metric: str | None = None,
    test: Any = None,
    reading: ReadOptions | None = None,
    seed: int = 0,
    n_jobs: int = -1,
    verbose: bool = False,
    spread: "SpreadTable | None" = None,
    **roles: Any,
) -> Study:
    """Do what `cobblers fit` does, and write nothing until asked.

    Parameters
    ----------
    data : a path, a pandas or Polars frame, or a `Problem`
    target, reading, **roles : as for `pose_problem`: task, categorical, ignore, keep, weight,
        group and time
    method, learner, metric : as the command's options of those names
    settings : parameters by name, such as {"max_depth": 3} or {"forest.max_features": 0.5}
    test : a path or a frame, on which only the final model is scored
    seed : the same seed gives the same study, for any `n_jobs`
    verbose : show progress on standard error
    spread : files on a cluster, of which `data` is a sample; the winner is fitted on all of them
    """
    own_method, own_learner = Method(method), Learner(learner)
    is_posed, reading = isinstance(data, Problem), reading or ReadOptions()
    problem = data if is_posed else pose_problem(data, target, reading=reading, **roles)
    classify, notes = problem.classes is not None, list(problem.notes)
    candidates = make_candidates(problem, own_method, own_learner, settings or {}, seed)
    if spread:
        candidates = spread.keep_possible(candidates, own_method, notes)
    scoring = (
        checked_scorer_name(metric, problem.classes)
        if metric
        else default_metric(problem.y, classify, notes)
    )
    if problem.classes is not None:
        positive = positive_class(scoring, problem.classes)
        notes += [] if positive is None else [f"For {scoring}, the positive class is {positive!r}."]
    holdout = None if test is None else Holdout.checked(test, problem, reading, scoring, notes)
    X, y, groups = problem.features, problem.y, problem.groups
    # A linear model's penalty is set against weights of mean 1.
    weights = None if problem.weights is None else problem.weights / problem.weights.mean()
    training = Training.read(X, y, weights, groups, classify=classify)
    scorer = Metric.of(scoring, training.task)
    splits = _splits(problem, training, scorer, seed, notes)
    baseline = _baseline(training, scorer, splits)

    with _quiet_workers(own_learner, notes):
        sizes, curves = choose_sizes(candidates, training, splits, seed, n_jobs, verbose)
        named = {name: own.estimator(sizes.get(name)) for name, own in candidates.items()}
        if own_method is Method.STACKING:
            named[own_method.value] = stack_of(named, classify)
        comparison = compare(
            named,
            X,
            y,
            scoring=scoring,
            cv=splits,
            groups=groups,
            sample_weight=weights,
            n_jobs=n_jobs,
            verbose=verbose,
        )
        is_asked_for = own_method in (Method.COMBINATION, Method.STACKING)
        chosen = own_method.value if is_asked_for else comparison.best.name
        if spread:
            chosen = next(entry.name for entry in comparison if entry.name in named)
        answers = comparison.oof.get(chosen, comparison.combined).reshape(len(comparison.y), -1)
        tested = training.take(comparison.rows).rows
        temperature = helpful_temperature(answers, tested) if classify and not spread else None
        with progress(f"Refitting {chosen}", 1, verbose) as report:
            estimator = (
                spread.refit(chosen, named[chosen], settings or {})
                if spread
                else refit(named, chosen, comparison.weights, temperature, training, n_jobs)
            )
            report(1)

    model = TableModel(estimator, problem.layout, problem.target)
    validation = Evaluation(
        comparison.y,
        tempered(answers, temperature) if temperature else answers,
        problem.classes,
        None if problem.weights is None else problem.weights[comparison.rows],
        scoring,
    )
    notes += comparison.notes
    on_test = holdout.score(model, notes) if holdout else None
    study = Study(
        problem,
        comparison,
        chosen,
        model,
        sizes,
        curves,
        baseline,
        temperature,
        validation,
        on_test,
        notes,
        seed,
        n_jobs,
        spread.n_rows if spread else None,
    )
    model.summary.update(study.summary())
    return study


def _splits(
    problem: Problem, training: Training, metric: Metric, seed: int, notes: list[str]
) -> list[Split]:
    n_folds = _FEWER_FOLDS if len(problem.y) > _ROWS_FOR_FEWER_FOLDS else None
    if problem.times is None:
        return shared_splits(n_folds, training, metric, seed)
    splits = forward_splits(problem.times, problem.groups, n_folds or DEFAULT_FOLDS)
    tested = problem.y[_tested_rows(splits)]
    which = "later rows" if problem.groups is None else "later rows of new groups"
    if problem.classes is not None and (tested == tested[0]).all():
        raise InputError(
            f"With --time only the {which} are tested, and all are {quoted(str(tested[0]))}."
        )
    notes.append(f"The scores are from the {which}: {len(tested):,} of {len(problem.y):,}.")
    return splits


def _tested_rows(splits: list[Split]) -> NDArray[np.intp]:
    return np.sort(np.concatenate([test for _, test in splits]))


def _baseline(training: Training, metric: Metric, splits: list[Split]) -> float:
    """The score of always answering with the tested rows' shares of the classes, or their mean."""
    rows, task = _tested_rows(splits), training.task
    y, weights = training.rows.y[0, rows], training.rows.weights[rows]
    total = np.bincount(y, weights, task.widths[0]) if task.classes else np.array([y @ weights])
    return score_rows(metric, np.tile(total / weights.sum(), (len(y), 1)), rows, training)


@contextmanager
def _quiet_workers(learner: Learner, notes: list[str]) -> Iterator[None]:
    """Keep each fit to one core, and turn the members' warnings into notes."""
    # Only the linear baseline holds the GIL among trees, and too briefly to pay for processes.
    workers = parallel_config("threading") if learner is Learner.TREE else nullcontext()
    with workers, threadpool_limits(1), warnings.catch_warnings(record=True) as caught:
        yield
    # An ensemble at chance shows on the leaderboard, and members are stopped short on purpose.
    said = (str(w.message) for w in caught if w.category not in (ChanceWarning, ConvergenceWarning))
    notes += dict.fromkeys(" ".join(message.split()) for message in said)
