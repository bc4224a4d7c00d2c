"""The README's table: one suite of real tables, with every peer run in full."""

import argparse
from collections import Counter
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from math import sqrt
from statistics import fmean, geometric_mean
from time import perf_counter
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

import boosting
import forests
import gradient_boosting
from prediction import Calls, Contest, median_seconds
from support.harness import Row, Speedup, Suite, print_line, print_machine, run_suite
from support.tables import EVERY_TASK, MANY_CLASSES, Table, load_tables, table_names
from support.timing import THREADS, Result

OURS, SKLEARN = "cobblers", "scikit-learn"

# For each task, the tables of `make tables` with the fewest rows, the median (the higher of two)
# and the most. MNIST is left out, since the peers take minutes to boost on its 784 columns.
TABLES = (
    *("sonar", "magic", "flights"),
    *("satimage", "letter", "covertype_50k"),
    *("ames_housing", "cpu_act", "diamonds"),
)
_SCORE_SLACK = 0.01


class Job(NamedTuple):
    title: str
    rows: dict[str, Row]  # by the name of the table


def fitting_suites() -> Iterator[Suite]:
    stumps = boosting.stumps_on_frames(500)
    yield replace(stumps, title="Fit AdaBoost, 500 stumps, two classes")
    title = "Fit AdaBoost, 200 stumps, many classes"
    yield boosting.against_sklearn(title, (MANY_CLASSES,), boosting.adaboost_sides(200))
    yield replace(forests.SUITES["forest"], title=f"Fit a random forest, {forests.N_TREES} trees")
    ours, *peers = (
        gradient_boosting.side_of(name, gradient_boosting.LEAVES)
        for name in (OURS, SKLEARN, boosting.LIGHTGBM, boosting.XGBOOST)
    )
    title = f"Fit gradient boosting, {gradient_boosting.LEAVES.title}"
    yield Suite(title, EVERY_TASK, replace(ours, warms_up=True), tuple(peers), ())


def time_fitting(suite: Suite, tables: Sequence[Table]) -> Job:
    tables = [table for table in tables if suite.fits(table)]
    groups = dict.fromkeys([(SKLEARN,), tuple(side.name for side in suite.rivals)])
    rows = run_suite(replace(suite, speedups=tuple(map(Speedup, groups))), tables, full=True)
    return Job(suite.title, {table.name: row for table, row in zip(tables, rows, strict=True)})


class ForestContest(Contest):
    """Adds scikit-learn's own forest, whose trees ours runs."""

    def batch(self) -> Calls:
        return self.batch_of_trees() | {SKLEARN: partial(self._forest.predict, self.held_out)}

    def one_row(self) -> Calls:
        # Threads only slow scikit-learn down on one row.
        forest = copy(self._forest).set_params(n_jobs=None)
        return self.row_as_array() | {SKLEARN: partial(forest.predict, self.held_out[:1])}


def time_prediction(tables: Sequence[Table]) -> tuple[list[Job], list[str]]:
    """The jobs, and a sentence for each table on which our answers are not scikit-learn's."""
    jobs = {
        ForestContest.batch: Job("Predict a batch with a forest", {}),
        ForestContest.one_row: Job("Predict one row with a forest", {}),
    }
    problems = []
    print("\n## Prediction with a forest\n")
    print_line(["job", "table", "fitted on", "held out", "microseconds"])
    print_line(["---"] * 5)
    for table in tables:
        contest = ForestContest(table, None)
        for make_calls, job in jobs.items():
            calls = make_calls(contest)
            if not np.allclose(calls[OURS](), calls[SKLEARN]()):
                problems.append(f"{job.title}: the answers on {table.name} are not {SKLEARN}'s.")
            seconds = {side: median_seconds(call) for side, call in calls.items()}
            job.rows[table.name] = {side: Result(own, None, None) for side, own in seconds.items()}
            times = "; ".join(f"{side} {own * 1e6:,.1f}" for side, own in seconds.items())
            print_line([job.title, *contest.describe("trees"), times])
    return list(jobs.values()), problems


