"""Typical rows for a model file to keep, which are made up and are nobody's own.

Each column holds its own quantiles, or its levels in their shares. To keep columns that move
together in step, the quantiles are dealt out in the order of the means of groups of similar rows.
"""

import json
from typing import TYPE_CHECKING, Any

import numpy as np

from cobblers.base.errors import InputError
from cobblers.explanations.built_columns import players_of, split_off_features
from cobblers.kernels.layout import Floats, Longs
from cobblers.storage.parts import input_schemas
from cobblers.storage.stored_reading import StoredReading

if TYPE_CHECKING:
    import polars as pl

N_ROWS = 32
_MOST_ROWS_TO_SUMMARISE = 4096
_SMALLEST_GROUP = 5
_POWER_STEPS = 8


def background_record(model: Any, X: "pl.DataFrame") -> str:
    """A summary of the training rows as JSON. It follows any `FeatureBuilder`, so has no texts."""
    import polars as pl

    random = np.random.default_rng(0)
    X = X[random.permutation(X.height)[:_MOST_ROWS_TO_SUMMARISE]]
    features, _ = split_off_features(model)
    if features:
        X, sources = features.transform(X), players_of(features).tolist()
    else:
        codings = (each for schema in input_schemas(model) for each in schema.codings.items())
        texts = {X.columns[position] for position, coding in codings if coding.is_free_text}
        X = X.with_columns(pl.lit(None, pl.String).alias(name) for name in texts)
        sources = list(range(X.width))
    return json.dumps({column.name: _as_json(column) for column in summarise(X, sources, random)})


def stored_background(model: Any) -> "pl.DataFrame | None":
    """The rows of the `background_record` that is attached to the model, if one is."""
    readers = (schema.reader for schema in input_schemas(model))
    records = (reader.background for reader in readers if isinstance(reader, StoredReading))
    if (record := next(filter(None, records), None)) is None:
        return None
    import polars as pl

    try:
        return pl.DataFrame([_from_json(name, **each) for name, each in json.loads(record).items()])
    except Exception as error:  # bad data can trip Polars in any way
        raise InputError("The model's file is damaged: its background is not a table.") from error


def summarise(X: "pl.DataFrame", sources: list[int], random: np.random.Generator) -> "pl.DataFrame":
    """`N_ROWS` made-up rows. Columns with one source stay together, as a date and its weekday."""
    keys: dict[int, pl.Series] = {}
    for source, column in zip(sources, X, strict=True):
        # A number that is built from a category orders it better than its names do.
        if source not in keys or not keys[source].dtype.is_numeric():
            keys[source] = column
    ranks = np.column_stack([key.rank().fill_null(X.height).to_numpy() for key in keys.values()])
    ranks = ranks.astype(np.float64)
    groups = [np.arange(X.height)]
    while len(groups) < N_ROWS and len(groups[0]) >= 2 * _SMALLEST_GROUP:
        groups = [half for group in groups for half in _halves(ranks, group, random)]
    means = np.repeat(
        [ranks[group].mean(axis=0) for group in groups], N_ROWS // len(groups), axis=0
    )
    places = np.lexsort([random.random(means.shape), means], axis=0).argsort(axis=0)
    at_quantiles = ((places + 0.5) / N_ROWS * X.height).astype(np.intp)
    rows = np.take_along_axis(ranks.argsort(axis=0, kind="stable"), at_quantiles, axis=0)
    rows_of = dict(zip(keys, rows.T, strict=True))
    return type(X)([column.gather(rows_of[s]) for s, column in zip(sources, X, strict=True)])


def _halves(ranks: Floats, group: Longs, random: np.random.Generator) -> list[Longs]:
    """Cut the group across the direction in which it varies most. The first half is no larger."""
    centred = ranks[group] - ranks[group].mean(axis=0)
    direction = random.normal(size=ranks.shape[1])
    for _ in range(_POWER_STEPS):
        direction = centred @ direction @ centred
        direction /= np.linalg.norm(direction) or 1.0
    return np.split(group[np.argsort(centred @ direction, kind="stable")], [len(group) // 2])


def _as_json(column: "pl.Series") -> dict[str, Any]:
    import polars as pl

    if column.dtype.is_temporal():
        return {"kind": "time", "cells": column.dt.epoch("us").to_list()}
    if column.dtype.is_integer():
        return {"kind": "integer", "cells": column.to_list()}
    if column.dtype.is_numeric():
        return {"kind": "number", "cells": column.cast(pl.Float64).fill_nan(None).to_list()}
    return {"kind": "level", "cells": column.cast(pl.String).to_list()}


def _from_json(name: str, kind: str, cells: list[Any]) -> "pl.Series":
    import polars as pl

    if kind == "time":
        return pl.Series(name, cells, pl.Int64).cast(pl.Datetime("us"))
    return pl.Series(
        name, cells, {"integer": pl.Int64, "number": pl.Float64, "level": pl.String}[kind]
    )
