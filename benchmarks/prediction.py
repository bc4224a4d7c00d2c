"""Prediction in batches and row by row, side by side with the fastest engines."""

import argparse
import pickle
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from functools import cached_property, partial
from pathlib import Path
from time import perf_counter
from typing import Any

import lightgbm
import numpy as np
import onnxruntime
import pandas as pd
import xgboost
import ydf
from onnx import AttributeProto, TensorProto, ValueInfoProto, helper
from sklearn import ensemble
from threadpoolctl import threadpool_limits

import cobblers
from cobblers.storage.onnx.trees import leaf_finder
from cobblers.trees.fitted import contents
from cobblers.trees.tree_sum import TreeSum
from support.harness import Speedup, print_line, print_machine, print_speedup
from support.synthetic import LARGE, large_table
from support.tables import (
    MANY_CLASSES,
    REGRESSION,
    TWO_CLASSES,
    Table,
    estimator,
    load_tables,
    table_names,
)
from support.timing import THREADS

OURS, SKLEARN, INTEL, YDF, ONNX = "cobblers", "scikit-learn", "intelex", "YDF", "ONNX Runtime"
LIGHTGBM, XGBOOST, HIST = "LightGBM", "XGBoost", "HistGradientBoosting"
N_TREES, N_STUMPS = 100, 500

