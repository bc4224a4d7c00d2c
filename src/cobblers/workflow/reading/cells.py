"""Split the text of a delimited file into a rectangle of text cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, takewhile

import polars as pl

from cobblers.workflow.errors import InputError, quoted

# In order of preference. Commas and spaces come last because they also occur inside values.
SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}

_SAMPLE_RECORDS = 200
_SAMPLE_CHARACTERS = 1_000_000
_SPACED_DECIMAL_COMMA = re.compile(r"(?<!\S)[-+]?\d+,\d+(?!\S)")


@dataclass(frozen=True)
class Cells:
    """The rows of a file that are not empty, header included, with blanks trimmed."""

    frame: pl.DataFrame
    row_numbers: pl.Series  # counted from the top of the file, as a spreadsheet shows them
    separator: str
    titles: list[str]


def split_cells(text: str) -> Cells:
    """Find the separator, pass over any title, and split the rest."""
    if not text or text.isspace():
        raise InputError("The file is empty.")
    separator = _choose_separator(text[:_SAMPLE_CHARACTERS])
    sample = _sample(text[:_SAMPLE_CHARACTERS], separator)
    width, _ = _usual_width(sample)
    most_filled = max(len(_filled(record)) for record in sample)
    above = list(takewhile(lambda record: _is_title(record, width, most_filled), sample))

    frame = _split_regular(text, separator, width, len(above))
    if frame is None:
        frame = _split_irregular(text, separator, width, len(above))
    frame = frame.select(pl.all().fill_null("").str.strip_chars())
    if not text.isascii():
        # The same text can be spelled with other code points: full-width digits, loose accents.
        frame = frame.select(pl.all().str.normalize("NFKC"))
    in_use = frame.select(pl.any_horizontal(pl.all() != "")).to_series()
    titles = [" ".join(_filled(record)) for record in above if _filled(record)]
    return Cells(frame.filter(in_use), in_use.arg_true() + len(above) + 1, separator, titles)


def _records(text: str, separator: str, *, strict: bool = False) -> Iterator[list[str]]:
    lines: Iterator[str] = io.StringIO(text)
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _sample(text: str, separator: str) -> list[list[str]]:
    sample: list[list[str]] = []
    # A quote may seem open only because this is the wrong separator. A real fault shows later.
    with suppress(csv.Error):
        sample.extend(islice(_records(text, separator), _SAMPLE_RECORDS))
    return sample


def _filled(record: list[str]) -> list[str]:
    return [cell for cell in record if cell.strip()]


def _usual_width(sample: list[list[str]]) -> tuple[int, float]:
    """The commonest number of cells in a row, and the share of rows that have it."""
    widths = Counter(len(record) for record in sample if _filled(record))
    if not widths:
        return 0, 0.0
    width = max(widths, key=lambda width: (widths[width], width))
    return width, widths[width] / widths.total()


def _choose_separator(text: str) -> str:
    agreement = {}
    for separator in SEPARATORS:
        width, share = _usual_width(_sample(text, separator))
        if width > 1 and share >= 0.5:
            agreement[separator] = share
    if not agreement:
        raise InputError(
            "Found no table: most rows need the same number of columns, two or more, "
            "separated by commas, semicolons, tabs, bars or spaces."
        )
    if " " in agreement and "," not in _SPACED_DECIMAL_COMMA.sub("", text):
        agreement.pop(",", None)
    # Text with spaces can line up by chance, so spaces count only where nothing else does.
    return max(agreement, key=lambda separator: (separator != " ", agreement[separator]))


def _is_title(record: list[str], width: int, most_filled: int) -> bool:
    filled = _filled(record)
    if not filled:
        return True
    if not any(character.isalpha() or character in "#`" for character in filled[0]):
        return False
    # A spreadsheet pads a title, or a "name, value" line, to the width of the table.
    if len(filled) <= min(2, most_filled // 2):
        return True
    # One cell more or less is more likely a faulty header, which must not vanish.
    return abs(len(record) - width) > 1


def _split_regular(text: str, separator: str, width: int, skip: int) -> pl.DataFrame | None:
    """Split at Polars' speed, or return None where its result cannot be trusted."""
    has_quotes = '"' in text
    if separator == " " or (has_quotes and (skip or ' "' in text)):
        return None
    body = text.split("\n", skip)[-1]
    try:
        frame = pl.read_csv(
            body.encode(), has_header=False, separator=separator, infer_schema=False
        )
    except pl.exceptions.PolarsError:
        return None
    # Polars pads a short row without a word, so account for every separator.
    expected = frame.height * (width - 1)
    if has_quotes:
        expected += sum(int(c.str.count_matches(separator, literal=True).sum()) for c in frame)
    return frame if frame.width == width and body.count(separator) == expected else None


def _split_irregular(text: str, separator: str, width: int, skip: int) -> pl.DataFrame:
    """Split row by row, which copes with padding and can say which row is at fault."""
    rows: list[list[str]] = []
    try:
        for record in islice(_records(text, separator, strict=True), skip, None):
            if _filled(record[width:]) or (len(record) < width and _filled(record)):
                raise InputError(
                    f"Row {skip + len(rows) + 1} should have {width} cells like most rows, "
                    f"not {len(record)}: {quoted(separator.join(record))}."
                )
            rows.append(record[:width] if len(record) >= width else [""] * width)
    except csv.Error as error:
        raise InputError(f"Row {skip + len(rows) + 1} has a misplaced quote ({error}).") from error
    return pl.DataFrame(rows, schema={str(i): pl.String for i in range(width)}, orient="row")
