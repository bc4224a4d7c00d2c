"""The error and time of `fit_table`, against AutoGluon's recorded results on the same splits."""

import argparse
import json
from statistics import geometric_mean
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import train_test_split

import cobblers
from support.harness import print_line, print_machine
from support.tables import DATA
from support.timing import THREADS

RELEASE = "cobblers_6a98e50"  # the other system whose results are recorded
# Nothing in the list of candidates was chosen on these.
UNSEEN = (
    *("attrition", "bike_days", "contraceptive", "deliveries", "doctor_visits", "email"),
    *("fish_toxicity", "kc1", "loans", "robot_arm", "sacramento", "vowel", "yeast"),
)


class Outcome(NamedTuple):
    error: float
    seconds: float  # to fit and predict


def run(entry: dict[str, Any], **options: Any) -> Outcome:
    """The error is 1 - AUC for two classes, log loss for more, and RMSE for regression."""
    table, task = pd.read_csv(DATA / entry["file"]), entry["task"]
    if task == "classification":
        table["target"] = "k" + table["target"].astype(str)
    strata = table["target"] if task == "classification" else None
    train, test = (
        part.reset_index(drop=True)
        for part in train_test_split(table, test_size=1 / 3, random_state=0, stratify=strata)
    )
    y, classes = test.pop("target"), sorted(set(train["target"]))
    metric = "rmse" if strata is None else "auc" if len(classes) == 2 else "log_loss"
    start = perf_counter()
    study = cobblers.fit_table(train, "target", task=task, metric=metric, n_jobs=THREADS, **options)
    answers, seconds = study.model.predict(test), perf_counter() - start
    if metric == "rmse":
        return Outcome(
            float(np.sqrt(np.mean((answers["prediction"].to_numpy() - y) ** 2))), seconds
        )
    shares = answers[[f"probability_{name}" for name in classes]].to_numpy()
    if metric == "auc":
        return Outcome(1 - roc_auc_score(y, shares[:, 1]), seconds)
    return Outcome(log_loss(y, shares, labels=classes), seconds)


def summarise(title: str, rows: dict[str, dict[str, float]]) -> None:
    def mean(column: str) -> float:
        return geometric_mean(row[column] for row in rows.values())

    worst = max(rows, key=lambda name: rows[name]["of the lower"])
    n_wins = sum(row["of AutoGluon's"] < 1 for row in rows.values())
    print(f"\n{title}, {len(rows)} tables; geometric means:")
    for column in list(rows[worst])[2:]:
        print(f"- {column}: {mean(column):.3f}")
    print(f"- Beats AutoGluon on {n_wins}. Worst: {rows[worst]['of the lower']:.3f} on {worst}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", metavar="NAME")
    parser.add_argument("--seen", action="store_true", help="leave out the unseen tables")
    parser.add_argument("--budget", type=float, metavar="FACTOR", help="of the default's time")
    parser.add_argument(
        "--speed",
        type=float,
        default=1.0,
        help=f"how many times as fast {RELEASE} runs here as in the recorded results",
    )
    options = parser.parse_args()
    recorded = json.loads((DATA / "more" / "reference.json").read_text())
    indices = (DATA / "index.json", DATA / "more" / "index.json")
    entries = {entry["name"]: entry for path in indices for entry in json.loads(path.read_text())}
    names = options.tables or [name for name in recorded if recorded[name][RELEASE]]
    print_machine()
    run(entries["libras"]), run(entries["laser"])  # imports, and any compiling
    rows: dict[str, dict[str, float]] = {}
    for name in (name for name in names if not (options.seen and name in UNSEEN)):
        ours, theirs = run(entries[name]), Outcome(**recorded[name]["autogluon"])
        lower = min(result["error"] for result in recorded[name].values() if result)
        row = rows[name] = {
            "error": ours.error,
            "seconds": ours.seconds,
            "of the lower": ours.error / lower,
            "of AutoGluon's": ours.error / theirs.error,
            "share of its time": ours.seconds * options.speed / theirs.seconds,
        }
        if options.budget:
            longer = run(entries[name], budget=options.budget * ours.seconds)
            row["with the budget, of the default's error"] = longer.error / ours.error
            row["share of the budget used"] = longer.seconds / (options.budget * ours.seconds)
        if len(rows) == 1:
            print_line(["table", *row])
            print_line(["---"] * (len(row) + 1))
        print_line([name, *(f"{figure:.4g}" for figure in row.values())])
    summarise("All", rows)
    if unseen := {name: row for name, row in rows.items() if name in UNSEEN}:
        summarise("Unseen", unseen)


if __name__ == "__main__":
    main()
