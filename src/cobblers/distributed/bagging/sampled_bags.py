"""Bags that are drawn across all partitions of a table that no worker can hold."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import dask
import numpy as np

from cobblers.bagging.bags import UNKNOWN_BAG, Drawing, Sampling
from cobblers.bagging.base import Bagged
from cobblers.bagging.class_draws import favours_a_class
from cobblers.bagging.model import BaggedModel
from cobblers.base.seeds import derive_seed
from cobblers.base.threads import slices
from cobblers.columns.schema import Schema
from cobblers.columns.task import Rows
from cobblers.distributed.cluster import live_workers
from cobblers.distributed.partitions import Partition, join_rows
from cobblers.distributed.summary import Census, Coder
from cobblers.kernels.layout import Floats, Longs
from cobblers.members.native import NativeMembers
from cobblers.members.native_learner import as_native
from cobblers.members.prepare import prepare_learner
from cobblers.trees.packed import Trees

_RARE_SHARE = 0.05  # of a bag, which is set aside for the classes in equal parts
_BAGS_PER_THREAD = 3  # drawn in one pass over the table


@dataclass(frozen=True, eq=False)
class Piece:
    """A partition's part of a bag."""

    rows: Rows
    counts: Floats
    n_bytes: int

    def __sizeof__(self) -> int:
        """Dask goes by this to move and spill it."""
        return self.n_bytes


@dataclass(frozen=True, eq=False)
class Plan:
    estimator: Bagged
    coder: Coder
    schema: Schema
    row_bytes: float
    corrections: Floats  # by class: undo the favour that a rare one got

    def draw(self, part: Partition, quotas: Longs, seeds: list[int]) -> list[Piece]:
        """`quotas` is [bag, class]."""
        rows, pieces = self.coder.rows(part), []
        labels = rows.y[0] if self.coder.task.classes else np.zeros(len(rows), np.intp)
        by_class = [np.flatnonzero(labels == label) for label in range(quotas.shape[1])]
        for own_quotas, seed in zip(quotas, seeds, strict=True):
            random = np.random.default_rng(seed)
            drawn = [
                random.choice(own, quota, bool(self.estimator.bootstrap))
                for own, quota in zip(by_class, own_quotas, strict=True)
            ]
            chosen, counts = np.unique(np.concatenate(drawn), return_counts=True)
            taken = rows.take(chosen)
            taken = replace(taken, weights=taken.weights * self.corrections[labels[chosen]])
            pieces.append(
                Piece(taken, counts.astype(np.float64), int(self.row_bytes * len(chosen)))
            )
        return pieces

    def grow(self, index: int, pieces: list[Piece]) -> BaggedModel:
        estimator, task, each = self.estimator, self.coder.task, [own.rows for own in pieces]
        X, y = join_rows([own.X for own in each]), np.hstack([own.y for own in each])
        weights = np.concatenate([own.weights for own in each])
        counts, n_features = (
            np.concatenate([own.counts for own in pieces]),
            self.schema.header.n_features or 1,
        )
        drawing = Drawing(
            estimator.random_state,
            Sampling(len(counts), None, None, len(counts), False),
            None if weights.min() == weights.max() else weights / weights.mean(),
            None,
            n_features,
            *estimator._feature_sampling(n_features),
        )
        template, needs = estimator._template(), estimator._needs(drawing.n_drawn_features, 1)
        # As in a warm start, trees then code their levels by the whole table's schema.
        empty_members = NativeMembers(self.schema, task, Trees.join([], sum(task.widths)))
        learner = prepare_learner(
            template, X, task, needs, empty_members if as_native(template) else None
        )
        wanted = range(index, index + 1)
        members = learner.fit_bags(
            y,
            lambda members: drawing(members)._replace(counts=counts[None]),
            wanted,
            lambda _: None,
        )
        bags = tuple((UNKNOWN_BAG, seed) for seed in drawing.seeds(wanted))
        return BaggedModel(members, task, not needs.soft, drawing.seed, bags)


