"""The table of candidates. `--help` reads it, so it must import neither NumPy nor scikit-learn.

To add a candidate, write a function like those in builders.py, and give it a row in `CANDIDATES`.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from cobblers.base.errors import InputError, quoted

BASE_ESTIMATORS = ("tree", "linear", "net", "svm", "knn")
# These methods are no candidates themselves. They choose among the candidates, or combine them.
AUTO, STACKING = "auto", "stacking"
COMBINING_METHODS = ("combination", STACKING)


class Sizing(StrEnum):
    """How the number of members is chosen, unless the user sets it."""

    BAGGED = "bagged"  # more never hurt, so the builder sets it, and the folds make do with fewer
    EARLY_STOPPING = "early stopping"  # on the folds; `fit` must take `X_val` and `y_val`


@dataclass(frozen=True)
class CandidateSpec:
    name: str  # for --method, --set and the leaderboard
    # "module:function", which makes the unfitted estimator from a `BuildContext`. Unless the user
    # has asked for the candidate, it may return None for a table that it does not suit.
    builder: str
    sizing: Sizing | None = None
    tasks: tuple[str, ...] = ("classification", "regression")
    learner: str | None = "tree"  # the only base learner that it works with, if there is one
    auto_with: tuple[str, ...] = ("tree",)  # the values of --learner for which `auto` compares it
    needs_budget: bool = False  # with --learner tree, `auto` tries it only with time to spare
    is_baseline: bool = False  # it is cheap, and stays on the leaderboard however badly it does
    is_costly: bool = False  # it must lower the loss on the first fold, if that is large enough
    keeps_folds: bool = False  # the mean of its folds' models beats one model of all rows
    fits_logarithm: bool = False  # of 1 + y
    extrapolates: bool = False  # whether it can predict beyond the labels' range
    on_cluster: bool = False  # whether, made of trees, it can be fitted over partitions


def _row(name: str, function: str, *fields: Any, **options: Any) -> CandidateSpec:
    return CandidateSpec(
        name, f"cobblers.workflow.candidates.builders:{function}", *fields, **options
    )


def _bagged(name: str, function: str, **options: Any) -> CandidateSpec:
    return _row(name, function, Sizing.BAGGED, on_cluster=True, **options)


def _boosted(name: str, function: str, **options: Any) -> CandidateSpec:
    usual = {"extrapolates": True, "on_cluster": True}
    return _row(name, function, Sizing.EARLY_STOPPING, **(usual | options))


_CLASSES, _VALUES = ("classification",), ("regression",)

# Within the default rows, the simpler and cheaper come first: the earlier one wins a tie. A budget
# is spent in this order too.
CANDIDATES = [
    _row("single", "single_learner", learner=None, auto_with=BASE_ESTIMATORS[1:], is_baseline=True),
    _row("tree", "single_learner", is_baseline=True),
    _row("linear", "linear", learner="linear", is_baseline=True, extrapolates=True),
    _boosted("random-boosting", "random_boosting"),
    _row("kernel", "kernel", is_costly=True, extrapolates=True),
    _bagged("extra-trees", "extra_trees", is_costly=True),
    _bagged("forest", "forest"),
    _row("knn", "neighbours", learner="knn"),
    _boosted("shallow-boosting", "shallow_boosting"),
    _boosted("boosting", "boosting"),
    _boosted("poisson-boosting", "poisson_boosting", tasks=_VALUES),
    _boosted("log-boosting", "log_boosting", tasks=_VALUES, fits_logarithm=True, on_cluster=False),
    _row("net", "net", learner="net", is_costly=True, keeps_folds=True, extrapolates=True),
    _row("large-kernel", "large_kernel", needs_budget=True, extrapolates=True),
    _boosted("slow-boosting", "slow_boosting", needs_budget=True),
    _row("wide-net", "wide_net", needs_budget=True, keeps_folds=True, extrapolates=True),
    _row("deep-net", "deep_net", needs_budget=True, keeps_folds=True, extrapolates=True),
    _boosted("deep-boosting", "deep_boosting", needs_budget=True),
    _bagged("bagging", "bagging", learner=None, auto_with=BASE_ESTIMATORS, needs_budget=True),
    _boosted(
        "adaboost",
        "adaboost",
        learner=None,
        auto_with=BASE_ESTIMATORS,
        needs_budget=True,
        extrapolates=False,
    ),
    _boosted("logitboost", "newton_boosting", learner=None, tasks=_CLASSES, auto_with=()),
    _boosted("l2boost", "newton_boosting", learner=None, tasks=_VALUES, auto_with=()),
]


def method_names() -> tuple[str, ...]:
    """The choices of --method."""
    return (AUTO, *(spec.name for spec in CANDIDATES), *COMBINING_METHODS)


def skipped_names(skip: str | Iterable[str], asked_for: Collection[str]) -> set[str]:
    """Each name brings its variants, so that `kernel` cannot leave `large-kernel` in the model."""
    known, skipped = [spec.name for spec in CANDIDATES], set[str]()
    for text in [skip] if isinstance(skip, str) else skip:
        for name in filter(None, map(str.strip, str(text).split(","))):
            if name not in known:
                raise InputError(f"--skip takes any of {', '.join(known)}, not {quoted(name)}.")
            skipped |= {other for other in known if f"-{other}".endswith(f"-{name}")}
    if both := sorted(skipped.intersection(asked_for)):
        raise InputError(f"{both[0]} is both skipped and asked for.")
    return skipped


def select_specs(
    method: str, learner: str, task: str, named: Collection[str] = (), has_budget: bool = False
) -> list[CandidateSpec]:
    """The rows that a method compares. Those that the user's settings have `named` join too."""
    for option, value, choices in (
        ("method", method, method_names()),
        ("learner", learner, BASE_ESTIMATORS),
    ):
        if value not in choices:
            raise InputError(f"The {option} must be one of {', '.join(choices)}, not {value!r}.")
    suitable = [spec for spec in CANDIDATES if task in spec.tasks]
    asked = next((spec for spec in CANDIDATES if spec.name == method), None)
    if asked is None:
        takes_all = has_budget or learner != "tree"
        return [
            spec
            for spec in suitable
            if (learner in spec.auto_with and (takes_all or not spec.needs_budget))
            or (spec.name in named and learner == "tree")
        ]
    if asked not in suitable:
        counterpart = next((spec.name for spec in suitable if spec.builder == asked.builder), AUTO)
        raise InputError(f"The task is {task}, so use --method {counterpart}, or see --task.")
    if learner != "tree" and asked.learner not in (None, learner):  # "tree" is merely the default
        raise InputError(f"--method {method} cannot use --learner {learner}. Try --method bagging.")
    return [asked]
