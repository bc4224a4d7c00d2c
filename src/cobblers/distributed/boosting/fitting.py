"""Boosting in parallel over rows."""

from collections.abc import Hashable
from contextlib import ExitStack, closing
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from cobblers.base.parameters import check_parameters
from cobblers.base.seeds import root_seed
from cobblers.boosting.backend import BoostingJob
from cobblers.boosting.protocol import TargetSummary
from cobblers.distributed.bins import Bins
from cobblers.distributed.boosting.actor_pool import ActorPool
from cobblers.distributed.boosting.backend import DaskBackend
from cobblers.distributed.boosting.blocks import BlockEncoder, lazy_blocks
from cobblers.distributed.boosting.shard import FitConfig
from cobblers.distributed.cluster import keep_alive
from cobblers.distributed.summary import DatasetSummary, SummaryOptions, summarize
from cobblers.kernels.layout import MAX_BINS
from cobblers.members.native_learner import as_native

MOST_LEAVES = 1024  # each has a histogram of every feature on the driver

# The values of a tree's parameters that histograms allow. Others need its rows in one place.
_POSSIBLE = {
    "criterion": ("gini", "entropy", "log_loss", "squared_error", "friedman_mse"),
    "splitter": ("best",),
    "class_weight": (None,),
    "monotonic_cst": (None,),
    "interaction_cst": (None,),
    "ccp_alpha": (0,),
    "n_steps": (None,),
}


def check_boosting(job: BoostingJob) -> None:
    estimator, tree = job.estimator, as_native(job.template)
    if job.needs_all_rows:
        raise ValueError(
            f"{type(estimator).__name__} cannot be fitted over partitions. {job.needs_all_rows}"
        )
    if tree is None:
        raise ValueError(
            f"estimator={estimator.estimator!r} cannot be boosted over partitions: only decision "
            "trees can be grown from histograms."
        )
    check_parameters(tree, tree.allowed_parameters)
    # Without an `estimator`, the tree's parameters are the ensemble's own, and all of them work.
    given, prefix = tree.get_params(), "estimator__" if hasattr(estimator, "estimator") else ""
    for name, possible in _POSSIBLE.items() if prefix else ():
        if name in given and not (isinstance(given[name], Hashable) and given[name] in possible):
            raise ValueError(
                f"estimator__{name}={given[name]!r} cannot be used when boosting over partitions."
            )
    by_depth = 2 ** min(given.get("max_depth", 1) or 31, 31)
    if min(by_depth, given.get("max_leaf_nodes") or by_depth) > MOST_LEAVES:
        raise ValueError(
            f"Trees that are boosted over partitions have at most {MOST_LEAVES} leaves. Set "
            f"{prefix}max_depth or {prefix}max_leaf_nodes."
        )


def fit_boosting(job: BoostingJob, client: Any, parts: list[Any]) -> None:
    """Summarize the table, and give the estimator a back end that boosts it."""
    estimator = job.estimator
    options = SummaryOptions(
        is_classifier(estimator),
        sketches=True,
        categorical_features=getattr(estimator, "categorical_features", None),
        check_targets=job.check_targets,
    )
    summary = summarize(client, parts, options, getattr(estimator, "class_weight", None))
    task, seed, totals = summary.task, root_seed(estimator.random_state), summary.class_weights
    live = np.flatnonzero(totals) if task.classes else np.arange(0)
    n_rows, max_bins = summary.n_rows, getattr(estimator, "max_bins", MAX_BINS)
    bins = Bins.from_sketches(summary.schema, summary.sketches, int(max_bins))
    targets = TargetSummary(
        task,
        live,
        n_rows,
        totals[live],
        summary.mean,
        len(bins.features),
        None,
        summary.mean_weight,
    )
    held_share = job.held_share(n_rows)
    encoder = BlockEncoder(summary.encoder, live, summary.schema, bins, held_share)
    blocks = lazy_blocks(parts, summary, encoder, seed)

    with keep_alive(client), ExitStack() as cleanup:

        def open_pool(config: FitConfig) -> ActorPool:
            pool = ActorPool(client, config, blocks, _row_bytes(summary, bins, config))
            return cleanup.enter_context(closing(pool))

        job.fit(
            DaskBackend(summary, bins, open_pool, job.most_rounds, held_share > 0), targets, seed
        )


def _row_bytes(summary: DatasetSummary, bins: Bins, config: FitConfig) -> int:
    """A row's codes, label, weights and scores, and what a deeper tree keeps between requests."""
    others = 16 + 16 * summary.is_weighted + 20 * (not config.is_stump)
    return len(bins.features) * bins.dtype.itemsize + config.method.state_bytes + others