# Most of a run goes to fitting the peers, and full regression trees are the slowest.
_MOST_ROWS, _MOST_REGRESSION_ROWS = 6_000, 2_500
_MOST_CELLS_FOR_STUMPS = 20_000
_MOST_CELLS_FOR_BOOSTERS, _FEWEST_ROWS_FOR_BOOSTERS = 60_000, 400
_MOST_PEER_WALKS = 10**7  # rows times trees; beyond them, a peer's time is scaled up
_SECONDS_PER_SIDE = 0.15
_LEAST_REPEATS = 2
_ML = "ai.onnx.ml"
_LIST_TYPES = {"i": AttributeProto.INTS, "f": AttributeProto.FLOATS, "O": AttributeProto.STRINGS}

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
        # Imported here, so that the other suites run without Intel's extension.
        from sklearnex import ensemble as intel

        from forests import YdfForest

        X, narrow = self.held_out, self.held_out.astype(np.float32)
        ydf_model = YdfForest(self.regress).fit(*self._training).model_
        columns = {f"x{j}": column for j, column in enumerate(narrow.T.copy())}
        return {
            OURS: partial(self._ours.predict, X),
            INTEL: partial(self._fit_forest(intel).predict, narrow),
            YDF: partial(ydf_model.predict, columns, num_threads=THREADS),
            ONNX: partial(onnx_session(self._graph, THREADS).run, None, {"X": narrow}),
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
            OURS: partial(self._ours.predict, row),
            ONNX: partial(onnx_session(self._graph, 1).run, None, {"X": row.astype(np.float32)}),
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
    def _ours(self) -> Any:
        return cobblers.from_sklearn(self._forest)

    @cached_property
    def _graph(self) -> bytes:
        return onnx_graph(
            contents(self._ours).model.tree_sum(), "Identity" if self.regress else None
        )


def onnx_graph(summed: TreeSum, link: str | None) -> bytes:
    """Our trees as one float32 operator, which is quicker than the exact graph of `to_onnx`.

    With no `link`, it is the classifier that skl2onnx would write, less the weights of zero.
    """
    attributes = leaf_finder(summed.trees)
    trees, nodes, _, rows = (
        attributes.pop(f"target_{name}")
        for name in ("treeids", "nodeids", "ids", "weights_as_tensor")
    )
    values = summed.values[summed.trees.starts["value"][trees] + rows.astype(np.intp)]
    if link is None and values.shape[1] == 2:
        values = values[:, 1:]
    leaves, ids = np.nonzero((values != 0) | (values.shape[1] == 1))
    by_leaf = {
        "treeids": trees[leaves],
        "nodeids": nodes[leaves],
        "ids": summed.columns[trees[leaves]] + ids,
        "weights": values[leaves, ids] / summed.divisor,
    }
    attributes["nodes_values"] = attributes.pop("nodes_values_as_tensor")
    attributes |= {f"{'target' if link else 'class'}_{k}": v for k, v in by_leaf.items()}
    if link:
        attributes |= {"n_targets": len(summed.baseline), "base_values": summed.baseline}
        trees_node = helper.make_node("TreeEnsembleRegressor", ["X"], ["sums"], domain=_ML)
        rest = [helper.make_node(link, ["sums"], ["y"])]
    else:
        del attributes["n_targets"]
        attributes["classlabels_int64s"] = np.arange(len(summed.baseline))
        trees_node = helper.make_node("TreeEnsembleClassifier", ["X"], ["y", "shares"], domain=_ML)
        rest = []
    for name, value in attributes.items():
        # The type spares a check of every item.
        kind = None if np.isscalar(value) else _LIST_TYPES[value.dtype.kind]
        listed = np.asarray(value).tolist()
        trees_node.attribute.append(helper.make_attribute(name, listed, attr_type=kind))
    X = helper.make_tensor_value_info("X", TensorProto.FLOAT, [None] * 2)
    graph = helper.make_graph([trees_node, *rest], "trees", [X], [ValueInfoProto(name="y")])
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid(_ML, 3)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString()


def onnx_session(graph: bytes, n_threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = n_threads
    # Threads that spin between calls would take a core from the side that is timed next.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(graph, options)


class BoosterContest:
    """Each library's own boosted model of one table. With no `depth`, trees have 31 leaves."""

    def __init__(self, table: Table, n_trees: int, depth: int | None, options: Any) -> None:
        self._table, self._depth, self._folder = table, depth, options.keep
        self._n_columns = int(table.y.max()) + 1 if table.task == MANY_CLASSES else 1
        self._rounds = n_trees // self._n_columns if depth else n_trees
        train, test = table.split(0)
        most_rows = max(_MOST_CELLS_FOR_BOOSTERS // table.frame.shape[1], _FEWEST_ROWS_FOR_BOOSTERS)
        train = train[: options.rows or (10_000 if table.name == LARGE else most_rows)]
        # HistGradientBoosting fails on a column that has no values.
        frame = table.frame.loc[:, table.frame.take(train).notna().any()]
        self._has_levels = any(dtype == "category" for dtype in frame.dtypes)
        X = frame if self._has_levels else np.array(frame, np.float32, order="C")
        self._X, self._y = X.take(train, axis=0), table.y[train]
        self._held_out = X if table.name == LARGE else X.take(test, axis=0)

    def describe(self) -> list[str]:
        return [self._table.name, f"{len(self._y):,}", "{:,} x {:,}".format(*self._held_out.shape)]

    def seconds(self) -> dict[str, float]:
        X, ours = self._held_out, self._fit(OURS)
        some = X[: _MOST_PEER_WALKS // (self._rounds * self._n_columns)]
        method = "predict" if self._table.task == REGRESSION else "predict_proba"
        # Tables this small gain little from threads, so two peers are fitted at a time.
        with ThreadPoolExecutor(1) as pool, threadpool_limits(1):
            slowest = pool.submit(self._kept, YDF)
            peers = {side: self._kept(side) for side in (LIGHTGBM, XGBOOST, HIST)}
        for side in LIGHTGBM, XGBOOST:
            peers[side].set_params(n_jobs=THREADS)
        calls = {side: partial(getattr(peer, method), some) for side, peer in peers.items()}
        calls[YDF] = partial(slowest.result().predict, self._for_ydf(some), num_threads=THREADS)
        calls[ONNX] = self._onnx_call(ours, some)
        return {OURS: median_seconds(partial(getattr(ours, method), X))} | {
            side: median_seconds(call) * len(X) / len(some) for side, call in calls.items()
        }

    def _kept(self, side: str) -> Any:
        if not self._folder:
            return self._fit(side)
        name = f"{self._table.name}-{len(self._y)}-{self._rounds}-{self._depth}-{side}.pickle"
        if not (path := self._folder / name).exists():
            self._folder.mkdir(parents=True, exist_ok=True)
            path.write_bytes(pickle.dumps(self._fit(side)))
        return pickle.loads(path.read_bytes())

    def _fit(self, side: str) -> Any:
        table, depth, rounds = self._table, self._depth, self._rounds
        leaves, regress = 2**depth if depth else 31, table.task == REGRESSION
        if side == YDF:
            learner = ydf.GradientBoostedTreesLearner(
                label="y",
                task=ydf.Task.REGRESSION if regress else ydf.Task.CLASSIFICATION,
                num_trees=rounds,
                max_depth=depth + 1 if depth else -1,  # it counts the root
                early_stopping="NONE",
                validation_ratio=0.0,
                num_threads=1,
                **({} if depth else {"growing_strategy": "BEST_FIRST_GLOBAL", "max_num_nodes": 31}),
            )
            return learner.train(self._for_ydf(self._X) | {"y": self._y}, verbose=0)
        common = {"n_estimators": rounds, "learning_rate": 0.1, "n_jobs": 1}
        shape = {"max_depth": depth, "max_leaf_nodes": leaves, "early_stopping": False}
        if side == OURS:
            model = estimator(cobblers, HIST, table, max_iter=rounds, n_jobs=THREADS, **shape)
        elif side == LIGHTGBM:
            shape = {"max_depth": depth or -1, "num_leaves": leaves}
            model = estimator(lightgbm, "LGBM", table, verbose=-1, **shape, **common)
        elif side == XGBOOST:
            shape = {"max_depth": depth or 0, "max_leaves": leaves, "enable_categorical": True}
            policy = "depthwise" if depth else "lossguide"
            model = estimator(xgboost, "XGB", table, grow_policy=policy, **shape, **common)
        else:
            model = estimator(ensemble, HIST, table, max_iter=rounds, **shape)
        return model.fit(self._X, self._y)

    def _for_ydf(self, X: Any) -> dict[str, Any]:
        """An array for each column, which it takes far more quickly than a frame."""
        frame = X if self._has_levels else pd.DataFrame(X).add_prefix("x")
        return {
            name: np.array(column.astype(object).fillna(""), "S")
            if column.dtype == "category"
            else np.array(column, np.float32)
            for name, column in frame.items()
        }

    def _onnx_call(self, ours: Any, X: Any) -> Callable[[], Any]:
        summed = contents(ours).model.tree_sum()
        link = {REGRESSION: "Identity", TWO_CLASSES: "Sigmoid", MANY_CLASSES: "Softmax"}
        run = onnx_session(onnx_graph(summed, link[self._table.task]), THREADS).run
        if not self._has_levels:
            return partial(run, None, {"X": X})
        # It takes no frame, so ours is the encoding that comes first.
        return lambda: run(None, {"X": summed.schema.encode(X).astype(np.float32, order="C")})


SUITES: dict[str, tuple[str, Callable[[Contest], Calls], Speedup]] = {
    "trees": (
        f"A batch, {N_TREES} full trees",
        Contest.batch_of_trees,
        Speedup((INTEL, YDF, ONNX), mean_target=3, each_target=2),
    ),
    "stumps": (f"A batch, {N_STUMPS} stumps", Contest.batch_of_stumps, Speedup((SKLEARN,), 100)),
    "array": ("One row as an array", Contest.row_as_array, Speedup((ONNX,), 1.5)),
    "frame": ("One row as a pandas frame", Contest.row_as_frame, Speedup((SKLEARN,), 20)),
}
BOOSTERS: dict[str, tuple[str, int, int | None]] = {
    "leaves": ("A batch, 100 rounds of 31 leaves", 100, None),
    "deep": ("A batch, 1,000 boosted trees of depth 6", 1000, 6),
}
BOOSTER_SPEEDUP = Speedup((LIGHTGBM, XGBOOST, HIST, YDF, ONNX), mean_target=3)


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
    title, *_, speedup = SUITES[name] if name in SUITES else (*BOOSTERS[name], BOOSTER_SPEEDUP)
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
    parser, suites = argparse.ArgumentParser(description=__doc__), [*SUITES, *BOOSTERS]
    parser.add_argument("suites", nargs="*", help=f"any of {', '.join(suites)} (default: all)")
    parser.add_argument(
        "--tables",
        nargs="+",
        choices=[*table_names(), LARGE],
        metavar="NAME",
        help=f"default: all but {LARGE}, which is synthetic and slow",
    )
    parser.add_argument("--rows", type=int, help="fit every model on up to this many rows")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the peers' boosted models")
    options = parser.parse_args()
    if unknown := [name for name in options.suites if name not in suites]:
        parser.error(f"unknown {', '.join(unknown)}: choose from {', '.join(suites)}")

    print_machine()
    print(
        "Fitting the peers is slow, so models see only some rows ('fitted on'). Times are medians\n"
        "for the held-out rows, or for the first. One row gets one thread.\n"
        f"Forests: `predict`. {OURS} and {ONNX} {onnxruntime.__version__} run scikit-learn's trees,"
        f" converted;\n{INTEL} and {YDF} grow their own. Those three get float32.\n"
        f"Boosters: `predict_proba`, or `predict` for a number. {ONNX} runs our trees, and the\n"
        "others their own. All get a float32 array, or a pandas frame if there are categories;\n"
        f"{YDF} gets arrays by column. A peer is timed on up to {_MOST_PEER_WALKS:,} rows times "
        "trees,\nand scaled up, so the ratios on large tables rest on scaled times."
    )
    results: dict[str, list[Any]] = {name: [] for name in options.suites or suites}
    with threadpool_limits(THREADS):
        for table_name in options.tables or table_names():
            table = large_table() if table_name == LARGE else next(load_tables([table_name]))
            if table.derived and not options.tables:
                continue
            contest = None
            for name, own in results.items():
                if name in BOOSTERS:
                    boosters = BoosterContest(table, *BOOSTERS[name][1:], options)
                    own.append((boosters.describe(), boosters.seconds()))
                elif table_name != LARGE:
                    contest = contest or Contest(table, options.rows)
                    if calls := SUITES[name][1](contest):
                        seconds = {side: median_seconds(call) for side, call in calls.items()}
                        own.append((contest.describe(name), seconds))
    for name, own in results.items():
        print_suite(name, own)


if __name__ == "__main__":
    main()
