"""The size and loading time of a forest's model file, against scikit-learn's pickle."""

import argparse
import pickle
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory
from timeit import repeat

from sklearn import ensemble

import cobblers
from support.harness import print_line, print_machine
from support.tables import Table, estimator, load_tables, table_names
from support.timing import THREADS

N_TREES, MOST_ROWS = 100, 20_000
TARGETS = {"smaller": 8, "faster": 1}


def unpickle(path: Path) -> object:
    with path.open("rb") as stream:
        return pickle.load(stream)


def measure(table: Table, family: str, folder: Path) -> dict[str, float]:
    rows = table.split(0)[0][:MOST_ROWS]
    X, y = table.codes()[rows], table.y[rows]
    our_forest, their_forest = (
        estimator(library, family, table, n_estimators=N_TREES, n_jobs=THREADS).fit(X, y)
        for library in (cobblers, ensemble)
    )
    ours, theirs = folder / "forest.cobblers", folder / "forest.pickle"
    cobblers.save(our_forest, ours)
    theirs.write_bytes(pickle.dumps(their_forest, pickle.HIGHEST_PROTOCOL))
    our_size, their_size = ours.stat().st_size / 1e6, theirs.stat().st_size / 1e6
    our_time = 1000 * min(repeat(lambda: cobblers.load(ours), number=1, repeat=5))
    their_time = 1000 * min(repeat(lambda: unpickle(theirs), number=1, repeat=5))
    return {
        "ours, MB": our_size,
        "pickle, MB": their_size,
        "smaller": their_size / our_size,
        "ours, ms": our_time,
        "pickle, ms": their_time,
        "faster": their_time / our_time,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", metavar="NAME", choices=table_names())
    parser.add_argument("--family", default="RandomForest", choices=["RandomForest", "ExtraTrees"])
    options = parser.parse_args()
    print_machine()
    print(f"{N_TREES} full trees on at most {MOST_ROWS:,} rows. Times are the best of five.\n")
    results: dict[str, dict[str, float]] = {}
    with TemporaryDirectory() as folder:
        for table in load_tables(options.tables or table_names()):
            figures = results[table.name] = measure(table, options.family, Path(folder))
            if len(results) == 1:
                print_line(["table", *figures])
                print_line(["---"] * (len(figures) + 1))
            print_line([table.name, *(f"{figure:.2f}" for figure in figures.values())])
    print()
    for heading, target in TARGETS.items():
        ratios = {name: figures[heading] for name, figures in results.items()}
        worst = min(ratios, key=ratios.__getitem__)
        print(
            f"- Times {heading}: geometric mean {geometric_mean(ratios.values()):.1f}, lowest "
            f"{ratios[worst]:.1f} on {worst} "
            f"(target {target}: {'holds' if ratios[worst] >= target else 'MISSED'})"
        )


if __name__ == "__main__":
    main()
