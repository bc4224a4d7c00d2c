"""The commands that train."""

from functools import partial
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from cobblers.base.errors import InputError
from cobblers.cli import options
from cobblers.cli.cluster import Files, Scheduler, open_client
from cobblers.cli.options import column_option, file_option
from cobblers.cli.paths import one_file
from cobblers.cli.terminal import printing_cannot_fail, say, show_json
from cobblers.workflow.candidates.table import AUTO, BASE_ESTIMATORS, method_names

if TYPE_CHECKING:
    from cobblers.tables import ReadOptions

_Method: Any = Literal[method_names()]
_Learner: Any = Literal[BASE_ESTIMATORS]
_column = partial(column_option, rich_help_panel="Columns")
_PANEL = "Predictions"


def _file(about: str, **details: Any) -> Any:
    return typer.Option(metavar="FILE", help=about, rich_help_panel=_PANEL, **details)


def _goal(metavar: str, about: str) -> Any:
    return typer.Option(metavar=metavar, help=about, rich_help_panel="The threshold")


@options.reads_files
def fit(
    context: typer.Context,
    data: options.Data,
    target: Annotated[
        str | None, _column("The label, by name or position from 1. By default the last.")
    ] = None,
    task: options.Task = None,
    method: Annotated[
        _Method, typer.Option(metavar="NAME", help=f"One of: {', '.join(method_names())}.")
    ] = AUTO,
    learner: Annotated[_Learner, typer.Option(help="What ensembles are made of.")] = "tree",
    assignments: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="NAME=VALUE",
            help="Such as n_estimators=50, forest.max_depth=8 or penalty=lasso. May be repeated.",
        ),
    ] = None,
    skip: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="Methods to leave out. kernel,knn keep training rows in the model."
        ),
    ] = None,
    categorical: Annotated[
        list[str] | None, _column("Its numbers are codes. Takes a list: a,b.")
    ] = None,
    ignore: Annotated[list[str] | None, _column("Leave it out. Takes a list: a,b.")] = None,
    keep: Annotated[
        list[str] | None, _column("Use it, though it looks like an identifier.")
    ] = None,
    weight: Annotated[str | None, _column("Row weights.")] = None,
    group: Annotated[str | None, _column("Rows that share a value stay in one fold.")] = None,
    time: Annotated[str | None, _column("Always test on later rows than those trained on.")] = None,
    test: Annotated[Path | None, file_option("Score the final model on this table too.")] = None,
    metric: options.Metric = None,
    positive: options.Positive = None,
    recall: Annotated[float | None, _goal("SHARE", "Catch this share of the positives.")] = None,
    precision: Annotated[float | None, _goal("SHARE", "Be right in this share of alarms.")] = None,
    cost: Annotated[str | None, _goal("FP:FN", "What a false alarm and a miss cost: 1:10.")] = None,
    budget: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Try more, and end by then.")
    ] = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    scheduler: Scheduler = None,
    output: Annotated[Path | None, file_option("Where the model goes.", "--output", "-o")] = None,
    report: Annotated[Path | None, file_option("Where the HTML report goes.")] = None,
    oof: Annotated[Path | None, _file("Write each candidate's out-of-fold predictions.")] = None,
    predict: Annotated[Path | None, _file("Predict this table with the final model.")] = None,
    submission: Annotated[
        Path | None, _file("Where those predictions go.", show_default="submission.csv")
    ] = None,
    id_column: Annotated[
        str | None, _column("Copy it to --oof and --submission.", "--id", rich_help_panel=_PANEL)
    ] = None,
    as_json: options.Json = False,
    *,
    reading: "ReadOptions",
) -> None:
    """Compare the methods on a table, and write the best model and a report."""
    start = perf_counter()
    from cobblers.workflow.candidates.settings import parse_settings
    from cobblers.workflow.outputs import choose_output, choose_report, stem_of

    settings, files = parse_settings(assignments or ()), Files.of(data, scheduler)
    test, predict = test and one_file(test), predict and one_file(predict)
    inputs = [*files.paths, *filter(None, [test, predict])]
    if oof and scheduler:
        raise InputError("--oof needs one machine, since --scheduler tests only a sample of rows.")

    def choose_model() -> Path:
        return choose_output(output, f"{stem_of(files.named_after)}.cobblers", inputs)

    # A bad name is refused before the work.
    taken = [choose_model(), choose_report(report, choose_model(), inputs)]

    from cobblers.cli.results import show_problem, show_study
    from cobblers.workflow.problem.problem import pose_problem
    from cobblers.workflow.study.fitting import fit_table
    from cobblers.workflow.study.prediction_files import PredictionFiles

    extras = PredictionFiles(oof, predict, submission, id_column, reading)
    extras.outputs(inputs, taken)
    roles: dict[str, Any] = {
        "task": task,
        "categorical": categorical or (),
        "ignore": ignore or (),
        "keep": keep or (),
        "weight": weight,
        "group": group,
        "time": time,
        "reading": reading,
    }
    spread = None
    if scheduler is not None:
        client = open_client(context, scheduler)
        from cobblers.workflow.cluster.partitioned_table import PartitionedTable

        spread = PartitionedTable.read(
            client, files.paths, target, seed=seed, notes=files.notes, **roles
        )
        problem = spread.problem
    else:
        ids = extras.training_id(files.paths[0])
        problem = pose_problem(files.paths[0], target, id_column=ids, **roles)
    extras.check_new_rows(problem)
    with printing_cannot_fail():
        if not as_json:
            show_problem(problem)
        study = fit_table(
            problem,
            method=method,
            learner=learner,
            settings=settings,
            skip=skip or (),
            metric=metric,
            positive=positive,
            recall=recall,
            precision=precision,
            cost=cost,
            test=test,
            reading=reading,
            budget=budget and _seconds_for_fitting(budget, perf_counter() - start),
            seed=seed,
            n_jobs=jobs or options.ALL_CORES,
            verbose=True,
            spread=spread,
        )
        model_path = choose_model()  # another run may have taken the name meanwhile
        report_path = choose_report(report, model_path, inputs)
        study.save(model_path)
        try:
            study.write_report(report_path)
        except BaseException:
            if report is None:  # an earlier report would be taken for the new model's
                report_path.unlink(missing_ok=True)
            raise
        paths = {"model": model_path, "report": report_path}
        paths |= extras.write(study, inputs, paths.values())
    written = {kind: str(path) for kind, path in paths.items()}
    if as_json:
        show_json(study.summary() | {"oof": None, "submission": None} | written)
    else:
        show_study(study)
        say()
        *others, last = written.values()
        say(f"Wrote {', '.join(others)} and {last}")


