"""The options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from cobblers.workflow.reading import ReadOptions

ALL_CORES = -1


class TaskName(StrEnum):
    CLASSIFICATION = "classification"
    REGRESSION = "regression"


class DecimalMark(StrEnum):
    POINT = "point"
    COMMA = "comma"


class DateOrder(StrEnum):
    DMY = "dmy"
    MDY = "mdy"


def _reading(*names: str, **details: Any) -> Any:
    return typer.Option(*names, rich_help_panel="Reading the file", show_default=False, **details)


Header = Annotated[
    bool | None, _reading("--header/--no-header", help="Whether the first row holds names.")
]
Encoding = Annotated[str | None, _reading(metavar="NAME", help="Such as utf-16, cp1252 or gbk.")]
Decimal = Annotated[DecimalMark | None, _reading(help="The decimal mark.")]
Separator = Annotated[str | None, _reading(metavar="CHARACTER", help="What separates cells.")]
Sheet = Annotated[str | None, _reading(metavar="NAME", help="The sheet of a workbook.")]
Missing = Annotated[
    list[str] | None, _reading(metavar="WORD", help="Another word for no value. May be repeated.")
]
Dates = Annotated[DateOrder | None, _reading(help="How to read 01/02/2024.")]

Data = Annotated[
    Path, typer.Argument(metavar="DATA", help="CSV, TSV, spaced text, gzip, Parquet, xlsx or ARFF.")
]
Task = Annotated[TaskName | None, typer.Option(help="What to predict.", show_default="inferred")]
Metric = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="Such as accuracy, auc, log_loss, f1, r2, rmse or mae."),
]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, metavar="N", help="Seeds what is random.")]
Jobs = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Cores to use.", show_default="all")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object, and nothing else.")]


def read_options(
    header: Header,
    encoding: Encoding,
    decimal: Decimal,
    separator: Separator,
    sheet: Sheet,
    missing: Missing,
    dates: Dates,
) -> "ReadOptions":
    from cobblers.workflow.reading import ReadOptions

    return ReadOptions(
        header=header,
        encoding=encoding,
        decimal=decimal.value if decimal else None,
        separator=separator,
        sheet=sheet,
        missing=tuple(missing or ()),
        dates=dates.value if dates else None,
    )
