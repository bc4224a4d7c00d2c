"""A model made ready to explain any number of rows."""

from typing import Any

import numpy as np
from joblib import effective_n_jobs
from sklearn.utils.validation import check_is_fitted

from cobblers.base.errors import InputError
from cobblers.base.seeds import root_seed
from cobblers.base.threads import default_threads
from cobblers.columns.header import Header
from cobblers.columns.matrix import as_table
from cobblers.columns.rows import take_rows
from cobblers.explanations.background import stored_background
from cobblers.explanations.built_columns import by_source, players_of, split_off_features
from cobblers.explanations.explanation import Explanation
from cobblers.explanations.parts import (
    Attributor,
    answering_method,
    task_of,
    tree_sum_of,
)
from cobblers.kernels.layout import Floats
from cobblers.members.responses import VOTE
from cobblers.trees.tree_sum import TreeSum
from cobblers.unsupervised.isolation import IsolationForest

AUTO, SAMPLING, PREDICTION = "auto", "sampling", "prediction"
N_PERMUTATIONS = 64

_MOST_BACKGROUND_ROWS = 100
_OUTPUTS = {
    "predict": PREDICTION,
    "predict_proba": "probability",
    "decision_function": "score",
    VOTE: "vote",
}


class Explainer:
    """`header` is that of the rows to explain. `explain` describes the other parameters."""

    def __init__(
        self,
        model: Any,
        header: Header,
        background: Any = None,
        *,
        output: str = AUTO,
        method: str = AUTO,
        n_permutations: int = N_PERMUTATIONS,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        if hasattr(model, "__sklearn_tags__"):
            check_is_fitted(model)
        if not hasattr(model, "predict"):
            raise InputError(
                f"Only a model that predicts can be explained, not {type(model).__name__}."
            )
        self._header, seed, n_players = header, root_seed(random_state), header.n_features or 0
        if getattr(model, "n_features_in_", n_players) != n_players:
            Header(model.n_features_in_).check(Header(n_players), type(model).__name__)
        features, inner = split_off_features(model)
        summary = None
        if background is None:
            background = summary = stored_background(model)
        else:
            background = _drawn(background, header, seed)
            background = features.transform(background) if features else background
        players, summed = np.arange(n_players), tree_sum_of(inner)
        if features:
            players, n_players = players_of(features), n_players + 1
        n_threads = default_threads() if n_jobs is None else effective_n_jobs(n_jobs)
        attributor = Attributor(
            players, n_players, background, n_permutations, seed, n_threads, summary is not None
        )

        self._output, classes = _OUTPUTS[answering_method(inner)], task_of(inner).classes
        self._classes = [label for each in classes for label in each.tolist()] or None
        if method == SAMPLING:
            self._attribution = attributor.by_sampling(inner)
        elif summed and (output == AUTO or isinstance(inner, IsolationForest)):
            self._attribution = attributor.of_trees(inner, summed)
            self._output = _name_of_sum(inner, summed) or self._output
            if summed.score_classes is not None:
                self._classes = summed.score_classes.tolist()
        else:
            self._attribution = attributor.of_prediction(inner)
        if features:
            self._attribution = by_source(features, self._attribution)
        if self._classes and self.n_outputs == 1:  # the score of the second class
            self._classes = self._classes[-1:]

    @property
    def n_outputs(self) -> int:
        return len(self._attribution.base)

    def values(self, X: Any) -> Floats:
        """[row, column, output]"""
        return self._attribution.values(X)

    def explanation(self, X: Any) -> Explanation:
        values, labels = self.values(X), self._header.labels
        bases = np.tile(self._attribution.base, (len(values), 1))
        if values.shape[2] == 1:
            values, bases = values[:, :, 0], bases[:, 0]
        names = list(map(str, labels or self._header.input_names(None)))
        return Explanation(values, bases, names, self._output, self._classes, X)


def _drawn(background: Any, header: Header, seed: int) -> Any:
    table = as_table(background)
    given = Header.of(table)
    are_named = header.labels and given.labels
    if given.n_features != header.n_features or (are_named and given.labels != header.labels):
        raise ValueError("The background must have the columns of X, in the same order.")
    if table.shape[0] <= _MOST_BACKGROUND_ROWS:
        return table
    rows = np.random.default_rng(seed).choice(table.shape[0], _MOST_BACKGROUND_ROWS, replace=False)
    return take_rows(table, rows)


def _name_of_sum(model: Any, summed: TreeSum) -> str | None:
    """What the trees add up to, unless it is the prediction or the probabilities."""
    if isinstance(model, IsolationForest):
        return "path length"
    if summed.is_logarithm:
        return "log prediction"
    return None if summed.score_classes is None else "score"
