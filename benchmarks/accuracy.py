"""The error and time of `fit_table`, against any recorded results on the same splits.

The error is 1 - AUC for two classes, log loss for more, and RMSE for regression.
`make autogluon` records AutoGluon's results.
"""

import argparse
from statistics import geometric_mean
from time import perf_counter
from typing import Any

from sklearn.datasets import load_diabetes, load_wine

import cobblers
from support.harness import print_line, print_machine
from support.holdout import AUTOGLUON, Holdout, Outcome, chosen_entries, read_records
from support.timing import THREADS

# Nothing in the list of candidates was chosen on these.
UNSEEN = (
    *("attrition", "bike_days", "contraceptive", "deliveries", "doctor_visits", "email"),
    *("fish_toxicity", "kc1", "loans", "robot_arm", "sacramento", "vowel", "yeast"),
)
OWN = ("error", "seconds")
OF_AUTOGLUON, OF_LOWEST, TIME = "of AutoGluon's", "of the lowest recorded", "share of its time"
WITH_BUDGET, BUDGET_USED = "with the budget, of the default's error", "share of the budget used"

Row = dict[str, float]


def run(holdout: Holdout, **options: Any) -> Outcome:
    options |= {"task": "classification" if holdout.classes else "regression", "n_jobs": THREADS}
    start = perf_counter()
    study = cobblers.fit_table(holdout.train, "target", metric=holdout.metric, **options)
    answers, seconds = study.model.predict(holdout.test), perf_counter() - start
    columns = [f"probability_{name}" for name in holdout.classes] or "prediction"
    return Outcome(holdout.error(answers[columns].to_numpy()), seconds)


def compare(holdout: Holdout, record: dict[str, Any], speed: float, budget: float | None) -> Row:
    ours = run(holdout)
    row = ours._asdict()
    if AUTOGLUON in record:
        theirs = Outcome(**record[AUTOGLUON])
        row[OF_AUTOGLUON] = ours.error / theirs.error
        row[OF_LOWEST] = ours.error / min(other["error"] for other in record.values() if other)
        row[TIME] = ours.seconds * speed / theirs.seconds
    if budget:
        longer = run(holdout, budget=budget * ours.seconds)
        row[WITH_BUDGET] = longer.error / ours.error
        row[BUDGET_USED] = longer.seconds / (budget * ours.seconds)
    return row


def summarise(title: str, rows: dict[str, Row], columns: list[str]) -> None:
    ratios = {name: row[OF_AUTOGLUON] for name, row in rows.items() if OF_AUTOGLUON in row}
    if not ratios:
        return
    print(f"\n{title}, {len(ratios)} tables with a record; geometric means:")
    for column in columns:
        print(f"- {column}: {geometric_mean(rows[name][column] for name in ratios):.3f}")
    n_wins, worst = sum(ratio < 1 for ratio in ratios.values()), max(ratios, key=ratios.get)
    print(f"- Beats AutoGluon on {n_wins}. Worst: {ratios[worst]:.3f} of its error, on {worst}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", metavar="NAME", help="any, with a record or not")
    parser.add_argument("--seen", action="store_true", help="leave out the unseen tables")
    parser.add_argument("--budget", type=float, metavar="FACTOR", help="of the default's time")
    parser.add_argument(
        "--speed",
        type=float,
        default=1.0,
        help="how many times as fast this machine is as the one of the recorded results",
    )
    options = parser.parse_args()
    entries, records = chosen_entries(options.tables), read_records()
    names = [name for name in entries if not (options.seen and name in UNSEEN)]
    if not names:
        parser.error("none of the tables is present")
    own_records = [records[name] for name in names if name in records]
    columns = [OF_AUTOGLUON, TIME] if own_records else []
    columns += [OF_LOWEST] if any(len(record) > 1 for record in own_records) else []
    columns += [WITH_BUDGET, BUDGET_USED] if options.budget else []

    print_machine()
    for load in load_wine, load_diabetes:  # imports, and any compiling
        cobblers.fit_table(load(as_frame=True).frame, "target", n_jobs=THREADS)
    headings = [*OWN, *columns]
    print_line(["table", *headings])
    print_line(["---"] * (len(headings) + 1))
    rows = {}
    for name in names:
        holdout, record = Holdout.of(entries[name]), records.get(name, {})
        row = rows[name] = compare(holdout, record, options.speed, options.budget)
        print_line([name, *(f"{row[key]:.4g}" if key in row else "-" for key in headings)])
    summarise("All", rows, columns)
    summarise("Unseen", {name: row for name, row in rows.items() if name in UNSEEN}, columns)


if __name__ == "__main__":
    main()
