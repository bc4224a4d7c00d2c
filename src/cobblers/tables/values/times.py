"""Read dates and times. Those with an offset are converted to UTC."""

import datetime as dt

import numpy as np
import polars as pl

from cobblers.tables.options import DateOrder
from cobblers.tables.values.cells import rewrite

TIME = pl.Datetime("us")

_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]*\.?"
# With no day beside it, only the exact name tells March 2020 from Marketing 2020.
_EXACT_MONTH = (
    r"(?i:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
_YEAR_FIRST = r"\d{4}[-/.年]\d\d?[-/.月]\d\d?日?"
# Other forms with a short year could as well start with the year, or be version numbers.
_YEAR_LAST = r"\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d|\d\d\.\d\d\.\d\d"
_MONTH_NAMED = rf"(?:\d\d?\.?[- ]{_MONTH}|{_MONTH}[- ]\d\d?),?[- ](?:\d{{4}}|\d\d)"
# A week, a month or a quarter stands for its first day.
_PERIOD = (
    rf"\d{{4}}[-/年](?:0[1-9]|1[0-2])月?|\d{{4}}年\d月|\d{{4}}[- ]?Q[1-4]"
    rf"|\d{{4}}-W[0-5]\d|{_EXACT_MONTH},?[- ]\d{{4}}"
)
_CLOCK = (
    r"(?P<hour>[01]?\d|2[0-3]):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:\.\d+)?))?"
    r" ?(?P<half>[AaPp][Mm])? ?(?:Z|UTC|GMT|(?P<zone>[-+]\d\d):?(?P<zone_minute>\d\d)?)?"
)
_DAY = f"{_YEAR_FIRST}|{_YEAR_LAST}|{_MONTH_NAMED}|{_PERIOD}"
_MOMENT = rf"^(?P<day>{_DAY})(?:(?:[-T_]|,? +){_CLOCK})?$"
_WEEKDAY = r"(?i:(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?)"
# The American zones are those of RFC 5322.
_ZONES = {"EDT": -4, "EST|CDT": -5, "CST|MDT": -6, "MST|PDT": -7, "PST": -8, "CET": 1, "CEST": 2}
# Other programs' forms, and how each becomes a `_MOMENT`.
_OTHER_FORMS = {
    rf"^{_WEEKDAY}\.?,? +": "",
    rf"^({_MONTH}) +(\d\d?) (\d\d:\d\d.*) (\d{{4}})$": "$1 $2 $4 $3",  # Aug 20 17:37:00 2023
    rf"^(\d\d?)({_EXACT_MONTH})(\d{{4}}|\d\d)$": "$1-$2-$3",  # 20AUG2023
    rf"^(\d\d?)({_EXACT_MONTH})(\d{{4}}|\d\d)[: ]": "$1-$2-$3 ",  # 20AUG2023:17:37:00
    r"^(\S+ \d\d?)\.(\d\d)\.(\d\d)": "$1:$2:$3",  # 20-AUG-23 05.37.00
    r"^(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)": "$1-$2-$3 $4:$5:$6",
    r"^(\d{4}-\d\d-\d\d)/\d{4}-\d\d-\d\d$": "$1",  # a week as pandas writes it
} | {f" (?:{names})$": f" {hours:+03}" for names, hours in _ZONES.items()}
# These are numbers, unless the column is known to hold dates.
_BARE_FORMS = {r"^((?:19|20)\d\d)$": "$1-01", r"^((?:19|20)\d\d)(\d\d)(\d\d)$": "$1-$2-$3"}
_SHORT_YEAR = r"^(?:\d\d?|[A-Za-z]+)[-/., ]+(?:\d\d?|[A-Za-z]+)[-/., ]+(\d\d)(?:$|\D)"
_ISO_FORMATS = {10: "%Y-%m-%d", 19: "%Y-%m-%d %H:%M:%S"}  # by length
_DAY_AND_MONTH = {"dmy": "%d-%m", "mdy": "%m-%d"}
_QUARTERS = {"Q1": "01", "Q2": "04", "Q3": "07", "Q4": "10"}
_YEARS_AHEAD, _YEARS_BEFORE = 20, 10  # how far new dates may lie beyond the known ones


def looks_like_time(text: pl.Series) -> pl.Series:
    return rewrite(text, _OTHER_FORMS).str.contains(_MOMENT).fill_null(False)


def looks_like_period(text: pl.Series) -> pl.Series:
    return text.str.contains(f"^(?:{_PERIOD})$")


def needs_order(text: pl.Series) -> bool:
    """Whether any cell leaves open which number is the day."""
    return text.str.contains(rf"^(?:{_WEEKDAY}\.?,? +)?(?:{_YEAR_LAST})").any()


def parse_times(text: pl.Series, order: DateOrder, first_year: int) -> pl.Series:
    """The moment in each cell, or null. Years of two digits start at `first_year`."""
    first = text.drop_nulls().head(1)
    if len(first) and first[0][4:5] == "-" and (iso := _ISO_FORMATS.get(len(first[0]))):
        times = text.str.to_datetime(iso, time_unit="us", strict=False)
        if times.null_count() == text.null_count() and text.str.contains(r"^\d{4}-").all():
            return times
    parts = rewrite(text, _OTHER_FORMS | _BARE_FORMS).str.extract_groups(_MOMENT).struct.unnest()
    moment = _day(pl.col("day"), order, first_year).cast(TIME) + _time_of_day()
    return parts.select(moment.cast(TIME).alias(text.name)).to_series()


def native_times(column: pl.Series) -> pl.Series:
    """A column of the type Date or Datetime."""
    if getattr(column.dtype, "time_zone", None):
        column = column.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    return column.cast(TIME)


def first_year_for(times: pl.Series) -> int:
    """The start of a century that holds these dates, and leaves room for earlier and later ones."""
    years = times.dt.year().drop_nulls().to_numpy()
    this_year = dt.date.today().year
    return _century_around(
        *(map(int, (years.min(), years.max())) if len(years) else [this_year] * 2)
    )


def first_short_year(text: pl.Series) -> int | None:
    """As `first_year_for`, from the dates that have a year of two digits, if there are any."""
    text = rewrite(text, _OTHER_FORMS)
    years = text.str.extract(_SHORT_YEAR).drop_nulls().cast(pl.Int64).to_numpy()
    if not len(years):
        return None
    digits, this_year = np.unique(years), dt.date.today().year
    # The dates of a column are one stretch of years, which ends where the longest gap begins.
    gaps = np.diff(digits, append=digits[0] + 100)
    limit = this_year + 2 * _YEARS_AHEAD
    last = limit - (limit - int(digits[gaps.argmax()])) % 100
    # One placeholder, such as 01/01/70, must not push recent dates back by a century.
    if gaps.max() <= _YEARS_BEFORE or np.median((last - years) % 100) > last - this_year + 99:
        return this_year - 99
    return _century_around(last - 100 + int(gaps.max()), last)


def _century_around(first: int, last: int) -> int:
    latest = max(dt.date.today().year, last) + _YEARS_AHEAD
    return max(min(first - _YEARS_BEFORE, latest - 99), last - 99)


def _day(text: pl.Expr, order: DateOrder, first_year: int) -> pl.Expr:
    text = text.str.replace(r"^(\d{4}) ?Q", "$1-Q").str.replace_many(_QUARTERS)
    text = text.str.strip_chars_end("月日").str.replace_all("[-/.,年月 ]+", "-")
    text = text.str.replace("([A-Za-z]{3})[A-Za-z]+", "$1")
    text = text.str.replace(r"^(\d{4}-W?\d\d?)$", "$1-1").str.replace(
        r"^([A-Za-z]+-\d{4})$", "1-$1"
    )
    digits = text.str.slice(-2).cast(pl.Int64, strict=False)
    year = ((digits - first_year) % 100 + first_year).cast(pl.String)
    year_last = pl.when(text.str.contains(r"\d{4}$")).then(text).otherwise(text.str.head(-2) + year)
    starts = [_DAY_AND_MONTH[order], "%d-%b", "%b-%d"]
    week = pl.when(text.str.contains("W", literal=True)).then(text)
    return (
        pl.when(text.str.contains(r"^\d{4}"))
        .then(
            pl.coalesce(
                text.str.to_date("%Y-%m-%d", strict=False),
                week.str.to_date("%G-W%V-%u", strict=False),
            )
        )
        .otherwise(pl.coalesce(year_last.str.to_date(f"{s}-%Y", strict=False) for s in starts))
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
