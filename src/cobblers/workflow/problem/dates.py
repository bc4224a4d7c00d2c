"""Find what the calendar can tell about a column."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cobblers.features.calendar import PARTS, calendar_part

_LEAST_TREND = 0.4  # as a rank correlation
_STANDARD_ERRORS = 3


def varying_parts(column: pl.Series) -> tuple[str, ...]:
    """Those of the weekday, month and hour that differ between rows; none unless it holds dates."""
    if column.dtype != pl.Datetime or not column.count():
        return ()
    seconds = column.drop_nulls().dt.epoch("s").cast(pl.Float64).to_numpy()
    return tuple(part for part in PARTS if np.ptp(calendar_part(seconds, part)))


def has_trend(y: NDArray[Any], times: NDArray[np.intp]) -> bool:
    """Whether the label rises or falls with time, strongly and beyond chance."""
    ranks = pl.DataFrame({"y": y, "time": times})
    correlation = ranks.select(pl.corr("y", "time", method="spearman")).item()
    return bool(abs(correlation) > max(_LEAST_TREND, _STANDARD_ERRORS / np.sqrt(len(y))))
