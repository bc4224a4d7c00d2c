"""A wheel's kernels against freshly compiled ones, and a first `cobblers fit` against later ones.

Run it with the Python of a new environment in which the wheel is installed.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
import polars as pl
from llvmlite import binding as llvm

from cobblers.kernels.jit.targets import usable_levels

ROUNDS = 4

_JOBS = """
import json
from timeit import repeat
import numpy as np
import cobblers

random = np.random.default_rng(0)
X = random.normal(size=(20_000, 20))
y = X[:, 0] * X[:, 1] + X[:, 2] + random.normal(size=len(X)) / 2
forest = cobblers.RandomForestClassifier(20, random_state=0)
jobs = {
    "forest": lambda: forest.fit(X, y > 0),
    "its predict": lambda: forest.predict_proba(X),
    "extra trees": lambda: cobblers.ExtraTreesRegressor(3, random_state=0).fit(X, y),
    "AdaBoost": lambda: cobblers.AdaBoostClassifier(n_estimators=500).fit(X, y > 0),
    "LogitBoost": lambda: cobblers.LogitBoostClassifier(n_estimators=30).fit(X, y > 0),
}
print(json.dumps({name: min(repeat(job, number=1, repeat=4)) for name, job in jobs.items()}))
"""


def run(*arguments: str, folder: str, **variables: str) -> tuple[float, str]:
    start = perf_counter()
    done = subprocess.run(
        [sys.executable, *arguments],
        cwd=folder,
        env=os.environ | {"NUMBA_CACHE_DIR": folder} | variables,
        capture_output=True,
        text=True,
        check=True,
    )
    return perf_counter() - start, done.stdout


def first_and_later_fits(folder: str) -> list[float]:
    random = np.random.default_rng(0)
    table = pl.DataFrame(random.normal(size=(900, 6))).with_columns(
        kind=random.choice(list("abc"), 900), y=pl.col("column_0") > random.normal(size=900)
    )
    table.write_csv(Path(folder, "table.csv"))
    return [run("-m", "cobblers", "fit", "table.csv", folder=folder)[0] for _ in range(ROUNDS)]


def main() -> None:
    with TemporaryDirectory() as folder:
        first, *later = first_and_later_fits(folder)
        print(
            f"`cobblers fit`, 900 rows: {first:.2f} s the first time, then {np.median(later):.2f}."
        )
        # A name that is no level of the wheel makes it compile.
        targets = {"fresh": llvm.get_host_cpu_name()} | {level: level for level in usable_levels()}
        times: dict[str, list[dict[str, float]]] = {name: [] for name in targets}
        for _ in range(ROUNDS):
            for name, cpu in targets.items():
                times[name].append(
                    json.loads(run("-c", _JOBS, folder=folder, NUMBA_CPU_NAME=cpu)[1])
                )
    jobs = list(times["fresh"][0])
    print(f"\n| Best time, ms | {' | '.join(jobs)} |\n" + "| --- " * (len(jobs) + 1) + "|")
    for name, rounds in times.items():
        best = (f"{1000 * min(found[job] for found in rounds):.1f}" for job in jobs)
        print(f"| {name} | {' | '.join(best)} |")


if __name__ == "__main__":
    main()
