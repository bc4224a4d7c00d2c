"""Any table as a pandas frame that another library's estimator takes as it is."""

import re
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from cobblers.columns.header import Header
from cobblers.columns.schema import Schema
from cobblers.features.fitted import level_codes
from cobblers.trees.fitted import Contents

Form = Literal["category", "text", "filled text"]
# LightGBM or XGBoost refuses these in a name. LightGBM reads a space as an underscore.
_REFUSED = re.compile(r'[][{}<",:\x00-\x1f]')


class PandasFrame(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[misc, call-arg]
    """Numbers become floats, and times seconds. An unseen level becomes a missing one.

    Parameters
    ----------
    form : how categories are given
        "category" is that dtype, under names that LightGBM and XGBoost accept. "text" is strings,
        with NaN for a missing one. "filled text" has an empty string there, for CatBoost.
    categories : names of columns
        These are categories even if they hold numbers, or nothing.
    """

    def __init__(self, form: Form = "category", categories: tuple[str, ...] = ()) -> None:
        self.form = form
        self.categories = categories

    def fit(self, X: Any, y: Any = None) -> Self:
        labels = Header.of(X).labels or ()
        self.schema_, _ = Schema.learn(X, [j for j, n in enumerate(labels) if n in self.categories])
        return self

    def transform(self, X: Any) -> Any:
        import pandas as pd  # only those who bring such an estimator need it

        check_is_fitted(self)
        matrix, names = np.asarray(self.schema_.encode(X)), list(self.feature_names_in_)

        def column(j: int) -> Any:
            levels = [str(level) for level in self.schema_.levels(j)]
            if not levels and names[j] not in self.categories:
                return matrix[:, j].astype(np.float64)
            codes = level_codes(self.schema_, matrix, j)
            if self.form == "category":  # XGBoost refuses a category that has no levels
                codes = np.where(codes < len(levels), codes, -1)
                return pd.Categorical.from_codes(codes, levels or [""])
            cells = np.array([*levels, np.nan if self.form == "text" else ""], object)
            return pd.Series(cells[codes], dtype=object)

        headings = _accepted_names(names) if self.form == "category" else names
        return pd.DataFrame({heading: column(j) for j, heading in enumerate(headings)})

    @property
    def n_features_in_(self) -> int:
        return len(self.feature_names_in_)

    @property
    def feature_names_in_(self) -> NDArray[Any]:
        return np.array(self.schema_.header.labels, object)

    def __cobblers_contents__(self) -> Contents:
        check_is_fitted(self)
        return Contents(schema=self.schema_)


def _accepted_names(names: list[str]) -> list[str]:
    by_reading: dict[str, str] = {}
    for given in names:
        name = _REFUSED.sub("_", given)
        while name.replace(" ", "_") in by_reading:
            name += "_"
        by_reading[name.replace(" ", "_")] = name
    return list(by_reading.values())
