"""Classes keep the user's spelling, though the reader takes 01 for 1 and True for true."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cobblers.base.errors import quoted
from cobblers.tables import Layout, ReadOptions, read_batches, spell_levels, tidy

_WORTH_KEEPING = r"^(0[0-9]+|(?i:true|false))$"


def respell(y: NDArray[Any], spellings: Iterable[str]) -> NDArray[Any]:
    """The reader's labels as text, each in the one of `spellings` that means the same."""
    theirs = pl.Series(list(spellings), dtype=pl.String)
    by_ours = dict(zip(spell_levels(theirs), theirs, strict=True))
    labels, places = np.unique(y.astype(str), return_inverse=True)
    return np.array([by_ours.get(label, label) for label in labels])[places]


def as_written(
    y: NDArray[Any], data: Any, layout: Layout, label: str, reading: ReadOptions, notes: list[str]
) -> NDArray[Any]:
    """Give back leading zeros and capitals, so that predictions match the user's own labels."""
    classes = pl.Series(np.unique(y).astype(str))
    wanted = set(classes.filter(classes.str.contains("^([0-9]+|true|false)$")))
    found: dict[str, str] = {}
    for batch in read_batches(data, layout, [], reading, as_text=[label]) if wanted else ():
        cells = tidy(batch[:, 0].unique(maintain_order=True)).drop_nulls()
        for ours, theirs in zip(spell_levels(cells), cells, strict=True):
            if ours in wanted and (first := found.setdefault(ours, theirs)) != theirs:
                notes.append(f"The labels {quoted(first)} and {quoted(theirs)} are one class.")
        if len(found) == len(wanted):
            break
    spellings = pl.Series(list(found.values()), dtype=pl.String)
    spellings = spellings.filter(spellings.str.contains(_WORTH_KEEPING))
    return respell(y, spellings) if len(spellings) else y
