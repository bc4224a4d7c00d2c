"""Find what the calendar can tell about a column."""

import numpy as np
import polars as pl

from cobblers.features.calendar import PARTS, calendar_part


def varying_parts(column: pl.Series) -> tuple[str, ...]:
    """Those of the weekday, month and hour that differ between rows; none unless it holds dates."""
    if column.dtype != pl.Datetime or not column.count():
        return ()
    seconds = column.drop_nulls().dt.epoch("s").cast(pl.Float64).to_numpy()
    return tuple(part for part in PARTS if np.ptp(calendar_part(seconds, part)))
