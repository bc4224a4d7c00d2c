"""Seeded tables of any shape, in every container, so that no data folder is needed."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from support.tables import TWO_CLASSES, Table

LARGE = "million"  # the name of `large_table`
FRAMES = ("pandas", "Polars")
_LEVELS = (3, 12, 50, 400)  # of the columns of strings, in turn
_MOST_TEST_ROWS, _MOST_SIGNALS = 10_000, 12


@dataclass(frozen=True)
class Shape:
    rows: int = 10_000
    columns: int = 20
    classes: int = 2  # 0 for a numeric target
    form: str = "C"  # or Fortran, float32, NaN, pandas, Polars, CSR, CSC
    weighted: bool = False
    density: float = 1.0

    def __str__(self) -> str:
        notes = [
            f"{self.rows:,} x {self.columns:,}",
            f"{self.classes} classes" if self.classes else "regression",
            self.form * (self.form != "C"),
            f"{self.density:.1%} filled" * (self.density < 1),
            "weights" * self.weighted,
        ]
        return ", ".join(filter(None, notes))


@dataclass(frozen=True)
class Sample:
    X: Any
    y: NDArray
    weights: NDArray | None
    X_test: Any
    y_test: NDArray


@lru_cache(maxsize=4)
def sample(shape: Shape) -> Sample:
    random = np.random.default_rng([shape.rows, shape.columns, shape.classes])
    n_rows = shape.rows + min(shape.rows, _MOST_TEST_ROWS)
    X, signals = (_counts if shape.density < 1 else _measurements)(random, n_rows, shape)
    y = _target(random, signals, shape.classes)
    if shape.form == "NaN":
        X[random.random(X.shape) < 0.1] = np.nan
    train, test = (_contain(part, shape.form) for part in (X[: shape.rows], X[shape.rows :]))
    weights = random.lognormal(0, 0.7, shape.rows) if shape.weighted else None
    return Sample(train, y[: shape.rows], weights, test, y[shape.rows :])


def text_columns(n_columns: int) -> list[int]:
    return list(range(2, n_columns, 4))


def _measurements(random: np.random.Generator, n_rows: int, shape: Shape) -> tuple[Any, NDArray]:
    """In turn a normal column, a skewed one with ties, codes, and a flag or a second normal."""
    X = random.normal(size=(n_rows, shape.columns))
    signals = X[:, :_MOST_SIGNALS].copy()
    X[:, 1::4] = np.round(np.exp(X[:, 1::4] + 3), 1)
    X[:, 3::8] = X[:, 3::8] > 0.8
    for turn, column in enumerate(text_columns(shape.columns)):
        n_levels = _LEVELS[turn % len(_LEVELS)]
        X[:, column] = np.minimum(np.abs(X[:, column]) * n_levels // 3, n_levels - 1)
        if column < _MOST_SIGNALS:
            signals[:, column] = random.normal(size=n_levels)[X[:, column].astype(int)]
    return X, signals


def _counts(random: np.random.Generator, n_rows: int, shape: Shape) -> tuple[Any, NDArray]:
    """Like words in documents: a few columns are common, and most are rare."""
    n_entries = int(n_rows * shape.columns * shape.density)
    shares = 1 / (np.arange(shape.columns) + 20)
    places = (
        random.integers(n_rows, size=n_entries, dtype=np.int32),
        random.choice(shape.columns, n_entries, p=shares / shares.sum()).astype(np.int32),
    )
    X = sparse.csr_matrix((random.geometric(0.6, n_entries) * 1.0, places), (n_rows, shape.columns))
    topics = X[:, :100] @ random.normal(size=(100, _MOST_SIGNALS))
    return X, topics / topics.std(axis=0)


def _target(random: np.random.Generator, signals: NDArray, n_classes: int) -> NDArray:
    terms = np.column_stack([signals, signals[:, 0] * signals[:, 1], np.sin(2 * signals[:, -1])])
    scores = terms @ random.normal(size=(terms.shape[1], max(n_classes, 1)))
    scores += random.normal(size=scores.shape)
    if not n_classes:
        return scores[:, 0] - scores.min()
    labels = scores.argmax(axis=1)
    labels[: 5 * n_classes] = np.arange(5 * n_classes) % n_classes  # each has training rows
    return labels


def _contain(X: Any, form: str) -> Any:
    if sparse.issparse(X):
        return X.asformat(form.lower()) if form in ("CSR", "CSC") else X.toarray()
    if form not in FRAMES:
        dtype = np.float32 if form == "float32" else np.float64
        return np.array(X, dtype, order="F" if form == "Fortran" else "C")
    columns = {f"x{position}": column for position, column in enumerate(X.T)}
    for position in text_columns(X.shape[1]):
        columns[f"x{position}"] = [f"level {code:03.0f}" for code in X[:, position]]
    return (pd if form == "pandas" else pl).DataFrame(columns)


def large_table() -> Table:
    made = sample(Shape(1_000_000, 28, form="float32"))
    return Table(LARGE, TWO_CLASSES, pd.DataFrame(made.X), made.y)
