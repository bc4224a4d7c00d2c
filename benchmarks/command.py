"""`cobblers fit`: how good its choice is, and how long the whole command takes."""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
from sklearn import ensemble, tree
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import cobblers
from support.harness import print_line, print_machine
from support.tables import DATA, REGRESSION, Table, estimator, load_tables, table_names
from support.timing import THREADS

_NOT_OPEN = ("magic", "adult_one_hot", "mnist_binary")
_ROWS_FOR_ONE_SPLIT, _MOST_SPLITS = 15_000, 5


def peer_scores(table: Table, train: np.ndarray, test: np.ndarray) -> dict[str, float]:
    from lightgbm import LGBMClassifier, LGBMRegressor
    from xgboost import XGBClassifier, XGBRegressor

    amounts, options = table.task == REGRESSION, {"n_jobs": THREADS, "random_state": 0}
    peers = {
        "forest": (estimator(ensemble, "RandomForest", table, n_jobs=THREADS), table.codes()),
        "LightGBM": (
            (LGBMRegressor if amounts else LGBMClassifier)(verbose=-1, **options),
            table.frame,
        ),
        "XGBoost": (
            (XGBRegressor if amounts else XGBClassifier)(enable_categorical=True, **options),
            table.frame,
        ),
    }
    return {
        name: model.fit(X.take(train, axis=0), table.y[train]).score(
            X.take(test, axis=0), table.y[test]
        )
        for name, (model, X) in peers.items()
    }


def quality(names: list[str], first_seed: int) -> None:
    """The mean test accuracy or R2 of the chosen model, against each peer's mean."""
    print_line(["table", "splits", "chosen", "cobblers", "best peer", "its score", "lead", "s"])
    print_line(["---"] * 8)
    leads = []
    for table in load_tables(names):
        n_splits = int(np.clip(_ROWS_FOR_ONE_SPLIT // len(table.y), 1, _MOST_SPLITS))
        ours, peers, chosen, seconds = [], [], [], 0.0
        task = "regression" if table.task == REGRESSION else "classification"
        labelled = table.frame.copy().assign(target=table.y)
        for seed in range(first_seed, first_seed + n_splits):
            (train, test), start = table.split(seed), perf_counter()
            study = cobblers.fit_table(labelled.iloc[train], task=task, n_jobs=THREADS)
            seconds += (perf_counter() - start) / n_splits
            scores = study.model.evaluate(labelled.iloc[test]).scores
            ours.append(scores["r2" if table.task == REGRESSION else "accuracy"])
            peers.append(peer_scores(table, train, test))
            chosen.append(study.chosen)
        means = {name: np.mean([own[name] for own in peers]) for name in peers[0]}
        best, usual = max(means, key=means.get), max(chosen, key=chosen.count)
        leads.append(np.mean(ours) - means[best])
        figures = [f"{np.mean(ours):.4f}", best, f"{means[best]:.4f}", f"{leads[-1]:+.4f}"]
        print_line([table.name, str(n_splits), usual, *figures, f"{seconds:.1f}"])
    print(f"\nTies or beats the best peer on {sum(np.array(leads) > -1e-12)} of {len(leads)}.")


def run_command() -> tuple[float, dict]:
    """The seconds that the whole process takes on MAGIC, and its results."""
    command = [sys.executable, "-m", "cobblers", "fit", str(DATA / "raw" / "magic04.data")]
    with TemporaryDirectory() as folder:
        start = perf_counter()
        done = subprocess.run(
            [*command, "--json", "--jobs", str(THREADS)],
            cwd=Path(folder),
            capture_output=True,
            check=True,
        )
        return perf_counter() - start, json.loads(done.stdout)


def speed() -> None:
    """Against scikit-learn's comparison at the sizes that the command chose."""
    run_command()  # the first run may compile
    before, summary = run_command()
    sizes, [table] = summary["sizes"], load_tables(["magic"])
    rivals = {
        "tree": tree.DecisionTreeClassifier(min_samples_leaf=6),
        "linear": make_pipeline(StandardScaler(), LogisticRegression()),
        "bagging": ensemble.BaggingClassifier(n_estimators=sizes["bagging"]),
        "forest": ensemble.RandomForestClassifier(sizes["forest"]),
        "extra-trees": ensemble.ExtraTreesClassifier(sizes["extra-trees"]),
        "adaboost": ensemble.AdaBoostClassifier(n_estimators=sizes["adaboost"]),
        "logitboost": ensemble.HistGradientBoostingClassifier(
            max_iter=sizes["logitboost"], max_leaf_nodes=63, max_features=0.5, early_stopping=False
        ),
    }
    X, y, folds = table.codes(), table.y, StratifiedKFold(shuffle=True, random_state=0)
    scores, start = {}, perf_counter()
    for name, model in rivals.items():
        shares = cross_val_predict(model, X, y, cv=folds, n_jobs=THREADS, method="predict_proba")
        scores[name] = np.mean(shares.argmax(axis=1) == y)
    for name in summary["weights"] or [summary["chosen"]]:
        threads = {"n_jobs": THREADS} if name in ("bagging", "forest", "extra-trees") else {}
        rivals[name].set_params(**threads).fit(X, y)
    theirs = perf_counter() - start
    ours = (before + run_command()[0]) / 2  # the machine's speed drifts over those minutes
    print_line(["method", "size", "cobblers", "scikit-learn"])
    print_line(["---"] * 4)
    for row in summary["leaderboard"]:
        rival = f"{scores[row['name']]:.4f}" if row["name"] in scores else ""
        print_line([row["name"], str(sizes.get(row["name"], "")), f"{row['score']:.4f}", rival])
    print(f"\ncobblers {ours:.1f} s, scikit-learn {theirs:.1f} s: {theirs / ours:.1f}x")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=["quality", "speed"])
    parser.add_argument("--tables", nargs="+", metavar="NAME")
    parser.add_argument("--seed", type=int, default=0, help="of the first split")
    options = parser.parse_args()
    print_machine()
    if options.suite == "speed":
        speed()
    else:
        quality(options.tables or [n for n in table_names() if n not in _NOT_OPEN], options.seed)
