"""`cobblers blend`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cobblers.base.errors import InputError, listed, quoted
from cobblers.cli import options
from cobblers.cli.options import column_option, file_option
from cobblers.cli.paths import all_files, one_file
from cobblers.cli.terminal import busy, format_score, say, show_grid, show_json, show_notes
from cobblers.workflow.outputs import choose_output

if TYPE_CHECKING:
    from cobblers.tables import ReadOptions
    from cobblers.workflow.blend_files.blending import FileBlend

_BLENDED, _WEIGHTS = "blend.csv", "blend-weights.csv"
_format = partial(format_score, digits=5)  # blends often differ only in the fifth decimal


@options.reads_files
def blend(
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[FILE]...", help="Files with oof, test or sub in their names."),
    ] = None,
    oof: Annotated[list[Path] | None, file_option("Out-of-fold predictions. Repeat it.")] = None,
    test: Annotated[list[Path] | None, file_option("Test predictions. Repeat it.")] = None,
    truth: Annotated[Path | None, file_option("The labels, if not in the oof files.")] = None,
    target: Annotated[str | None, column_option("The labels' column.")] = None,
    id_column: Annotated[
        str | None, column_option("What rows are joined by: id, or a,b.", "--id")
    ] = None,
    ignore: Annotated[list[str] | None, column_option("Holds no predictions. Repeat it.")] = None,
    in_order: Annotated[
        bool, typer.Option("--in-order", help="Pair oof with test by order, and not by name.")
    ] = False,
    output: Annotated[
        Path | None,
        file_option("For the blend: CSV, .xlsx or .parquet.", "--output", "-o", default=_BLENDED),
    ] = None,
    weights: Annotated[
        Path | None, file_option("For the weights, likewise.", default=_WEIGHTS)
    ] = None,
    metric: options.Metric = None,
    positive: options.Positive = None,
    task: options.Task = None,
    seed: options.Seed = 0,
    as_json: options.Json = False,
    *,
    reading: "ReadOptions",
) -> None:
    """Find the best blend of out-of-fold predictions, and apply it to test predictions."""
    from cobblers.tables.writing import write_table
    from cobblers.workflow.blend_files.blending import blend_files
    from cobblers.workflow.blend_files.names import sort_files

    files, oof, test = map(all_files, (files, oof, test))
    truth = truth and one_file(truth)
    named = [*oof, *test, *([truth] if truth else [])]
    taken = {path.resolve() for path in named}  # a wide pattern may match these again
    more_oof, more_test = sort_files([path for path in files if path.resolve() not in taken])
    oof, test = [*oof, *more_oof], [*test, *more_test]
    inputs = [*named, *more_oof, *more_test]
    if output and not test:
        raise InputError("There are no test predictions to blend. Pass each file with --test.")
    if test:
        output = choose_output(output, _BLENDED, inputs, [weights] if weights else [])
    if test or weights:
        weights = choose_output(weights, _WEIGHTS, inputs, [output] if output else [])

    with busy("Blending"):
        result = blend_files(
            oof,
            test,
            truth=truth,
            target=target,
            id_column=id_column,
            ignore=ignore or (),
            in_order=in_order,
            metric=metric,
            task=task,
            positive=positive,
            seed=seed,
            reading=reading,
        )
    if output and result.predictions is not None:
        write_table([result.predictions], output, result.notes)
    if weights:
        write_table([result.weights], weights, result.notes)
    if as_json:
        show_json(_summary(result, output, weights))
        return
    _show(result)
    for what, path in ("blend", output), ("weights", weights):
        if path:
            say(f"Wrote the {what} to {path}")


def _summary(result: "FileBlend", output: Path | None, weights: Path | None) -> dict[str, Any]:
    from cobblers.workflow.results import leaderboard_summary
    from cobblers.workflow.table_model.evaluation import finite_or_none

    found = result.blend
    return {
        "task": result.task,
        "rows": result.rows,
        "metric": found.scoring,
        "positive": found.positive,
        "chosen": found.method,
        "leaderboard": leaderboard_summary(found),
        "members": [
            {
                "name": name,
                "score": finite_or_none(score),
                "files": list(map(str, result.sources[name])),
            }
            for name, score in found.member_scores.items()
        ],
        "weights": found.weights,
        "coefficients": found.coefficients,
        "intercepts": None if found.intercepts is None else found.intercepts.tolist(),
        "notes": result.notes,
        "output": output and str(output),
        "weights_file": weights and str(weights),
    }


def _show(result: "FileBlend") -> None:
    found = result.blend
    joined = f", joined by {quoted(result.id_column)}" if result.id_column else ""
    classes = "" if found.classes is None else f" of {listed(list(map(str, found.classes)))}"
    say(f"Read {len(result.sources)} members with {result.rows:,} rows each{joined}", "bold")
    say(f"Label: {quoted(result.target)}, {result.task}{classes}")
    say()
    rows = [[entry.name, _format(entry.score), _format(entry.stderr)] for entry in found]
    show_grid(["Method", found.label, "Std. error"], rows)
    say()
    say(f"Chosen: {found.method}", "bold")
    rows = [
        [name, _format(score), _format(factor), " + ".join(map(str, result.sources.get(name, [])))]
        for name, score, factor in result.weights.rows()
    ]
    show_grid(["Member", found.label, result.weights.columns[-1].capitalize(), "Files"], rows)
    say()
    show_notes(result.notes)
