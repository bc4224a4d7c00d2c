"""What fastexcel does not tell of an xlsx file: its cells' places, times and merged ranges."""

import posixpath
import re
from collections.abc import Iterator
from string import ascii_letters, digits
from typing import NamedTuple
from xml.etree import ElementTree
from zipfile import ZipFile

import polars as pl

_CHUNK_BYTES = 8 * 2**20
# The start of a row, or of a cell that holds something.
_TAG = r"<(?:\w+:)?(?:row(?:\s[^>]*)?|c(?:\s[^>]*[^/>])?)>"
_MERGED_DOWN = re.compile(rb"""mergeCell\s+ref=["']([A-Z]{1,3})(\d{1,7}):\1(\d{1,7})["']""")
# Excel's built-in number formats for times, by their ids.
_BUILT_IN_FORMATS = dict.fromkeys(["18", "19", "20", "21", "45", "47"], "h:mm") | {"46": "[h]:mm"}
_ELAPSED = re.compile(r"\[(h+|m+|s+)\]")
_FORMAT_LITERALS = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')


class Merged(NamedTuple):
    """The rows of a column that are one cell, as a slice."""

    column: int
    start: int
    stop: int


def sheet_parts(archive: ZipFile) -> dict[str, str]:
    """The name of each sheet's part in the archive, by the name of the sheet."""
    targets = {
        link.get("Id"): posixpath.normpath(posixpath.join("/xl", link.get("Target", "")))[1:]
        for link in _parse(archive, "xl/_rels/workbook.xml.rels")
    }
    parts = {part.lower(): part for part in archive.namelist()}
    return {
        sheet.get("name", ""): parts[target]
        for sheet in _parse(archive, "xl/workbook.xml").iterfind("{*}sheets/{*}sheet")
        for key, link in sheet.items()
        if key.endswith("}id") and (target := targets.get(link, "").lower()) in parts
    }


def time_styles(archive: ZipFile) -> dict[int, bool]:
    """The styles that show a time without a date, and whether each is a duration, as [h]:mm."""
    if "xl/styles.xml" not in archive.namelist():
        return {}
    styles = _parse(archive, "xl/styles.xml")
    formats = _BUILT_IN_FORMATS | {
        custom.get("numFmtId", ""): custom.get("formatCode", "").lower()
        for custom in styles.iterfind("{*}numFmts/{*}numFmt")
    }
    found = {}
    for index, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf")):
        code = formats.get(style.get("numFmtId", ""), "")
        fields, is_elapsed = set(_FORMAT_LITERALS.sub("", code)), bool(_ELAPSED.search(code))
        if is_elapsed or (fields & set("hs") and not fields & set("yd")):
            found[index] = is_elapsed
    return found


def filled_cells(archive: ZipFile, part: str, merged: list[Merged]) -> Iterator[pl.DataFrame]:
    """The `row` and `column`, counted from 0, and the `tag` of a sheet's cells, in pieces.

    After the last piece, the ranges that are merged down one column are added to `merged`.
    """
    last_row, rest = 0, b""
    with archive.open(part) as sheet:
        while chunk := sheet.read(_CHUNK_BYTES):
            rows, end, rest = (rest + chunk).rpartition(b"row>")
            tags = pl.Series([(rows + end).decode(errors="replace")]).str.extract_all(_TAG)[0]
            if len(tags):
                located = _locate(tags, last_row)
                last_row = located["row"][-1]
                yield located.filter("is_cell").select(pl.col("row", "column") - 1, "tag")
    merged.extend(
        Merged(_column_number(letters.decode()) - 1, int(top) - 1, int(bottom))
        for letters, top, bottom in _MERGED_DOWN.findall(rest)
    )


def time_cells(cells: pl.DataFrame, styles: dict[int, bool]) -> pl.DataFrame:
    """The `row`, `column` and `is_elapsed` of those `filled_cells` that have `time_styles`."""
    style = _attribute("s", r"\d{1,9}").cast(pl.Int64).fill_null(0)
    is_elapsed = style.replace_strict(styles, default=None, return_dtype=pl.Boolean)
    return cells.select("row", "column", is_elapsed=is_elapsed).drop_nulls()


def _locate(tags: pl.Series, last_row: int) -> pl.DataFrame:
    """A row or a cell that does not give its place follows the one before it."""
    tag, is_cell = pl.col("tag"), pl.col("is_cell")
    place = pl.col("place")
    found = tags.to_frame("tag").with_columns(place=_attribute("r", r"[A-Za-z]{0,7}\d{1,9}"))
    found = found.with_columns(
        is_cell=~tag.str.contains("row", literal=True),
        row=place.str.strip_chars_start(ascii_letters).cast(pl.Int64),
        letters=place.str.strip_chars_end(digits).replace("", None),
    )
    numbers = {
        letters: _column_number(letters) for letters in found["letters"].drop_nulls().unique()
    }
    column = pl.col("letters").replace_strict(numbers, default=None, return_dtype=pl.Int64)

    def continued(given: pl.Expr, count: pl.Expr, start: int) -> pl.Expr:
        return count + (given - count).forward_fill().fill_null(start)

    n_rows, n_cells = (flags.cast(pl.Int64).cum_sum() for flags in (~is_cell, is_cell))
    return found.with_columns(
        row=continued(pl.col("row"), n_rows, last_row),
        column=continued(pl.when(is_cell).then(column).otherwise(0), n_cells, 0),
    )


def _attribute(name: str, value: str) -> pl.Expr:
    return pl.col("tag").str.extract(rf"""\s{name}\s*=\s*["']({value})""")


def _column_number(letters: str) -> int:
    number = 0
    for letter in letters.upper():
        number = 26 * number + ord(letter) - ord("A") + 1
    return number


def _parse(archive: ZipFile, part: str) -> ElementTree.Element:
    return ElementTree.fromstring(archive.read(part))
