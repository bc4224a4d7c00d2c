"""A forest's accuracy, its peak memory, and how its time and memory grow with the rows."""

import argparse
import re
from concurrent.futures import ProcessPoolExecutor
from ctypes import CDLL
from multiprocessing import get_context
from pathlib import Path
from statistics import fmean, geometric_mean, stdev
from typing import Any

import numpy as np
import pandas as pd
from sklearn import ensemble
from sklearn.base import clone

import cobblers
from support.harness import print_conditions, print_line
from support.ratios import clock_for
from support.tables import Table, estimator, load_tables, table_names
from support.timing import THREADS

MOST_ROWS = 20_000  # for accuracy, so that scikit-learn can be run for several seeds


def _kilobytes(field: str) -> int:
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1])


def _fit(model: Any, X: Any, y: Any) -> tuple[float, float]:
    """Seconds, and megabytes at the peak above what was resident before. Needs Linux."""
    clone(model).fit(X[:600], y[:600])  # loads the compiled code
    CDLL("libc.so.6").malloc_trim(0)  # or the fit could reuse freed memory unseen
    Path("/proc/self/clear_refs").write_text("5")
    clock = clock_for(model.n_jobs)
    before, start = _kilobytes("VmRSS"), clock()
    model.fit(X, y)
    return clock() - start, (_kilobytes("VmHWM") - before) / 1000


def fit_afresh(model: Any, X: Any, y: Any) -> tuple[float, float]:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_fit, model, X, y).result()


def _forests(table: Table, **parameters: Any) -> list[Any]:
    return [
        estimator(library, "RandomForest", table, n_jobs=THREADS).set_params(**parameters)
        for library in (cobblers, ensemble)
    ]


def _heading(*cells: str) -> None:
    print()
    print_line(cells)
    print_line("---" for _ in cells)


def memory(tables: list[Table]) -> None:
    _heading("table", "cobblers, MB", "scikit-learn, MB", "share")
    shares = []
    for table in tables:
        train = table.split(0)[0]
        X, y = table.codes()[train], table.y[train]
        ours, theirs = (fit_afresh(model, X, y)[1] for model in _forests(table))
        shares.append(ours / theirs)
        print_line([table.name, f"{ours:.1f}", f"{theirs:.1f}", f"{shares[-1]:.2f}"])
    print(f"\nGeometric mean {geometric_mean(shares):.2f} (target 0.33).")


def scaling(_: list[Table]) -> None:
    _heading("rows", "seconds", "MB")
    random, results = np.random.default_rng(0), []
    for n_rows in (100_000, 1_000_000):
        X = random.normal(size=(n_rows, 28))
        signal = X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + X[:, 3:8].sum(axis=1) / 2
        model = cobblers.RandomForestClassifier(n_jobs=THREADS, random_state=0)
        results.append(fit_afresh(model, X, signal + random.normal(size=n_rows) > 0))
        print_line([f"{n_rows:,}", *(f"{figure:.1f}" for figure in results[-1])])
    time, size = np.divide(results[1], results[0])
    print(f"\nTime grows {time:.1f}-fold (target 14), and memory {size:.1f}-fold (target 11).")


def accuracy(tables: list[Table]) -> None:
    _heading(
        "table",
        "seeds",
        "scikit-learn",
        "ours minus it",
        "stderr",
        "ours minus ours on one-hot",
        "on codes",
    )
    means = []
    for table in tables:
        codes, rows = table.codes(), []
        has_levels = (table.frame.dtypes == "category").any()
        inputs = [table.frame, *([pd.get_dummies(table.frame), codes] * int(has_levels))]
        for seed in range(3 if len(table.y) > 8000 else 6 if len(table.y) > 2000 else 20):
            (train, test), (ours, theirs) = table.split(seed), _forests(table, random_state=seed)
            train = train[:MOST_ROWS]
            rows.append(
                [
                    model.fit(X.take(train, axis=0), table.y[train]).score(
                        X.take(test, axis=0), table.y[test]
                    )
                    for model, X in [(theirs, codes), *((ours, own) for own in inputs)]
                ]
            )
        theirs, ours, *others = np.transpose(rows)
        means.append(fmean(ours - theirs))
        leads = [f"{fmean(ours - other):+.4f}" for other in others] or ["-", "-"]
        error = stdev(ours - theirs) / len(rows) ** 0.5
        print_line(
            [
                table.name,
                str(len(rows)),
                f"{theirs.mean():.4f}",
                f"{means[-1]:+.4f}",
                f"{error:.4f}",
                *leads,
            ]
        )
    print(f"\nMean {fmean(means):+.4f} (target -0.001), fitted on at most {MOST_ROWS:,} rows.")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (accuracy, memory, scaling)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--tables", nargs="+", metavar="NAME", default=table_names())
    options = parser.parse_args()
    print_conditions()
    parts[options.part]([table for table in load_tables(options.tables) if not table.derived])
