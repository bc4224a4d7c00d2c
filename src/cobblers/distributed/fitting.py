"""Fit an ensemble to a Dask collection."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from typing import Any, TypeVar

from distributed import Client

from cobblers.bagging.job import BaggingJob
from cobblers.base.parameters import check_parameters, integer
from cobblers.distributed.bagging.fitting import fit_bagging
from cobblers.distributed.boosting.fitting import check_boosting, fit_boosting
from cobblers.distributed.cluster import connect
from cobblers.distributed.partitions import as_partitions

Estimator = TypeVar("Estimator")
PlannedFit = Callable[[Any, list[Any]], None]  # takes a client and the partitions


def fit(
    estimator: Estimator,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    client: Any = None,
    bag_rows: int | None = None,
) -> Estimator:
    """Fit a boosted or bagged ensemble on a cluster, and return it as an ordinary estimator.

    Parameters
    ----------
    estimator : estimator
        One of our boosting, forest or bagging estimators.
    X : Dask array or frame
        The features.
    y, sample_weight : Dask collection or str
        Partitioned like X, or the name of one of its columns.
    client : Client, str or None
        A Dask client or a scheduler's address. By default the current client.
    bag_rows : int or None
        For forests and bagging, the most rows that a worker is to hold. By default that follows
        from the workers' memory limit. From a larger table, bags of this size are drawn.
    """
    planned = plan_fit(estimator, bag_rows)
    parts = as_partitions(X, y, sample_weight)
    with connect(client) if isinstance(client, str) else nullcontext(client) as given:
        planned(given or _current_client(), parts)
    return estimator


def plan_fit(estimator: Any, bag_rows: int | None = None) -> PlannedFit:
    """Refuse what cannot be fitted over partitions before any is read, or return its fit."""
    if not hasattr(estimator, "__cobblers_job__"):
        raise TypeError(
            f"{type(estimator).__name__} cannot be fitted over partitions; cobblers' boosting, "
            "random forests, extra trees and bagging can."
            " To spread the members and folds of voting, stacking or "
            "compare, run them under joblib.parallel_config(backend='dask')."
        )
    check_parameters(estimator, estimator.allowed_parameters)
    if estimator.warm_start and hasattr(estimator, "estimator_"):
        raise ValueError("warm_start=True cannot carry on from an earlier fit over partitions.")
    job = estimator.__cobblers_job__()
    if bag_rows is not None and not (isinstance(job, BaggingJob) and integer(1).accepts(bag_rows)):
        raise ValueError(
            f"bag_rows={bag_rows!r} must be a positive integer, and is only for bagging."
        )
    if isinstance(job, BaggingJob):
        return partial(fit_bagging, job, bag_rows)
    check_boosting(job)
    return partial(fit_boosting, job)


def _current_client() -> Any:
    try:
        return Client.current()
    except ValueError:
        raise ValueError("Pass client=, as a Dask client or a scheduler's address.") from None
