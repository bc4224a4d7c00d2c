"""The table of candidates. `--help` reads it, so it must import neither NumPy nor scikit-learn.

To add a candidate, write a function like those in builders.py, and give it a row in `CANDIDATES`.
"""

from dataclasses import dataclass
from enum import StrEnum

from cobblers.base.errors import InputError

BASE_ESTIMATORS = ("tree", "linear", "net", "svm", "knn")
# These methods are no candidates themselves. They choose among the candidates, or combine them.
AUTO, COMBINING_METHODS = "auto", ("combination", "stacking")


class Sizing(StrEnum):
    """How `n_estimators` is chosen. The values are the report's names for the error curves."""

    OUT_OF_BAG = "out of bag"  # the estimator must take the parameters of `BaggingClassifier`
    EARLY_STOPPING = "held out"  # the estimator must take those of `AdaBoostClassifier`


@dataclass(frozen=True)
class CandidateSpec:
    name: str  # for --method, --set and the leaderboard
    builder: str  # "module:function", which makes the unfitted estimator from a `BuildContext`
    sizing: Sizing | None = None
    tasks: tuple[str, ...] = ("classification", "regression")
    learner: str | None = None  # the only base learner that it works with, if there is one
    auto_with: tuple[str, ...] = ("tree",)  # the values of --learner for which `auto` compares it
    extrapolates: bool = False  # whether, made of trees, it can predict beyond the labels' range
    on_cluster: bool = False  # whether, made of trees, it can be fitted over partitions


def _builder(function: str) -> str:
    return f"cobblers.workflow.candidates.builders:{function}"


_SINGLE, _BOOSTED = _builder("single_learner"), _builder("gradient_boosting")
_OUT_OF_BAG, _EARLY_STOPPING = Sizing.OUT_OF_BAG, Sizing.EARLY_STOPPING

# Simplest and cheapest first: the earlier row wins a tie, and the later one is sized first.
CANDIDATES = [
    CandidateSpec("single", _SINGLE, auto_with=BASE_ESTIMATORS[1:]),
    CandidateSpec("tree", _SINGLE, learner="tree"),
    CandidateSpec("linear", _SINGLE, learner="linear"),
    CandidateSpec(
        "bagging", _builder("bagging"), _OUT_OF_BAG, auto_with=BASE_ESTIMATORS, on_cluster=True
    ),
    CandidateSpec("forest", _builder("forest"), _OUT_OF_BAG, learner="tree", on_cluster=True),
    CandidateSpec(
        "extra-trees", _builder("extra_trees"), _OUT_OF_BAG, learner="tree", on_cluster=True
    ),
    CandidateSpec(
        "adaboost",
        _builder("adaboost"),
        _EARLY_STOPPING,
        auto_with=BASE_ESTIMATORS,
        on_cluster=True,
    ),
    CandidateSpec("logitboost", _BOOSTED, _EARLY_STOPPING, ("classification",), on_cluster=True),
    CandidateSpec(
        "l2boost", _BOOSTED, _EARLY_STOPPING, ("regression",), extrapolates=True, on_cluster=True
    ),
]


def method_names() -> tuple[str, ...]:
    """The choices of --method."""
    return (AUTO, *(spec.name for spec in CANDIDATES), *COMBINING_METHODS)


def select_specs(method: str, learner: str, task: str) -> list[CandidateSpec]:
    """The rows that a method compares."""
    for option, value, choices in (
        ("method", method, method_names()),
        ("learner", learner, BASE_ESTIMATORS),
    ):
        if value not in choices:
            raise InputError(f"The {option} must be one of {', '.join(choices)}, not {value!r}.")
    suitable = [spec for spec in CANDIDATES if task in spec.tasks]
    asked = next((spec for spec in CANDIDATES if spec.name == method), None)
    if asked is None:
        return [spec for spec in suitable if learner in spec.auto_with]
    if asked not in suitable:
        counterpart = next((spec.name for spec in suitable if spec.builder == asked.builder), AUTO)
        raise InputError(f"The task is {task}, so use --method {counterpart}, or see --task.")
    if learner != "tree" and asked.learner not in (None, learner):  # "tree" is merely the default
        raise InputError(f"--method {method} cannot use --learner {learner}. Try --method bagging.")
    return [asked]
