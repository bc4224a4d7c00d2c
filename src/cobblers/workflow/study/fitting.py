"""Compare the methods on a table, choose one, calibrate it and refit it."""

import warnings
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from math import inf
from time import perf_counter
from typing import TYPE_CHECKING, Any

from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from cobblers.base.errors import InputError
from cobblers.base.parameters import number
from cobblers.base.progress import progress
from cobblers.boosting.stagewise import ChanceWarning
from cobblers.combining.rules import clipped, tempered
from cobblers.combining.training import Training
from cobblers.decisions.conformal import floor_of
from cobblers.explanations.background import background_record
from cobblers.metrics.scoring import CUSTOM, Metric
from cobblers.selection.baseline import guess_of
from cobblers.storage.stored_reading import attach_layout
from cobblers.tables import ReadOptions
from cobblers.workflow.candidates.candidate import Candidate, make_candidates
from cobblers.workflow.candidates.own import own_candidates
from cobblers.workflow.candidates.table import AUTO, STACKING, Sizing
from cobblers.workflow.problem.features import feature_builder
from cobblers.workflow.problem.problem import Problem, pose_problem
from cobblers.workflow.results import hopeless_note
from cobblers.workflow.study.budget import last_moment, spend_budget
from cobblers.workflow.study.curves import size_curves
from cobblers.workflow.study.deciding import choose_goal, decide
from cobblers.workflow.study.final_model import (
    clip,
    final_size,
    fit_members,
    helpful_temperature,
    temper,
)
from cobblers.workflow.study.folds import Fold, split_problem
from cobblers.workflow.study.holdout import Holdout
from cobblers.workflow.study.objective import (
    choose_metric,
    choose_positive,
    least_prediction,
    outlier_notes,
)
from cobblers.workflow.study.search import Search
from cobblers.workflow.study.stack import StackingLayer
from cobblers.workflow.study.study import Study
from cobblers.workflow.study.trial import Trial
from cobblers.workflow.study.winner import assemble, assemble_folds, choose_winner
from cobblers.workflow.table_model.drift import Profile
from cobblers.workflow.table_model.evaluation import Evaluation
from cobblers.workflow.table_model.model import TableModel

if TYPE_CHECKING:  # importing it needs Dask
    from cobblers.workflow.cluster.partitioned_table import PartitionedTable

_BAGS_IN_A_FOLD = 50  # enough to weigh a bagged candidate against others


