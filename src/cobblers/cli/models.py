"""The commands that take a saved model."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cobblers.cli import options
from cobblers.cli.cluster import Files, Scheduler, open_client
from cobblers.cli.options import column_option, file_option
from cobblers.cli.paths import one_file
from cobblers.cli.terminal import say, show_json, show_notes

if TYPE_CHECKING:
    from cobblers.tables import ReadOptions

Model = Annotated[Path, typer.Argument(metavar="MODEL", help="A file from `cobblers fit`.")]


@options.reads_files
def predict(
    context: typer.Context,
    model: Model,
    data: options.Data,
    output: Annotated[
        Path | None,
        file_option(
            "CSV, or .tsv, .csv.gz, .xlsx or .parquet.", "--output", "-o", default="standard output"
        ),
    ] = None,
    id_column: Annotated[
        str | None, column_option("Copy this column to the output.", "--id")
    ] = None,
    threshold: options.Threshold = None,
    interval: options.Interval = None,
    explain: Annotated[
        int, typer.Option(metavar="K", min=0, help="Add each row's K strongest reasons.")
    ] = 0,
    background: Annotated[
        Path | None,
        file_option("Typical rows, for --explain.", "--background", default="the model's"),
    ] = None,
    jobs: options.Jobs = None,
    scheduler: Scheduler = None,
    *,
    reading: "ReadOptions",
) -> None:
    """Write a prediction, and a probability for each class, for each row of a table."""
    from cobblers.workflow.outputs import check_output
    from cobblers.workflow.table_model.model import TableModel, load_table_predictor

    if output == Path("-"):
        output = None
    paths, _, notes = Files.of(data, scheduler)
    if background and not explain:
        raise typer.BadParameter("It needs --explain.", param_hint="--background")
    if output:
        check_output(output, [model, *paths, *filter(None, [background])])
    asked: dict[str, Any] = {
        "threshold": threshold,
        "interval": interval,
        "id_column": id_column,
        "explain": explain,
        "background": background,
    }
    if scheduler is None:
        # The quick reader leaves out what a model is made of.
        load = TableModel.load if explain else load_table_predictor
        n_rows = load(model, n_jobs=jobs or options.ALL_CORES).write_predictions(
            paths[0], output, reading=reading, notes=notes, **asked
        )
    else:
        client, loaded = open_client(context, scheduler), TableModel.load(model, n_jobs=jobs or 1)
        from cobblers.workflow.cluster.prediction import write_predictions

        n_rows = write_predictions(
            client, loaded, paths, output, reading=reading, notes=notes, **asked
        )
    show_notes(notes, stderr=True)
    if output:
        say(f"Wrote {n_rows:,} {'row' if n_rows == 1 else 'rows'} to {output}")


@options.reads_files
def evaluate(
    model: Model,
    data: options.Data,
    target: Annotated[str | None, column_option("The label.", show_default="the model's")] = None,
    weight: Annotated[str | None, column_option("Row weights.")] = None,
    metric: options.Metric = None,
    threshold: options.Threshold = None,
    jobs: options.Jobs = None,
    as_json: options.Json = False,
    *,
    reading: "ReadOptions",
) -> None:
    """Score a model on a table that has the label."""
    from cobblers.cli.results import show_evaluation
    from cobblers.workflow.table_model.model import TableModel

    data = one_file(data)
    notes: list[str] = []
    evaluation = TableModel.load(model, n_jobs=jobs or options.ALL_CORES).evaluate(
        data,
        target=target,
        weight=weight,
        metric=metric,
        threshold=threshold,
        reading=reading,
        notes=notes,
    )
    if as_json:
        show_json(evaluation.summary() | {"notes": notes})
    else:
        show_evaluation(evaluation, f"On {len(evaluation.y):,} rows of {data.name}")
        show_notes(notes)


def show(model: Model, as_json: options.Json = False) -> None:
    """Say what a model is, which columns it needs, and how it was chosen."""
    from cobblers.cli.results import show_model
    from cobblers.workflow.table_model.model import TableModel

    overview = TableModel.load(model, n_jobs=None).overview()
    if as_json:
        show_json(overview)
    else:
        show_model(overview)


def export(
    model: Model,
    output: Annotated[Path | None, file_option("Where the ONNX goes.", "--output", "-o")] = None,
    interval: options.Interval = None,
) -> None:
    """Write a model as ONNX."""
    from cobblers import load, to_onnx
    from cobblers.base.atomic import replacing
    from cobblers.workflow.outputs import choose_output

    path = choose_output(output, f"{model.stem}.onnx", [model])
    graph = to_onnx(load(model), interval=interval).SerializeToString()
    with replacing(path) as file:
        file.write(graph)
    say(f"Wrote {path}")
