"""Forests and bagging in parallel over members."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import dask
from sklearn.base import clone, is_classifier

from cobblers.bagging.base import AUTO_FIRST, AUTO_STEP, Bagged
from cobblers.bagging.model import BaggedModel
from cobblers.base.progress import progress
from cobblers.base.seeds import root_seed
from cobblers.base.threads import slices
from cobblers.distributed.bagging.sampled_bags import grow_on_samples
from cobblers.distributed.cluster import live_workers
from cobblers.distributed.partitions import Partition, join_partitions
from cobblers.distributed.summary import Census, Questions, take_census
from cobblers.members.native_learner import as_native
from cobblers.members.protocol import BagSampler, Members

# Beside the table itself: floats, ranks, distinct values and codes; and a growing tree's scratch.
_BYTES_PER_CELL, _BYTES_PER_ROW = 26, 200


def fit_bagging(client: Any, estimator: Bagged, parts: list[Any], bag_rows: int | None) -> None:
    seeded = clone(estimator).set_params(random_state=root_seed(estimator.random_state), verbose=0)
    questions = Questions(
        is_classifier(estimator),
        estimator.__sklearn_tags__().target_tags.multi_output,
        schema=as_native(estimator._template()) is not None,
    )
    # Bags that are drawn class by class all have the table's own balance.
    class_weight = getattr(estimator, "class_weight", None)
    class_weight = "balanced" if class_weight == "balanced_subsample" else class_weight
    census = take_census(client, parts, questions, class_weight)
    whole, sampled = (bag_rows, bag_rows) if bag_rows else _room_in_rows(client, census)
    most = None if estimator.n_estimators == "auto" else estimator.n_estimators
    with progress(type(estimator).__name__, most, bool(estimator.verbose)) as report:
        if sum(census.sizes) <= whole:
            model, learned = _grow_on_copies(client, seeded, parts, report)
        else:
            model, learned = grow_on_samples(client, seeded, parts, census, int(sampled), report)
    estimator._adopt(model, estimator._template())
    estimator.__dict__.pop("bag_rows_", None)
    estimator.__dict__.update({"stop_reason_": "n_estimators"} | learned)


def _room_in_rows(client: Any, census: Census) -> tuple[float, float]:
    """The rows of a table that a worker's threads share, and of a bag for each thread."""
    raw = census.n_bytes / sum(census.sizes)
    row = raw + _BYTES_PER_CELL * (census.schema.header.n_features or 1)
    workers = live_workers(client).values()
    return (
        min(own.room / (row + raw + _BYTES_PER_ROW * own.n_threads) for own in workers),
        min(own.room / (row + 3 * raw + _BYTES_PER_ROW) / own.n_threads for own in workers),
    )


def _grow_on_copies(
    client: Any, estimator: Bagged, parts: list[Any], report: Callable[[int], None]
) -> tuple[BaggedModel, dict[str, Any]]:
    """Each worker gets the whole table, and grows its share of the local model's members."""
    table, pieces = client.compute(dask.delayed(join_partitions)(parts)), []
    is_auto, done, learned = estimator.n_estimators == "auto", 0, None
    wanted = AUTO_FIRST if is_auto else estimator.n_estimators
    while learned is None:
        workers, new = live_workers(client), range(done, wanted)
        shares = slices(len(new), math.ceil(len(new) / len(workers)))
        for (address, worker), own in zip(workers.items(), shares, strict=False):
            arguments = (estimator, table, new[own], worker.n_threads)
            where = {"workers": [address], "allow_other_workers": True}
            pieces.append(client.submit(_grow_members, *arguments, pure=False, **where))
        learned = {}
        if is_auto or estimator.oob_score:
            learned = client.submit(
                _score_out_of_bag, estimator, table, pieces, pure=False
            ).result()
        done, wanted = wanted, wanted + AUTO_STEP * math.ceil(wanted / 2 / AUTO_STEP)
    model = BaggedModel.join(client.gather(pieces))
    report(done)
    return model.take(range(learned.get("n_estimators_", done))), learned


def _grow_members(
    estimator: Bagged, table: Partition, wanted: range, n_threads: int
) -> BaggedModel:
    is_native = as_native(estimator._template()) is not None
    estimator = clone(estimator).set_params(n_jobs=n_threads if is_native else 1)
    rows, drawing, learner, model = estimator._prepare(
        table.X, table.y, table.sample_weight, None, {}
    )
    members = learner.fit_bags(rows.y, drawing, wanted, lambda _: None)
    return model.followed_by(members, drawing, wanted)


class _TooFewError(Exception):
    pass


class _Grown:
    """Stands in for a learner, with members that exist already."""

    def __init__(self, members: Members) -> None:
        self._members = members

    def fit_bags(self, y: Any, draw: BagSampler, wanted: range, report: Any) -> Members:
        if wanted.stop > len(self._members):
            raise _TooFewError
        return self._members.take(wanted)


def _score_out_of_bag(
    estimator: Bagged, table: Partition, pieces: Sequence[BaggedModel]
) -> dict[str, Any] | None:
    """What the local loop learns from these members, or None if it would go on to more."""
    estimator = clone(estimator)
    rows, drawing, _, model = estimator._prepare(table.X, table.y, table.sample_weight, None, {})
    grown: Any = _Grown(BaggedModel.join(pieces).members)
    try:
        estimator._grow(rows, drawing, grown, model)
    except _TooFewError:
        return None
    names = ("n_estimators_", "stop_reason_", "oob_score_", "oob_curve_")
    return {name: getattr(estimator, name) for name in names}
