"""The learner for our estimators that are not trees, whose members share one encoded table."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from cobblers.base.parameters import check_parameters
from cobblers.base.threads import map_threads, slices
from cobblers.columns.targets import Labels, apply_class_weight
from cobblers.columns.task import Task
from cobblers.kernels.layout import Floats
from cobblers.learners.base import EncodedEstimator
from cobblers.learners.blas import one_blas_thread
from cobblers.learners.fitted import FittedLearner
from cobblers.members.foreign import ForeignLearner, ForeignMembers
from cobblers.members.protocol import BagSampler, LearnerOptions, Members, Response


class EncodedLearner(ForeignLearner):
    """Its members are whole estimators, so they are kept, saved and exported like any others."""

    @one_blas_thread()
    def __init__(
        self, template: Any, X: Any, task: Task, options: LearnerOptions, earlier: Members | None
    ) -> None:
        super().__init__(clone(template), X, task, options, earlier)
        check_parameters(template, template.allowed_parameters)
        self._task, self._has_started = task, False
        self._encoder, self._inputs = template.encode(X, None)
        self._trainer = template.trainer(self._encoder, self._inputs, task)

    @one_blas_thread()
    def fit(
        self, y: NDArray[Any], weights: Floats | None, seed: int, counts: Floats | None = None
    ) -> tuple[ForeignMembers, Response]:
        counts = np.ones(y.shape[1]) if counts is None else counts
        members = replace(
            self.empty_members, estimators=self._fit(y, weights, counts[None], [seed])
        )
        return members, members.encoded_response(0, self._inputs)

    @one_blas_thread()
    def fit_bags(
        self, y: NDArray[Any], draw: BagSampler, wanted: range, report: Callable[[int], None]
    ) -> ForeignMembers:
        if not self._has_started:
            first = draw(range(1))
            shared = None if first.weights is None or first.weights.ndim > 1 else first.weights
            self._trainer.start_bags(y[0], self._weigh(y, shared, np.ones_like(first.counts))[0])
            self._has_started = True
        done: list[int] = []

        def fit_batch(part: slice) -> list[Any]:
            bags = draw(wanted[part])
            estimators = self._fit(y, bags.weights, bags.counts, bags.seeds)
            done.append(len(estimators))
            report(wanted.start + sum(done))
            return estimators

        parts = slices(len(wanted), self._trainer.batch_size)
        batches = map_threads(fit_batch, parts, self.n_threads)
        return replace(self.empty_members, estimators=[each for part in batches for each in part])

    def _fit(
        self, y: NDArray[Any], weights: Floats | None, counts: Floats, seeds: Sequence[int]
    ) -> list[Any]:
        functions = self._trainer.fit(y[0], self._weigh(y, weights, counts), seeds, lambda _: None)
        members = [copy(self.template) for _ in seeds]
        for member, function, seed in zip(members, functions, seeds, strict=True):
            if hasattr(member, "random_state"):
                member.random_state = seed
            member.adopt(FittedLearner(self._encoder, self._task, function))
        return members

    def _weigh(self, y: NDArray[Any], weights: Floats | None, counts: Floats) -> Floats:
        """[member, row]. A drawn row has a mean weight of 1, so that penalties keep their sense."""
        if weights is not None:
            weighed = counts * weights
            counts = weighed * (counts.sum(axis=1) / weighed.sum(axis=1))[:, None]
        if (class_weight := getattr(self.template, "class_weight", None)) is None:
            return counts
        labels = Labels(self._task.classes, y)
        return np.array([apply_class_weight(class_weight, labels, bag) for bag in counts])


def prepare_encoded(
    estimator: Any, X: Any, task: Task, options: LearnerOptions, earlier: Members | None
) -> EncodedLearner | None:
    """None unless the members can share one encoding, and `fit` is ours."""
    is_ours = getattr(type(estimator), "fit", None) is EncodedEstimator.fit
    if not is_ours or options.n_features or options.metadata or task.n_outputs > 1:
        return None
    return EncodedLearner(estimator, X, task, options, earlier)
