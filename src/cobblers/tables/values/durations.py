"""Read times of day and durations as seconds."""

import polars as pl

from cobblers.tables.values.cells import rewrite

_DURATION = (
    r"^(?:(?P<days>-?\d+) days?,? \+?|(?P<sign>-))?(?P<first>\d+):(?P<second>[0-5]\d(?:\.\d+)?)"
    r"(?::(?P<third>[0-5]\d(?:\.\d+)?))? ?(?:(?P<half>[AaPp])\.?[Mm]\.?)?$"
    r"|^(?P<only_days>-?\d+) days?$"
)
_SECONDS = {
    "d(?:ays?)?": 86_400,
    "h(?:(?:ou)?rs?)?": 3600,
    "m(?:in(?:ute)?s?)?": 60,
    "s(?:ec(?:ond)?s?)?": 1,
}
_PARTS = "".join(rf"(?:(\d+(?:\.\d+)?) ?{unit},? ?)?" for unit in _SECONDS)
_WITH_UNITS = rf"(?i)^-?{_PARTS}$"  # 427h 49m
_ISO_FORMS = {r"^(-?)P(\d+D)?T((?:[\d.]+[HMS])+)$": "$1$2$3", r"^(-?)P(\d+D)$": "$1$2"}


def holds_durations(text: pl.Series) -> bool:
    """Whether most cells are durations. If each has one unit, as 5m has, they are quantities."""
    if not (has_parts := text.str.contains(r":|PT|\d ?[A-Za-z]+,? ?\d")).any():
        return False
    is_duration = text.str.contains(_DURATION) | rewrite(text, _ISO_FORMS).str.contains(_WITH_UNITS)
    return (has_parts & is_duration).any() and 2 * is_duration.sum() > len(text)


def starts_with_minutes(text: pl.Series) -> bool:
    """Whether the cells of two parts, such as 59:30 or 1:23.4, are hardly hours and minutes."""
    has_fraction = text.str.contains(r"^-?\d+:\d\d\.\d+$").any()
    is_past_midnight = text.str.contains(r"^-?(2[5-9]|[3-5]\d):\d\d$").any()
    return has_fraction or is_past_midnight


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
    found = parts.select(seconds.round(6).alias(text.name)).to_series()
    return found if found.count() == text.count() else found.fill_null(_parse_with_units(text))


def _parse_with_units(text: pl.Series) -> pl.Series:
    parts = rewrite(text, _ISO_FORMS).str.extract_groups(_WITH_UNITS).struct.unnest()
    lengths = zip(parts.columns, _SECONDS.values(), strict=True)
    seconds = pl.sum_horizontal(pl.col(part).cast(pl.Float64) * length for part, length in lengths)
    total = parts.select(pl.when(pl.any_horizontal(pl.all().is_not_null())).then(seconds.round(6)))
    return (-total[:, 0]).zip_with(text.str.starts_with("-").fill_null(False), total[:, 0])


def native_seconds(column: pl.Series) -> pl.Series:
    """A column of the type Time or Duration."""
    if column.dtype == pl.Time:
        column = column.cast(pl.Int64).cast(pl.Duration("ns"))
    return (column.dt.total_microseconds() / 1e6).round(6)
