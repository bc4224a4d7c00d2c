"""Members that are any scikit-learn estimator."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import zip_longest
from operator import call
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.dummy import DummyClassifier
from sklearn.utils.parallel import Parallel, delayed

from cobblers.columns.containers import as_array, frame_library
from cobblers.columns.header import Header
from cobblers.columns.rows import take_columns
from cobblers.columns.task import Task
from cobblers.kernels.layout import Floats, Ints
from cobblers.members.aligned import class_numbers
from cobblers.members.fitting import fit_member, seeded_clone
from cobblers.members.protocol import BagSampler, LearnerOptions, Members, Response, joined_features
from cobblers.members.responses import response_table


@dataclass(frozen=True, eq=False)
class ForeignMembers:
    header: Header
    task: Task
    soft: bool  # whether classifiers answer with probabilities, or with one class
    estimators: list[Any]
    features: tuple[Ints | None, ...] = ()

    def __len__(self) -> int:
        return len(self.estimators)

    def take(self, indices: Sequence[int]) -> Self:
        features = tuple(self.features[index] for index in indices if self.features)
        return replace(
            self, estimators=[self.estimators[index] for index in indices], features=features
        )

    def followed_by(self, others: Sequence[Self]) -> Self:
        parts = (self, *others)
        estimators = [member for part in parts for member in part.estimators]
        return replace(self, estimators=estimators, features=joined_features(parts))

    def read(self, X: Any, owner: str) -> Any:
        self.header.check(X, owner)
        if self.features and not self.header.labels and frame_library(X):
            return np.asarray(X)  # as at fit, where a member may have got a column twice
        return _for_members(X, self.header)

    def input_of(self, index: int, data: Any) -> Any:
        columns = self.features[index] if self.features else None
        return data if columns is None else take_columns(data, columns)

    def respond(self, index: int, data: Any) -> Response:
        member, X, classes = self.estimators[index], self.input_of(index, data), self.task.classes
        if classes and not self.soft:
            return Response(np.eye(len(classes[0])), class_numbers(classes[0], member.predict(X)))
        table = response_table(member, "predict_proba" if classes else "predict", X, self.task)
        return Response(table, np.arange(len(table), dtype=np.int32))

    def responses(self, data: Any) -> Iterator[Response]:
        encoder, inputs = None, np.empty(0)
        for index, member in enumerate(self.estimators):
            if self.features or not self._answers_by_inputs(member):
                yield self.respond(index, data)
                continue
            if member._fitted.encoder is not encoder:
                encoder = member._fitted.encoder
                inputs = encoder.read(data, type(member).__name__)
            yield self.encoded_response(index, inputs)

    def encoded_response(self, index: int, inputs: Floats) -> Response:
        """The response of one of our learners to a table that its encoder has read."""
        table = self.estimators[index]._fitted.predict_table(inputs)
        if self.task.classes and not self.soft:
            return Response(np.eye(table.shape[1]), table.argmax(axis=1).astype(np.int32))
        return Response(table, np.arange(len(table), dtype=np.int32))

    def _answers_by_inputs(self, member: Any) -> bool:
        is_ours = type(member).__module__.startswith("cobblers.learners.")
        return is_ours and member._fitted.task.matches(self.task)

    def importances(self) -> Floats:
        rows: list[Any] = []
        for member, columns in zip_longest(self.estimators, self.features):
            if isinstance(member, DummyClassifier):  # it stood in where a sample had one class
                rows.append(np.zeros(self.header.n_features or 0))
                continue
            values = member.feature_importances_
            rows.append(
                values
                if columns is None
                else np.bincount(columns, values, self.header.n_features or 0)
            )
        return np.array(rows)


class ForeignLearner:
    def __init__(
        self, template: Any, X: Any, task: Task, options: LearnerOptions, earlier: Members | None
    ) -> None:
        if isinstance(earlier, ForeignMembers):
            earlier.header.check(X, "the warm-started model")
        if options.soft and task.classes and not hasattr(template, "predict_proba"):
            raise ValueError(f"This needs members with predict_proba, which {template!r} lacks.")
        header = Header.of(X)
        self.template, self.data, self._options = template, _for_members(X, header), options
        self.n_threads = options.n_threads
        self.empty_members = ForeignMembers(header, task, options.soft, [])

    def fit(
        self, y: NDArray[Any], weights: Floats | None, seed: int, counts: Floats | None = None
    ) -> tuple[ForeignMembers, Response]:
        y = y.copy()  # a member may keep it, and the next round overwrites it
        if weights is not None and not (self._options.even_weights or np.ptp(weights)):
            weights = None
        member = self._prepare_fit(self.data, y, weights, counts, seed)()
        members = replace(self.empty_members, estimators=[member])
        return members, members.respond(0, self.data)

    def fit_bags(
        self, y: NDArray[Any], draw: BagSampler, wanted: range, report: Callable[[int], None]
    ) -> ForeignMembers:
        features: list[Ints] = []

        def job(index: int) -> Any:
            counts, weights, columns, [seed], groups = draw(range(index, index + 1))
            even = np.ones(y.shape[1]) if self._options.even_weights else None
            X, row_weights = self.data, even if weights is None else weights.ravel()
            if columns is not None:
                features.append(np.unique(columns[0]) if frame_library(X) else columns[0])
                X = take_columns(X, features[-1])
            return delayed(call)(self._prepare_fit(X, y, row_weights, counts[0], seed, groups))

        estimators = []
        for member in run_in_order(map(job, wanted), self.n_threads):
            estimators.append(member)
            report(wanted.start + len(estimators))
        return replace(self.empty_members, estimators=estimators, features=tuple(features))

    def _prepare_fit(
        self,
        X: Any,
        y: NDArray[Any],
        weights: Floats | None,
        counts: Floats | None,
        seed: int,
        groups: Ints | None = None,
    ) -> Callable[[], Any]:
        """A call that fits one member, and that can be sent to another process."""
        return partial(
            fit_member,
            seeded_clone(self.template, seed),
            X,
            y,
            self.empty_members.task,
            weights=weights,
            counts=counts,
            groups=groups,
            metadata=self._options.metadata,
            seed=seed,
            normalise_weights=True,
        )


def _for_members(X: Any, header: Header) -> Any:
    """As in scikit-learn, a list of rows becomes an array, and a sparse matrix one to index."""
    if sparse.issparse(X):
        return X if X.format in ("csr", "csc") else X.tocsr()
    return as_array(X, "X") if isinstance(X, list | tuple) and header.n_features else X


def run_in_order(jobs: Any, n_jobs: int) -> Any:
    """Joblib's results, as they come where its back end can do that."""
    try:
        parallel = Parallel(n_jobs, return_as="generator")
    except ValueError:
        parallel = Parallel(n_jobs)
    return parallel(jobs)