def fitting_problems(job: Job, tables: Sequence[Table]) -> Iterator[str]:
    """Times that were scaled up, and scores that trail scikit-learn's by more than chance."""
    for table in (table for table in tables if table.name in job.rows):
        row = job.rows[table.name]
        for side, result in row.items():
            if result.remark:
                yield f"{job.title}: {side} {result.remark} on {table.name}, and was scaled up."
        ours, theirs = row[OURS].score, row[SKLEARN].score
        # The standard error of an accuracy. It serves as a rough one for R2.
        standard_error = sqrt(max(theirs * (1 - theirs), 0) / len(table.split(0)[1]))
        if ours < theirs - _SCORE_SLACK - 2 * standard_error:
            yield f"{job.title}: {ours:.4f} on {table.name}, against {SKLEARN}'s {theirs:.4f}."


def _speed_cell(job: Job, rivals: dict[str, str]) -> str:
    """`rivals` names the side to compare with on each table."""
    ratios = {name: row[rivals[name]].seconds / row[OURS].seconds for name, row in job.rows.items()}
    worst = min(ratios, key=ratios.get)
    return f"{geometric_mean(ratios.values()):.1f}x ({ratios[worst]:.1f}x on {worst})"


def _score_cell(job: Job, rivals: dict[str, str]) -> str:
    if any(row[OURS].score is None for row in job.rows.values()):
        return "-"
    leads = {name: row[OURS].score - row[rivals[name]].score for name, row in job.rows.items()}
    worst = min(leads, key=leads.get)
    return f"{fmean(leads.values()):+.4f} ({leads[worst]:+.4f} on {worst})"


def print_headline(jobs: Sequence[Job]) -> None:
    print("\n## Headline\n\nGeometric means of speed and means of score, with the worst table.\n")
    headings = ["Job", "Tables", f"Against {SKLEARN}", "Against the fastest peer", "That peer"]
    headings += [f"Score less {SKLEARN}'s", "Score less that peer's"]
    print_line(headings)
    print_line("---" for _ in headings)
    for job in (job for job in jobs if job.rows):
        fastest = {
            name: Speedup(tuple(side for side in row if side != OURS)).fastest(row)
            for name, row in job.rows.items()
        }
        peers = ", ".join(f"{side} on {n}" for side, n in Counter(fastest.values()).most_common())
        both = dict.fromkeys(job.rows, SKLEARN), fastest
        speeds = (_speed_cell(job, rivals) for rivals in both)
        scores = (_score_cell(job, rivals) for rivals in both)
        print_line([job.title, str(len(job.rows)), *speeds, peers, *scores])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--tables", nargs="+", metavar="NAME", choices=table_names(), default=TABLES
    )
    tables, start = list(load_tables(parser.parse_args().tables)), perf_counter()
    print_machine()
    print(
        "Fitting: seconds for a whole `fit` on the training rows, without compilation, and the\n"
        "best of a few where it is quick. Scores are accuracy or R2 on the held-out rows.\n"
        f"{SKLEARN}'s AdaBoost has one thread, and its gradient boosting is HistGradientBoosting.\n"
        "Prediction: median times, with forests that were fitted on only some rows. Ours runs\n"
        f"{SKLEARN}'s trees, and must give its answers. One row is an array, and gets one thread."
    )
    with threadpool_limits(THREADS):
        fits = [time_fitting(suite, tables) for suite in fitting_suites()]
        predictions, problems = time_prediction(tables)
    problems += [problem for job in fits for problem in fitting_problems(job, tables)]
    print_headline([*fits, *predictions])
    print(f"\nThe run took {perf_counter() - start:.0f} s.")
    if problems:
        raise SystemExit("\n".join(["These figures do not stand:", *problems]))
    print(f"No time is scaled up, and no score trails {SKLEARN}'s by more than chance.")


if __name__ == "__main__":
    main()
