"""What every bagging estimator does."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any, ClassVar, Self, cast

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from cobblers.bagging.bags import MAX_DRAWS, BagPlan, Sampling, checksum
from cobblers.bagging.job import BaggingJob
from cobblers.bagging.model import BaggedModel
from cobblers.bagging.out_of_bag import OutOfBag
from cobblers.base.errors import warn_caller
from cobblers.base.parameters import (
    BOOLEAN,
    N_JOBS,
    RANDOM_STATE,
    VERBOSE,
    Allowed,
    check_parameters,
    instance,
    integer,
    one_of,
)
from cobblers.base.progress import progress
from cobblers.base.seeds import root_seed
from cobblers.columns.header import Header
from cobblers.columns.rows import take_metadata
from cobblers.columns.targets import Labels, apply_class_weight, read_groups
from cobblers.columns.task import Rows, Task, read_rows
from cobblers.kernels.layout import Floats
from cobblers.members.balancing import with_even_classes
from cobblers.members.ensemble import Ensemble
from cobblers.members.prepare import prepare_learner
from cobblers.members.protocol import Learner, LearnerOptions, Members
from cobblers.metrics.names import scorer_name
from cobblers.trees.settings import check_targets
from cobblers.trees.statistics import as_shares

BAGGING_PARAMETERS = {
    "n_estimators": integer(1) | one_of("auto"),
    "bootstrap": BOOLEAN,
    "oob_score": BOOLEAN | instance("a scorer's name", str) | Allowed(callable, "a function"),
    "warm_start": BOOLEAN,
    "n_jobs": N_JOBS,
    "random_state": RANDOM_STATE,
    "verbose": VERBOSE,
}
CLASSIFIER_PARAMETERS = {"voting": one_of("soft", "hard"), "balanced_sampling": BOOLEAN}

# n_estimators="auto" first tests whether to stop at 50 members, and then after every 25.
AUTO_FIRST, AUTO_STEP = 50, 25
_OOB_ATTRIBUTES = ("oob_score_", "oob_curve_", "oob_decision_function_", "oob_prediction_")


def check_warm_start(n_wanted: int, n_earlier: int) -> None:
    if n_wanted < n_earlier:
        raise ValueError(
            f"n_estimators={n_wanted} is less than the {n_earlier} members that warm_start carries "
            "on from."
        )
    if n_wanted == n_earlier:
        warn_caller("Warm-start fitting without increasing n_estimators does not fit new trees.")


class Bagged(Ensemble):
    """Members that are fitted independently, each to a random sample (a bag), and averaged."""

    allowed_parameters: ClassVar[Mapping[str, Allowed]]
    __metadata_request__fit: ClassVar = {"groups": True}
    auto_limit = 2000  # n_estimators="auto" stops once it has this many members

    def _feature_sampling(self, n_features: int) -> tuple[int | None, bool]:
        """How many features each member gets (None for all, in order), and if with replacement."""
        return None, False

    def _leaf_targets(
        self, members: Members, rows: Rows, plan: BagPlan, numbers: range
    ) -> tuple[Floats, ...]:
        """What newly fitted members keep of the targets, for quantiles."""
        return ()

    def _route(self, metadata: dict[str, Any]) -> Mapping[str, Any]:
        if metadata:
            raise TypeError(f"fit() got unexpected keyword arguments: {sorted(metadata)}.")
        return {}

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, **metadata: Any
    ) -> Self:
        """Fit the members. With `groups`, a bag has all of a group's rows or none of them."""
        rows, plan, learner, model = self._prepare(X, y, sample_weight, groups, metadata)
        return self._grow(rows, plan, model, partial(learner.fit_bags, rows.y, plan))

    def __cobblers_job__(self) -> BaggingJob:
        """Offer this estimator's fit to a back end, such as that of `cobblers.distributed`."""
        return BaggingJob(self)

    def _prepare(
        self, X: Any, y: Any, sample_weight: Any, groups: Any, metadata: dict[str, Any]
    ) -> tuple[Rows, BagPlan, Learner, BaggedModel]:
        check_parameters(self, self.allowed_parameters)
        if isinstance(self.oob_score, str):
            scorer_name(self.oob_score)  # an unknown name fails now, and not after the work
        class_weight = getattr(self, "class_weight", None)
        per_bag = class_weight == "balanced_subsample" and self.bootstrap
        if class_weight == "balanced_subsample":
            class_weight = None if per_bag else "balanced"
        classify = isinstance(self, ClassifierMixin)
        multi_output = self.__sklearn_tags__().target_tags.multi_output
        task, rows = read_rows(
            X, y, sample_weight, class_weight, classify=classify, multi_output=multi_output
        )
        rows, earlier = rows.unitless(), self._earlier_model(task)
        if is_balanced := getattr(self, "balanced_sampling", False):
            rows = with_even_classes(rows, task.classes[0], class_weight, in_total=False)
        plan = self._plan_bags(
            rows, groups, earlier, Labels(task.classes, rows.y) if per_bag else None
        )
        if is_balanced:
            plan = replace(plan, sampling=replace(plan.sampling, labels=rows.y[0].astype(np.int32)))
        elif classify:
            scale = self._draws_scale(class_weight, Labels(task.classes, rows.y))
            plan = plan.by_class_weight(rows.y, scale)

        options = self._learner_options(
            plan.n_drawn_features, effective_n_jobs(self.n_jobs)
        )._replace(
            even_weights=rows.is_weighted,
            metadata=take_metadata(self._route(metadata), rows.positions, rows.n_given),
        )
        template, hard = self._template(), not options.soft
        check_targets(getattr(template, "criterion", None), rows.y, rows.positions)
        learner = prepare_learner(
            template, rows.X, task, options, earlier.members if earlier else None
        )
        model = (
            replace(earlier, hard=hard)
            if earlier
            else BaggedModel(learner.empty_members, task, hard, plan.seed, ())
        )
        return rows, plan, learner, model

    def _learner_options(self, n_drawn_features: int | None, n_threads: int) -> LearnerOptions:
        hard = isinstance(self, ClassifierMixin) and (
            self.voting == "hard" or not hasattr(self._template(), "predict_proba")
        )
        return LearnerOptions(
            soft=not hard,
            n_threads=n_threads,
            bagging=True,
            resampled=bool(self.bootstrap),
            n_features=n_drawn_features,
        )

    def _grow(
        self,
        rows: Rows,
        plan: BagPlan,
        model: BaggedModel,
        fit_members: Callable[[range, Callable[[int], None]], Members],
    ) -> Self:
        task, n_threads = model.task, effective_n_jobs(self.n_jobs)
        is_auto, owner, out_of_bag = self.n_estimators == "auto", type(self).__name__, None
        if self.oob_score or is_auto:
            out_of_bag = OutOfBag(task, rows, model.members.read(rows.X, owner), self.oob_score)
        most = self.auto_limit if is_auto else self.n_estimators
        with progress(owner, None if is_auto else most, bool(self.verbose)) as report:
            while True:
                done = len(model.bags)
                if out_of_bag:
                    out_of_bag.follow(model, n_threads)
                settled = bool(
                    is_auto and done >= AUTO_FIRST and out_of_bag and out_of_bag.is_settled()
                )
                if settled or done >= most:
                    break
                wanted = range(done, (done // AUTO_STEP + 1) * AUTO_STEP if is_auto else most)
                members = fit_members(wanted, report)
                kept = self._leaf_targets(members, rows, plan, wanted)
                model = model.followed_by(members, plan, wanted, kept)

        self._adopt(model, self._template())
        self.__dict__.pop("bag_rows_", None)
        self.stop_reason_ = "settled" if settled else "limit" if is_auto else "n_estimators"
        if out_of_bag:
            self._record_out_of_bag(out_of_bag, rows)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """The members' mean prediction, or the class with the most probability or votes."""
        table, largest = self._few_rows(X) or (self._mean(X), -1)
        task = self._model.task
        if len(table) == 1 and largest >= 0 and task.classes and task.n_outputs == 1:
            return task.classes[0][largest : largest + 1].copy()
        return task.predictions(table)

    def staged_predict(self, X: Any) -> Iterator[NDArray[Any]]:
        """Yield the predictions of the first member, the first two, and so on."""
        data = self._read(X)
        return map(self._model.task.predictions, self._model.staged_means(data))

    def member_predictions(
        self, X: Any, *, only: str | None = None, proba: bool = False
    ) -> NDArray[Any]:
        """Each member's prediction for each row, as [row, member], then any classes or outputs.

        Parameters
        ----------
        only : {None, "in_bag", "out_of_bag"}
            Return a masked array that shows only these entries. X must be the training rows.
        proba : bool
            Give class probabilities in place of classes.
        """
        data, model = self._read(X), self._model
        if only not in (None, "in_bag", "out_of_bag"):
            raise ValueError(f"only must be None, 'in_bag' or 'out_of_bag'. Got {only!r} instead.")
        if proba and not model.task.classes:
            raise ValueError("A regressor has no probabilities.")
        data = model.hide_single_row_levels(data) if only == "out_of_bag" else data
        by_member = [
            (leaves if proba else model.task.predictions(leaves))[leaf_index]
            for leaves, leaf_index in model.responses(data)
        ]
        table = np.stack(by_member, axis=1)
        if only is None:
            return table
        hidden = np.ones(table.shape, bool)
        for index, (sampling, seed) in enumerate(model.bags):
            left_out = sampling.given_positions(model.left_out(index, len(table)))
            hidden[sampling.drawn_rows(seed) if only == "in_bag" else left_out, index] = False
        return np.ma.masked_array(table, hidden)

    def with_members(self, indices: Sequence[int]) -> Self:
        """A fitted copy that has only these members. One that is named twice counts twice."""
        chosen = np.arange(len(self))[np.asarray(indices, np.intp)].tolist()
        if not chosen:
            raise ValueError("An ensemble needs at least one member.")
        smaller = copy(self).set_params(n_estimators=len(chosen))
        smaller._adopt(self._model.take(chosen), self.estimator_)
        return cast("Self", smaller)

    @property
    def estimators_samples_(self) -> list[NDArray[np.intp]]:
        """Each member's rows, with repeats."""
        check_is_fitted(self)
        return [sampling.drawn_rows(seed) for sampling, seed in self._model.bags]

    @property
    def feature_importances_(self) -> Floats:
        """The members' mean importances, by impurity for trees.

        They favour columns with many values; `diagnostics.oob_importances` does not.
        """
        return as_shares(self._fitted_members().importances().sum(axis=0))

    def _mean(self, X: Any) -> Floats:
        if found := self._few_rows(X):
            return found[0]
        data = self._read(X)
        return self._model.predict_table(data, effective_n_jobs(self.n_jobs))

    def _earlier_model(self, task: Task) -> BaggedModel | None:
        if not (self.warm_start and hasattr(self, "_model")):
            return None
        if not self._model.task.matches(task):
            raise ValueError("warm_start needs the same classes and outputs as the earlier fit.")
        if self.n_estimators != "auto":
            check_warm_start(self.n_estimators, len(self))
        return self._model

    def _plan_bags(
        self, rows: Rows, groups: Any, earlier: BaggedModel | None, balanced: Labels | None
    ) -> BagPlan:
        positions = None if len(rows) == rows.n_given else rows.positions
        if groups is not None:
            groups = np.unique(
                read_groups(groups, rows.n_given)[rows.positions], return_inverse=True
            )[1].astype(np.int32)
        sampling = Sampling(
            rows.n_given, positions, groups, 0, bool(self.bootstrap), checksum(rows.y)
        )
        sampling = replace(sampling, n_draws=self._count_draws(sampling.n_units, len(rows)))
        if len(rows.y) == 1 and not isinstance(self, ClassifierMixin):
            sampling = replace(sampling, y_range=(float(rows.y.min()), float(rows.y.max())))
        if sampling.n_draws > MAX_DRAWS:
            raise ValueError(
                f"max_samples={self.max_samples} is over the limit of {MAX_DRAWS:,} draws a bag."
            )
        if self.oob_score or self.n_estimators == "auto":
            if not sampling.leaves_rows_out:
                raise ValueError(
                    "Out of bag estimation, for oob_score or n_estimators='auto', needs "
                    "bootstrap=True or a max_samples that leaves rows out."
                )
            if earlier and not all(map(sampling.has_rows_of, {used for used, _ in earlier.bags})):
                raise ValueError("Out-of-bag results need the same rows as the earlier fit.")
        n_features = Header.of(rows.X).n_features or 1
        seed = earlier.seed if earlier else root_seed(self.random_state)
        weights = None if rows.weights.max() == 1 else rows.weights
        return BagPlan(
            seed, sampling, weights, balanced, n_features, *self._feature_sampling(n_features)
        )

    def _count_draws(self, n_units: int, n_rows: int) -> int:
        size = 1.0 if self.max_samples is None else self.max_samples
        if isinstance(size, Integral):
            n_draws = int(size) * n_units // n_rows
        else:
            n_draws = int(size * n_units)
        if n_draws > n_units and not self.bootstrap:
            raise ValueError(
                f"max_samples={size} is more than the {n_rows} rows, and bootstrap is off."
            )
        return max(n_draws, 1)

    def _draws_scale(self, class_weight: Any, labels: Labels) -> float:
        """The factor by which class weights enlarge a bag whose `max_samples` is a fraction.

        scikit-learn does the same, but also lets small weights shrink the bags to nothing.
        """
        is_share = self.max_samples is not None and not isinstance(self.max_samples, Integral)
        if not (is_share and isinstance(class_weight, Mapping | list)):
            return 1.0
        return max(float(np.mean(np.asarray(apply_class_weight(class_weight, labels, None)))), 1.0)

    def _adopt(self, model: BaggedModel, template: Any) -> None:
        self._model, self.estimator_, self.n_estimators_ = model, template, len(model.bags)
        model.task.set_fitted_attributes(model.members.header, self)
        for name in _OOB_ATTRIBUTES:
            self.__dict__.pop(name, None)

    def _record_out_of_bag(self, out_of_bag: OutOfBag, rows: Rows) -> None:
        task, table = self._model.task, rows.spread(out_of_bag.table(), np.nan)
        self.oob_curve_ = out_of_bag.final_curve()
        self.oob_score_ = float(self.oob_curve_[-1])
        if not task.classes:
            self.oob_prediction_ = task.predictions(table)
        elif task.n_outputs > 1 and len(set(task.widths)) == 1:
            self.oob_decision_function_ = np.stack(task.by_output(table), axis=2)
        else:
            self.oob_decision_function_ = task.probabilities(table)


class BaggedClassifier(ClassifierMixin, Bagged):  # type: ignore[misc]
    def predict_proba(self, X: Any) -> Any:
        """The members' mean probabilities, or with hard voting each class's share of the votes."""
        table = self._mean(X)
        return self._model.task.probabilities(table)

    def predict_log_proba(self, X: Any) -> Any:
        """The logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            table = np.log(self._mean(X))
        return self._model.task.probabilities(table)

    def staged_predict_proba(self, X: Any) -> Iterator[Any]:
        """Yield the probabilities of the first member, the first two, and so on."""
        data = self._read(X)
        return map(self._model.task.probabilities, self._model.staged_means(data))
