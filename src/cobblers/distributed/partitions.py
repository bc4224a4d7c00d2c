"""Dask collections as a list of partitions, each with its targets and weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.dataframe.dispatch import concat
from scipy import sparse

from cobblers.columns.containers import frame_library, series_library
from cobblers.columns.rows import count_rows
from cobblers.columns.targets import check_weights
from cobblers.kernels.layout import Floats


@dataclass(frozen=True, eq=False)
class Partition:
    X: Any
    y: Any
    sample_weight: Any = None

    def __len__(self) -> int:
        return count_rows(self.X)

    def weights(self) -> Floats:
        """Unlike a whole table's, they may all be zero."""
        if self.sample_weight is None:
            return np.ones(len(self))
        if np.array_equal(np.asarray(self.sample_weight), np.zeros(len(self))):
            return np.zeros(len(self))
        return np.asarray(check_weights(self.sample_weight, len(self)))


def as_partitions(X: Any, y: Any, sample_weight: Any) -> list[Any]:
    """A delayed `Partition` for each of X's. y and the weights may name columns of X."""
    blocks = _blocks(as_row_blocks(X))
    others = [
        _alongside(X, given, name) for name, given in (("y", y), ("sample_weight", sample_weight))
    ]
    return [dask.delayed(_partition)(*parts) for parts in zip(blocks, *others, strict=True)]


def as_row_blocks(X: Any) -> Any:
    if isinstance(X, dd.DataFrame):
        return X
    if not isinstance(X, da.Array):
        raise TypeError(
            f"X must be a Dask array or frame, got {type(X).__name__}. For a table in memory, "
            "use the estimator's own methods, or dask.dataframe.from_pandas."
        )
    if X.ndim != 2:
        raise ValueError(f"Expected 2D array, got {X.ndim}D array of shape {X.shape}.")
    return X if X.numblocks[1] == 1 else X.rechunk({1: -1})


def join_rows(parts: Sequence[Any]) -> Any:
    """As `compute` joins partitions, so that categories stay categories."""
    if frame_library(parts[0]) or series_library(parts[0]):
        alike = _with_joinable_categories(parts) if frame_library(parts[0]) else list(parts)
        return concat(alike, uniform=True, ignore_order=True)
    return sparse.vstack(parts, "csr") if sparse.issparse(parts[0]) else np.concatenate(parts)


def join_partitions(parts: Sequence[Partition]) -> Partition:
    parts = [part for part in parts if len(part)]
    is_weighted = parts[0].sample_weight is not None
    return Partition(
        join_rows([part.X for part in parts]),
        join_rows([part.y for part in parts]),
        join_rows([part.sample_weight for part in parts]) if is_weighted else None,
    )


def _with_joinable_categories(frames: Sequence[Any]) -> list[Any]:
    """pandas joins only levels of one dtype, and a partition's gaps can give its levels another."""
    copies = [frame.copy(deep=False) for frame in frames]
    for name in dict.fromkeys(name for frame in frames for name in frame.select_dtypes("category")):
        columns = [pd.Categorical(frame[name]) for frame in frames]
        is_mixed = len({column.categories.dtype for column in columns}) > 1
        for frame, column in zip(copies, columns, strict=True):
            levels = column.categories
            frame[name] = column.rename_categories(levels.astype(object)) if is_mixed else column
    return copies


def _blocks(collection: Any) -> list[Any]:
    # Dask's optimiser merges small Parquet reads, and would do so differently for X and for y.
    blocks = collection.to_delayed(optimize_graph=False)
    return list(blocks.ravel() if isinstance(blocks, np.ndarray) else blocks)


def _alongside(X: Any, other: Any, name: str) -> list[Any]:
    n_blocks = X.numblocks[0] if isinstance(X, da.Array) else X.npartitions
    if other is None and name == "y":
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    if isinstance(other, str) and other not in getattr(X, "columns", ()):
        raise ValueError(f"{name}={other!r} is not a column of X.")
    if other is None or isinstance(other, str):
        return [other] * n_blocks
    if not isinstance(other, da.Array | dd.Series | dd.DataFrame):
        raise TypeError(
            f"{name} must be a Dask collection or a column's name, got {type(other).__name__}."
        )
    if isinstance(other, da.Array):
        other = as_row_blocks(other) if other.ndim > 1 else other
        if isinstance(X, da.Array) and X.shape[0] == other.shape[0]:  # never, if either is unknown
            other = other.rechunk({0: X.chunks[0]})
    if len(blocks := _blocks(other)) != n_blocks:
        raise ValueError(f"X has {n_blocks} partitions, but {name} has {len(blocks)}.")
    return blocks


def _partition(X: Any, y: Any, sample_weight: Any) -> Partition:
    named = [given for given in (y, sample_weight) if isinstance(given, str)]
    y, sample_weight = (
        X[given] if isinstance(given, str) else given for given in (y, sample_weight)
    )
    for name, given in ("y", y), ("sample_weight", sample_weight):
        if given is not None and count_rows(given) != count_rows(X):
            raise ValueError(
                f"X and {name} must be partitioned alike, but a partition has {count_rows(X)} rows "
                f"of X and {count_rows(given)} of {name}."
            )
        if _is_reordered(X, given):
            raise ValueError(
                f"A partition of {name} has the index of X's in another order, and rows are paired "
                f"by position. Make {name} a column of X, and give its name."
            )
    return Partition(X.drop(columns=named) if named else X, y, sample_weight)


def _is_reordered(X: Any, other: Any) -> bool:
    """As after two shuffles, which need not leave a partition's rows in the same order."""
    if not all(isinstance(table, pd.DataFrame | pd.Series) for table in (X, other)):
        return False
    index, others = X.index, other.index
    return not index.equals(others) and bool(index.isin(others).all() and others.isin(index).all())