def grow_on_samples(
    client: Any,
    estimator: Bagged,
    parts: list[Any],
    census: Census,
    most_rows: int,
    report: Callable[[int], None],
) -> tuple[BaggedModel, dict[str, Any]]:
    _check_possible(estimator, census, most_rows)
    size = min(estimator._count_draws(census.n_rows, census.n_rows), max(most_rows, 1))
    totals = census.counts.sum(axis=0)
    per_bag = getattr(estimator, "class_weight", None) == "balanced_subsample"
    by_weight = not (per_bag and estimator.bootstrap) and favours_a_class(
        census.class_weights, totals
    )
    weighted = np.ceil(census.class_weights / census.class_weights.sum() * census.n_rows)
    quotas = class_quotas(weighted.astype(np.int64) if by_weight else totals, size)
    quotas = quotas if estimator.bootstrap else np.minimum(quotas, totals)
    is_skewed = by_weight or _favours(totals, size)
    corrections = totals / np.maximum(quotas, 1) if is_skewed else np.ones(len(totals))
    row_bytes = census.n_bytes / sum(census.sizes) + 32
    plan = Plan(estimator, census.coder, census.schema, row_bytes, corrections)
    shared, grown = dask.delayed(plan, traverse=False), []
    n_threads = sum(worker.n_threads for worker in live_workers(client).values())
    for wave in slices(estimator.n_estimators, _BAGS_PER_THREAD * n_threads):
        members = range(wave.start, wave.stop)
        seeds = [derive_seed(estimator.random_state, f"bag {member}") for member in members]
        shares = np.stack([spread_quotas(census.counts, quotas, seed) for seed in seeds], axis=1)
        drawn = {
            place: dask.delayed(Plan.draw)(
                shared, part, own, [derive_seed(s, place) for s in seeds]
            )
            for place, (part, own) in enumerate(zip(parts, shares, strict=True))
            if own.any()
        }
        jobs = [
            dask.delayed(Plan.grow)(
                shared,
                member,
                [own[bag] for place, own in drawn.items() if shares[place, bag].any()],
            )
            for bag, member in enumerate(members)
        ]
        grown += client.compute(jobs, sync=True)
        report(len(grown))
    return BaggedModel.join(grown), {"bag_rows_": int(quotas.sum())}


def class_quotas(totals: Longs, size: int) -> Longs:
    """Each class's rows in a bag: its share, but enough of a rare one to learn it from."""
    least = _least_rows(totals, size)
    spare, rest = max(size - least.sum(), 0), totals - least
    if not _favours(totals, size):
        least, spare, rest = 0 * least, size, totals
    ends = np.rint(rest.cumsum() * (spare / max(rest.sum(), 1))).astype(np.int64)
    return np.asarray(least + np.diff(ends, prepend=0))


def spread_quotas(counts: Longs, quotas: Longs, seed: int) -> Longs:
    """[partition, class]: shares in proportion to the counts, rounded up or down at random."""
    offsets = np.random.default_rng(seed).integers(np.maximum(counts.sum(axis=0), 1))
    # In Python's integers, which neither round nor overflow.
    ends = (counts.cumsum(axis=0).astype(object) * quotas + offsets) // np.maximum(
        counts.sum(axis=0), 1
    )
    return np.asarray(np.diff(ends, axis=0, prepend=0), np.int64)


def _least_rows(totals: Longs, size: int) -> Longs:
    return np.asarray(totals.clip(max=max(int(_RARE_SHARE * size / len(totals)), 1)))


def _favours(totals: Longs, size: int) -> bool:
    return bool((totals * (size / totals.sum()) < _least_rows(totals, size)).any())


def _check_possible(estimator: Bagged, census: Census, most_rows: int) -> None:
    for wish, is_wished in {
        f"oob_score={estimator.oob_score!r}": bool(estimator.oob_score),
        "n_estimators='auto'": estimator.n_estimators == "auto",
        "A y with several outputs": census.task.n_outputs > 1,
    }.items():
        if is_wished:
            raise ValueError(
                f"{wish} needs the whole table on each worker, but it has {sum(census.sizes):,} "
                f"rows and bag_rows, what a worker can hold, is {most_rows:,}."
            )
