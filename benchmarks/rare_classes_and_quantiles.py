"""Balanced sampling beside imbalanced-learn, and forests' quantiles beside quantile-forest."""

import argparse
from collections import defaultdict
from collections.abc import Callable, Iterator
from statistics import fmean, geometric_mean
from time import process_time
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

import cobblers
from support.harness import print_line, print_machine
from support.tables import DATA, REGRESSION, Table, has_csv, present

QUANTILES = [0.05, 0.25, 0.5, 0.75, 0.95]
_MOST_REGRESSION_ROWS = 6000
_SPLITS = 3

Case = tuple[str, NDArray, NDArray]


def read(*places: str) -> Iterator[Case]:
    for place in present(places, has_csv):
        name, frame = place.split("/")[1], pd.read_csv(DATA / f"{place}.csv.gz")
        y = frame.pop("target").to_numpy()
        frame = frame.astype(dict.fromkeys(frame.select_dtypes(exclude="number"), "category"))
        yield name, Table(name, REGRESSION, frame, y).codes(), y


def rare_classes() -> Iterator[Case]:
    yield from read("more/caravan", "more/crashes", "open/hypothyroid")
    for name, shares in ("made up, 1%", [0.99]), ("made up, 3 classes", [0.9, 0.08]):
        options = {"n_informative": 6, "n_classes": len(shares) + 1, "flip_y": 0.002}
        yield name, *make_classification(10_000, weights=shares, random_state=0, **options)


def regressions() -> Iterator[Case]:
    yield from read("more/wages", "more/check_times", "more/lecture_ratings")
    yield from read("open/diamonds", "open/abalone")
    random = np.random.default_rng(0)
    X = random.normal(size=(_MOST_REGRESSION_ROWS, 4))
    yield "made up, two modes", X, X[:, 0] + random.normal(random.choice([-3, 3], len(X)), 0.3)