def fit_table(
    data: Any,
    target: str | None = None,
    *,
    method: str = "auto",
    learner: str = "tree",
    settings: Mapping[str, Any] | None = None,
    candidates: Mapping[str, Any] | None = None,
    skip: str | Collection[str] = (),
    metric: Any = None,
    positive: Any = None,
    recall: float | None = None,
    precision: float | None = None,
    cost: tuple[float, float] | str | None = None,
    test: Any = None,
    reading: ReadOptions | None = None,
    budget: float | None = None,
    seed: int = 0,
    n_jobs: int = -1,
    verbose: bool = False,
    spread: "PartitionedTable | None" = None,
    **roles: Any,
) -> Study:
    """Do what `cobblers fit` does, and write nothing until asked.

    Parameters
    ----------
    data : path, frame or Problem
        A file, a pandas or Polars frame, or the result of `pose_problem`.
    target : str, int or None
        The label's column, with the default of `pose_problem`.
    method : str
        One candidate's name, "single", "combination" or "stacking". "auto" compares them.
    learner : str
        What ensembles are made of: "tree", "linear", "net", "svm" or "knn".
    settings : dict or None
        Parameters by name, such as {"max_depth": 3} or {"forest.max_features": 0.5}.
    candidates : dict or None
        Your own estimators by name, such as LightGBM's, which join on the same folds.
    skip : list of str
        Built-in candidates to leave out. "kernel" and "knn" keep training rows in the model.
    metric : str, scorer or None
        A name such as "auc" or "rmse", or a scorer, whose X is a Polars frame of the features.
        By default log loss or R2.
    positive : label or None
        Of two classes, the one that recall, precision and F1 are about.
    recall, precision : float or None
        Set the threshold between two classes to reach this. Give at most one, or `cost`.
    cost : pair of floats or None
        Set the threshold by the cost of a false alarm and that of a miss.
    test : path, frame or None
        A table on which only the final model is scored.
    reading : ReadOptions or None
        What to do where a file itself is ambiguous.
    budget : float or None
        The seconds that the call may take, in which it tries more candidates.
    seed : int
        Without a budget, the same seed gives the same study, for any `n_jobs`.
    verbose : bool
        Show progress on standard error.
    spread
        For the command's `--scheduler`: files on a cluster, of which `data` is a sample. The
        winner is fitted on all of them.
    **roles
        As for `pose_problem`: `task`, `categorical`, `ignore`, `keep`, `weight`, `group`,
        `time` and `id_column`.
    """
    start, reading = perf_counter(), reading or ReadOptions()
    if budget is not None and not number(0, ends="()").accepts(budget):
        raise InputError(f"The budget must be a number of seconds above 0, not {budget!r}.")
    is_problem = isinstance(data, Problem)
    problem = data if is_problem else pose_problem(data, target, reading=reading, **roles)
    classify, notes = problem.classes is not None, list(problem.notes)
    scoring = choose_metric(metric, problem)
    name = scoring if isinstance(scoring, str) else CUSTOM
    notes += outlier_notes(problem, name)
    # The user's own come first, so that a budget reaches them.
    chosen_from = own_candidates({} if candidates is None else candidates, problem, seed)
    chosen_from |= make_candidates(
        problem, method, learner, settings or {}, name, seed, bool(budget), skip
    )
    if spread:
        chosen_from = spread.supported(chosen_from, method, notes)
    holdout = (
        None if test is None else Holdout.checked(test, problem, reading, scoring, notes, spread)
    )
    X, y, groups = problem.features, problem.y, problem.groups
    # A linear model's penalty is set against weights of mean 1.
    weights = None if problem.weights is None else problem.weights / problem.weights.mean()
    training = Training.read(X, y, weights, groups, classify=classify)
    is_named, positive = positive is not None, choose_positive(positive, training)
    scorer = Metric.of(scoring, training.task, positive=positive)
    goal = choose_goal(
        training, scorer, positive, is_named, recall=recall, precision=precision, cost=cost
    )
    if goal:
        positive, scorer = (
            training.task.classes[0].tolist()[goal.positive],
            scorer.deciding_by(goal),
        )
    guess = guess_of(training, scoring=scorer.name)
    minimum = least_prediction(scorer, training, problem.target)
    splits = split_problem(problem, training, scorer, seed, notes)
    make_fold = partial(
        Fold.of, problem, training, builder=None if spread else feature_builder(problem, seed)
    )
    trials = {
        name: _new_trial(candidate, problem, scorer, minimum, is_alone=len(chosen_from) == 1)
        for name, candidate in chosen_from.items()
    }

    with _single_core_fits(notes):
        search = Search(training, splits, make_fold, scorer, n_jobs, verbose)
        whole = make_fold(None)
        if budget is None:
            search.add(trials)
        else:
            spend_budget(search, trials, problem, seed, start + budget, verbose)
        comparison = search.compare()
        stack = None
        if method == STACKING or (budget and method == AUTO and not spread):
            end = last_moment(search, start + (budget or inf))
            stack = StackingLayer.of(
                search, comparison, minimum, end, is_asked_for=method == STACKING
            )
            comparison = search.compare(stack.predictions) if stack else comparison
        chosen = choose_winner(comparison, method, search.trials if spread else None)
        answers = comparison.oof.get(chosen, comparison.combined).reshape(len(comparison.y), -1)
        sizes = {
            name: size
            for name, trial in search.trials.items()
            if (size := final_size(trial, search))
        }
        temperature, rows, tested = None, training.rows, comparison.rows
        if spread:
            with progress(f"Refitting {chosen}", 1, verbose) as report:
                estimator = spread.refit(chosen_from[chosen], sizes.get(chosen))
                report(1)
            estimator = clip(estimator, trials[chosen].minimum)
        else:
            if classify:
                temperature = helpful_temperature(answers, rows.y[0, tested], rows.weights[tested])
            refitted = partial(fit_members, search=search, whole=whole, verbose=verbose)
            estimator = assemble(chosen, comparison, stack, refitted, whole)
            if not classify and answers.min() < (floor := floor_of(rows.y[0])):
                # No price or count is negative, and no bound of an interval is.
                estimator, answers = clip(estimator, floor), clipped(answers, floor)
            estimator = whole.after_builder(temper(estimator, temperature, whole.train))
        answers = tempered(answers, temperature) if temperature else answers
        estimator, choices, threshold, intervals = decide(
            estimator, answers, comparison, training, whole, goal, positive, problem.weights, n_jobs
        )
        fold_models = assemble_folds(chosen, comparison, stack, search, whole, temperature)
    notes += search.failure_notes
    if search.hopeless:
        notes.append(hopeless_note(search.hopeless))
    settled = {*search.trials, *search.hopeless, *search.failed}
    if late := [name for name in chosen_from if name not in settled]:
        notes.append(f"Left out, since the budget had no time for them: {', '.join(late)}.")

    layout = attach_layout(estimator, problem.layout, background_record(estimator, X))
    model = TableModel(estimator, layout, problem.target, profile=Profile.of(X, layout))
    # The test rows are scored as by the saved model, which reads these from its summary.
    model.summary.update(positive=positive, guess=guess.tolist())
    validation = Evaluation(
        comparison.y,
        answers,
        problem.classes,
        None if problem.weights is None else problem.weights[comparison.rows],
        scoring,
        positive=positive,
        choices=choices,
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
        size_curves(search),
        comparison.baseline,
        temperature,
        validation,
        on_test,
        notes,
        seed,
        n_jobs,
        spread.n_rows if spread else None,
        holdout.n_copies if holdout else 0,
        threshold=threshold,
        intervals=intervals,
        fold_models=fold_models,
        hopeless=search.hopeless,
    )
    model.summary.update(study.summary())
    return study


def _new_trial(
    candidate: Candidate, problem: Problem, metric: Metric, minimum: float | None, is_alone: bool
) -> Trial:
    is_safe = minimum is None or (problem.y.min() >= minimum and not candidate.extrapolates)
    # In time order the folds' models have not seen the latest rows.
    keeps_models = candidate.spec.keeps_folds and problem.times is None
    trial = Trial(candidate, None if is_safe else minimum, keeps_models, metric.is_custom)
    if candidate.sizing is Sizing.BAGGED:
        size = getattr(candidate.model, candidate.size_parameter)
        trial.size = size if is_alone else min(size, _BAGS_IN_A_FOLD)
    return trial


@contextmanager
def _single_core_fits(notes: list[str]) -> Iterator[None]:
    """Keep each fit's linear algebra to one core, and turn the members' warnings into notes."""
    with threadpool_limits(1), warnings.catch_warnings(record=True) as caught:
        yield
    # The leaderboard shows an ensemble that is at chance, and `max_iter` is low on purpose.
    texts = (
        str(w.message) for w in caught if w.category not in (ChanceWarning, ConvergenceWarning)
    )
    notes += dict.fromkeys(" ".join(message.split()) for message in texts)
