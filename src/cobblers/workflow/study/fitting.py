"""Compare the methods on a table, choose one, calibrate it and refit it."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING, Any

import numpy as np
from joblib import parallel_config
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from cobblers.base.errors import InputError, quoted
from cobblers.base.progress import progress
from cobblers.boosting.stagewise import ChanceWarning
from cobblers.combining.clipping import ClippedRegressor
from cobblers.combining.rules import tempered
from cobblers.combining.stacking import StackingClassifier, StackingRegressor
from cobblers.combining.training import Training
from cobblers.metrics.names import checked_scorer_name, default_metric
from cobblers.metrics.positive import asked_positive, positive_class
from cobblers.metrics.scoring import Metric
from cobblers.selection.baseline import guess_of
from cobblers.selection.comparison import compare
from cobblers.storage.stored_reading import attach_layout
from cobblers.tables import ReadOptions
from cobblers.workflow.candidates.candidate import Candidate, make_candidates
from cobblers.workflow.candidates.sizing import choose_sizes
from cobblers.workflow.candidates.table import COMBINING_METHODS
from cobblers.workflow.problem.problem import Problem, pose_problem
from cobblers.workflow.study.final_model import (
    helpful_temperature,
    refit,
)
from cobblers.workflow.study.folds import split_problem
from cobblers.workflow.study.holdout import Holdout
from cobblers.workflow.study.study import Study
from cobblers.workflow.table_model.evaluation import Evaluation
from cobblers.workflow.table_model.model import TableModel

if TYPE_CHECKING:  # importing it needs Dask
    from cobblers.workflow.cluster.partitioned_table import PartitionedTable


def fit_table(
    data: Any,
    target: str | None = None,
    *,
    method: str = "auto",
    learner: str = "tree",
    settings: Mapping[str, Any] | None = None,
    metric: Any = None,
    positive: Any = None,
    test: Any = None,
    reading: ReadOptions | None = None,
    seed: int = 0,
    n_jobs: int = -1,
    verbose: bool = False,
    spread: "PartitionedTable | None" = None,
    **roles: Any,
) -> Study:
    """Do what `cobblers fit` does, and write nothing until asked.

    Parameters
    ----------
    data : a path, a pandas or Polars frame, or a `Problem`
    target, reading, **roles : as for `pose_problem`: task, categorical, ignore, keep, weight,
        group and time
    method, learner, positive : as the command's options of those names
    metric : a name, as for the command, or a scorer, whose X is a Polars frame of the features
    settings : parameters by name, such as {"max_depth": 3} or {"forest.max_features": 0.5}
    test : a path or a frame, on which only the final model is scored
    seed : the same seed gives the same study, for any `n_jobs`
    verbose : show progress on standard error
    spread : files on a cluster, of which `data` is a sample; the winner is fitted on all of them
    """
    is_problem, reading = isinstance(data, Problem), reading or ReadOptions()
    problem = data if is_problem else pose_problem(data, target, reading=reading, **roles)
    classify, notes = problem.classes is not None, list(problem.notes)
    candidates = make_candidates(problem, method, learner, settings or {}, seed)
    if spread:
        candidates = spread.supported(candidates, method, notes)
    scoring = _choose_metric(metric, problem, notes)
    holdout = (
        None if test is None else Holdout.checked(test, problem, reading, scoring, notes, spread)
    )
    X, y, groups = problem.features, problem.y, problem.groups
    # A linear model's penalty is set against weights of mean 1.
    weights = None if problem.weights is None else problem.weights / problem.weights.mean()
    training = Training.read(X, y, weights, groups, classify=classify)
    positive = _choose_positive(positive, training)
    scorer = Metric.of(scoring, training.task, positive=positive)
    guess, minimum = guess_of(training), _least_prediction(scorer, training, problem.target)
    splits = split_problem(problem, training, scorer, seed, notes)

    with _parallel_fits(learner, notes):
        sizes, curves = choose_sizes(candidates, training, splits, seed, n_jobs, verbose)
        named = {name: candidates[name].estimator(sizes.get(name)) for name in candidates}
        if method == "stacking":
            stack = StackingClassifier if classify else StackingRegressor
            named[method] = stack(list(named.items()), cv="oob")
        clipped = _clipped(named, candidates, minimum, y)
        named |= clipped
        comparison = compare(
            named,
            X,
            y,
            scoring=scorer,
            cv=splits,
            groups=groups,
            sample_weight=weights,
            n_jobs=n_jobs,
            verbose=verbose,
        )
        is_scored = method in [entry.name for entry in comparison]
        is_asked_for = is_scored and method in COMBINING_METHODS
        chosen = method if is_asked_for else comparison.best.name
        if spread:
            chosen = next(entry.name for entry in comparison if entry.name in named)
        answers = comparison.oof.get(chosen, comparison.combined).reshape(len(comparison.y), -1)
        temperature, rows, tested = None, training.rows, comparison.rows
        if classify and not spread:
            temperature = helpful_temperature(answers, rows.y[0, tested], rows.weights[tested])
        with progress(f"Refitting {chosen}", 1, verbose) as report:
            if spread:
                estimator = spread.refit(candidates[chosen], sizes.get(chosen))
                if chosen in clipped:  # only the model inside the wrapper is fitted on the cluster
                    clipped[chosen].estimator_ = estimator
                    estimator = clipped[chosen]
            else:
                estimator = refit(named, chosen, comparison.weights, temperature, training, n_jobs)
            report(1)

    model = TableModel(estimator, attach_layout(estimator, problem.layout), problem.target)
    # The test rows are scored as by the saved model, which reads these from its summary.
    model.summary.update(positive=positive, guess=guess.tolist())
    validation = Evaluation(
        comparison.y,
        tempered(answers, temperature) if temperature else answers,
        problem.classes,
        None if problem.weights is None else problem.weights[comparison.rows],
        scoring,
        positive=positive,
        X=X[comparison.rows] if scorer.is_custom else None,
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
        comparison.baseline,
        temperature,
        validation,
        on_test,
        notes,
        seed,
        n_jobs,
        spread.n_rows if spread else None,
        holdout.n_copies if holdout else 0,
    )
    model.summary.update(study.summary())
    return study


def _clipped(
    named: Mapping[str, Any], candidates: Mapping[str, Candidate], minimum: float | None, y: Any
) -> dict[str, Any]:
    """Those estimators that could predict less than the metric's `minimum`, clipped at it."""
    if minimum is None:
        return {}
    safe = [name for name in candidates if y.min() >= minimum and not candidates[name].extrapolates]
    return {name: ClippedRegressor(named[name], minimum) for name in named if name not in safe}


