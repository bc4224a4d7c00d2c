"""Each of our estimators beside the one that does its job in scikit-learn."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np
from sklearn import ensemble, gaussian_process, linear_model, neighbors, neural_network, tree
from sklearn.compose import make_column_transformer
from sklearn.gaussian_process.kernels import RBF, WhiteKernel
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler

import cobblers
from support.plain_dynamic_voting import PlainDynamicVoting
from support.synthetic import FRAMES, Shape, text_columns

_FORESTS = ("RandomForest", "ExtraTrees")

Build = Callable[[Shape, int], Any]  # from a shape and a number of members


@dataclass(frozen=True)
class Pair:
    ours: Build
    theirs: Build
    usual_members: int  # at the middle shape; larger tables get fewer, for the table's own time
    against: str = "scikit-learn"
    member_per_class: bool = False
    is_deep: bool = False
    draws_features: bool = False  # the square root of them, where there are classes
    needs_scaling: bool = False  # on their side
    is_supervised: bool = True
    members_are_fixed: bool = False

    def members(self, shape: Shape) -> int:
        """As many as scikit-learn fits in about the same time as at the middle shape."""
        if self.members_are_fixed:
            return self.usual_members
        width = shape.columns / Shape.columns
        width **= 0.5 if self.draws_features and shape.classes else 0.75
        # Zeros save a full tree less time, since they also make it deeper.
        size = shape.rows / Shape.rows * width * shape.density ** (0.3 if self.is_deep else 0.75)
        size *= shape.classes if self.member_per_class and shape.classes > 2 else 1
        return min(max(2 * round(self.usual_members / size / 2), 2), 100)

    def build(self, shape: Shape, threads: int, seed: int = 0) -> tuple[Any, Any]:
        ours, theirs = (side(shape, self.members(shape)) for side in (self.ours, self.theirs))
        for model in ours, theirs:
            if "n_jobs" in model.get_params(deep=False):
                model.set_params(n_jobs=threads)
            seeds = [name for name in model.get_params() if name.endswith("random_state")]
            model.set_params(**dict.fromkeys(seeds, seed))
        return ours, self._with_preparation(theirs, shape)

    def _with_preparation(self, theirs: Any, shape: Shape) -> Any:
        if shape.form not in FRAMES:
            return make_pipeline(StandardScaler(), theirs) if self.needs_scaling else theirs
        encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
        numbers = StandardScaler() if self.needs_scaling else "passthrough"
        if self.needs_scaling:
            encoder = OneHotEncoder(handle_unknown="ignore", max_categories=64, sparse_output=False)
        columns = make_column_transformer((encoder, text_columns(shape.columns)), remainder=numbers)
        return make_pipeline(columns, theirs)


def final_step(model: Any) -> Any:
    return model[-1] if isinstance(model, Pipeline) else model


def kind(library: ModuleType, family: str, shape: Shape) -> Any:
    return getattr(library, family + ("Classifier" if shape.classes else "Regressor"))


def _ensemble(library: ModuleType, family: str, shape: Shape, members: int, **options: Any) -> Any:
    if depth := options.pop("member_depth", None):
        options["estimator"] = kind(tree, "DecisionTree", shape)(max_depth=depth)
    return kind(library, family, shape)(n_estimators=members, random_state=0, **options)


def _alike(family: str, members: int, **options: Any) -> Pair:
    ours, theirs = (partial(_ensemble, own, family, **options) for own in (cobblers, ensemble))
    return Pair(
        ours,
        theirs,
        members,
        is_deep="Boost" not in family,
        draws_features=family in _FORESTS,
        member_per_class=family == "GradientBoosting",
    )


def _tree(library: ModuleType, family: str, shape: Shape, _: int, **options: Any) -> Any:
    return kind(library, family, shape)(random_state=0, **options)


def _single(ours: Build, theirs: Build, **options: Any) -> Pair:
    return Pair(ours, theirs, 1, members_are_fixed=True, **options)


def _unsupervised(name: str) -> Pair:
    def build(library: ModuleType, _: Shape, members: int) -> Any:
        return getattr(library, name)(n_estimators=members)

    ours, theirs = (partial(build, own) for own in (cobblers, ensemble))
    return Pair(ours, theirs, 100, is_supervised=False, members_are_fixed=name == "IsolationForest")


def _adaboost(algorithm: str) -> Pair:
    ours = partial(_ensemble, cobblers, "AdaBoost", algorithm=algorithm)
    return Pair(ours, partial(_ensemble, ensemble, "AdaBoost"), 30, against="its SAMME")


def _newton(shape: Shape, members: int) -> Any:
    return _ensemble(cobblers, "LogitBoost" if shape.classes else "L2Boost", shape, members)


def _histogram_boosting(library: ModuleType, shape: Shape, members: int, **options: Any) -> Any:
    model = kind(library, "HistGradientBoosting", shape)
    return model(max_iter=members, random_state=0, **{"early_stopping": False} | options)


def _histograms(members: int = 100, **options: Any) -> Pair:
    ours, theirs = (partial(_histogram_boosting, own, **options) for own in (cobblers, ensemble))
    return Pair(ours, theirs, members, member_per_class=True)


def _ours(family: str, shape: Shape, _: int, **options: Any) -> Any:
    return kind(cobblers, family, shape)(**options)


def _linear(shape: Shape, _: int) -> Any:
    return linear_model.LogisticRegression() if shape.classes else linear_model.Ridge()


def _tuned_linear(shape: Shape, _: int) -> Any:
    if shape.classes:
        return linear_model.LogisticRegressionCV(scoring="neg_log_loss")
    return linear_model.RidgeCV(10.0 ** np.arange(-2, 6))


def _net(shape: Shape, _: int, **options: Any) -> Any:
    return kind(neural_network, "MLP", shape)(**options)


def _gaussian_process(shape: Shape, _: int) -> Any:
    """With a scale to learn for each column, as ours has."""
    kernel = 1.0 * RBF(np.full(shape.columns, shape.columns**0.5))
    if shape.classes:
        return gaussian_process.GaussianProcessClassifier(kernel)
    return gaussian_process.GaussianProcessRegressor(kernel + WhiteKernel(), normalize_y=True)


def _neighbours(shape: Shape, _: int) -> Any:
    return kind(neighbors, "KNeighbors", shape)(16, weights="distance")


def _tuned_neighbours(shape: Shape, _: int) -> Any:
    return GridSearchCV(_neighbours(shape, 1), {"n_neighbors": [4, 16, 64]}, cv=3)


def _learners(ours: Build, theirs: Build, against: str) -> Pair:
    return _single(ours, theirs, against=against, needs_scaling=True)


def _of_learners(family: str, members: int, learners: Pair) -> Pair:
    def build(library: ModuleType, member: Build, shape: Shape, members: int) -> Any:
        return _ensemble(library, family, shape, members, estimator=member(shape, 1))

    ours, theirs = (
        partial(build, cobblers, learners.ours),
        partial(build, ensemble, learners.theirs),
    )
    return replace(learners, ours=ours, theirs=theirs, usual_members=members)


def committee_members(library: ModuleType, shape: Shape, members: int) -> list[tuple[str, Any]]:
    options = {} if shape.classes else {"max_features": 0.3}
    forests = [(name, _ensemble(library, name, shape, members, **options)) for name in _FORESTS]
    return [*forests, ("AdaBoost", _ensemble(library, "AdaBoost", shape, members))]


def _committee(library: ModuleType, family: str, shape: Shape, members: int, **options: Any) -> Any:
    if not shape.classes:
        options.pop("voting", None)
    return kind(library, family, shape)(committee_members(library, shape, members), **options)


def _committees(family: str, members: int, **options: Any) -> Pair:
    ours, theirs = (partial(_committee, own, family, **options) for own in (cobblers, ensemble))
    return Pair(ours, theirs, members)


def _dynamic(method: str) -> Pair:
    def theirs(shape: Shape, members: int) -> PlainDynamicVoting:
        named = committee_members(ensemble, shape, members)
        return PlainDynamicVoting([member for _, member in named], method)

    ours = partial(_committee, cobblers, "DynamicVoting", method=method)
    return Pair(ours, theirs, 6, against="the same from its parts")


_EXACT_BOOSTING = {"max_depth": None, "max_leaf_nodes": 31, "min_samples_leaf": 20}
_RISING = [1] + [0] * 19

_LINEAR = _learners(partial(_ours, "Linear", alpha=1.0), _linear, "LogisticRegression or Ridge")
_WEAK_NET = _learners(
    partial(_ours, "Net", hidden_layer_sizes=3, activation="tanh"),
    partial(_net, hidden_layer_sizes=3, activation="tanh", solver="lbfgs", tol=1e-7),
    "MLP",
)
_KERNEL = _learners(partial(_ours, "Kernel"), _gaussian_process, "GaussianProcess")
# Our weights fall to 0 at the last neighbour, so equal accuracy takes more of them.
_NEIGHBOURS = _learners(partial(_ours, "Neighbors", n_neighbors=32), _neighbours, "KNeighbors")

PAIRS = {
    "forest": _alike("RandomForest", 20),
    "extra trees": _alike("ExtraTrees", 40),
    "bagging": _alike("Bagging", 8),
    "AdaBoost": _alike("AdaBoost", 30),
    "Logit/L2Boost": Pair(
        _newton,
        partial(_ensemble, ensemble, "GradientBoosting", **_EXACT_BOOSTING),
        8,
        against="GradientBoosting",
        member_per_class=True,
    ),
    "Logit/L2Boost, long": replace(_histograms(), ours=_newton, against="HistGradientBoosting"),
    "gradient boosting": _alike("GradientBoosting", 12),
    "gradient boosting, huber": _alike("GradientBoosting", 12, loss="huber"),
    "gradient boosting, exponential": _alike("GradientBoosting", 12, loss="exponential"),
    "gradient boosting, early stopping": _alike(
        "GradientBoosting", 30, subsample=0.5, n_iter_no_change=5
    ),
    "hist boosting": _histograms(),
    "hist boosting, quantile": _histograms(40, loss="quantile", quantile=0.5),
    "hist boosting, poisson": _histograms(loss="poisson"),
    "hist boosting, early stopping": _histograms(300, early_stopping=True),
    "hist boosting, scorer": _histograms(40, early_stopping=True, scoring="roc_auc"),
    "hist boosting, constraints": _histograms(monotonic_cst=_RISING, interaction_cst="pairwise"),
    "tree": _single(*(partial(_tree, own, "DecisionTree") for own in (cobblers, tree))),
    "extra tree": _single(*(partial(_tree, own, "ExtraTree") for own in (cobblers, tree))),
    "stump": _single(
        lambda *_: cobblers.StumpClassifier(), partial(_tree, tree, "DecisionTree", max_depth=1)
    ),
    "isolation forest": _unsupervised("IsolationForest"),
    "embedding": _unsupervised("RandomTreesEmbedding"),
    "linear": _LINEAR,
    "linear, tuned": _learners(partial(_ours, "Linear"), _tuned_linear, "the same with CV"),
    "linear, lasso": _learners(
        partial(_ours, "Linear", penalty="lasso"), lambda *_: linear_model.LassoCV(), "LassoCV"
    ),
    # The default averages up to eight nets. This effort is enough to be as accurate as one MLP.
    "net, effort 0.1": _learners(
        partial(_ours, "Net", effort=0.1),
        partial(_net, hidden_layer_sizes=(64, 64, 64), early_stopping=True),
        "MLP",
    ),
    "kernel": _KERNEL,
    "neighbours": _NEIGHBOURS,
    "neighbours, tuned": _learners(partial(_ours, "Neighbors"), _tuned_neighbours, "GridSearchCV"),
    "bagged linear": _of_learners("Bagging", 20, _LINEAR),
    "boosted linear": _of_learners("AdaBoost", 10, _LINEAR),
    "bagged nets": _of_learners("Bagging", 4, _WEAK_NET),
    "boosted nets": _of_learners("AdaBoost", 4, _WEAK_NET),
    "bagged kernels": _of_learners("Bagging", 3, _KERNEL),
    "bagged neighbours": _of_learners("Bagging", 4, _NEIGHBOURS),
    "soft voting": _committees("Voting", 10, voting="soft"),
    "hard voting": _committees("Voting", 10, voting="hard"),
    "stacking": _committees("Stacking", 6),
    **{
        f"dynamic voting, {method}": _dynamic(method)
        for method in ("knora_u", "knora_e", "local_accuracy", "gate")
    },
    **{f"AdaBoost, {name}": _adaboost(name) for name in ("M1", "SAMME.R", "gentle")},
    "AdaBoost, gentle by class": Pair(
        _adaboost("gentle").ours,
        partial(_ensemble, ensemble, "GradientBoosting", max_depth=1, learning_rate=1.0),
        40,
        against="GradientBoosting of stumps",
        member_per_class=True,
    ),
    "AdaBoost, depth 4": _alike("AdaBoost", 10, member_depth=4),
    "AdaBoost, square loss": _alike("AdaBoost", 16, loss="square"),
    "AdaBoost, exponential loss": _alike("AdaBoost", 16, loss="exponential"),
    "forest, out of bag": _alike("RandomForest", 30, oob_score=True),
    "forest, entropy": _alike("RandomForest", 20, criterion="entropy"),
    "forest, balanced bags": _alike("RandomForest", 20, class_weight="balanced_subsample"),
    "forest, 64 leaves": _alike("RandomForest", 20, max_leaf_nodes=64),
    "forest, pruned": _alike("RandomForest", 20, ccp_alpha=0.001),
    "bagging, out of bag": _alike("Bagging", 8, oob_score=True),
    "bagging, patches": _alike("Bagging", 20, max_samples=0.5, max_features=0.5),
    "forest, poisson": _alike("RandomForest", 8, criterion="poisson"),
    "forest, monotonic": _alike("RandomForest", 20, monotonic_cst=_RISING),
    "forest, absolute error": _alike("RandomForest", 2, criterion="absolute_error"),
}
