"""Ensembles of our linear models and nets, beside scikit-learn's at its fastest solver."""

import argparse
import warnings
from collections.abc import Callable
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn import ensemble
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import cobblers
from support.harness import Speedup, print_line, print_machine, print_speedup
from support.tables import DATA, TWO_CLASSES, Table, load_tables, present, table_names
from support.timing import THREADS

HEART = DATA / "raw" / "heart.dat"

_MOST_RUNS, _SECONDS_FOR_RUNS = 5, 3.0


class Case(NamedTuple):
    title: str
    tables: tuple[str, ...]
    ours: Callable[[], Any]
    theirs: Callable[[Table], dict[str, Any]]  # by solver


class Outcome(NamedTuple):
    seconds: float
    accuracy: float
    log_loss: float


def bagged_logistic(table: Table) -> dict[str, Any]:
    solvers = ["lbfgs", "newton-cholesky", *["liblinear"] * (table.task == TWO_CLASSES)]
    return {
        solver: ensemble.BaggingClassifier(
            LogisticRegression(solver=solver), 200, n_jobs=THREADS, random_state=0
        )
        for solver in solvers
    }


def boosted_nets(_: Table) -> dict[str, Any]:
    # At the default tol, L-BFGS soon gives up on the reweighted rows. Adam's default rate is slow.
    solvers = {"lbfgs": {"tol": 1e-7}, "adam": {"learning_rate_init": 0.02}}
    return {
        solver: ensemble.AdaBoostClassifier(
            MLPClassifier((3,), "tanh", solver=solver, **options), n_estimators=20, random_state=0
        )
        for solver, options in solvers.items()
    }


CASES = {
    "linear": Case(
        "200 bagged logistic regressions",
        ("heart", "magic", "spambase", "satimage"),
        lambda: cobblers.BaggingClassifier(
            cobblers.LinearClassifier(), 200, n_jobs=THREADS, random_state=0
        ),
        bagged_logistic,
    ),
    "net": Case(
        "20 boosted nets of three hidden units",
        ("magic", "phoneme", "spambase", "satimage"),
        lambda: cobblers.AdaBoostClassifier(
            cobblers.NetClassifier(3, "tanh"), n_estimators=20, random_state=0
        ),
        boosted_nets,
    ),
}


def exists(name: str) -> bool:
    return HEART.is_file() if name == "heart" else name in table_names()


def load(name: str) -> Table:
    if name != "heart":
        return next(load_tables([name]))
    numbers = np.loadtxt(HEART)
    return Table(name, TWO_CLASSES, pd.DataFrame(numbers[:, :-1]), 1 * (numbers[:, -1] == 2))


def measure(model: Any, table: Table) -> Outcome:
    """The best time of a few fits, and the scores on held-out rows."""
    X, (train, test) = table.codes(), table.split(0)
    times: list[float] = []
    while len(times) < 2 or (len(times) < _MOST_RUNS and sum(times) < _SECONDS_FOR_RUNS):
        start = perf_counter()
        model.fit(X[train], table.y[train])
        times.append(perf_counter() - start)
    loss = log_loss(table.y[test], model.predict_proba(X[test]))
    return Outcome(min(times), model.score(X[test], table.y[test]), loss)


def compare(case: Case) -> None:
    print(f"\n## {case.title}\n")
    heading = ["table", "cobblers, s", "scikit-learn, s", "its solver", "vs scikit-learn"]
    heading += ["cobblers accuracy", "its accuracy", "cobblers log loss", "its log loss"]
    print_line(heading)
    print_line("---" for _ in heading)
    ratios = {}
    for table in map(load, present(case.tables, exists)):
        ours = measure(case.ours(), table)
        rivals = {
            solver: measure(make_pipeline(StandardScaler(), model), table)
            for solver, model in case.theirs(table).items()
        }
        solver = min(rivals, key=rivals.__getitem__)
        theirs = rivals[solver]
        ratios[table.name] = theirs.seconds / ours.seconds
        cells = [table.name, f"{ours.seconds:.3f}", f"{theirs.seconds:.3f}", solver]
        scores = ours.accuracy, theirs.accuracy, ours.log_loss, theirs.log_loss
        print_line([*cells, f"{ratios[table.name]:.1f}x", *(f"{score:.4f}" for score in scores)])
    print()
    print_speedup(Speedup(("scikit-learn",), mean_target=8, each_target=8), ratios)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    names = parser.parse_args().cases
    warnings.simplefilter("ignore", ConvergenceWarning)
    print_machine()
    for name in names:
        compare(CASES[name])


if __name__ == "__main__":
    main()
