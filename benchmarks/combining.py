"""Stacking and diversity: is a stack as good as its best member, and how fast are both?"""

import argparse
from collections.abc import Callable
from time import perf_counter
from types import ModuleType
from typing import Any

import numpy as np
from sklearn import ensemble
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from threadpoolctl import threadpool_limits

import cobblers
from cobblers.diagnostics import diversity
from support.harness import Speedup, Suite, print_conditions, print_line, run_suite
from support.tables import EVERY_TASK, REGRESSION, Table, estimator, load_tables, table_names
from support.timing import THREADS, Side

MOST_TRAINING_ROWS, MOST_TRAINING_CELLS, MOST_TEST_ROWS = 5_000, 500_000, 10_000
NOISE = 2  # standard errors
SPEED_TABLES = ("credit_g", "phoneme", "spambase", "satimage", "abalone")


def stack(library: ModuleType, table: Table, **more_members: Any) -> Any:
    members = {
        "forest": estimator(library, "RandomForest", table),
        "extra": estimator(library, "ExtraTrees", table),
        **more_members,
    }
    kind = "Regressor" if table.task == REGRESSION else "Classifier"
    return getattr(library, f"Stacking{kind}")(list(members.items()), n_jobs=THREADS)


def linear_model(table: Table) -> Any:
    columns = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), make_column_selector(dtype_include="category")),
        remainder=make_pipeline(SimpleImputer(keep_empty_features=True), StandardScaler()),
        sparse_threshold=0,
    )
    model = RidgeCV() if table.task == REGRESSION else LogisticRegression(max_iter=1000)
    return make_pipeline(columns, model)


def held_out_scores(table: Table) -> tuple[int, dict[str, np.ndarray]]:
    """The number of training rows, and scores by row whose mean is accuracy or R2."""
    train, test = table.split(0)
    train = train[: min(MOST_TRAINING_ROWS, MOST_TRAINING_CELLS // table.frame.shape[1])]
    X, y = table.frame.take(test[:MOST_TEST_ROWS]), table.y[test[:MOST_TEST_ROWS]]
    boosting = estimator(cobblers, "L2Boost" if table.task == REGRESSION else "AdaBoost", table)
    model = stack(cobblers, table, boosting=boosting, linear=linear_model(table))
    model.fit(table.frame.take(train), table.y[train])

    def by_row(predicted: np.ndarray) -> np.ndarray:
        if table.task == REGRESSION:
            return 1 - (predicted - y) ** 2 / y.var()
        return 1.0 * (predicted == y)

    models = {**model.named_estimators_, "stack": model}
    return len(train), {name: by_row(own.predict(X)) for name, own in models.items()}


def quality(names: list[str] | None) -> None:
    print("\n## A default stack against its members\n")
    print(
        f"Training is capped at {MOST_TRAINING_ROWS:,} rows and {MOST_TRAINING_CELLS:,} cells, and "
        f"testing at {MOST_TEST_ROWS:,} rows.\nScores are accuracy or R2. The lead is over the "
        "best member, with its standard error over the test rows.\n"
    )
    tables = [table for table in load_tables(names or table_names()) if names or not table.derived]
    behind = []
    for table in tables:
        n_rows, scores = held_out_scores(table)
        if table is tables[0]:
            print_line(header := ["table", "training rows", *scores, "lead", "stderr"])
            print_line("---" for _ in header)
        best = max((own for name, own in scores.items() if name != "stack"), key=np.mean)
        leads = scores["stack"] - best
        stderr = leads.std(ddof=1) / np.sqrt(len(leads))
        means = [f"{own.mean():.4f}" for own in scores.values()]
        print_line([table.name, f"{n_rows:,}", *means, f"{leads.mean():+.4f}", f"{stderr:.4f}"])
        if leads.mean() < -NOISE * stderr:
            behind.append(table.name)
    verdict = f"{', '.join(behind)} (MISSED)" if behind else "none (holds)"
    print(f"\n- Tables where the stack is over {NOISE} standard errors behind: {verdict}")


def stack_side(name: str, library: ModuleType, **options: Any) -> Side:
    def build(table: Table) -> Any:
        return stack(library, table, adaboost=estimator(library, "AdaBoost", table))

    return Side(name, build, needs_codes=True, **options)


def speed(names: list[str] | None) -> None:
    suite = Suite(
        "A stack of forest, extra trees and AdaBoost, all with their defaults",
        EVERY_TASK,
        stack_side("cobblers", cobblers),
        (stack_side("scikit-learn", ensemble),),
        (Speedup(("scikit-learn",), mean_target=12),),
    )
    run_suite(suite, list(load_tables(names or SPEED_TABLES)), full=True)


def best_time(work: Callable[..., Any], *arguments: Any) -> float:
    times = []
    for _ in range(3):
        start = perf_counter()
        work(*arguments)
        times.append(perf_counter() - start)
    return min(times)


def pairs(_: list[str] | None, n_rows: int = 100_000, n_members: int = 500) -> None:
    print(f"\n## Diversity of {n_members} members on {n_rows:,} rows\n")
    print("The product is `A.T @ B`, for two float64 arrays of the table's shape.\n")
    generator = np.random.default_rng(0)
    numbers, y = generator.random((n_rows, n_members)), generator.random(n_rows)
    product = best_time(np.matmul, numbers.T, numbers.copy())
    print_line(header := ["table of", "diversity, s", "product, s", "ratio"])
    print_line("---" for _ in header)
    cases = {
        "classes": ((numbers > 0.5).astype(int), (y > 0.5).astype(int)),
        "probabilities": (numbers, (y > 0.5).astype(int)),
        "values": (numbers, y),
    }
    for name, case in cases.items():
        seconds = best_time(diversity, *case)
        print_line([name, f"{seconds:.3f}", f"{product:.3f}", f"{seconds / product:.2f}"])


PARTS = {"quality": quality, "speed": speed, "diversity": pairs}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)} (default: all)")
    parser.add_argument("--tables", nargs="+", metavar="NAME", choices=table_names())
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"unknown {', '.join(unknown)}: choose from {', '.join(PARTS)}")
    print_conditions()
    with threadpool_limits(THREADS):
        for part in options.parts or PARTS:
            PARTS[part](options.tables)
