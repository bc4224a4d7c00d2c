"""Fit an ensemble to a Dask collection."""

from contextlib import nullcontext
from typing import Any, TypeVar

from distributed import Client

from cobblers.bagging.base import Bagged
from cobblers.base.parameters import check_parameters, integer
from cobblers.boosting.stagewise import Stagewise
from cobblers.distributed.bagging.fitting import fit_bagging
from cobblers.distributed.boosting.fitting import check_boosting, fit_boosting
from cobblers.distributed.cluster import connect, live_workers
from cobblers.distributed.partitions import split_up

Estimator = TypeVar("Estimator")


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
    X : Dask array or frame
    y, sample_weight : Dask collections that are partitioned like X, or names of its columns
    client : a Dask client or a scheduler's address; by default the current client
    bag_rows : int or None
        For forests and bagging, the most rows that a worker is to hold. By default that follows
        from the workers' memory limit. From a larger table, bags of this size are drawn.
    """
    check_estimator(estimator)
    if bag_rows is not None and not (
        isinstance(estimator, Bagged) and integer(1).accepts(bag_rows)
    ):
        raise ValueError(
            f"bag_rows={bag_rows!r} must be a positive integer, and is only for bagging."
        )
    parts = split_up(X, y, sample_weight)
    with connect(client) if isinstance(client, str) else nullcontext(client) as own:
        fit_partitions(own or _current_client(), estimator, parts, bag_rows)
    return estimator


def check_estimator(estimator: Any) -> None:
    """Refuse what cannot be fitted over partitions, before any is read."""
    if not isinstance(estimator, Bagged | Stagewise):
        raise TypeError(
            f"{type(estimator).__name__} cannot be fitted over partitions; cobblers' boosting, "
            "forests and bagging can. To spread the members and folds of voting, stacking or "
            "compare, run them under joblib.parallel_config(backend='dask')."
        )
    check_parameters(estimator, estimator.allowed_parameters)
    if estimator.warm_start and hasattr(estimator, "_model"):
        raise ValueError("warm_start=True cannot carry on from an earlier fit over partitions.")
    if isinstance(estimator, Stagewise):
        check_boosting(estimator)


def fit_partitions(client: Any, estimator: Any, parts: list[Any], bag_rows: int | None) -> None:
    live_workers(client)  # without any, the first task would wait for ever
    if isinstance(estimator, Stagewise):
        fit_boosting(client, estimator, parts)
    else:
        fit_bagging(client, estimator, parts, bag_rows)


def _current_client() -> Any:
    try:
        return Client.current()
    except ValueError:
        raise ValueError("Pass client=, as a Dask client or a scheduler's address.") from None
