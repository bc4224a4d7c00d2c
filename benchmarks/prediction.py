"""Prediction in batches and row by row, side by side with the fastest engines."""

import argparse
from collections.abc import Callable
from copy import copy
from functools import cached_property, partial
from time import perf_counter
from typing import Any

import numpy as np
import onnxruntime
import pandas as pd
import skl2onnx
from sklearn import ensemble
from sklearnex import ensemble as intel
from threadpoolctl import threadpool_limits

import cobblers
from forests import INTEL, N_TREES, OURS, SKLEARN, YDF, YdfForest
from harness import Speedup, print_line, print_machine, print_speedup
from tables import REGRESSION, Table, estimator, load_tables, table_names
from timing import THREADS

ONNX = "ONNX Runtime"
N_STUMPS = 500

# Most of a run goes to skl2onnx, node by node, and full regression trees have the most nodes.
_MOST_ROWS, _MOST_REGRESSION_ROWS = 6_000, 2_500
_MOST_CELLS_FOR_STUMPS = 20_000
_SECONDS_PER_SIDE = 0.15
_LEAST_REPEATS = 2

Calls = dict[str, Callable[[], Any]]  # by the name of the side


class Contest:
    """One table's fitted models, and the calls to time."""

    def __init__(self, table: Table, most_rows: int | None) -> None:
        self.table, self.regress, X = table, table.task == REGRESSION, table.codes()
        train, test = table.split(0)
        default_rows = _MOST_REGRESSION_ROWS if self.regress else _MOST_ROWS
        self.tree_rows = train[: most_rows or default_rows]
        self.stump_rows = train[: most_rows or max(_MOST_CELLS_FOR_STUMPS // X.shape[1], 200)]
        self._X, self.held_out = X, np.ascontiguousarray(X[test])
        self._training = X[self.tree_rows], table.y[self.tree_rows]

    def batch_of_trees(self) -> Calls:
        X, narrow = self.held_out, self.held_out.astype(np.float32)
        ydf_model = YdfForest(self.regress).fit(*self._training).model_
        columns = {f"x{j}": column for j, column in enumerate(narrow.T.copy())}
        return {
            OURS: partial(cobblers.from_sklearn(self._forest).predict, X),
            INTEL: partial(self._fit_forest(intel).predict, narrow),
            YDF: partial(ydf_model.predict, columns, num_threads=THREADS),
            ONNX: partial(self._session(THREADS).run, None, {"X": narrow}),
        }

    def batch_of_stumps(self) -> Calls:
        if self.regress:
            return {}
        model = estimator(ensemble, "AdaBoost", self.table, n_estimators=N_STUMPS)
        model.fit(self._X[self.stump_rows], self.table.y[self.stump_rows])
        if len(model) < N_STUMPS:
            return {}
        ours = cobblers.from_sklearn(model).set_params(n_jobs=THREADS)
        return {
            OURS: partial(ours.predict, self.held_out),
            SKLEARN: partial(model.predict, self.held_out),
        }

    def row_as_array(self) -> Calls:
        row = self.held_out[:1]
        return {
            OURS: partial(cobblers.from_sklearn(self._forest).predict, row),
            ONNX: partial(self._session(1).run, None, {"X": row.astype(np.float32)}),
        }

    def row_as_frame(self) -> Calls:
        row, forest = pd.DataFrame(self.held_out[:1]).add_prefix("x"), copy(self._forest)
        # As if fitted on a frame. Threads only slow scikit-learn down on one row.
        forest.feature_names_in_, forest.n_jobs = row.columns.to_numpy(object), None
        return {
            OURS: partial(cobblers.from_sklearn(forest).predict, row),
            SKLEARN: partial(forest.predict, row),
        }

    def describe(self, suite: str) -> list[str]:
        n_fitted = len(self.stump_rows if suite == "stumps" else self.tree_rows)
        return [self.table.name, f"{n_fitted:,}", "{:,} x {:,}".format(*self.held_out.shape)]

    def _fit_forest(self, library: Any) -> Any:
        model = estimator(library, "RandomForest", self.table, n_estimators=N_TREES, n_jobs=THREADS)
        return model.fit(*self._training)

    @cached_property
    def _forest(self) -> Any:
        return self._fit_forest(ensemble)

    @cached_property
    def _graph(self) -> bytes:
        example, options = self.held_out[:1].astype(np.float32), {"zipmap": False}
        graph = skl2onnx.to_onnx(self._forest, example, options=None if self.regress else options)
        return graph.SerializeToString()

    def _session(self, n_threads: int) -> onnxruntime.InferenceSession:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = n_threads
        # Threads that spin between calls would take a core from the side that is timed next.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        return onnxruntime.InferenceSession(self._graph, options)


SUITES: dict[str, tuple[str, Callable[[Contest], Calls], Speedup]] = {
    "trees": (
        f"A batch, {N_TREES} full trees",
        Contest.batch_of_trees,
        Speedup((INTEL, YDF, ONNX), mean_target=3, each_target=1.5),
    ),
    "stumps": (f"A batch, {N_STUMPS} stumps", Contest.batch_of_stumps, Speedup((SKLEARN,), 100)),
    "array": ("One row as an array", Contest.row_as_array, Speedup((ONNX,), 1.5)),
    "frame": ("One row as a pandas frame", Contest.row_as_frame, Speedup((SKLEARN,), 20)),
}


def median_seconds(call: Callable[[], Any]) -> float:
    call()  # compiles, and builds any cached layout
    times: list[float] = []
    deadline = perf_counter() + _SECONDS_PER_SIDE
    while len(times) < _LEAST_REPEATS or perf_counter() < deadline:
        start = perf_counter()
        call()
        times.append(perf_counter() - start)
    return float(np.median(times))


def print_suite(name: str, results: list[tuple[list[str], dict[str, float]]]) -> None:
    title, _, speedup = SUITES[name]
    print(f"\n## {title}\n")
    if not results:
        print("None of the chosen tables fits.")
        return
    headings = ["table", "fitted on", "held out", *(f"{side}, us" for side in results[0][1])]
    print_line([*headings, f"vs {speedup.name}"])
    print_line(["---"] * (len(headings) + 1))
    ratios = {}
    for (table, *sizes), seconds in results:
        ratios[table] = min(seconds[rival] for rival in speedup.rivals) / seconds[OURS]
        times = [f"{value * 1e6:,.1f}" for value in seconds.values()]
        print_line([table, *sizes, *times, f"{ratios[table]:.1f}x"])
    print()
    print_speedup(speedup, ratios)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"any of {', '.join(SUITES)} (default: all)")
    parser.add_argument("--tables", nargs="+", choices=table_names(), metavar="NAME")
    parser.add_argument("--rows", type=int, help="fit every model on up to this many rows")
    options = parser.parse_args()
    if unknown := [name for name in options.suites if name not in SUITES]:
        parser.error(f"unknown {', '.join(unknown)}: choose from {', '.join(SUITES)}")

    print_machine()
    print(
        f"Fitting the peers is slow, so models see at most {options.rows or _MOST_ROWS:,} rows\n"
        "('fitted on'). Times are medians for `predict` on the held-out rows, or on the first.\n"
        f"{OURS} and {ONNX} {onnxruntime.__version__} run scikit-learn's trees, converted; "
        f"{INTEL} and {YDF}\ngrow their own. Those three get float32. One row gets one thread."
    )
    results: dict[str, list[Any]] = {name: [] for name in options.suites or SUITES}
    with threadpool_limits(THREADS):
        for table in load_tables(options.tables or table_names()):
            if table.derived and not options.tables:
                continue
            contest = Contest(table, options.rows)
            for name, own in results.items():
                if calls := SUITES[name][1](contest):
                    seconds = {side: median_seconds(call) for side, call in calls.items()}
                    own.append((contest.describe(name), seconds))
    for name, own in results.items():
        print_suite(name, own)


if __name__ == "__main__":
    main()
