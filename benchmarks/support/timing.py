"""Time one library's whole `fit` on one table, and score it on held-out rows."""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import fmean
from time import perf_counter
from typing import Any

from sklearn.base import clone
from sklearn.metrics import log_loss

from support.tables import REGRESSION, Table

THREADS = 2

_MOST_REPEATS = 9
_SECONDS_FOR_REPEATS = 1.0
_SECONDS_FOR_SLOW_SIDE = 2.0
_WARM_UP_ROUNDS = 2


@dataclass(frozen=True)
class Side:
    """One library's entry in a comparison."""

    name: str
    build: Callable[[Table], Any]
    needs_codes: bool = False
    warms_up: bool = True  # compiles or starts threads on its first fit
    may_scale: bool = False  # so slow that a few rounds may stand for all of them
    least_rounds: int = _WARM_UP_ROUNDS
    count_rounds: Callable[[Any], int] | None = None  # for a model that may stop early


@dataclass(frozen=True)
class Result:
    seconds: float
    score: float | None  # None for a model that was cut short
    log_loss: float | None
    remark: str = ""  # says how the time was scaled up, if it was


def measure(side: Side, table: Table, *, splits: int, with_log_loss: bool, full: bool) -> Result:
    """Mean time and scores over `splits` splits."""
    X = table.codes() if side.needs_codes else table.frame
    runs = [_measure_split(side, table, X, seed, with_log_loss, full) for seed in range(splits)]

    def mean_of(values: list[float | None]) -> float | None:
        return None if None in values else fmean(values)

    return Result(
        fmean(run.seconds for run in runs),
        mean_of([run.score for run in runs]),
        mean_of([run.log_loss for run in runs]),
        next((run.remark for run in runs if run.remark), ""),
    )


def _measure_split(
    side: Side, table: Table, X: Any, seed: int, with_log_loss: bool, full: bool
) -> Result:
    train, test = table.split(seed)
    X_train, X_test = X.take(train, axis=0), X.take(test, axis=0)
    y_train, y_test = table.y[train], table.y[test]
    model = side.build(table)
    wanted = asked = model.get_params().get("n_estimators")

    # Other sides warm up on a whole fit, since a late round may be the first to compile something.
    probe = clone(model).set_params(**{"n_estimators": _WARM_UP_ROUNDS} if side.may_scale else {})
    if side.warms_up and seed == 0:
        probe.fit(X_train, y_train)

    if side.may_scale and not full:
        per_round = _time_fit(probe, X_train, y_train) / _WARM_UP_ROUNDS
        asked = min(wanted, max(_WARM_UP_ROUNDS, int(_SECONDS_FOR_SLOW_SIDE / per_round)))
        # Preparation makes the probe look slow, and would be scaled up with the rounds.
        asked = wanted if asked >= wanted / 8 and side.warms_up else max(asked, side.least_rounds)
        model.set_params(n_estimators=asked - asked % THREADS)
        asked = model.get_params()["n_estimators"]

    times = [_time_fit(model, X_train, y_train)]
    while len(times) < _MOST_REPEATS and sum(times) < _SECONDS_FOR_REPEATS:
        times.append(_time_fit(model, X_train, y_train))
    seconds, remark = min(times), ""

    if side.count_rounds and (fitted := side.count_rounds(model)) < wanted:
        seconds *= wanted / fitted
        if fitted == asked:
            return Result(seconds, None, None, f"timed on {fitted}")
        remark = f"stopped at {fitted}"
    loss = None
    if with_log_loss and table.task != REGRESSION:
        loss = log_loss(y_test, model.predict_proba(X_test), labels=model.classes_)
    return Result(seconds, model.score(X_test, y_test), loss, remark)


def _time_fit(model: Any, X: Any, y: Any) -> float:
    start = perf_counter()
    model.fit(X, y)
    return perf_counter() - start