def timed(function: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[Any, float]:
    start = process_time()
    return function(*arguments, **options), process_time() - start


def print_heading(*cells: str) -> None:
    print_line(cells)
    print_line("---" for _ in cells)


def classify(model: Any, X: NDArray, y: NDArray, seed: int) -> tuple[float, float, float]:
    """Seconds to fit, balanced accuracy and AUC."""
    X, X_test, y, y_test = train_test_split(X, y, test_size=1 / 3, random_state=seed, stratify=y)
    model, seconds = timed(clone(model).set_params(random_state=seed).fit, X, y)
    shares = model.predict_proba(X_test)
    aucs = [roc_auc_score(y_test == label, shares[:, k]) for k, label in enumerate(model.classes_)]
    return seconds, balanced_accuracy_score(y_test, model.classes_[shares.argmax(1)]), fmean(aucs)


def compare_balanced() -> None:
    from imblearn import ensemble

    tree, on = DecisionTreeClassifier(max_depth=3), {"balanced_sampling": True}
    pairs = {
        "forest": (
            cobblers.RandomForestClassifier(**on),
            ensemble.BalancedRandomForestClassifier(),
        ),
        "bagging": (
            cobblers.BaggingClassifier(n_estimators=50, **on),
            ensemble.BalancedBaggingClassifier(n_estimators=50),
        ),
        "RUSBoost": (cobblers.AdaBoostClassifier(**on), ensemble.RUSBoostClassifier()),
        "RUSBoost, depth 3, rate 0.1": (
            cobblers.AdaBoostClassifier(tree, learning_rate=0.1, **on),
            ensemble.RUSBoostClassifier(tree, learning_rate=0.1),
        ),
    }
    print(f"Means over {_SPLITS} splits, ours and then imbalanced-learn's.\n")
    print_heading("table", "model", "fit, s", "speed-up", "balanced accuracy", "AUC")
    results = defaultdict(list)
    for name, X, y in rare_classes():
        is_common = pd.Series(y).groupby(y).transform("size").to_numpy() >= 10
        rows = X[is_common], pd.factorize(y[is_common], sort=True)[0]
        for family, models in pairs.items():
            classify(models[0], *rows, 0)  # loads the kernels
            ours, theirs = (
                np.mean([classify(model, *rows, seed) for seed in range(_SPLITS)], axis=0)
                for model in models
            )
            both = [f"{mine:.3f}, {other:.3f}" for mine, other in zip(ours, theirs, strict=True)]
            print_line([name, family, both[0], f"{theirs[0] / ours[0]:.1f}x", *both[1:]])
            results[family].append([theirs[0] / ours[0], *(ours - theirs)[1:]])
    print()
    for family, each in results.items():
        speedups, accuracies, aucs = np.transpose(each)
        print(
            f"- {family}: {geometric_mean(speedups):.1f}x as fast; "
            f"balanced accuracy {accuracies.mean():+.3f} (lowest {accuracies.min():+.3f}), "
            f"AUC {aucs.mean():+.3f} (lowest {aucs.min():+.3f})"
        )


def regress(model: Any, X: NDArray, y: NDArray) -> NDArray:
    """Seconds to fit and predict, seconds to predict again, and the pinball loss."""
    half = len(y) // 2
    _, fitting = timed(model.fit, X[:half], y[:half])
    runs = [timed(model.predict, X[half:], quantiles=QUANTILES) for _ in range(3)]
    errors = y[half:, None] - runs[0][0]
    loss = (errors * (QUANTILES - 1.0 * (errors < 0))).mean()
    return np.array([fitting + runs[0][1], min(seconds for _, seconds in runs), loss])


def compare_quantiles() -> None:
    import quantile_forest

    print(
        f"100 trees on half of at most {_MOST_REGRESSION_ROWS:,} rows, and {len(QUANTILES)} "
        "quantiles of the others.\nEach cell is by default, and then with `keep_targets`. "
        "The loss is ours over quantile-forest's.\n"
    )
    print_heading("table", "forest", "min_samples_leaf", "fit and predict", "predict", "loss")
    results = defaultdict(list)
    for name, X, y in regressions():
        rows = np.random.default_rng(0).permutation(len(y))[:_MOST_REGRESSION_ROWS]
        table = X[rows], y[rows].astype(np.float64)
        for family in "RandomForest", "ExtraTrees":
            kind = getattr(cobblers, f"{family}Regressor")
            peer = getattr(quantile_forest, f"{family}QuantileRegressor")
            for leaf in 1, 5, 30:
                options = {"min_samples_leaf": leaf, "random_state": 0}
                regress(kind(5, keep_targets=True, **options), *table)  # loads the kernels
                theirs = regress(peer(**options), *table)
                ours = [regress(kind(keep_targets=on, **options), *table) for on in (False, True)]
                ratios = (theirs / ours) ** [1, 1, -1]
                cells = ["{:.1f}x, {:.1f}x".format(*pair) for pair in ratios.T[:2]]
                print_line([name, family, str(leaf), *cells, "{:.3f}, {:.3f}".format(*ratios.T[2])])
                results[f"min_samples_leaf={leaf}"].append(ratios[0])
                results[f"min_samples_leaf={leaf}, keep_targets"].append(ratios[1])
    print()
    for setting, each in results.items():
        whole, alone, losses = np.transpose(each)
        print(
            f"- {setting}: "
            f"fit and predict {geometric_mean(whole):.1f}x (least {whole.min():.1f}x), "
            f"predict {geometric_mean(alone):.1f}x (least {alone.min():.1f}x), "
            f"loss {geometric_mean(losses):.3f} (most {losses.max():.3f})"
        )


def main() -> None:
    suites = {"balanced": compare_balanced, "quantiles": compare_quantiles}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", nargs="?", choices=list(suites), help="default: both")
    chosen = parser.parse_args().suite
    print_machine(threads=1)
    with threadpool_limits(1):
        for name in [chosen] if chosen else suites:
            print(f"## {name}, in processor time\n")
            suites[name]()
            print()


if __name__ == "__main__":
    main()
