"""The steps of a bagging fit, for a back end that runs them on several machines."""

from dataclasses import dataclass
from typing import Any, cast

from sklearn.base import clone

from cobblers.bagging.bags import UNKNOWN_BAG, BagPlan, Sampling
from cobblers.bagging.model import BaggedModel
from cobblers.base.seeds import root_seed
from cobblers.columns.schema import Schema
from cobblers.columns.task import Rows, Task
from cobblers.kernels.layout import Floats
from cobblers.members.native import NativeMembers
from cobblers.members.native_learner import as_native
from cobblers.members.prepare import prepare_learner
from cobblers.trees.packed import Trees

TrainingData = tuple[Any, Any, Any]  # X, y and sample_weight


@dataclass(frozen=True)
class BaggingJob:
    estimator: Any  # a `Bagged`

    @property
    def has_tree_members(self) -> bool:
        return as_native(self.estimator._template()) is not None

    def seeded(self) -> "BaggingJob":
        """A copy to send to the workers, all of which then draw the same bags."""
        seed = root_seed(self.estimator.random_state)
        return BaggingJob(clone(self.estimator).set_params(random_state=seed, verbose=0))

    def bag_size(self, n_rows: int) -> int:
        return int(self.estimator._count_draws(n_rows, n_rows))

    def fit_members(self, table: TrainingData, wanted: range, n_threads: int) -> BaggedModel:
        """Some of the members that a local fit would make."""
        n_jobs = n_threads if self.has_tree_members else 1
        estimator = clone(self.estimator).set_params(n_jobs=n_jobs)
        rows, plan, learner, model = estimator._prepare(*table, None, {})
        members = learner.fit_bags(rows.y, plan, wanted, lambda _: None)
        kept = estimator._leaf_targets(members, rows, plan, wanted)
        return cast("BaggedModel", model.followed_by(members, plan, wanted, kept))

    def score_out_of_bag(
        self, table: TrainingData, pieces: list[BaggedModel]
    ) -> dict[str, Any] | None:
        """The attributes of a local fit of these members, or None if it would go on to more."""
        estimator, grown = clone(self.estimator), BaggedModel.join(pieces)
        rows, plan, _, model = estimator._prepare(*table, None, {})
        limit = estimator.auto_limit
        estimator.auto_limit = min(limit, len(grown.members))
        estimator._grow(rows, plan, model, lambda wanted, _: grown.members.take(wanted))
        if estimator.stop_reason_ == "limit" and len(grown.members) < limit:
            return None
        names = ("n_estimators_", "stop_reason_", "oob_score_", "oob_curve_")
        return {name: getattr(estimator, name) for name in names}

    def fit_to_bag(
        self, index: int, bag: Rows, counts: Floats, schema: Schema, task: Task
    ) -> BaggedModel:
        """One member, on rows that were drawn `counts` times each from a larger table."""
        estimator, weights, n_features = self.estimator, bag.weights, schema.header.n_features or 1
        plan = BagPlan(
            estimator.random_state,
            Sampling(len(counts), None, None, len(counts), False),
            None if weights.min() == weights.max() else weights / weights.mean(),
            None,
            n_features,
            *estimator._feature_sampling(n_features),
        )
        template = estimator._template()
        options = estimator._learner_options(plan.n_drawn_features, 1)
        # As in a warm start, trees then code their levels by the whole table's schema.
        no_trees = NativeMembers(schema, task, Trees.join([], sum(task.widths)))
        earlier = no_trees if self.has_tree_members else None
        wanted = range(index, index + 1)
        members = prepare_learner(template, bag.X, task, options, earlier).fit_bags(
            bag.y,
            lambda members: plan(members)._replace(counts=counts[None]),
            wanted,
            lambda _: None,
        )
        bags = tuple((UNKNOWN_BAG, seed) for seed in plan.seeds(wanted))
        return BaggedModel(members, task, not options.soft, plan.seed, bags)

    def finish(self, model: BaggedModel, attributes: dict[str, Any]) -> None:
        """Make the estimator a fitted one."""
        self.estimator._adopt(model, self.estimator._template())
        self.estimator.__dict__.pop("bag_rows_", None)
        self.estimator.__dict__.update({"stop_reason_": "n_estimators"} | attributes)
