"""The options that several commands share."""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

ALL_CORES = -1


def file_option(about: str, *names: str, default: str | bool = False) -> Any:
    return typer.Option(*names, metavar="FILE", help=about, show_default=default)


def column_option(about: str, *names: str, **details: Any) -> Any:
    return typer.Option(*names, metavar="COLUMN", help=about, **details)


def _reading(*names: str, **details: Any) -> Any:
    return typer.Option(*names, rich_help_panel="Reading the file", show_default=False, **details)


# By the name of their field in `ReadOptions`.
_READING = {
    "header": Annotated[
        bool | None, _reading("--header/--no-header", help="Whether the first row holds names.")
    ],
    "encoding": Annotated[str | None, _reading(metavar="NAME", help="Such as cp1252 or gbk.")],
    "decimal": Annotated[Literal["point", "comma"] | None, _reading(help="The decimal mark.")],
    "separator": Annotated[str | None, _reading(metavar="CHARACTER", help="What separates cells.")],
    "sheet": Annotated[str | None, _reading(metavar="NAME", help="The sheet of a workbook.")],
    "missing": Annotated[
        list[str] | None, _reading(metavar="WORD", help="Another word for no value. Repeat it.")
    ],
    "dates": Annotated[Literal["dmy", "mdy"] | None, _reading(help="How to read 01/02/2024.")],
}

Data = Annotated[
    Path, typer.Argument(metavar="DATA", help="CSV, TSV, spaced text, gzip, Parquet, xlsx or ARFF.")
]
Task = Annotated[
    Literal["classification", "regression"] | None,
    typer.Option(metavar="NAME", help="classification or regression.", show_default="inferred"),
]
Metric = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="Such as accuracy, auc, log_loss, f1, r2, rmse or mae."),
]
Positive = Annotated[
    str | None,
    typer.Option(
        metavar="CLASS",
        help="Of two classes, the one that recall, precision and F1 are about.",
        show_default="1 or yes, or else the rarer",
    ),
]
Threshold = Annotated[
    float | None,
    typer.Option(
        metavar="P",
        help="Predict the positive class from this probability on.",
        show_default="the model's",
    ),
]
Interval = Annotated[
    float | None,
    typer.Option(
        metavar="LEVEL", help="Such as 0.9: add lower and upper, or the plausible classes."
    ),
]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, metavar="N", help="Seeds what is random.")]
Jobs = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Cores to use.", show_default="all")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object, and nothing else.")]


def reads_files(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options for reading a file, which reach it together as `reading`."""

    @wraps(command)
    def run(**given: Any) -> None:
        from cobblers.tables import ReadOptions

        chosen = {name: value for name in _READING if (value := given.pop(name)) is not None}
        command(**given, reading=ReadOptions(**chosen))

    parameters = [p for p in signature(command).parameters.values() if p.name != "reading"]
    parameters += [
        Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=kind)
        for name, kind in _READING.items()
    ]
    run.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
