"""Open a table whose columns already have types: Parquet, or a frame in memory."""

from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

import polars as pl

from cobblers.tables.layout import Kind
from cobblers.tables.source import BATCH_CELLS, Batch, Source, number_rows

# What pandas calls an unnamed index, in Parquet and after a round trip through CSV.
_ROW_NAMES = {"__index_level_0__", "Unnamed: 0"}


def open_parquet(path: Path) -> Source:
    scan = pl.scan_parquet(path, glob=False, hive_partitioning=False)
    schema, height = scan.collect_schema(), scan.select(pl.len()).collect().item()
    return _source(
        ["Parquet"], schema.names(), schema.dtypes(), height,
        lambda start, length: scan.slice(start, length).collect(),
    )  # fmt: skip


def open_frame(frame: Any) -> Source:
    if isinstance(frame, pl.LazyFrame) or not hasattr(frame, "columns"):
        raise TypeError(f"Expected a Polars or pandas DataFrame, not {type(frame).__name__}.")
    names = list(map(str, frame.columns))
    if not isinstance(frame, pl.DataFrame):
        frame = pl.DataFrame(
            _from_pandas(column).alias(str(position))
            for position, (_, column) in enumerate(frame.items())
        )
    return _source([], names, frame.dtypes, frame.height, frame.slice)


def _source(
    traits: list[str],
    names: list[str],
    dtypes: list[pl.DataType],
    height: int,
    rows: Callable[[int, int], pl.DataFrame],
) -> Source:
    def batches(keep_text: Collection[int]) -> Iterator[Batch]:
        step = BATCH_CELLS // max(len(names), 1) + 1
        for start in range(0, height, step):
            cells = rows(start, step)
            share_read = (start + cells.height) / height
            yield Batch(cells, number_rows(start + 1, cells.height), share_read)

    declared: dict[int, Kind] = {
        position: "category"
        for position, dtype in enumerate(dtypes)
        if dtype in (pl.Categorical, pl.Enum)
    }
    header = ["" if name in _ROW_NAMES else name for name in names]
    return Source(traits, header, len(names), batches, declared=declared)


def _from_pandas(column: Any) -> pl.Series:
    """Convert without PyArrow, which pandas does not require."""
    if getattr(column.dtype, "tz", None) is not None:
        column = column.dt.tz_convert(None)
    if column.dtype.kind in "mM":
        unit = "datetime64[us]" if column.dtype.kind == "M" else "timedelta64[us]"
        return pl.Series(column.to_numpy(unit))
    if column.dtype.kind == "f":
        return pl.Series(column.to_numpy("float64", na_value=float("nan")))
    is_missing = column.isna()
    if column.dtype.kind in "iub" and not is_missing.any():
        return pl.Series(column.to_numpy())
    cells = zip(column.astype(object), is_missing, strict=True)
    text = pl.Series([None if absent else str(cell) for cell, absent in cells], dtype=pl.String)
    return text.cast(pl.Categorical) if column.dtype.name == "category" else text
