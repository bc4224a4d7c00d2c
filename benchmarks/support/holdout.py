"""The split and the error by which `fit_table` and AutoGluon are compared."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error
from sklearn.model_selection import train_test_split

from support.tables import DATA, present, read_index

RECORDS = DATA / "more" / "reference.json"
AUTOGLUON = "autogluon"

_FROM_OPEN = ("abalone", "california_housing", "cpu_act", "phoneme", "satimage", "spambase")
_ONLY_TEXT = "reviews_zh"  # on which AutoGluon is at chance


class Outcome(NamedTuple):
    error: float
    seconds: float  # to fit and predict


class Holdout(NamedTuple):
    train: pd.DataFrame  # with the label, `target`
    test: pd.DataFrame  # without it
    y: pd.Series
    classes: list[str]  # none for regression

    @classmethod
    def of(cls, entry: dict[str, Any]) -> "Holdout":
        table, has_classes = pd.read_csv(DATA / entry["file"]), entry["task"] == "classification"
        if has_classes:
            table["target"] = "k" + table["target"].astype(str)
        strata = table["target"] if has_classes else None
        train, test = (
            part.reset_index(drop=True)
            for part in train_test_split(table, test_size=1 / 3, random_state=0, stratify=strata)
        )
        y = test.pop("target")
        return cls(train, test, y, sorted(set(train["target"])) if has_classes else [])

    @property
    def metric(self) -> str:
        return {0: "rmse", 2: "auc"}.get(len(self.classes), "log_loss")

    def error(self, answers: ArrayLike) -> float:
        """RMSE of predictions, or 1 - AUC or log loss of a column of shares for each class."""
        if self.metric == "rmse":
            return float(root_mean_squared_error(self.y, answers))
        if self.metric == "auc":
            return float(1 - roc_auc_score(self.y, np.asarray(answers)[:, 1]))
        return float(log_loss(self.y, np.asarray(answers), labels=self.classes))


def chosen_entries(names: Sequence[str] | None) -> dict[str, dict[str, Any]]:
    """The index entries of the named tables that are present; by default, of the whole suite."""
    more = read_index("more")
    entries = read_index("open") | more
    names = names or sorted({*more, *_FROM_OPEN} - {_ONLY_TEXT})
    return {name: entries[name] for name in present(names, entries.__contains__)}


def read_records() -> dict[str, dict[str, Any]]:
    """The fields of an `Outcome`, by table and then by system."""
    return json.loads(RECORDS.read_text()) if RECORDS.is_file() else {}
