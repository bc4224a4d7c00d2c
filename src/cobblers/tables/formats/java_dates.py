"""Read dates by a pattern of Java's SimpleDateFormat, which is how ARFF declares them."""

import re
from datetime import UTC, date, datetime

from cobblers.base.errors import InputError, quoted

_PIECE = re.compile(r"'([^']*)'|([A-Za-z])\2*|%")
# The longest entry that a run of letters starts with applies.
_FIELDS = {
    "y": "%y", "yyy": "%Y", "Y": "%y", "YYY": "%Y", "M": "%m", "MMM": "%b", "MMMM": "%B",
    "d": "%d", "D": "%j", "E": "%a", "EEEE": "%A", "H": "%H", "h": "%I", "a": "%p", "m": "%M",
    "s": "%S", "S": "%f", "z": "%Z", "Z": "%z", "X": "%z", "%": "%%",
}  # fmt: skip
_YEARS_AHEAD = 20  # as far as Java lets a year of two digits lie in the future


def strptime_format(pattern: str) -> str:
    def translated(piece: re.Match[str]) -> str:
        if piece[1] is not None:
            return piece[1].replace("%", "%%") or "'"
        if not (fitting := list(filter(piece[0].startswith, _FIELDS))):
            raise InputError(
                f"The date format {quoted(pattern)} has {quoted(piece[0])}, which cannot be read."
            )
        return _FIELDS[max(fitting, key=len)]

    return _PIECE.sub(translated, pattern)


def parse_date(text: str, date_format: str) -> datetime | None:
    """The moment, in UTC if the text has an offset, or None if the text does not fit."""
    try:
        moment = datetime.strptime(text, date_format)
    except (ValueError, re.error):  # the second is for a format that has a field twice
        # Java takes a year that is written in full as it stands.
        return parse_date(text, date_format.replace("%y", "%Y")) if "%y" in date_format else None
    if "%y" in date_format and moment.year > date.today().year + _YEARS_AHEAD:
        moment = moment.replace(year=moment.year - 100)
    return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
