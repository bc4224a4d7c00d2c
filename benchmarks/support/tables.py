"""The tables that benchmarks run on, in the form that each library takes."""

import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.model_selection import train_test_split

CHECKOUT = Path(__file__).resolve().parents[2]
FETCHED = CHECKOUT / "benchmarks" / "data"  # by `make tables`
DATA = Path(
    os.environ.get("COBBLERS_DATA")
    or (FETCHED if FETCHED.is_dir() else CHECKOUT.parent / "shared" / "data")
)
INDICES = {"open": "index.json", "more": "more/index.json"}  # by the tables' folder
MAGIC = "raw/magic04.data"
TEST_SHARE = 0.2

TWO_CLASSES, MANY_CLASSES, REGRESSION = "two classes", "many classes", "regression"
CLASSIFICATION = (TWO_CLASSES, MANY_CLASSES)
EVERY_TASK = (*CLASSIFICATION, REGRESSION)


@dataclass(frozen=True)
class Table:
    name: str
    task: str
    frame: pd.DataFrame  # with category dtypes and missing values
    y: NDArray
    derived: bool = False  # reshaped from another table, to show a hard shape

    def __post_init__(self) -> None:
        # LightGBM and XGBoost refuse some characters in a column name.
        self.frame.columns = [f"x{position}" for position in range(self.frame.shape[1])]

    def codes(self) -> NDArray[np.float64]:
        """The features for scikit-learn: ordinal codes, and the median for a missing number."""
        numbers = self.frame.apply(
            lambda column: column.cat.codes if column.dtype == "category" else column
        )
        return numbers.fillna(numbers.median()).fillna(0).to_numpy(np.float64)

    def split(self, seed: int) -> list[NDArray[np.intp]]:
        """Training rows and held-out rows."""
        strata = None if self.task == REGRESSION else self.y
        rows = np.arange(len(self.y))
        return train_test_split(rows, test_size=TEST_SHARE, random_state=seed, stratify=strata)


def estimator(library: ModuleType, family: str, table: Table, **parameters: Any) -> Any:
    """A seeded classifier or regressor, whichever the table calls for."""
    kind = "Regressor" if table.task == REGRESSION else "Classifier"
    return getattr(library, family + kind)(random_state=0, **parameters)


def table_names() -> list[str]:
    return list(_loaders())


def load_tables(names: Sequence[str]) -> Iterator[Table]:
    """Those of the named tables that are present."""
    loaders = _loaders()
    return (loaders[name]() for name in present(names, loaders.__contains__))


def present(names: Iterable[str], exists: Callable[[str], bool]) -> Iterator[str]:
    """The names that exist, with a note for each of the others."""
    for name in names:
        if exists(name):
            yield name
        else:
            print(f"Skipping {name}, which is not in {DATA}.", file=sys.stderr)


def has_csv(place: str) -> bool:
    """For a folder and a name, such as `open/adult`."""
    return (DATA / f"{place}.csv.gz").is_file()


def read_index(group: str) -> dict[str, dict[str, Any]]:
    """The file, task and categorical columns of each table in a folder, by its name."""
    if not (DATA / INDICES["open"]).is_file():
        raise SystemExit(f"There are no tables in {DATA}. Run `make tables`, or set COBBLERS_DATA.")
    index = DATA / INDICES[group]
    entries = json.loads(index.read_text()) if index.is_file() else []
    return {entry["name"]: entry for entry in entries if (DATA / entry["file"]).is_file()}


def _loaders() -> dict[str, Callable[[], Table]]:
    loaders = {"magic": _magic} if (DATA / MAGIC).is_file() else {}
    loaders |= {name: partial(_listed, entry) for name, entry in read_index("open").items()}
    if "adult" in loaders:
        loaders["adult_one_hot"] = lambda: _one_hot(loaders["adult"]())
    if "mnist_5k" in loaders:
        loaders["mnist_binary"] = lambda: _binarised_digits(loaders["mnist_5k"]())
    return loaders


def _listed(entry: dict) -> Table:
    frame = pd.read_csv(
        DATA / entry["file"],
        dtype=dict.fromkeys(entry["categorical"], "category"),
        keep_default_na=False,
        na_values=[""],
    )
    target = frame.pop("target")
    if entry["task"] == "regression":
        return Table(entry["name"], REGRESSION, frame, target.to_numpy(np.float64))
    return _classification(entry["name"], frame, target)


def _magic() -> Table:
    frame = pd.read_csv(DATA / MAGIC, header=None)
    target = frame.pop(frame.columns[-1])
    return _classification("magic", frame, target)


def _classification(name: str, frame: pd.DataFrame, target: pd.Series) -> Table:
    # XGBoost takes only the labels 0, 1, 2, ...
    labels, classes = pd.factorize(target, sort=True)
    return Table(name, TWO_CLASSES if len(classes) == 2 else MANY_CLASSES, frame, labels)


def _one_hot(table: Table) -> Table:
    frame = pd.get_dummies(table.frame, dtype=np.uint8)
    return Table(f"{table.name}_one_hot", table.task, frame, table.y, derived=True)


def _binarised_digits(table: Table) -> Table:
    is_inked = (table.frame > 127).astype(np.uint8).copy()  # a copy merges the columns' blocks
    return Table("mnist_binary", TWO_CLASSES, is_inked, (table.y < 5).astype(int), derived=True)
