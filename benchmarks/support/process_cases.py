"""What needs a process of its own: start-up, the command, and growth with the table's size."""

import os
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

from forest_growth import fit_afresh
from support.estimator_cases import PANDAS
from support.pairs import PAIRS
from support.ratios import Case, Outcome, best_seconds
from support.synthetic import Sample, Shape, sample

PREDICT_SPEED_UP = 1.5  # at least, on a small file
TIME_GROWTH, MEMORY_GROWTH = 13, 11  # at most, for ten times the size; sorting needs over ten

_GROWN_MEMBERS = 30
_SMALL_TABLE = replace(PANDAS, rows=1_000)

_SCRIPT = """
import numpy as np
from {library} import RandomForestClassifier
X = np.random.default_rng(0).normal(size=(500, 10))
RandomForestClassifier(random_state=0).fit(X, X[:, 0] > X[:, 1]).predict(X)
"""
_THEIR_FIT = """
import pickle, pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder
X = pd.read_csv("table.csv")
y = X.pop("y")
encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
text = make_column_selector(dtype_exclude="number")
columns = make_column_transformer((encoder, text), remainder="passthrough")
model = make_pipeline(columns, RandomForestClassifier(oob_score=True, n_jobs={threads}))
with open("model.pickle", "wb") as stream:
    pickle.dump(model.fit(X, y), stream)
"""
_THEIR_PREDICT = """
import pickle, pandas as pd
with open("model.pickle", "rb") as stream:
    model = pickle.load(stream)
shares = model.predict_proba(pd.read_csv("table.csv").drop(columns="y"))
pd.DataFrame(shares).assign(y=model.classes_[shares.argmax(axis=1)]).to_csv("theirs.csv")
"""


def _children_time() -> float:
    return os.times().children_user + os.times().children_system


def _seconds(
    *arguments: str, threads: int, repeats: int, folder: str | None = None, **variables: str
) -> float:
    clock, times = _children_time if threads == 1 else perf_counter, []
    for _ in range(repeats):
        start = clock()
        subprocess.run(
            [sys.executable, *arguments],
            cwd=folder,
            env=os.environ | variables,
            capture_output=True,
            check=True,
        )
        times.append(clock() - start)
    return min(times)


def _start_up(is_cold: bool, threads: int) -> Outcome:
    ours, theirs = (_SCRIPT.format(library=name) for name in ("cobblers", "sklearn.ensemble"))
    timed = partial(_seconds, "-c", threads=threads)
    with TemporaryDirectory() as folder:
        caches = [{"NUMBA_CACHE_DIR": f"{folder}/{n}"} if is_cold else {} for n in range(3)]
        seconds = min(timed(ours, repeats=1, **cache) for cache in caches)
    return Outcome(seconds, timed(theirs, repeats=3))


@cache
def _commands(threads: int) -> dict[str, Outcome]:
    data = sample(PANDAS)
    fit = f"fit table.csv --method forest --set n_estimators=100 --jobs {threads} -o model.cobblers"
    jobs = {
        "fit": (fit, _THEIR_FIT.format(threads=threads)),
        "predict": ("predict model.cobblers table.csv -o ours.csv", _THEIR_PREDICT),
    }
    with TemporaryDirectory() as folder:
        data.X.assign(y=data.y).to_csv(Path(folder, "table.csv"), index=False)
        timed = partial(_seconds, threads=threads, repeats=2, folder=folder)
        return {
            name: Outcome(timed("-m", "cobblers", *ours.split()), timed("-c", theirs))
            for name, (ours, theirs) in jobs.items()
        }


def _command(name: str, threads: int) -> Outcome:
    return _commands(threads)[name]


def _small_prediction(method: str, threads: int) -> Outcome:
    """Nearly all of this is start-up."""
    data = sample(_SMALL_TABLE)
    with TemporaryDirectory() as folder:
        data.X.assign(y=data.y).to_csv(Path(folder, "table.csv"), index=False)
        timed = partial(_seconds, threads=threads, folder=folder)
        fit = f"-m cobblers fit table.csv --method {method} -o model.cobblers"
        timed(*fit.split(), repeats=1)
        timed("-c", _THEIR_FIT.format(threads=threads), repeats=1)
        predict = f"-m cobblers predict model.cobblers table.csv --jobs {threads} -o ours.csv"
        return Outcome(timed(*predict.split(), repeats=4), timed("-c", _THEIR_PREDICT, repeats=4))


def _seconds_to_fit(model: Any, data: Sample, threads: int) -> float:
    """Not a first fit alone: a virtual machine can take as long again to supply new memory."""
    fit = partial(model.fit, data.X, data.y)
    return min(best_seconds(fit, threads) for _ in range(2))


def _grown(what: str, name: str, small: Shape, large: Shape, threads: int) -> Outcome:
    model = PAIRS[name].ours(small, _GROWN_MEMBERS).set_params(n_jobs=threads, random_state=0)
    tables = map(sample, (small, large))
    if what == "time":
        before, after = (_seconds_to_fit(model, data, threads) for data in tables)
        return Outcome(after, 10 * before)
    before, after = (fit_afresh(model, data.X, data.y)[1] for data in tables)
    return Outcome(after, 10 * before, "MB")


def cases() -> Iterator[Case]:
    for job, is_cold in ("first run", True), ("later run", False):
        run = partial(_start_up, is_cold)
        yield Case(f"start-up, {job}", "forest (100)", str(Shape(500, 10)), run)
    for name in "fit", "predict":
        data = str(replace(PANDAS, form="CSV"))
        yield Case(f"command {name}", "forest (100)", data, partial(_command, name), 1, "a script")
    for method in "combination", "forest":
        data, run = str(replace(_SMALL_TABLE, form="CSV")), partial(_small_prediction, method)
        yield Case("command predict", method, data, run, PREDICT_SPEED_UP, "a script")
    if sys.platform != "linux":  # the peak of memory comes from /proc
        return
    rows, columns = (Shape(50_000), Shape(500_000)), (Shape(columns=100), Shape(columns=1_000))
    for name, (small, large) in product(("forest", "AdaBoost", "Logit/L2Boost"), (rows, columns)):
        for what, most in ("time", TIME_GROWTH), ("memory", MEMORY_GROWTH):
            yield Case(
                f"growth of {what}",
                f"{name} ({_GROWN_MEMBERS})",
                str(large),
                partial(_grown, what, name, small, large),
                10 / most,
                f"ten times ours on {small.rows:,} x {small.columns}",
            )
