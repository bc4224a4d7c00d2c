"""Gradient boosting, side by side with LightGBM, XGBoost and scikit-learn."""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import replace
from statistics import geometric_mean
from typing import Any, NamedTuple

import lightgbm
import numpy as np
import xgboost
from sklearn import ensemble, metrics
from threadpoolctl import threadpool_limits

import cobblers
from forest_growth import fit_afresh
from support.harness import Speedup, Suite, print_conditions, print_line, run_suite
from support.synthetic import LARGE, large_table
from support.tables import (
    EVERY_TASK,
    MANY_CLASSES,
    REGRESSION,
    Table,
    estimator,
    load_tables,
    table_names,
)
from support.timing import THREADS, Side, measure

OURS, SKLEARN, LIGHTGBM, XGBOOST = "cobblers", "scikit-learn", "LightGBM", "XGBoost"
MIN_LEAF = 20


class Settings(NamedTuple):
    title: str
    rounds: int
    learning_rate: float
    leaves: int | None
    depth: int | None
    share: float  # of the rows for each round, and of the features for each split

    def rounds_for(self, table: Table) -> int:
        """At most about 1,000 trees, or the peers would take an hour on many classes."""
        per_round = len(np.unique(table.y)) if table.task == MANY_CLASSES else 1
        return self.rounds if self.rounds <= 100 else self.rounds // per_round


LEAVES = Settings("100 rounds of 31 leaves", 100, 0.1, 31, None, 1.0)
DEEP = Settings("1,000 rounds of depth 6, with sampling", 1000, 0.05, None, 6, 0.8)


def build(side: str, settings: Settings, table: Table, n_jobs: int = THREADS) -> Any:
    _, _, rate, leaves, depth, share = settings
    rounds, shared = settings.rounds_for(table), {"learning_rate": rate}
    if side == LIGHTGBM:
        shared |= {"num_leaves": leaves or 2**depth, "max_depth": depth or -1, "verbose": -1}
        shared |= {"subsample": share, "subsample_freq": 1, "feature_fraction_bynode": share}
        return estimator(lightgbm, "LGBM", table, n_estimators=rounds, n_jobs=n_jobs, **shared)
    if side == XGBOOST:
        shared |= {"max_leaves": leaves or 0, "max_depth": depth or 0, "enable_categorical": True}
        shared |= {"grow_policy": "lossguide" if leaves else "depthwise", "reg_lambda": 0}
        # It limits a leaf's Hessian and not its rows. Under squared error they are the same.
        shared |= {"min_child_weight": MIN_LEAF if table.task == REGRESSION else 1}
        shared |= {"subsample": share, "colsample_bynode": share}
        return estimator(xgboost, "XGB", table, n_estimators=rounds, n_jobs=n_jobs, **shared)
    shared |= {"max_leaf_nodes": leaves, "max_depth": depth, "max_features": share}
    shared |= {"max_iter": rounds, "early_stopping": False}
    if side == SKLEARN:  # which cannot sample rows
        return estimator(ensemble, "HistGradientBoosting", table, **shared)
    return estimator(
        cobblers, "HistGradientBoosting", table, subsample=share, n_jobs=n_jobs, **shared
    )


def side_of(name: str, settings: Settings, n_jobs: int = THREADS) -> Side:
    return Side(name, lambda table: build(name, settings, table, n_jobs), warms_up=False)


def speed(settings: Settings) -> Callable[[list[Table]], None]:
    peers = LIGHTGBM, XGBOOST, SKLEARN
    suite = Suite(
        settings.title,
        EVERY_TASK,
        side_of(OURS, settings),
        tuple(side_of(name, settings) for name in peers),
        (Speedup(peers, mean_target=2.5, each_target=1.5),),
        score_rival=LIGHTGBM,
    )
    return lambda tables: run_suite(suite, tables, full=True)


def _heading(title: str, *cells: str) -> None:
    print(f"\n## {title}\n")
    print_line(cells)
    print_line("---" for _ in cells)


def threads(tables: list[Table]) -> None:
    _heading("Two threads against one (target 1.7x)", "table", "one, s", "two, s", "gain")
    for table in (table for table in tables if len(table.y) > 100_000):
        one, two = (
            measure(side_of(OURS, LEAVES, n), table, splits=3, with_log_loss=False, full=True)
            for n in (1, 2)
        )
        figures = one.seconds, two.seconds, one.seconds / two.seconds
        print_line([table.name, *(f"{figure:.2f}" for figure in figures)])


def memory(tables: list[Table]) -> None:
    _heading("Peak memory of `fit`, MB", "table", OURS, LIGHTGBM)
    for table in tables:
        models = (build(side, LEAVES, table) for side in (OURS, LIGHTGBM))
        peaks = [fit_afresh(model, table.frame, table.y)[1] for model in models]
        print_line([table.name, *(f"{peak:.1f}" for peak in peaks)])