def _seconds_for_fitting(budget: float, spent: float) -> float:
    """The budget is the whole command's. The report takes about as long as starting up did."""
    return budget if budget <= 0 else max(budget - 2 * spent, budget / 10)


def demo(
    report: Annotated[Path | None, file_option("Write the HTML report too.")] = None,
) -> None:
    """Compare the methods on a data set that comes with scikit-learn."""
    from cobblers.cli.results import show_problem, show_study
    from cobblers.workflow.outputs import check_output
    from cobblers.workflow.study.demo import demo_problem
    from cobblers.workflow.study.fitting import fit_table

    if report:
        check_output(report, [])
    problem = demo_problem()
    with printing_cannot_fail():
        show_problem(problem)
        study = fit_table(problem, verbose=True)
        if report:
            study.write_report(report)
    show_study(study)
    say()
    if report:
        say(f"Wrote {report}")
    say("Next, on a table of your own: cobblers fit FILE --target COLUMN")


def warmup() -> None:
    """Compile whatever the install lacks for this machine, so that later runs start at once."""
    from cobblers.base.progress import progress
    from cobblers.kernels.jit.build import fill_cache, missing_kernels

    if kernels := missing_kernels():
        with progress("Compiling", len(kernels), shown=True) as report:
            for n_done in fill_cache(kernels):
                report(n_done)
        if missing_kernels():
            raise OSError("The compiled code could not be kept. Set NUMBA_CACHE_DIR to a folder.")
    say("Every kernel is compiled.")
