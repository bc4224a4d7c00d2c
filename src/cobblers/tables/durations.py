"""Read times of day and durations as seconds."""

import polars as pl

_DURATION = (
    r"^(?:(?P<days>-?\d+) days?,? \+?|(?P<sign>-))?(?P<first>\d+):(?P<second>[0-5]\d(?:\.\d+)?)"
    r"(?::(?P<third>[0-5]\d(?:\.\d+)?))? ?(?:(?P<half>[AaPp])\.?[Mm]\.?)?$"
    r"|^(?P<only_days>-?\d+) days?$"
)


def looks_like_duration(text: pl.Series) -> pl.Series:
    return text.str.contains(_DURATION).fill_null(False)


def starts_with_minutes(text: pl.Series) -> bool:
    """Whether the cells of two parts, such as 59:30 or 1:23.4, cannot be hours and minutes."""
    has_fraction = text.str.contains(r"^-?\d+:\d\d\.\d+$").any()
    is_past_midnight = text.str.contains(r"^-?(2[5-9]|[3-5]\d):\d\d$").any()
    return has_fraction or (is_past_midnight and text.str.contains(":.*:").any())


def parse_durations(text: pl.Series, minutes_first: bool) -> pl.Series:
    """The seconds in each cell, since midnight for a time of day, or null."""

    def number(part: str) -> pl.Expr:
        return pl.col(part).cast(pl.Float64)

    half = pl.col("half").str.to_lowercase()
    first = pl.when(half.is_null()).then(number("first"))
    hours = first.otherwise(number("first") % 12 + 12 * (half == "p").cast(pl.Float64))
    leading = 60 * hours + number("second")
    is_short = pl.col("third").is_null() & half.is_null() & minutes_first
    clock = pl.when(is_short).then(leading).otherwise(60 * leading + number("third").fill_null(0))
    signed = pl.when(pl.col("sign").is_null()).then(clock).otherwise(-clock)
    seconds = pl.coalesce(
        signed + 86_400 * number("days").fill_null(0), 86_400 * number("only_days")
    )
    parts = text.str.extract_groups(_DURATION).struct.unnest()
    return parts.select(seconds.round(6).alias(text.name)).to_series()


def native_seconds(column: pl.Series) -> pl.Series:
    """A column of the type Time or Duration."""
    if column.dtype == pl.Time:
        column = column.cast(pl.Int64).cast(pl.Duration("ns"))
    return (column.dt.total_microseconds() / 1e6).round(6)
