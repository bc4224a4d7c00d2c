"""Tell free text from categories and identifiers."""

from typing import Any

import polars as pl
from numpy.typing import NDArray

from cobblers.workflow.problem.leaks import FEWEST_ROWS_TO_TEST, as_codes
from cobblers.workflow.problem.screening import is_named_like_an_id, levels_predict_label

# Each character of a script that leaves no spaces counts as a word.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_WORD = rf"{_UNSPACED}|\b[\p{{L}}\p{{M}}--{_UNSPACED}]{{2,}}\b"
_SEVERAL_WORDS = rf"\S\s+\S|{_UNSPACED}"
_LEAST_SHARE_OF_VALUES, _ALWAYS_ENOUGH_VALUES = 0.25, 5000
_LEAST_SHARE_OF_PHRASES = 0.25
_WORDS_OF_PROSE = 5  # on average; people's names have fewer
_FEWEST_USES_OF_A_WORD = 5
_TEXTS_TO_PROBE, _CHARACTERS_TO_PROBE = 3000, 200


def is_free_text(column: pl.Series, y: NDArray[Any], classify: bool, is_kept: bool) -> bool:
    """Whether it has many values, which are prose, or phrases whose words predict the label.

    Codes, hashes and e-mail addresses are not phrases, since they have no spaces.
    """
    if column.dtype != pl.String or (is_named_like_an_id(column.name) and not is_kept):
        return False
    enough = min(_LEAST_SHARE_OF_VALUES * column.count(), _ALWAYS_ENOUGH_VALUES)
    if column.n_unique() < max(enough, FEWEST_ROWS_TO_TEST):
        return False
    rows = (column.is_first_distinct() & column.is_not_null()).arg_true()
    rows = rows.gather_every(-(-len(rows) // _TEXTS_TO_PROBE))
    texts = column.gather(rows).str.head(_CHARACTERS_TO_PROBE).str.to_lowercase()
    if texts.str.contains(_SEVERAL_WORDS).sum() < _LEAST_SHARE_OF_PHRASES * len(texts):
        return False
    words = texts.str.extract_all(_WORD)
    if is_kept or words.list.len().sum() >= _WORDS_OF_PROSE * len(texts):
        return True
    uses = pl.DataFrame({"row": rows, "word": words.list.unique()})
    uses = uses.filter(pl.col("word").list.len() > 0).explode("word")
    uses = uses.filter(pl.len().over("word") >= _FEWEST_USES_OF_A_WORD)
    return uses["word"].n_unique() > 1 and levels_predict_label(
        as_codes(uses["word"]), y[uses["row"].to_numpy()], classify
    )
