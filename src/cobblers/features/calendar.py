"""The weekday, month and hour of a time."""

import numpy as np

from cobblers.kernels.layout import Floats

PARTS = ("weekday", "month", "hour")
SECONDS_PER_HOUR, SECONDS_PER_DAY = 3600.0, 86_400.0
FIRST_WEEKDAY = 3.0  # 1970 began on a Thursday


def calendar_part(seconds: Floats, part: str) -> Floats:
    """Monday is 0, January is 1, and hours run from 0 to 23. A missing time gives NaN."""
    if part == "hour":
        return np.floor(seconds / SECONDS_PER_HOUR) % 24
    days = np.floor(seconds / SECONDS_PER_DAY)
    if part == "weekday":
        return (days + FIRST_WEEKDAY) % 7
    months = np.nan_to_num(days).astype(np.int64).astype("M8[D]").astype("M8[M]").astype(np.int64)
    return np.where(np.isnan(days), np.nan, months % 12 + 1)
