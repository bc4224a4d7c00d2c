"""The commands and their options. Heavy imports wait inside a command, so `--help` is quick."""

from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cobblers import __version__
from cobblers.cli.terminal import busy, complain, say
from cobblers.workflow.methods import Method, make_classifier

if TYPE_CHECKING:
    from cobblers.workflow.table import Table

DEFAULT_ROUNDS = 200
ALL_CORES = -1

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


class DecimalMark(StrEnum):
    POINT = "point"
    COMMA = "comma"


_MARKS = {DecimalMark.POINT: ".", DecimalMark.COMMA: ",", None: None}


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status. Errors that a user can correct are brief."""
    try:
        return app(arguments, prog_name="cobblers", standalone_mode=False) or 0
    except typer.TyperException as error:
        complain(f"{' '.join(error.format_message().split())}\nSee cobblers --help.")
        return 2
    except ValueError as error:  # an InputError, or an estimator that refuses the data
        complain(str(error))
    except MemoryError:
        complain("The table does not fit in memory.")
    return 1


@app.callback(invoke_without_command=True)
def cobblers(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Ensemble learning on tables."""
    if version:
        say(f"cobblers {__version__}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        typer.echo(context.get_help())


@app.command()
def demo() -> None:
    """Cross-validate AdaBoost on a data set that comes with scikit-learn."""
    from cobblers.workflow.demo import demo_table

    _evaluate(demo_table(), None, Method.ADABOOST, rounds=DEFAULT_ROUNDS, seed=0, jobs=ALL_CORES)
    say()
    say("Next, on a table of your own: cobblers fit FILE --method adaboost")


@app.command()
def fit(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A delimited table, or one in .gz.")],
    method: Annotated[Method, typer.Option(help="The ensemble to train.")] = Method.ADABOOST,
    target: Annotated[
        str | None,
        typer.Option(
            metavar="COLUMN", help="The label's name, or position from 1.", show_default="last"
        ),
    ] = None,
    rounds: Annotated[int, typer.Option(min=1, help="Boosting rounds.")] = DEFAULT_ROUNDS,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Seeds folds and model.")] = 0,
    jobs: Annotated[
        int | None, typer.Option(min=1, help="Threads to train on.", show_default="all cores")
    ] = None,
    header: Annotated[
        bool | None,
        typer.Option(
            "--header/--no-header", help="Is the first row names?", show_default="detected"
        ),
    ] = None,
    encoding: Annotated[str, typer.Option(help="Such as utf-16, cp1252 or gbk.")] = "utf-8",
    decimal: Annotated[
        DecimalMark | None, typer.Option(help="The decimal mark.", show_default="detected")
    ] = None,
    categorical: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Read a column as categories. May be repeated."),
    ] = None,
) -> None:
    """Train a classifier on a table and print its cross-validated scores."""
    from cobblers.workflow.table import read_table

    table = read_table(
        file,
        header=header,
        encoding=encoding,
        decimal_mark=_MARKS[decimal],
        categorical=categorical or (),
    )
    _evaluate(table, target, method, rounds=rounds, seed=seed, jobs=jobs or ALL_CORES)


def _evaluate(
    table: "Table", target: str | None, method: Method, *, rounds: int, seed: int, jobs: int
) -> None:
    from cobblers.cli.results import show_problem, show_scores
    from cobblers.workflow.problem import pose_problem
    from cobblers.workflow.validation import cross_validate

    problem = pose_problem(table, target)
    show_problem(problem, table.source)
    with busy("Training (the first run also compiles)"):
        classifier = make_classifier(method, rounds=rounds, seed=seed, jobs=jobs)
        scores = cross_validate(classifier, problem, seed)
    show_scores(scores, problem.classes, f"{method}, up to {rounds:,} rounds")
