"""Decide whether a column of text cells holds numbers or categories, and convert it."""

import polars as pl

from cobblers.workflow.errors import InputError, quoted

MISSING = ["", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null"]

_STRAIGHTENED = {"\N{RIGHT SINGLE QUOTATION MARK}": "'", "\N{EN DASH}": "-"}
_NUMBER_WITH_UNIT = r"^[-+(]?\p{Sc}? ?[-+]?\d[\d.,' ]*(\p{Sc}|%|\)|°?\p{L}{1,3})?$"


def blank_missing(cells: pl.DataFrame) -> pl.DataFrame:
    """Turn each spelling of "no value" into null."""
    return cells.select(pl.when(~pl.col(name).is_in(MISSING)).then(name) for name in cells.columns)


def parse_numbers(text: pl.Series, decimal_mark: str) -> pl.Series:
    """The number in each cell, or null. Thousands may be grouped by the other mark or a space."""
    if decimal_mark == ".":
        plain = text.cast(pl.Float64, strict=False)
        if plain.null_count() == text.null_count():
            return plain
    group_mark = "," if decimal_mark == "." else "."
    text = text.str.replace("\N{MINUS SIGN}", "-", literal=True)
    grouped = rf"^[-+]?[1-9]\d{{0,2}}([{group_mark}' ]\d{{3}})+([{decimal_mark}]\d*)?$"
    ungrouped = text.str.replace_all(f"[{group_mark}' ]", "")
    # A group mark anywhere else makes the cell no number, so spoil it for the cast.
    spoiled = text.str.replace(group_mark, "?", literal=True)
    digits = ungrouped.zip_with(text.str.contains(grouped).fill_null(False), spoiled)
    return digits.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)


def is_number(text: pl.Series) -> pl.Series:
    """Whether each cell is a number under either decimal mark."""
    return parse_numbers(text, ".").is_not_null() | parse_numbers(text, ",").is_not_null()


def find_decimal_mark(cells: pl.DataFrame) -> str:
    """Let the cells that are numbers under only one of the marks decide for the whole file."""
    if not any(text.str.contains(r"^[-+]?[\d.' ]*,\d").any() for text in cells):
        return "."
    lead_of_comma = 0
    example = None
    for text in cells:
        by_point, by_comma = parse_numbers(text, "."), parse_numbers(text, ",")
        lead_of_comma += by_point.null_count() - by_comma.null_count()
        if example is None and (by_point != by_comma).any():
            example = text.filter(by_point != by_comma)[0]
    if lead_of_comma == 0 and example is not None:
        raise InputError(
            f"{quoted(example)} may hold a decimal mark or a thousands mark. "
            "Pass --decimal point or --decimal comma."
        )
    return "," if lead_of_comma > 0 else "."


def convert_column(
    text: pl.Series, row_numbers: pl.Series, decimal_mark: str, notes: list[str]
) -> pl.Series:
    """Return numbers or the text itself. A doubtful column adds to `notes` or is refused."""
    numbers = parse_numbers(text, decimal_mark)
    is_word = text.is_not_null() & numbers.is_null()
    name = quoted(text.name)

    def first_cell(where: pl.Series) -> str:
        index = where.arg_true()[0]
        return f"Row {row_numbers[index]} has {quoted(text[index])} in column {name}"

    if not is_word.any():
        if numbers.is_infinite().any():
            raise InputError(f"{first_cell(numbers.is_infinite())}. Numbers must be finite.")
        return numbers.fill_nan(None)

    words, present = text.filter(is_word), numbers.drop_nulls()
    # Codes such as ticket numbers also mix the two, but their words are many and varied.
    if len(present) >= 9 * len(words) or present.n_unique() > 10 * words.n_unique():
        remedy = f"Correct or empty such cells ({len(words):,} in all), or pass"
        if is_word[0] and len(words) == 1:
            remedy = "Correct the cell, delete the row if it holds units or more names, or pass"
        raise InputError(
            f"{first_cell(is_word)}, which otherwise holds numbers.\n{remedy} --categorical {name}."
        )
    if len(present):
        notes.append(f"{first_cell(is_word)}, among numbers, so the column is read as categories.")
    elif words.str.contains(_NUMBER_WITH_UNIT).all():
        notes.append(f"{first_cell(is_word)}: not a plain number, so it is read as categories.")
    elif spellings := _rival_spellings(words):
        notes.append(f"Column {name} has {' and '.join(map(quoted, spellings))}, kept apart.")
    return text


def _rival_spellings(words: pl.Series) -> list[str]:
    """Two values that differ only in letter case, a final period or curly punctuation."""
    levels = words.unique().sort()
    keys = levels.str.to_lowercase().str.strip_chars_end(".").str.replace_many(_STRAIGHTENED)
    shared = keys.filter(keys.is_duplicated())
    return levels.filter(keys == shared[0]).head(2).to_list() if len(shared) else []
