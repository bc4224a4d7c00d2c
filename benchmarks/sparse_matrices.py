"""Fitting on made-up word counts in a sparse matrix, beside scikit-learn."""

import argparse
import re
from dataclasses import dataclass, field
from functools import cache
from types import ModuleType
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import ensemble, tree
from sklearn.feature_extraction.text import TfidfTransformer

import cobblers
from support.harness import Speedup, print_line, print_machine, print_speedup
from support.ratios import best_seconds
from support.synthetic import Sample

_ROWS, _TEST_ROWS, _WORDS = 20_000, 5_000, 30_000
_TOPICS, _TOPIC_WORDS, _TOPIC_BOOST = 20, 600, 8


@dataclass(frozen=True)
class Case:
    family: str
    members: int
    classes: int  # 0 for a numeric target
    is_tf_idf: bool = False
    options: dict[str, Any] = field(default_factory=dict)

    def __str__(self) -> str:
        notes = [
            f"{self.family} ({self.members})",
            *(f"{name}={value}" for name, value in self.options.items()),
            f"{self.classes} classes" if self.classes else "regression",
            "TF-IDF" if self.is_tf_idf else "counts",
        ]
        return ", ".join(notes)

    def build(self, library: ModuleType, members: int, threads: int) -> Any:
        name = self.family + ("Classifier" if self.classes else "Regressor")
        model = (getattr(library, name, None) or getattr(tree, name))(random_state=0)
        known, options = model.get_params(), dict(self.options)
        if self.family == "AdaBoost" and options:
            options = {"estimator": tree.DecisionTreeClassifier(**options)}
        shared = {"n_estimators": members, "n_jobs": threads}
        return model.set_params(**options, **{key: shared[key] for key in shared.keys() & known})


TARGET = [
    Case(family, members, classes, is_tf_idf)
    for family, members in (("RandomForest", 10), ("AdaBoost", 50))
    for classes in (2, 20)
    for is_tf_idf in (False, True)
]
OTHERS = [
    Case("RandomForest", 100, 2, is_tf_idf=True),
    Case("AdaBoost", 6, 20, options={"max_depth": 3}),
    Case("ExtraTrees", 6, 20),
    Case("RandomForest", 6, 0, options={"max_features": "sqrt"}),
    Case("Bagging", 2, 2),
    Case("DecisionTree", 1, 2),
    Case("DecisionTree", 1, 0),
    Case("GradientBoosting", 10, 2),
    Case("GradientBoosting", 10, 2, is_tf_idf=True),
]


@cache
def documents() -> tuple[Any, np.ndarray]:
    """Words follow Zipf's law, and each topic favours some of them. Return counts and topics."""
    random, n_rows = np.random.default_rng(0), _ROWS + _TEST_ROWS
    topics, lengths = random.integers(_TOPICS, size=n_rows), random.integers(65, 215, n_rows)
    rows = np.repeat(np.arange(n_rows, dtype=np.int32), lengths)
    words, spelling = np.empty_like(rows), random.permutation(_WORDS)
    for topic in range(_TOPICS):
        shares, own = 1 / np.arange(1, _WORDS + 1), topics[rows] == topic
        shares[random.choice(np.arange(50, _WORDS // 3), _TOPIC_WORDS, False)] *= _TOPIC_BOOST
        words[own] = random.choice(spelling, own.sum(), p=shares / shares.sum())
    return sparse.csr_matrix((np.ones(len(rows)), (rows, words)), (n_rows, _WORDS)), topics


def word_sample(classes: int, is_tf_idf: bool) -> Sample:
    X, topics = documents()
    X = TfidfTransformer().fit_transform(X) if is_tf_idf else X
    noise = np.random.default_rng(1).normal(size=len(topics))
    y = topics % classes if classes else topics + noise
    return Sample(X[:_ROWS], y[:_ROWS], None, X[_ROWS:], y[_ROWS:])


def measure(model: Any, data: Sample, threads: int) -> tuple[float, float, float]:
    """The seconds to fit and to predict, and the score."""
    fitting = best_seconds(lambda: model.fit(data.X, data.y), threads)
    score = model.score(data.X_test, data.y_test)
    return fitting, best_seconds(lambda: model.predict(data.X_test), threads), score


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", help="regular expressions that a row must match")
    parser.add_argument("--others", action="store_true", help="other models, which take minutes")
    parser.add_argument("--threads", type=int, default=1, help="with 1, CPU time is measured")
    options = parser.parse_args()
    print_machine(options.threads)
    print(
        f"{_ROWS:,} x {_WORDS:,} as CSR, with {documents()[0][:_ROWS].nnz:,} entries. Both sides\n"
        "fit the same few members, so preparing the table weighs more than it would in use.\n"
        f"Predictions and scores, accuracy or R2, are for {_TEST_ROWS:,} new rows.\n"
    )
    heading = ["model (members)", "cobblers, s", "scikit-learn, s", "fit", "predict", "scores"]
    print_line(heading)
    print_line("---" for _ in heading)
    ratios = {}
    for case in OTHERS if options.others else TARGET:
        if not all(re.search(pattern, str(case)) for pattern in options.patterns):
            continue
        data = word_sample(case.classes, case.is_tf_idf)
        case.build(cobblers, 1, 1).fit(data.X[:2000], data.y[:2000])  # may compile
        (fit, predict, score), (their_fit, their_predict, their_score) = (
            measure(case.build(library, case.members, options.threads), data, options.threads)
            for library in (cobblers, ensemble)
        )
        ratios[str(case)] = their_fit / fit
        cells = [str(case), f"{fit:.3f}", f"{their_fit:.2f}", f"{their_fit / fit:.1f}x"]
        print_line([*cells, f"{their_predict / predict:.1f}x", f"{score:.3f} / {their_score:.3f}"])
    if ratios:
        print()
        print_speedup(Speedup(("scikit-learn",), *(() if options.others else (8, 5))), ratios)


if __name__ == "__main__":
    main()