class LossCase(NamedTuple):
    ours: dict[str, Any]
    for_lightgbm: dict[str, Any] | None
    family: str | None  # of scikit-learn's estimator with this loss
    score: Callable[..., float]


def _huber(y: Any, predicted: Any) -> float:
    """With the same limit for every side: the 0.9 quantile of the errors of a constant."""
    limit, errors = np.quantile(np.abs(y - np.median(y)), 0.9), np.abs(y - predicted)
    return float(np.where(errors <= limit, errors**2 / 2, limit * (errors - limit / 2)).mean())


HIST, EXACT = "HistGradientBoosting", "GradientBoosting"
REGRESSION_LOSSES = {
    "squared_error": LossCase({}, {}, HIST, metrics.mean_squared_error),
    "absolute_error": LossCase({}, {"objective": "l1"}, HIST, metrics.mean_absolute_error),
    "quantile": LossCase(
        {"quantile": 0.9},
        {"objective": "quantile", "alpha": 0.9},
        HIST,
        lambda y, predicted: metrics.mean_pinball_loss(y, predicted, alpha=0.9),
    ),
    "huber": LossCase({}, None, EXACT, _huber),  # LightGBM's has a fixed limit
    "poisson": LossCase({}, {"objective": "poisson"}, HIST, metrics.mean_poisson_deviance),
    "gamma": LossCase({}, {"objective": "gamma"}, HIST, metrics.mean_gamma_deviance),
    "tweedie": LossCase(
        {},
        {"objective": "tweedie"},
        None,
        lambda y, predicted: metrics.mean_tweedie_deviance(y, predicted, power=1.5),
    ),
}
CLASS_LOSSES = {
    "log_loss": LossCase({}, {}, HIST, metrics.log_loss),
    "exponential": LossCase({}, None, EXACT, metrics.log_loss),
}


def _test_losses(name: str, case: LossCase, table: Table, seed: int) -> Iterator[float]:
    """Ours, scikit-learn's and LightGBM's; NaN where a library lacks the loss."""
    family, options = case.family or HIST, {"loss": name, **case.ours}
    options |= {"early_stopping": False} if family == HIST else {}
    models = (
        estimator(cobblers, family, table, **options),
        case.family and estimator(ensemble, family, table, **options),
        case.for_lightgbm is not None
        and build(LIGHTGBM, LEAVES, table).set_params(**case.for_lightgbm),
    )
    X, (train, test) = table.frame if family == HIST else table.codes(), table.split(seed)
    for model in models:
        if model is None or model is False:
            yield np.nan
            continue
        model.fit(X.take(train, axis=0), table.y[train])
        y, X_test = table.y[test], X.take(test, axis=0)
        if table.task == REGRESSION:
            yield case.score(y, model.predict(X_test))
        else:
            yield case.score(y, model.predict_proba(X_test), labels=model.classes_)


def losses(tables: list[Table], splits: int = 3) -> None:
    title = f"Our test loss as a share of theirs, over {splits} splits"
    _heading(title, "loss", "tables", SKLEARN, "highest", LIGHTGBM, "highest")
    tables = [table for table in tables if table.frame.size < 10**6]  # to spare scikit-learn
    for name, case in (REGRESSION_LOSSES | CLASS_LOSSES).items():
        chosen = [
            table
            for table in tables
            if (table.task == REGRESSION) == (name in REGRESSION_LOSSES)
            and (name != "gamma" or table.y.min() > 0)
            and (name != "exponential" or table.task != MANY_CLASSES)
        ]
        if not chosen:
            continue
        means = np.array(
            [
                [list(_test_losses(name, case, table, seed)) for seed in range(splits)]
                for table in chosen
            ]
        ).mean(axis=1)
        cells = [name, str(len(chosen))]
        for shares in (means[:, :1] / means[:, 1:]).T:
            is_known = np.isfinite(shares).all()
            cells += [f"{geometric_mean(shares):.3f}", f"{shares.max():.3f}"] if is_known else "--"
        print_line(cells)


PARTS = {
    "leaves": speed(LEAVES),
    "deep": speed(DEEP),
    "threads": threads,
    "memory": memory,
    "losses": losses,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=[*PARTS, []], help="default: all")
    parser.add_argument("--tables", nargs="+", metavar="NAME", choices=[*table_names(), LARGE])
    options = parser.parse_args()
    names = options.tables or [*table_names(), LARGE]
    loaded = load_tables([name for name in names if name != LARGE])
    tables = [  # scikit-learn fails on an empty column
        replace(table, frame=table.frame.dropna(axis=1, how="all"))
        for table in loaded
        if options.tables or not table.derived
    ]
    tables += [large_table()] if LARGE in names else []
    print_conditions()
    for table in tables:  # an editable install compiles here
        build(OURS, LEAVES, table).set_params(max_iter=2).fit(table.frame, table.y)
    with threadpool_limits(THREADS):
        for name in options.parts or PARTS:
            PARTS[name](tables)


if __name__ == "__main__":
    main()
