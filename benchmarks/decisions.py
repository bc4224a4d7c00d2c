"""How well thresholds and intervals keep their promises on held-out rows.

    python benchmarks/decisions.py [METHOD]

A third of each table is held out. METHOD is that of `fit_table`, by default boosting.
"""

import sys
from time import process_time

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.model_selection import train_test_split

import cobblers
from cobblers.base.text import format_table
from cobblers.metrics.thresholds import Curve, Goal
from cobblers.workflow.study.study import Study
from support.tables import DATA, has_csv, present

TWO_CLASSES = ("open/adult", "open/electricity", "more/crashes", "more/telco_churn", "more/caravan")
REGRESSION = (
    "more/wages",
    "more/check_times",
    "open/diamonds",
    "open/california_housing",
    "open/cpu_act",
    "open/abalone",
    "more/skillcraft",
    "more/laser",
)
RECALL, COSTS, LEVEL = 0.8, ((1, 3), (1, 10)), 0.9


def fit(name: str, task: str, method: str) -> tuple[Study, pd.DataFrame]:
    table = pd.read_csv(DATA / f"{name}.csv.gz")
    strata = None if task == "regression" else table["target"]
    train, test = train_test_split(table, test_size=1 / 3, random_state=0, stratify=strata)
    return cobblers.fit_table(train, "target", task=task, method=method, n_jobs=1), test


def thresholds(name: str, method: str) -> list[object]:
    """One fit serves all goals, which choose on its out-of-fold answers as `fit_table` does."""
    study, test = fit(name, "classification", method)
    known, new = study.validation, study.model.evaluate(test)
    place = new.classes.tolist().index(new.positive)
    scores, is_positive = new.table[:, place], new.y == new.positive
    held_out = known.table, np.searchsorted(known.classes, known.y), np.ones(len(known.y))

    def flagged(goal: Goal) -> NDArray[np.bool_]:
        return scores >= goal.cut(*held_out).threshold

    def share(hits: NDArray[np.bool_], level: float) -> str:
        # The threshold has an error too, from twice as many rows.
        return f"{hits.mean():.3f} ± {np.sqrt(1.5 * level * (1 - level) / len(hits)):.3f}"

    precision = round(min(3 * is_positive.mean(), 0.7 if is_positive.mean() < 0.4 else 0.95), 2)
    row = [
        len(test),
        share(flagged(Goal("recall", place, RECALL))[is_positive], RECALL),
        f"{precision:g}",
        share(is_positive[flagged(Goal("precision", place, precision))], precision),
    ]
    counts = Curve.of(scores, is_positive, np.ones(len(scores))).counts
    for alarm, miss in COSTS:
        is_wrong = flagged(Goal("cost", place, costs=(alarm, miss))) != is_positive
        cost = np.mean(is_wrong * np.where(is_positive, miss, alarm))
        row.append(f"{cost / (alarm * counts.false_alarms + miss * counts.misses).min() - 1:+.1%}")
    return row


def interval_score(y: NDArray, lower: NDArray, upper: NDArray) -> float:
    """The width, plus a penalty for each miss by its distance. Lower is better."""
    outside = np.maximum(lower - y, 0) + np.maximum(y - upper, 0)
    return float(np.mean(upper - lower + 2 / (1 - LEVEL) * outside))


def intervals(name: str, method: str) -> list[object]:
    """The single width is the best in hindsight, with the best shift from the prediction too."""
    study, test = fit(name, "regression", method)
    y = test["target"].to_numpy()
    middle, lower, upper = study.model.predict(test, interval=LEVEL).to_numpy().T
    below, above = np.quantile(y - middle, [(1 - LEVEL) / 2, (1 + LEVEL) / 2])
    gain = 1 - interval_score(y, lower, upper) / interval_score(y, middle + below, middle + above)
    return [len(test), float(np.mean((lower <= y) & (y <= upper))), f"{gain:.1%}"]


def main(method: str = "boosting") -> None:
    header = ["table", "rows", f"recall for {RECALL}", "precision asked", "precision"]
    header += [f"cost {alarm}:{miss} over the best" for alarm, miss in COSTS]
    rows = [[name, *thresholds(name, method)] for name in present(TWO_CLASSES, has_csv)]
    print(format_table(header, rows))
    rows = [[name, *intervals(name, method)] for name in present(REGRESSION, has_csv)]
    print(format_table(["table", "rows", "covered", "gain on one width"], rows))
    print(f"Mean coverage {np.mean([row[2] for row in rows]):.3f}; {process_time():.0f} s of CPU")


if __name__ == "__main__":
    main(*sys.argv[1:])
