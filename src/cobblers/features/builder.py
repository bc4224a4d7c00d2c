"""The transformer that makes columns from free text, dates and categories of many levels."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from cobblers.base.seeds import root_seed
from cobblers.columns.codings import FREE_TEXT, PLAIN
from cobblers.columns.header import Header
from cobblers.columns.schema import Schema
from cobblers.columns.targets import check_weights, read_groups, read_labels, read_values
from cobblers.features import level_effects, text_ridge
from cobblers.features.calendar import PARTS
from cobblers.features.fitted import FittedFeatures, level_codes, read_texts
from cobblers.features.folds import inner_splits
from cobblers.kernels.layout import Floats
from cobblers.selection.copies import find_copies
from cobblers.trees.fitted import Contents


class FeatureBuilder(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[misc, call-arg]
    """Add columns to a frame. The parameters alone decide their names, order and meaning.

    `fit_transform` makes each row's columns without that row's label, so it differs from `fit`
    and then `transform`, which is for new rows. Both return a Polars frame.

    Parameters
    ----------
    texts : names of columns
        Each is replaced by the scores of a linear model of its n-grams, and its log length.
    dates : dict or None
        By column, which of "weekday", "month" and "hour" to add.
    categories : names of columns
        Each adds its level's frequency. Together they add the sum of their effects on the label.
    drop : names of columns
        These are read, but not handed on themselves.
    classes : list or None
        All the classes, or None for regression.
    random_state : int, RandomState or None
        It deals the inner folds.

    Attributes
    ----------
    sources_ : dict
        For each output column, in order, the input columns that it comes from. Only the sum of
        the categories' effects has several.
    """

    def __init__(
        self,
        *,
        texts: Sequence[str] = (),
        dates: Mapping[str, Sequence[str]] | None = None,
        categories: Sequence[str] = (),
        drop: Sequence[str] = (),
        classes: Any = None,
        random_state: Any = None,
    ) -> None:
        self.texts = texts
        self.dates = dates
        self.categories = categories
        self.drop = drop
        self.classes = classes
        self.random_state = random_state

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, times: Any = None
    ) -> Self:
        self.fit_transform(X, y, sample_weight, groups, times)
        return self

    def fit_transform(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, times: Any = None
    ) -> pl.DataFrame:
        """No row learns from its own group, or without `groups` from its duplicates.

        With `times`, which are anything that sorts, it learns only from earlier rows.
        """
        schema, matrix = self._learn_schema(X)
        header, n_rows = schema.header, len(matrix)
        texts = {j: read_texts(schema, X, j) for j in _positions(header, self.texts)}
        categories = _positions(header, self.categories)
        score_names, targets = self._targets(y, n_rows)
        weights = check_weights(sample_weight, n_rows)
        weights = np.ones(n_rows) if weights is None else weights / weights[weights > 0].mean()
        if groups is not None:
            groups = read_groups(groups, n_rows)
        elif texts or categories:
            groups = find_copies(X, np.asarray(y))
        if times is not None and (times := np.asarray(times)).shape != (n_rows,):
            raise ValueError(f"times must have one value for each of the {n_rows} rows.")
        splits = partial(inner_splits, weights, groups, times, seed=root_seed(self.random_state))

        models, scores, codes, sizes = {}, {}, {}, {}
        for j, column in texts.items():
            models[j], scores[j], codes[j] = text_ridge.fit_text(
                column, targets, weights, splits(text_ridge.N_FOLDS), j in categories
            )
            sizes[j] = len(models[j].keys) + 1
        for j in set(categories) - texts.keys():
            codes[j], sizes[j] = level_codes(schema, matrix, j), len(schema.levels(j)) + 1
        tables, entries = level_effects.fit_levels(
            [codes[j] for j in categories],
            [sizes[j] for j in categories],
            targets,
            weights,
            splits(level_effects.N_FOLDS) if categories else [],
        )
        dates = self.dates or {}
        self.features_ = FittedFeatures(
            schema,
            score_names,
            tuple(_positions(header, self.drop)),
            dict(zip(_positions(header, dates), map(tuple, dates.values()), strict=True)),
            models,
            dict(zip(categories, tables, strict=True)),
        )
        by_column = dict(zip(categories, entries, strict=True))
        return self.features_.frame(matrix, texts, scores, by_column)

    def transform(self, X: Any) -> pl.DataFrame:
        check_is_fitted(self)
        return self.features_.transform(X)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        check_is_fitted(self)
        self.features_.schema.header.input_names(input_features)
        return np.array(list(self.sources_), object)

    @property
    def sources_(self) -> dict[str, tuple[str, ...]]:
        names = self.feature_names_in_
        return {
            column.name: tuple(names[j] for j in column.sources)
            for column in self.features_.columns
        }

    @property
    def n_features_in_(self) -> int:
        return len(self.feature_names_in_)

    @property
    def feature_names_in_(self) -> NDArray[Any]:
        return np.array(self.features_.schema.header.labels, object)

    def __cobblers_contents__(self) -> Contents:
        check_is_fitted(self)
        return Contents(schema=self.features_.schema)

    def _learn_schema(self, X: Any) -> tuple[Schema, Floats]:
        header = Header.of(X)
        if header.names is None:
            raise ValueError("FeatureBuilder needs a data frame whose columns have names.")
        schema, matrix = Schema.learn(X, _positions(header, self.categories))
        codings = dict(schema.codings)
        for names, kind in (self.texts, "text"), (self.dates or {}, "datetimes"):
            for j in _positions(header, names):
                if codings.get(j, PLAIN).kind not in (kind, "nothing"):
                    raise ValueError(f"{header.describe(j)} must hold {kind}.")
        if unknown := {part for parts in (self.dates or {}).values() for part in parts} - {*PARTS}:
            raise ValueError(f"The parts of a date are {PARTS}, not {sorted(unknown)}.")
        codings |= dict.fromkeys(_positions(header, self.texts), FREE_TEXT)
        # Ranks would mean something else for each set of training rows.
        ranked = {j: replace(c, ranked=None) for j, c in codings.items() if c.ranked is not None}
        schema = replace(schema, codings=codings | ranked)
        return schema, np.asarray(schema.encode(X) if ranked else matrix)

    def _targets(self, y: Any, n_rows: int) -> tuple[tuple[str, ...], Floats]:
        """The scores' names, and what they estimate: the label, or each class's indicator."""
        if self.classes is None:
            return ("effect",), read_values(y, n_rows, multi_output=False)
        labels, classes = read_labels(y, n_rows, multi_output=False), np.asarray(self.classes)
        seen = labels.classes[0]
        if unknown := set(seen.tolist()) - set(classes.tolist()):
            raise ValueError(f"y holds {unknown.pop()!r}, which is not among the classes.")
        scored = (classes[1:] if len(classes) == 2 else classes).tolist()
        is_class = np.array(
            [[label == other for other in seen.tolist()] for label in scored], float
        )
        return tuple(f"effect on {label}" for label in scored), is_class[:, labels.codes[0]]


def _positions(header: Header, names: Iterable[str]) -> list[int]:
    labels = header.labels or ()
    if absent := [name for name in names if name not in labels]:
        raise ValueError(f"X lacks the columns {absent}.")
    return [labels.index(name) for name in dict.fromkeys(names)]
