"""Read dates and times. Those with an offset are converted to UTC."""

import polars as pl

from cobblers.tables.options import DateOrder

TIME = pl.Datetime("us")

_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]*\.?"
_YEAR_FIRST = r"\d{4}[-/.年]\d\d?[-/.月]\d\d?日?"
# Other forms with a short year could as well start with the year, or be version numbers.
_YEAR_LAST = r"\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d|\d\d\.\d\d\.\d\d"
_MONTH_NAMED = rf"(?:\d\d?\.?[- ]{_MONTH}|{_MONTH}[- ]\d\d?),?[- ](?:\d{{4}}|\d\d)"
_CLOCK = (
    r"(?P<hour>[01]?\d|2[0-3]):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:\.\d+)?))?"
    r" ?(?P<half>[AaPp][Mm])? ?(?:Z|UTC|GMT|(?P<zone>[-+]\d\d):?(?P<zone_minute>\d\d)?)?"
)
_MOMENT = rf"^(?P<day>{_YEAR_FIRST}|{_YEAR_LAST}|{_MONTH_NAMED})(?:(?:T|,? +){_CLOCK})?$"
_ISO_FORMATS = {10: "%Y-%m-%d", 19: "%Y-%m-%d %H:%M:%S"}  # by length
_DAY_AND_MONTH = {"dmy": "%d-%m", "mdy": "%m-%d"}


def looks_like_time(text: pl.Series) -> pl.Series:
    return text.str.contains(_MOMENT).fill_null(False)


def needs_order(text: pl.Series) -> bool:
    """Whether any cell leaves open which number is the day."""
    return text.str.contains(f"^(?:{_YEAR_LAST})").any()


def parse_times(text: pl.Series, order: DateOrder) -> pl.Series:
    """The moment in each cell, or null."""
    first = text.drop_nulls().head(1)
    if len(first) and first[0][4:5] == "-" and (iso := _ISO_FORMATS.get(len(first[0]))):
        times = text.str.to_datetime(iso, time_unit="us", strict=False)
        if times.null_count() == text.null_count() and text.str.contains(r"^\d{4}-").all():
            return times
    parts = text.str.extract_groups(_MOMENT).struct.unnest()
    moment = _day(pl.col("day"), order).cast(TIME) + _time_of_day()
    return parts.select(moment.cast(TIME).alias(text.name)).to_series()


def _day(text: pl.Expr, order: DateOrder) -> pl.Expr:
    text = text.str.strip_suffix("日").str.replace_all("[-/.,年月 ]+", "-")
    text = text.str.replace("([A-Za-z]{3})[A-Za-z]+", "$1")
    starts = [_DAY_AND_MONTH[order], "%d-%b", "%b-%d"]

    def parsed(formats: list[str]) -> pl.Expr:
        return pl.coalesce(text.str.to_date(form, strict=False) for form in formats)

    return (
        pl.when(text.str.contains(r"^\d{4}"))
        .then(parsed(["%Y-%m-%d"]))
        .when(text.str.contains(r"\d{4}$"))
        .then(parsed([f"{start}-%Y" for start in starts]))
        .otherwise(parsed([f"{start}-%y" for start in starts]))
    )


def _time_of_day() -> pl.Expr:
    def number(part: str) -> pl.Expr:
        return pl.col(part).cast(pl.Float64, strict=False).fill_null(0)

    half = pl.col("half").str.to_lowercase()
    hour = pl.when(half.is_null()).then(number("hour"))
    hours = hour.otherwise(number("hour") % 12 + 12 * (half == "pm").cast(pl.Float64))
    zone_sign = pl.when(pl.col("zone").str.starts_with("-")).then(-1).otherwise(1)
    minutes = 60 * (hours - number("zone")) + number("minute") - zone_sign * number("zone_minute")
    microseconds = ((60 * minutes + number("second")) * 1e6).round().cast(pl.Int64)
    return pl.duration(microseconds=microseconds)
