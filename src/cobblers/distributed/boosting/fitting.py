"""Boosting in parallel over rows."""

from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from cobblers.base.parameters import check_parameters
from cobblers.base.progress import progress
from cobblers.base.seeds import root_seed
from cobblers.boosting.adaboost import AdaBoostRegressor
from cobblers.boosting.exponential import Exponential
from cobblers.boosting.loop import Limits, boost
from cobblers.boosting.model import BoostedModel
from cobblers.boosting.newton import Newton
from cobblers.boosting.protocol import Rounds, StopReason
from cobblers.boosting.stagewise import Stagewise
from cobblers.boosting.targets import TargetSummary
from cobblers.columns.task import Task
from cobblers.distributed.bins import Bins
from cobblers.distributed.boosting.actor_pool import Crew
from cobblers.distributed.boosting.blocks import Cutting, lazy_blocks
from cobblers.distributed.boosting.shard import Brief
from cobblers.distributed.boosting.state import RemoteStanding, RemoteValidation
from cobblers.distributed.cluster import keep_alive
from cobblers.distributed.summary import Census, Questions, take_census
from cobblers.members.native import NativeMembers, TreeSpec
from cobblers.members.native_learner import as_native
from cobblers.members.prepare import check_kind
from cobblers.trees.base import TreeEstimator
from cobblers.trees.packed import Trees

MOST_LEAVES = 1024  # each has a histogram of every feature on the driver

# These need a tree's rows in one place. Each is listed with the values that do not.
_POSSIBLE = {
    "criterion": ("gini", "entropy", "log_loss", "squared_error", "friedman_mse"),
    "splitter": ("best",),
    "class_weight": (None,),
    "monotonic_cst": (None,),
    "ccp_alpha": (0,),
    "n_steps": (None,),
}


def check_boosting(estimator: Stagewise) -> None:
    if isinstance(estimator, AdaBoostRegressor):
        raise ValueError(
            "AdaBoostRegressor resamples all rows and tracks a median, which cannot be done over "
            "partitions. Use L2BoostRegressor."
        )
    tree = as_native(estimator._template())
    if tree is None:
        raise ValueError(
            f"estimator={estimator.estimator!r} cannot be boosted over partitions: only decision "
            "trees can be grown from histograms."
        )
    check_parameters(tree, tree.allowed_parameters)
    given = tree.get_params()
    for name, possible in _POSSIBLE.items():
        if name in given and (np.ndim(given[name]) or given[name] not in possible):
            raise ValueError(
                f"estimator__{name}={given[name]!r} cannot be used when boosting over partitions."
            )
    by_depth = 2 ** min(given.get("max_depth", 1) or 31, 31)
    if min(by_depth, given.get("max_leaf_nodes") or by_depth) > MOST_LEAVES:
        raise ValueError(
            f"Trees that are boosted over partitions have at most {MOST_LEAVES} leaves. Set "
            "estimator__max_depth or estimator__max_leaf_nodes."
        )


def fit_boosting(client: Any, estimator: Stagewise, parts: list[Any]) -> None:
    questions = Questions(is_classifier(estimator), sketches=True)
    census = take_census(client, parts, questions, getattr(estimator, "class_weight", None))
    task, seed = census.task, root_seed(estimator.random_state)
    live = np.flatnonzero(census.class_weights) if task.classes else np.arange(0)
    summary = TargetSummary(
        census.n_rows, census.class_weights[live], census.mean, not census.is_weighted
    )
    method = estimator._choose_method(Task([own[live] for own in task.classes]), summary, None)
    assert isinstance(method, Exponential | Newton)
    template = estimator._template(census.n_rows)
    check_kind(template, method.member_task)
    tree = as_native(template)
    assert isinstance(tree, TreeEstimator)
    settings = tree.resolve(census.n_rows, census.schema.n_levels, method.member_task)
    recipe = TreeSpec(tree, replace(settings, sizes_by_weight=method.needs.sizes_by_weight))
    no_trees = Trees.join([], sum(method.member_task.widths))
    empty_members = NativeMembers(census.schema, method.member_task, no_trees)

    rounds, validation = Rounds.none(empty_members, method.per_round), None
    reason: StopReason = "one_class"
    if len(live) != 1:
        bins = Bins.agree(census.schema, census.sketches)
        brief = Brief(method, bins.layout.first_bins, settings.max_depth == 1)
        held_share = estimator.validation_fraction if estimator.early_stopping else 0.0
        cutting = Cutting(census.coder, live, census.schema, bins, held_share)
        blocks = lazy_blocks(parts, census, cutting, seed)
        most, owner = estimator.n_estimators, type(estimator).__name__
        with (
            keep_alive(client),
            closing(Crew(client, brief, blocks, _row_bytes(census, bins, brief))) as crew,
            progress(owner, most, bool(estimator.verbose)) as report,
        ):
            # Without earlier rounds to replay, the loop needs no rows of its own.
            standing: Any = RemoteStanding(crew, brief, bins, empty_members, recipe, most)
            if estimator.early_stopping:
                validation = RemoteValidation(standing, estimator.n_iter_no_change)
            limits = Limits(most, estimator.target_error, validation)
            rounds, reason = boost(standing, _NO_LEARNER, rounds, limits, seed, report)
        if validation:
            rounds, reason = validation.best_of(rounds, reason)
    model = BoostedModel(method, rounds, task, live, seed, estimator.n_estimators)
    estimator._adopt(model, template, reason, summary, validation)
    estimator.__dict__.pop("sample_weight_", None)


class _NoLearner:
    data = None


_NO_LEARNER: Any = _NoLearner()


def _row_bytes(census: Census, bins: Bins, brief: Brief) -> int:
    """A row's codes, label, weights and scores, and what a deeper tree keeps between trips."""
    per_column = 24 if isinstance(brief.method, Newton) or brief.method.per_round > 1 else 8
    scores = per_column * len(brief.method.baseline)
    others = 16 + 16 * census.is_weighted + 20 * (not brief.is_stump)
    return len(bins.features) * bins.dtype.itemsize + scores + others
