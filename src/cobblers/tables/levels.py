"""The levels of a category: learned as they are written, and found again in new rows."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cobblers.tables.reading import LevelType, Reading
from cobblers.tables.values.cells import (
    MISSING,
    SAMPLE_CELLS,
    blank_where,
    normalise,
    trim,
    verbatim,
)
from cobblers.tables.values.numbers import has_fractions, may_be_rounded

_NUMERAL = r"^[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)$|^[-+]?[0-9](\.[0-9]+)?[eE][-+][0-9]+$"
_WHOLE = r"^-?[0-9]+$"
_TRUTH = r"^(?i:true|false)$"
_STRAIGHTENED = {"\N{RIGHT SINGLE QUOTATION MARK}": "'", "\N{EN DASH}": "-", " ": ""}
_NATIVE_TYPES = {"integer": pl.Int64, "float": pl.Float64}


def learn_levels(
    column: pl.Series, missing: Sequence[str], *, is_exact: bool, na_is_missing: bool = False
) -> Reading:
    """The reading of a column of categories. Where `is_exact`, the text was saved as text."""
    cells = verbatim(column)
    if not is_exact and len(cells) > SAMPLE_CELLS and cells.head(SAMPLE_CELLS).is_unique().all():
        return Reading("category")
    distinct = cells.unique().drop_nulls().sort()
    distinct = distinct.filter(~_is_among(distinct, missing) & (trim(distinct) != ""))
    written = distinct
    if not is_exact:
        distinct = distinct.filter(~trim(distinct).is_in(_missing_words(distinct, na_is_missing)))
        written = _commonest_spellings(cells, distinct)
    levels = written.unique().sort()
    differs = distinct != written
    return Reading(
        "category",
        levels=tuple(levels),
        spellings=dict(zip(distinct.filter(differs), written.filter(differs), strict=True)),
        numeric_codes=bool(len(levels)) and by_value(levels).str.contains(_NUMERAL).all(),
        level_type=_level_type(column.dtype, levels, is_exact),
    )


def read_levels(column: pl.Series, reading: Reading, missing: Sequence[str] = ()) -> pl.Series:
    """Each cell as the level that it means, or as it is written if it means none."""
    cells = verbatim(column)
    distinct = cells.unique().drop_nulls() if reading.levels else cells
    known = reading.level_of
    levels = _look_up(distinct, known)
    if levels.has_nulls():
        written = trim(distinct)
        written = blank_where(written, written.is_in(MISSING) & ~written.is_in(list(known)))
        by_number = [_by_type_and_value, by_value, _by_float32_value]
        looser = by_number if reading.numeric_codes else [_by_round_trip]
        for key in [normalise, *looser] if reading.levels else []:
            if levels.count() < written.count():
                levels = levels.fill_null(match_levels(written, reading.levels, key))
        levels = levels.fill_null(written)
    levels = blank_where(levels, _is_among(distinct, missing)).alias(cells.name)
    if distinct is not cells:
        levels = cells if levels.equals(distinct) else cells.replace_strict(distinct, levels)
    return levels if reading.null_level is None else levels.fill_null(reading.null_level)


def with_levels_of(reading: Reading, other: Reading) -> Reading:
    """Add the levels that another part of the same table has."""
    if not other.levels or other == reading:
        return reading
    other_levels = pl.Series(other.levels)
    is_whole = by_value(pl.Series([*reading.levels, *other.levels])).str.contains(_WHOLE).all()
    matched = match_levels(other_levels, reading.levels, by_value if is_whole else normalise)
    level_of = dict(zip(other_levels, matched.fill_null(other_levels), strict=True))
    spellings = level_of | {cell: level_of[level] for cell, level in other.spellings.items()}
    levels = tuple(dict.fromkeys([*reading.levels, *level_of.values()]))
    is_same_type = reading.level_type == other.level_type or set(levels) == set(reading.levels)
    return replace(
        reading,
        levels=levels,
        spellings={c: v for c, v in spellings.items() if c not in levels} | dict(reading.spellings),
        null_level=reading.null_level if reading.null_level == other.null_level else None,
        numeric_codes=reading.numeric_codes and other.numeric_codes,
        level_type=reading.level_type if is_same_type else "text",
    )


def match_levels(
    cells: pl.Series, levels: Sequence[str], key: Callable[[pl.Series], pl.Series]
) -> pl.Series:
    """For each cell, the one level that has the same key, or null."""
    known = pl.Series(levels, dtype=pl.String)
    keys, cell_keys = key(trim(known)), key(cells)
    if key is _by_round_trip:  # a program shortens 3.10 to 3.1, but never the reverse
        keys = by_value(trim(known))
    is_alone = keys.is_unique()
    return _look_up(
        cell_keys, dict(zip(keys.filter(is_alone), known.filter(is_alone), strict=True))
    )


def loosely(text: pl.Series) -> pl.Series:
    """A key that ignores letter case, spacing, a final period and the style of punctuation."""
    keys = text.str.normalize("NFKC").str.to_lowercase().str.strip_chars_end(".")
    return keys.str.replace_many(_STRAIGHTENED)


def all_spellings(reading: Reading, missing: Sequence[str]) -> dict[str, str]:
    """Each common spelling of a level, mapped to the level, for exports that can only look up."""
    levels = pl.Series(reading.levels, dtype=pl.String)
    values = by_value(levels)
    truths = [form for word in ("true", "false") for form in (word, word.title(), word.upper())]
    numbers = values.filter(values.str.contains(_NUMERAL))
    cells = ["", *levels, *reading.spellings, *numbers, *(numbers + ".0")]
    cells += truths if levels.str.contains(_TRUTH).any() else []
    read = read_levels(pl.Series(cells, dtype=pl.String), reading, missing)
    known = set(reading.levels)
    return {cell: level for cell, level in zip(cells, read, strict=True) if level in known}


def as_level_type(levels: pl.Series, level_type: LevelType) -> pl.Series:
    """Levels in the type that the user gave them in."""
    if level_type == "boolean":
        return by_value(levels) == "1"
    return levels if level_type == "text" else levels.cast(_NATIVE_TYPES[level_type])


def level_values(levels: pl.Series, reading: Reading) -> NDArray[Any]:
    """Levels as the labels of a classifier. Rows share their text, so a long label costs little."""
    known = pl.Series(reading.levels, dtype=pl.String)
    values = as_level_type(known, reading.level_type)
    # scikit-learn takes numbers with fractions for a regression, so those stay text.
    if values.dtype.is_float() and (has_fractions(values) or may_be_rounded(values)):
        values = known
    codes = levels.cast(pl.String).cast(pl.Enum(known)).to_physical().to_numpy()
    return np.asarray(values.to_numpy()[codes])


def _missing_words(distinct: pl.Series, na_is_missing: bool) -> list[str]:
    """Among codes such as EU and APAC, NA is one more: North America, or Namibia."""
    others = trim(distinct).filter(~trim(distinct).is_in(MISSING))
    is_code = others.str.contains(r"^[A-Z]{2,5}$") & ~others.is_in(["YES", "NO", "TRUE", "FALSE"])
    if na_is_missing or others.is_empty() or not is_code.all():
        return MISSING
    return [word for word in MISSING if word != "NA"]


def _commonest_spellings(cells: pl.Series, distinct: pl.Series) -> pl.Series:
    """For each distinct cell, the commonest way in which the column writes the same thing."""
    written = trim(distinct)
    keys, values = normalise(written).str.replace_all("\r\n?", "\n"), by_value(written)
    # 1 and 1.0 are one code among whole numbers, but 3.1 and 3.10 are two.
    if written.str.contains(_TRUTH).all() or values.str.contains(_WHOLE).all():
        keys = values
    if keys.n_unique() == written.n_unique():
        return written
    rows = pl.DataFrame({"cell": cells}).with_row_index()
    uses = rows.group_by("cell").agg(pl.len(), pl.col("index").min())
    spelled = pl.DataFrame({"cell": distinct, "written": written, "key": keys})
    commonest = pl.col("written").sort_by("len", "index", descending=[True, False]).first()
    ranked = spelled.join(uses, "cell", maintain_order="left")
    return ranked.select(commonest.over("key")).to_series()


def by_value(text: pl.Series) -> pl.Series:
    """A key that is the same for all ways to write a number or a truth value."""
    text = normalise(text).str.replace_all("\r\n?", "\n")
    if not text.str.contains(f"^[-+.0-9]|{_TRUTH}").any():
        return text
    text = text.str.replace(r"^([-+]?[0-9]+),([0-9]{1,2}|[0-9]{4,})$", "$1.$2")
    is_fraction = text.str.contains(_NUMERAL) & text.str.contains("[.eE]")
    shortest = text.cast(pl.Float64, strict=False).cast(pl.String)
    text = shortest.zip_with(is_fraction.fill_null(False), text)
    # Whole numbers stay text throughout, since a long code would not survive as a float.
    text = text.str.replace(r"^(?:\+|(-))?0*([0-9]+)$", "$1$2")
    return _by_round_trip(text).str.replace("^-0$", "0")


def _by_type_and_value(text: pl.Series) -> pl.Series:
    """Like `by_value`, but False is not 0."""
    is_truth = text.str.contains(_TRUTH).fill_null(False)
    return text.str.to_lowercase().zip_with(is_truth, by_value(text))


def _by_float32_value(text: pl.Series) -> pl.Series:
    """Like `by_value`, but a float32 that was widened, 0.10000000149011612, is 0.1 again."""
    wide = text.cast(pl.Float64, strict=False)
    narrow = wide.cast(pl.Float32)
    is_widened = (narrow.cast(pl.Float64) == wide) & (wide != wide.floor())
    return by_value(narrow.cast(pl.String).zip_with(is_widened.fill_null(False), text))


def _by_round_trip(text: pl.Series) -> pl.Series:
    """A key that ignores only what loading and saving a file changes: 1 to 1.0, TRUE to True."""
    text = normalise(text).str.replace_all("\r\n?", "\n").str.replace(r"^(-?[0-9]+)\.0$", "$1")
    return text.str.replace("^(?i:true)$", "1").str.replace("^(?i:false)$", "0")


def _is_among(cells: pl.Series, words: Sequence[str]) -> pl.Series:
    if not words:
        return pl.repeat(False, len(cells), eager=True)
    return _by_type_and_value(trim(cells)).is_in(
        _by_type_and_value(trim(pl.Series(words))).to_list()
    )


def _look_up(cells: pl.Series, table: dict[str, str]) -> pl.Series:
    if not table:
        return cells.clear(len(cells))
    return cells.replace_strict(table, default=None, return_dtype=pl.String)


def _level_type(dtype: pl.DataType, levels: pl.Series, is_exact: bool) -> LevelType:
    if dtype == pl.Boolean:
        return "boolean"
    if dtype.is_float():
        return "float"
    if dtype.is_integer() or not is_exact:
        # Text becomes a number only if that is written back in the very same way.
        for level_type in "integer", "float":
            written = levels.cast(_NATIVE_TYPES[level_type], strict=False).cast(pl.String)
            if written.equals(levels) and levels.str.contains(_NUMERAL).all():
                return level_type
    return "text"
