"""Members that are any scikit-learn estimator. They see the user's own rows and labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from cobblers.base.seeds import derive_seed
from cobblers.columns.header import Header
from cobblers.columns.rows import take_rows
from cobblers.columns.task import Task
from cobblers.kernels.layout import Floats
from cobblers.members.protocol import Response
from cobblers.members.sampling import draw_counts


def weight_parameter(estimator: Any) -> str | None:
    """The keyword under which `fit` takes row weights: a pipeline's go to its last step."""
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        inner = weight_parameter(last)
        return inner and f"{name}__{inner}"
    return "sample_weight" if has_fit_parameter(estimator, "sample_weight") else None


def seeded_clone(estimator: Any, seed: int) -> Any:
    member = clone(estimator)
    names = [name for name in member.get_params() if name.split("__")[-1] == "random_state"]
    return member.set_params(**{name: derive_seed(seed, name) for name in names})


@dataclass(frozen=True, eq=False)
class ForeignMembers:
    header: Header
    task: Task
    soft: bool  # whether classifiers answer with probabilities, or with one class
    estimators: list[Any]

    def __len__(self) -> int:
        return len(self.estimators)

    def first(self, count: int) -> Self:
        return replace(self, estimators=self.estimators[:count])

    def followed_by(self, others: Sequence[Self]) -> Self:
        return replace(self, estimators=[e for part in (self, *others) for e in part.estimators])

    def read(self, X: Any, owner: str) -> Any:
        self.header.check(X, owner)
        return X

    def respond(self, index: int, data: Any) -> Response:
        member = self.estimators[index]
        if not self.task.classes:
            table = np.array(member.predict(data), np.float64).reshape(-1, self.task.n_outputs)
        elif self.soft:
            shares = member.predict_proba(data)
            table = np.zeros((len(shares), self.task.widths[0]))
            table[:, self._codes(member.classes_)] = shares
        else:
            return Response(np.eye(self.task.widths[0]), self._codes(member.predict(data)))
        if not np.isfinite(table).all():
            raise ValueError(f"{type(member).__name__} predicted NaN or infinity.")
        return Response(table, np.arange(len(table), dtype=np.int32))

    def importances(self) -> Floats:
        return np.array([member.feature_importances_ for member in self.estimators])

    def _codes(self, labels: Any) -> NDArray[np.int32]:
        classes, labels = self.task.classes[0], np.ravel(labels)
        codes = np.searchsorted(classes, labels).clip(max=len(classes) - 1)
        if (unknown := classes[codes] != labels).any():
            raise ValueError(
                f"A member predicted {labels[unknown][0]!r}, which is not a class of y."
            )
        return np.asarray(codes, np.int32)


class ForeignLearner:
    def __init__(self, template: Any, X: Any, task: Task, soft: bool) -> None:
        if soft and task.classes and not hasattr(template, "predict_proba"):
            raise ValueError(f"This needs members with predict_proba, which {template!r} lacks.")
        self.template, self.data = template, X
        self.nobody = ForeignMembers(Header.of(X), task, soft, [])
        self._weight_parameter = weight_parameter(template)

    def fit(
        self, y: NDArray[Any], weights: Floats | None, seed: int, counts: Floats | None = None
    ) -> tuple[ForeignMembers, Response]:
        task, X = self.nobody.task, self.data
        if weights is not None and weights.min() == weights.max():
            weights = None
        if weights is not None and self._weight_parameter is None:
            drawn = draw_counts(weights if counts is None else weights * counts, seed)
            weights, counts = None, drawn
        if counts is not None:
            rows = np.repeat(np.arange(len(counts)), counts.astype(np.intp))
            X, y, weights = (
                take_rows(X, rows),
                y[:, rows],
                None if weights is None else weights[rows],
            )
        one_class = bool(task.classes) and y.min() == y.max()  # which many estimators refuse
        member = DummyClassifier() if one_class else seeded_clone(self.template, seed)
        arguments = {}
        if weights is not None and not one_class:
            arguments[str(self._weight_parameter)] = weights / weights.mean()
        # These weights are the ensemble's own, not metadata that the user could have requested.
        with config_context(enable_metadata_routing=False):
            member.fit(X, task.decode(y), **arguments)
        members = replace(self.nobody, estimators=[member])
        return members, members.respond(0, self.data)
