"""Run many fits side by side, without using more cores than were asked for."""

from collections.abc import Callable, Sequence
from itertools import count
from operator import call
from typing import Any, TypeVar

from joblib.parallel import get_active_backend
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils.parallel import delayed

from cobblers.base.progress import progress
from cobblers.base.threads import map_threads
from cobblers.members.fitting import parts
from cobblers.members.foreign import run_in_order
from cobblers.members.native_learner import as_native

Result = TypeVar("Result")


def run_jobs(
    jobs: Sequence[Callable[[], Result]],
    estimators: Sequence[Any],
    n_workers: int,
    verbose: bool,
    label: str = "Fitting members",
) -> list[Result]:
    """Our estimators release the GIL, so they run on threads. Others go to joblib's workers."""
    with progress(label, len(jobs), verbose) as report:
        done = count(1)

        def counted(result: Result) -> Result:
            report(next(done))
            return result

        if n_workers == 1 or (all(map(_is_native, estimators)) and not _is_on_dask()):
            return map_threads(lambda job: counted(job()), jobs, n_workers)
        return list(map(counted, run_in_order((delayed(call)(job) for job in jobs), n_workers)))


def single_threaded(estimator: Any) -> tuple[Any, dict[str, Any]]:
    """A copy that keeps to one core, and the parameters that would undo that."""
    if isinstance(estimator, FrozenEstimator):
        return estimator, {}
    changed = {
        name: value
        for name, value in estimator.get_params().items()
        if name.split("__")[-1] == "n_jobs" and value not in (None, 1)
    }
    return clone(estimator).set_params(
        **dict.fromkeys(changed, 1)
    ) if changed else estimator, changed


def _is_on_dask() -> bool:
    return type(get_active_backend()[0]).__name__ == "DaskDistributedBackend"


def _is_native(estimator: Any) -> bool:
    if isinstance(estimator, FrozenEstimator):  # there is nothing to fit
        return True
    return is_ours(estimator) and all(
        is_ours(part) or as_native(part) is not None for part in parts(estimator)
    )


def is_ours(estimator: Any) -> bool:
    return type(estimator).__module__.startswith("cobblers.")
