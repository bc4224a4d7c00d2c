"""Each row's strongest reasons, as columns of the table of predictions."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cobblers.base.threads import slices
from cobblers.explanations.explainer import Explainer
from cobblers.tables.values.cells import verbatim

_MOST_VALUES = 2**22  # in memory at once


def strongest_reasons(
    explainer: Explainer, X: Any, cells: pl.DataFrame, outputs: NDArray[np.intp], count: int
) -> pl.DataFrame:
    """`cells` are X's as the user gave them, and `outputs` says which output each row asks about.

    A column that adds nothing is no reason, so a row may have fewer than `count`.
    """
    n_rows, count = cells.height, min(count, cells.width)
    columns, amounts = np.empty((n_rows, count), np.intp), np.empty((n_rows, count))
    for rows in slices(n_rows, _MOST_VALUES // (cells.width * explainer.n_outputs)):
        values = explainer.values(X[rows])
        asked = values[np.arange(len(values)), :, outputs[rows]]
        columns[rows] = np.argsort(-np.abs(asked), axis=1, kind="stable")[:, :count]
        amounts[rows] = np.take_along_axis(asked, columns[rows], axis=1)
    names, texts = pl.Series(cells.columns), pl.concat(list(map(verbatim, cells)))
    reasons = {}
    for place, (column, amount) in enumerate(zip(columns.T, amounts.T, strict=True), 1):
        chosen = pl.Series(column, dtype=pl.Int64).set(pl.Series(amount == 0), None)
        reasons[f"reason_{place}"] = names.gather(chosen)
        reasons[f"reason_{place}_value"] = texts.gather(chosen * n_rows + pl.Series(range(n_rows)))
        reasons[f"reason_{place}_contribution"] = pl.Series(amount)
    return pl.DataFrame(reasons)
