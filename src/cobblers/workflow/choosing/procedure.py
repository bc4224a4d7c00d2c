"""The whole job: compare the methods on a table, choose one, calibrate it and refit it."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING, Any

from joblib import parallel_config
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from cobblers.base.progress import progress
from cobblers.boosting.stagewise import ChanceWarning
from cobblers.combining.calibration import tempered
from cobblers.combining.training import Training
from cobblers.diagnostics.scoring import Metric, positive_class
from cobblers.tables import ReadOptions
from cobblers.workflow.applying.evaluation import Evaluation
from cobblers.workflow.applying.table_model import TableModel
from cobblers.workflow.choosing.candidates import make_candidates
from cobblers.workflow.choosing.finishing import helpful_temperature, refit, stack_of
from cobblers.workflow.choosing.holdout import Holdout
from cobblers.workflow.choosing.methods import Learner, Method
from cobblers.workflow.choosing.sizing import choose_sizes
from cobblers.workflow.choosing.splitting import baseline_score, split_problem
from cobblers.workflow.choosing.study import Study
from cobblers.workflow.comparing.comparison import compare
from cobblers.workflow.comparing.metrics import checked_scorer_name, default_metric
from cobblers.workflow.posing.problem import Problem, pose_problem

if TYPE_CHECKING:
    from cobblers.workflow.spreading.on_cluster import SpreadTable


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
    scoring = _choose_metric(metric, problem, notes)
    holdout = None if test is None else Holdout.checked(test, problem, reading, scoring, notes)
    X, y, groups = problem.features, problem.y, problem.groups
    # A linear model's penalty is set against weights of mean 1.
    weights = None if problem.weights is None else problem.weights / problem.weights.mean()
    training = Training.read(X, y, weights, groups, classify=classify)
    scorer = Metric.of(scoring, training.task)
    splits = split_problem(problem, training, scorer, seed, notes)
    baseline = baseline_score(training, scorer, splits)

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
        temperature, rows, tested = None, training.rows, comparison.rows
        if classify and not spread:
            temperature = helpful_temperature(answers, rows.y[0, tested], rows.weights[tested])
        with progress(f"Refitting {chosen}", 1, verbose) as report:
            estimator = (
                spread.refit(chosen, named[chosen], settings or {})
                if spread
                else refit(named, chosen, comparison.weights, temperature, training, n_jobs)
            )
            report(1)

    model = TableModel.of(estimator, problem.layout, problem.target)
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


def _choose_metric(asked: str | None, problem: Problem, notes: list[str]) -> str:
    classes = problem.classes
    if not asked:
        return default_metric(problem.y, classes is not None, notes)
    name = checked_scorer_name(asked, classes)
    if classes is not None and (positive := positive_class(name, classes)) is not None:
        notes.append(f"For {name}, the positive class is {positive!r}.")
    return name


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
