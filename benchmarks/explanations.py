"""`explain` beside `shap.TreeExplainer`, on the same trees and rows, with one thread each."""

import argparse
from collections.abc import Callable
from time import process_time
from typing import Any

import numpy as np
import shap
from threadpoolctl import threadpool_limits

import cobblers
from support.harness import Speedup, print_line, print_machine, print_speedup
from support.tables import Table, estimator, load_tables, table_names

TABLES = ["magic", "adult", "diamonds", "letter", "mnist_5k"]
MODELS = {
    "forest": ("RandomForest", {"n_estimators": 20}),
    "extra trees": ("ExtraTrees", {"n_estimators": 20}),
    "boosting, 31 leaves": ("HistGradientBoosting", {"max_iter": 100, "early_stopping": False}),
    "boosting, depth 3": ("GradientBoosting", {"n_estimators": 100}),
}
_MOST_TRAINING_ROWS, _ROWS, _FEWEST_ROWS = 20_000, 1000, 4
_SECONDS_FOR_SHAP = 1.0


def timed(function: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[float, Any]:
    start = process_time()
    result = function(*arguments, **options)
    return process_time() - start, result


def measure(table: Table, family: str, parameters: dict[str, Any]) -> tuple[float, float, float]:
    """Our seconds for each row, shap's, and the largest difference over the largest value."""
    X, (train, test) = table.codes(), table.split(0)
    train, rows = train[:_MOST_TRAINING_ROWS], X[test[:_ROWS]]
    model = estimator(cobblers, family, table, **parameters).fit(X[train], table.y[train])
    cobblers.explain(model, rows[:1])
    seconds, ours = timed(cobblers.explain, model, rows, n_jobs=1)
    explain = shap.TreeExplainer(cobblers.to_shap(model)).shap_values
    probe, _ = timed(explain, rows[:_FEWEST_ROWS], check_additivity=False)
    n_rows = int(
        np.clip(_FEWEST_ROWS * _SECONDS_FOR_SHAP / (probe + 1e-6), _FEWEST_ROWS, len(rows))
    )
    their_seconds, theirs = timed(explain, rows[:n_rows], check_additivity=False)
    difference = np.abs(ours.values[:n_rows] - theirs).max() / np.abs(ours.values).max()
    return seconds / len(rows), their_seconds / n_rows, difference


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--tables", nargs="+", metavar="NAME", choices=table_names(), default=TABLES
    )
    names = parser.parse_args().tables
    print_machine()
    print(
        f"CPU time for each of {_ROWS:,} held-out rows. Ours is the whole call. shap's leaves out\n"
        "making the explainer, and is for as many of the rows as it does in about a second.\n"
    )
    heading = ["table", "model", "cobblers, ms", "shap, ms", "vs shap", "largest difference"]
    print_line(heading)
    print_line("---" for _ in heading)
    ratios = {}
    for table in load_tables(names):
        for name, (family, parameters) in MODELS.items():
            with threadpool_limits(1):
                ours, theirs, difference = measure(table, family, parameters)
            ratios[f"{table.name}, {name}"] = theirs / ours
            times = f"{1000 * ours:.4f}", f"{1000 * theirs:.3f}", f"{theirs / ours:.1f}x"
            print_line([table.name, name, *times, f"{difference:.0e}"])
    print()
    print_speedup(Speedup(("shap",), mean_target=10, each_target=4), ratios)


if __name__ == "__main__":
    main()
