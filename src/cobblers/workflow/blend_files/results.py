"""The tables that a blend is saved as."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cobblers.selection.blending import Blend
from cobblers.tables import Reading
from cobblers.tables.levels import as_level_type, read_levels
from cobblers.workflow.blend_files.members import Member


def blended_table(
    blend: Blend,
    test: dict[str, Any],
    members: list[Member],
    target: str,
    labels: bool,
    spelling: Reading,
    lone_class: int,
) -> pl.DataFrame:
    """The blend in the rows and columns of the file that holds `members`.

    A file of several members gives one column named `target`, or the columns of `cobblers predict`.
    """
    member, file, classes = members[0], members[0].file, blend.classes
    column, class_columns, order = member.column, member.class_columns, file.table.frame.columns
    if len(members) > 1:
        column, class_columns = target, {}
        if classes is not None and member.class_columns:
            column = "prediction"
            names = read_levels(pl.Series(classes.tolist()), spelling)
            class_columns = {place: f"probability_{name}" for place, name in enumerate(names)}
        order = [*file.key, column, *class_columns.values()]

    columns: dict[str, NDArray[Any] | pl.Series] = {}
    columns |= file.given_ids()
    if classes is not None:
        shares = blend.predict_proba(test)
        columns |= {name: shares[:, place] for place, name in class_columns.items()}
    if column is not None:
        if classes is None:
            columns[column] = blend.predict(test)
        elif labels or class_columns:
            written = read_levels(pl.Series(blend.predict(test).tolist()), spelling)
            columns[column] = as_level_type(written, spelling.level_type)
        else:
            columns[column] = shares[:, lone_class]
    return pl.DataFrame({name: columns[name] for name in order if name in columns})


def weights_table(blend: Blend) -> pl.DataFrame:
    """Each member's score and weight; for a stack, the coefficients and then the intercepts."""
    heading = "coefficient" if blend.weights is None else "weight"
    factors = blend.weights or blend.coefficients or {}
    rows: list[Any] = [(name, blend.member_scores[name], factors[name]) for name in factors]
    if blend.intercepts is not None:
        endings = [""] if blend.classes is None else np.char.add(" ", blend.classes.astype(str))
        pairs = zip(endings, blend.intercepts.tolist(), strict=True)
        rows += [(f"(intercept{ending})", None, intercept) for ending, intercept in pairs]
    return pl.DataFrame(
        rows, schema=["member", "score", heading], orient="row", infer_schema_length=None
    )
