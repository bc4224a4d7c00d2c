"""Score a classifier on rows that it was not fitted on."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support
from sklearn.model_selection import StratifiedKFold

from cobblers.workflow.errors import listed
from cobblers.workflow.problem import Problem

FOLDS = 5

Fold = tuple[NDArray[np.intp], NDArray[np.intp]]


@dataclass(frozen=True)
class Scores:
    """Scores by class. `confusion` has a row per true class and a column per predicted one."""

    n_folds: int
    confusion: NDArray[np.int64]
    precision: NDArray[np.float64]
    recall: NDArray[np.float64]
    f1: NDArray[np.float64]
    notes: list[str]

    @property
    def accuracy(self) -> float:
        return float(self.confusion.trace() / self.confusion.sum())


def make_folds(labels: NDArray[np.intp], seed: int) -> list[Fold]:
    """Training and test rows: shuffled, since files are often sorted, and stratified."""
    n_folds = min(FOLDS, int(np.bincount(labels).max()))
    splitter = StratifiedKFold(n_folds, shuffle=True, random_state=seed)
    with warnings.catch_warnings():
        # `cross_validate` reports rare classes by name instead.
        warnings.filterwarnings("ignore", "The least populated class")
        return list(splitter.split(labels, labels))


def cross_validate(classifier: Any, problem: Problem, seed: int) -> Scores:
    """Predict each row once and score the pool, since one fold may lack a rare class."""
    X, labels = problem.features, problem.labels
    folds = make_folds(labels, seed)
    predicted = np.empty_like(labels)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for train, test in folds:
            predicted[test] = clone(classifier).fit(X[train], labels[train]).predict(X[test])

    precision, recall, f1, counts = precision_recall_fscore_support(
        labels, predicted, zero_division=0
    )
    rare = [name for name, count in zip(problem.classes, counts, strict=True) if count < FOLDS]
    notes = [f"Scores are rough for classes of under {FOLDS} rows: {listed(rare)}."] if rare else []
    if any("no better than chance" in str(warning.message) for warning in caught):
        notes.append(
            "No single column tells the classes apart, so the model guesses the commonest."
        )
    return Scores(len(folds), confusion_matrix(labels, predicted), precision, recall, f1, notes)
