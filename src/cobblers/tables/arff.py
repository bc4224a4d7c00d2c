"""Open a file in Weka's ARFF format, which declares its columns."""

import re
from collections.abc import Collection, Iterator
from itertools import islice

import polars as pl

from cobblers.base.errors import InputError, quoted
from cobblers.tables.reading import Kind
from cobblers.tables.source import BATCH_CELLS, Batch, Source, frame_of
from cobblers.tables.text import BYTE_ORDER_MARK, TextFile

_QUOTED = r"""'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+(?:{_QUOTED}|([^\s{{]+))\s*(\{{|\w+)(.*)", re.IGNORECASE)
_CELL = re.compile(rf"""\s*(?:{_QUOTED}|((?!['"])[^,\t]*?))[ ]*(,|\t|\s%.*|$)""")
_ESCAPE = re.compile(r"\\(.)")
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r"}
_START = re.compile(r"(?:\s*%.*\n)*\s*@relation\b", re.IGNORECASE)
_KINDS: dict[str, Kind] = {
    "numeric": "number",
    "real": "number",
    "integer": "number",
    "{": "category",
    "string": "category",
    "date": "time",
}
_JAVA_DATE_FIELDS = {
    "yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m", "dd": "%d",
    "d": "%d", "HH": "%H", "hh": "%I", "mm": "%M", "ss": "%S", "SSS": "%3f", "a": "%p", "'T'": "T",
}  # fmt: skip


def is_arff(file: TextFile, head: str) -> bool:
    return ".arff" in file.path.name.lower() or bool(_START.match(head))


def open_arff(file: TextFile) -> Source:
    names: list[str] = []
    kinds: dict[int, Kind] = {}
    date_formats: dict[int, str] = {}
    for data_line, line, _ in _lines(file):
        if line.lower().startswith("@data"):
            break
        if line.lower().startswith("@relation"):
            continue
        attribute = _ATTRIBUTE.match(line)
        if not attribute or attribute[4].lower() not in _KINDS:
            raise InputError(
                f"Row {data_line} is no numeric, nominal, string or date attribute: {quoted(line)}."
            )
        kinds[len(names)] = _KINDS[attribute[4].lower()]
        if kinds[len(names)] == "time" and (pattern := _split(attribute[5], data_line)[0]):
            date_formats[len(names)] = re.sub(
                "|".join(_JAVA_DATE_FIELDS), lambda field: _JAVA_DATE_FIELDS[field[0]], pattern
            )
        names.append(_unquote(attribute))
    else:
        raise InputError("The ARFF file has no @data line.")
    if not names:
        raise InputError("The ARFF file declares no attributes.")

    def batches(keep_text: Collection[int]) -> Iterator[Batch]:
        lines = (line for line in _lines(file) if line[0] > data_line)
        # Cells are Python strings on the way, which take several times the room.
        while chunk := list(islice(lines, BATCH_CELLS // (4 * len(names)) + 1)):
            cells = frame_of([_row(line, row, len(names)) for row, line, _ in chunk], len(names))
            for position, date_format in date_formats.items():
                if position not in keep_text:
                    cells.replace_column(position, _iso(cells.to_series(position), date_format))
            yield Batch(cells, pl.Series("row", [row for row, _, _ in chunk]), chunk[-1][2])

    return Source(["ARFF"], names, len(names), batches, decimal="point", declared=kinds)


def _lines(file: TextFile) -> Iterator[tuple[int, str, float]]:
    """Each line that is not blank or a comment, with its number and the share read so far."""
    size = file.path.stat().st_size
    with file.open() as (text, raw):
        for number, line in enumerate(text, start=1):
            content = line.removeprefix(BYTE_ORDER_MARK).strip()
            if content and not content.startswith("%"):
                yield number, content, raw.tell() / size


def _unquote(match: re.Match[str]) -> str:
    if match[3] is not None:
        return match[3]
    return _ESCAPE.sub(lambda code: _ESCAPED.get(code[1], code[1]), match[1] or match[2] or "")


def _split(line: str, row: int) -> list[str]:
    if not any(character in line for character in "'\"%\t"):
        return [cell.strip() for cell in line.split(",")]
    cells, start = [], 0
    while cell := _CELL.match(line, start):
        cells.append(_unquote(cell))
        if cell[4] not in (",", "\t"):
            return cells
        start = cell.end()
    raise InputError(f"Row {row} has a misplaced quote.")


def _row(line: str, row: int, width: int) -> list[str]:
    if line.startswith("{"):
        raise InputError(f"Row {row} is in sparse ARFF, which cannot be read. Save it as dense.")
    cells = _split(line, row)
    if len(cells) != width:
        raise InputError(
            f"Row {row} should have {width} cells, one for each attribute, not {len(cells)}."
        )
    return cells


def _iso(text: pl.Series, date_format: str) -> pl.Series:
    """Respell the dates that fit their declared format. The rest are reported later."""
    try:
        times = text.str.to_datetime(date_format, strict=False)
    except pl.exceptions.PolarsError:
        return text
    return times.cast(pl.String).fill_null(text)
