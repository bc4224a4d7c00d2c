"""`IsolationForest` beside scikit-learn's: time to fit and score a table, and outliers found."""

import argparse
from collections.abc import Iterator
from statistics import fmean
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from joblib import parallel_config
from numpy.typing import NDArray
from sklearn import ensemble
from sklearn.metrics import roc_auc_score

import cobblers
from support.harness import Speedup, print_line, print_machine, print_speedup
from support.tables import REGRESSION, Table, load_tables, table_names
from support.timing import THREADS

LARGE = "large"
_OUTLIER_SHARE = 0.05
_MOST_RUNS = 10


class Case(NamedTuple):
    name: str
    numbers: NDArray  # what both sides are timed on, with categories as codes
    frame: Any  # None if there is only the array
    is_outlier: NDArray


def with_outliers(table: Table) -> Case:
    """Those of a regression are the rows with the highest targets. Otherwise they are a sample
    from outside the commoner half of the classes."""
    rows = np.arange(len(table.y))
    if table.task == REGRESSION:
        is_outlier = table.y > np.quantile(table.y, 1 - _OUTLIER_SHARE, method="lower")
        is_outlier |= table.y == table.y.max()
    else:
        by_size = np.bincount(table.y).argsort()[::-1]
        is_outlier = ~np.isin(table.y, by_size[: len(by_size) // 2])
        others = np.random.default_rng(0).permutation(rows[is_outlier])
        rows = np.setdiff1d(rows, others[int(_OUTLIER_SHARE * (~is_outlier).sum()) :])
    return Case(table.name, table.codes()[rows], table.frame.take(rows), is_outlier[rows])


def large() -> Case:
    """Normal rows, of which one in a hundred is spread wider."""
    random = np.random.default_rng(0)
    X, is_outlier = random.normal(size=(1_000_000, 28)), random.random(1_000_000) < 0.01
    X[is_outlier] *= 1.3
    return Case(LARGE, X, None, is_outlier)


def cases(names: list[str]) -> Iterator[Case]:
    tables = load_tables([name for name in names if name != LARGE])
    yield from (with_outliers(table) for table in tables if not table.derived)
    if LARGE in names:
        yield large()


def measure(kind: type, X: Any, is_outlier: NDArray) -> tuple[float, float]:
    """The best time and the mean AUC over some seeds."""
    times, aucs = [], []
    for seed in range(_MOST_RUNS if len(X) < 200_000 else 3):
        start = perf_counter()
        scores = kind(n_jobs=THREADS, random_state=seed).fit(X).score_samples(X)
        times.append(perf_counter() - start)
        aucs.append(roc_auc_score(is_outlier, -scores))
    return min(times), fmean(aucs)


def main() -> None:
    parser, known = argparse.ArgumentParser(description=__doc__), [*table_names(), LARGE]
    parser.add_argument("--tables", nargs="+", metavar="NAME", choices=known, default=known)
    names = parser.parse_args().tables
    print_machine()
    print(
        "Seconds are for `fit` and `score_samples` of all rows, as an array, and the best of a\n"
        "few seeds. The AUC at finding the outliers is their mean. The last two columns are ours\n"
        "on the frame, with its categories and missing values.\n"
    )
    heading = ["table", "shape", "cobblers, s", "scikit-learn, s", "vs scikit-learn"]
    heading += ["cobblers AUC", "scikit-learn AUC", "frame, s", "frame AUC"]
    print_line(heading)
    print_line("---" for _ in heading)
    ratios, leads, frame_leads = {}, [], []
    for name, numbers, frame, is_outlier in cases(names):
        seconds, auc = measure(cobblers.IsolationForest, numbers, is_outlier)
        # Without this, scikit-learn scores on one thread whatever its `n_jobs`.
        with parallel_config("threading", n_jobs=THREADS):
            their_seconds, their_auc = measure(ensemble.IsolationForest, numbers, is_outlier)
        ratios[name] = their_seconds / seconds
        leads.append(auc - their_auc)
        cells = [name, "{:,} x {:,}".format(*numbers.shape), f"{seconds:.4f}"]
        cells += [f"{their_seconds:.4f}", f"{ratios[name]:.1f}x", f"{auc:.4f}", f"{their_auc:.4f}"]
        on_frame = () if frame is None else measure(cobblers.IsolationForest, frame, is_outlier)
        frame_leads += [figure - their_auc for figure in on_frame[1:]]
        print_line([*cells, *([f"{figure:.4f}" for figure in on_frame] or "--")])
    print()
    print_speedup(Speedup(("scikit-learn",), mean_target=10, each_target=10), ratios)
    for form, each in ("arrays", leads), ("frames", frame_leads):
        if each:
            print(
                f"- AUC on {form} minus scikit-learn's: "
                f"mean {fmean(each):+.4f}, lowest {min(each):+.4f}"
            )


if __name__ == "__main__":
    main()