def _choose_metric(asked: Any, problem: Problem, notes: list[str]) -> Any:
    if asked is None or asked == "":
        return default_metric(problem.y, problem.classes is not None, notes)
    return checked_scorer_name(asked, problem.classes)


def _choose_positive(asked: Any, training: Training) -> Any:
    classes = training.task.classes[0] if training.task.classes else np.empty(0)
    if asked is None:
        return positive_class(classes, training.rows.y[0])
    return asked_positive(classes, asked)


def _least_prediction(metric: Metric, training: Training, target: str) -> float | None:
    """Labels that the metric cannot score are refused before any model is fitted."""
    y = training.rows.y[0]
    minimum = metric.least_prediction(y)
    if minimum is not None:
        try:
            metric.score(np.ones((len(y), 1)), y)
        except ValueError as error:
            raise InputError(
                f"The label {quoted(target)} goes down to {y.min():g}, which {metric.name} cannot "
                "score. Choose another metric."
            ) from error
    return minimum


@contextmanager
def _parallel_fits(learner: str, notes: list[str]) -> Iterator[None]:
    """Keep each fit to one core, and turn the members' warnings into notes."""
    # Trees release the GIL. The linear candidate beside them is too quick to be worth processes.
    workers = parallel_config("threading") if learner == "tree" else nullcontext()
    with workers, threadpool_limits(1), warnings.catch_warnings(record=True) as caught:
        yield
    # The leaderboard shows an ensemble that is at chance, and `max_iter` is low on purpose.
    texts = (
        str(w.message) for w in caught if w.category not in (ChanceWarning, ConvergenceWarning)
    )
    notes += dict.fromkeys(" ".join(message.split()) for message in texts)
