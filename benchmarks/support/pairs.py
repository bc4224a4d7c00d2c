"""Each of our estimators beside the one that does its job in scikit-learn."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from types import ModuleType
from typing import Any

from sklearn import ensemble, tree
from sklearn.compose import make_column_transformer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OrdinalEncoder

import cobblers
from support.plain_dynamic_voting import PlainDynamicVoting
from support.synthetic import FRAMES, Shape, text_columns

NATIVE = 5  # the target for fitting an ensemble on our grower

_FORESTS = ("RandomForest", "ExtraTrees")

Build = Callable[[Shape, int], Any]  # from a shape and a number of members


@dataclass(frozen=True)
class Pair:
    ours: Build
    theirs: Build
    usual_members: int  # at the middle shape; larger tables get fewer, for the table's own time
    target: float = NATIVE
    against: str = "scikit-learn"
    member_per_class: bool = False
    is_deep: bool = False
    draws_features: bool = False  # the square root of them, where there are classes

    def members(self, shape: Shape) -> int:
        """As many as scikit-learn fits in about the same time as at the middle shape."""
        width = shape.columns / Shape.columns
        width **= 0.5 if self.draws_features and shape.classes else 0.75
        # Zeros save a full tree less time, since they also make it deeper.
        size = shape.rows / Shape.rows * width * shape.density ** (0.3 if self.is_deep else 0.75)
        size *= shape.classes if self.member_per_class and shape.classes > 2 else 1
        most = 100 if self.usual_members > 1 else 1
        return min(max(2 * round(self.usual_members / size / 2), 2), most)

    def build(self, shape: Shape, threads: int, seed: int = 0) -> tuple[Any, Any]:
        ours, theirs = (side(shape, self.members(shape)) for side in (self.ours, self.theirs))
        for model in ours, theirs:
            if "n_jobs" in model.get_params(deep=False):
                model.set_params(n_jobs=threads)
            seeds = [name for name in model.get_params() if name.endswith("random_state")]
            model.set_params(**dict.fromkeys(seeds, seed))
        if shape.form in FRAMES:
            encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
            columns = (encoder, text_columns(shape.columns))
            theirs = make_pipeline(
                make_column_transformer(columns, remainder="passthrough"), theirs
            )
        return ours, theirs


def final_step(model: Any) -> Any:
    return model[-1] if isinstance(model, Pipeline) else model


def kind(library: ModuleType, family: str, shape: Shape) -> Any:
    return getattr(library, family + ("Classifier" if shape.classes else "Regressor"))


def _ensemble(library: ModuleType, family: str, shape: Shape, members: int, **options: Any) -> Any:
    if depth := options.pop("member_depth", None):
        options["estimator"] = kind(tree, "DecisionTree", shape)(max_depth=depth)
    return kind(library, family, shape)(n_estimators=members, random_state=0, **options)


def _alike(family: str, members: int, target: float = NATIVE, **options: Any) -> Pair:
    ours, theirs = (partial(_ensemble, own, family, **options) for own in (cobblers, ensemble))
    return Pair(
        ours,
        theirs,
        members,
        target,
        is_deep=family != "AdaBoost",
        draws_features=family in _FORESTS,
    )


def _tree(library: ModuleType, shape: Shape, _: int, **options: Any) -> Any:
    return kind(library, "DecisionTree", shape)(random_state=0, **options)


def _adaboost(algorithm: str) -> Pair:
    ours = partial(_ensemble, cobblers, "AdaBoost", algorithm=algorithm)
    return Pair(ours, partial(_ensemble, ensemble, "AdaBoost"), 30, against="its SAMME")


def _newton(shape: Shape, members: int) -> Any:
    return _ensemble(cobblers, "LogitBoost" if shape.classes else "L2Boost", shape, members)


def _histogram_boosting(shape: Shape, members: int) -> Any:
    model = kind(ensemble, "HistGradientBoosting", shape)
    return model(max_iter=members, early_stopping=False, random_state=0)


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
    "Logit/L2Boost, long": Pair(
        _newton, _histogram_boosting, 100, 1, "HistGradientBoosting", member_per_class=True
    ),
    "tree": Pair(partial(_tree, cobblers), partial(_tree, tree), 1, 1),
    "stump": Pair(lambda *_: cobblers.StumpClassifier(), partial(_tree, tree, max_depth=1), 1, 1),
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
    "forest, monotonic": _alike("RandomForest", 20, monotonic_cst=[1] + [0] * 19),
    # This is grown by scikit-learn's tree.
    "forest, absolute error": _alike("RandomForest", 2, 1, criterion="absolute_error"),
}
