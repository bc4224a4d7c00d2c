"""The models that a study compares, shaped to the size of the table."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline

import cobblers
from cobblers.base.errors import InputError
from cobblers.combining.calibration import TemperedClassifier
from cobblers.combining.standardiser import Standardiser
from cobblers.members.fitting import parts
from cobblers.workflow.candidates.learners import make_learner
from cobblers.workflow.candidates.settings import Settings
from cobblers.workflow.candidates.table import Learner, Method
from cobblers.workflow.problem.problem import Problem

ROWS_PER_LEAF_ROW = 60_000  # on larger tables leaves grow, so that forests stay in memory
_BOOSTERS = (Method.LOGITBOOST, Method.L2BOOST)
_OF_TREES = (Method.TREE, Method.FOREST, Method.EXTRA_TREES)


@dataclass(frozen=True, eq=False)
class Candidate:
    core: Any  # the learner or the ensemble
    is_standardised: bool
    needs_size: bool  # whether the number of members is still to be chosen
    has_own_patience: bool  # whether the user set n_iter_no_change

    @property
    def extrapolates(self) -> bool:
        """Whether it can predict amounts outside the range of its labels, as a mean cannot."""
        return self.is_standardised or isinstance(self.core, cobblers.L2BoostRegressor)

    def estimator(self, n_members: int | None = None) -> Any:
        core = clone(self.core)
        if n_members is not None:
            core.set_params(n_estimators=n_members)
        if not self.is_standardised:
            return core
        return Pipeline([("standardise", Standardiser()), ("model", core)])


def make_candidates(
    problem: Problem, method: Method, learner: Learner, given: Mapping[str, Any], seed: int
) -> dict[str, Candidate]:
    """By name, the simplest first, which settles ties."""
    settings, candidates = Settings(given), {}
    for own in _methods(method, learner, problem.classes is not None):
        own_learner = {Method.TREE: Learner.TREE, Method.LINEAR: Learner.LINEAR}.get(own, learner)
        name = own_learner.value if own is Method.SINGLE else own.value
        core = settings.apply(name, _Builder(problem, own_learner, settings, name).build(own))
        for part in parts(core):
            if "random_state" in part.get_params(deep=False):
                part.set_params(random_state=seed)
        is_open = hasattr(core, "n_estimators") and not settings.has(name, "n_estimators")
        has_patience = settings.has(name, "n_iter_no_change")
        candidates[name] = Candidate(core, own_learner is not Learner.TREE, is_open, has_patience)
    settings.check_all_used()
    return candidates


def _methods(method: Method, learner: Learner, classify: bool) -> list[Method]:
    booster = Method.LOGITBOOST if classify else Method.L2BOOST
    if method in _BOOSTERS and method is not booster:
        kind = "classes" if classify else "amounts"
        raise InputError(f"The label holds {kind}, so use --method {booster}, or see --task.")
    if (
        learner is not Learner.TREE
        and method in (*_OF_TREES, Method.LINEAR)
        and method.value != learner
    ):
        raise InputError(f"--method {method} cannot use --learner {learner}. Try --method bagging.")
    if method not in (Method.AUTO, Method.COMBINATION, Method.STACKING):
        return [method]
    if learner is not Learner.TREE:
        return [Method.SINGLE, Method.BAGGING, Method.ADABOOST]
    forests = [Method.FOREST, Method.EXTRA_TREES]
    return [Method.TREE, Method.LINEAR, Method.BAGGING, *forests, Method.ADABOOST, booster]


@dataclass(frozen=True)
class _Builder:
    problem: Problem
    learner: Learner
    settings: Settings
    name: str

    def build(self, method: Method) -> Any:
        n_rows, n_features = self.problem.features.shape
        classes = self.problem.classes
        leaf = math.ceil(n_rows / ROWS_PER_LEAF_ROW)
        # Boosted trees that try fewer features differ more, and are quicker.
        n_tried = np.clip(2.5 * math.sqrt(n_features), 0.1 * n_features, 0.4 * n_features)
        n_tried = min(max(math.ceil(n_tried), 2), n_features)
        match method:
            case Method.FOREST | Method.EXTRA_TREES:
                family = "RandomForest" if method is Method.FOREST else "ExtraTrees"
                # Bagging is the forest that tries every feature, so these need not be.
                tried = {"max_features": 0.5} if classes is None else {}
                return self._ours(family)(min_samples_leaf=leaf, **tried)
            case Method.BAGGING:
                return self._ours("Bagging")(self._member(min_samples_leaf=leaf))
            case Method.ADABOOST:
                # A stump can name only two classes, or two amounts.
                depth = 8 if classes is None else 3 * math.ceil(math.log2(len(classes))) - 2
                member = self._member(max_depth=depth, max_features=n_tried if depth > 1 else None)
                return self._ours("AdaBoost")(member)
            case Method.LOGITBOOST | Method.L2BOOST:
                booster = cobblers.L2BoostRegressor
                kind = booster if classes is None else cobblers.LogitBoostClassifier
                member = self._member(
                    regress=True,
                    max_leaf_nodes=int(np.clip(n_rows // 200, 6, 63)),
                    min_samples_leaf=int(np.clip(n_rows // 40, 1, 10)),
                    max_features=n_tried,
                )
                return kind(
                    member, learning_rate=0.05 if n_rows < 100_000 and n_features < 200 else 0.1
                )
        single = self._member(min_samples_leaf=max(round(n_rows**0.25 / 2), 1))
        has_scores_only = classes is not None and not hasattr(single, "predict_proba")
        return TemperedClassifier(single) if has_scores_only else single

    def _ours(self, family: str, regress: bool = False) -> Any:
        regress = regress or self.problem.classes is None
        return getattr(cobblers, family + ("Regressor" if regress else "Classifier"))

    def _member(self, *, regress: bool = False, **tree_shape: Any) -> Any:
        if self.learner is Learner.TREE:
            return self._ours("DecisionTree", regress)(**tree_shape)
        y, has_classes = self.problem.y, self.problem.classes is not None
        spread = 1.0 if has_classes else float(y.std())
        classify = has_classes and not regress
        return make_learner(self.learner, classify, len(y), spread, self.settings, self.name)
