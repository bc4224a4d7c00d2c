"""Read only what predicts from a model's document, and leave its parameters and templates."""

from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from cobblers.base.parameters import NONE
from cobblers.columns.header import Header
from cobblers.columns.task import NUMBER, Task
from cobblers.combining import rules
from cobblers.decisions.rules import ClassRule, IntervalRule
from cobblers.kernels.layout import Floats
from cobblers.learners.fitted import FittedLearner
from cobblers.members.native import TreeSpec
from cobblers.storage.model_file import consistency
from cobblers.storage.model_file.archive import ArchiveReader
from cobblers.storage.model_file.document import DocumentReader
from cobblers.storage.model_file.errors import require
from cobblers.storage.model_file.estimators import ESTIMATORS, SKLEARN_ESTIMATORS
from cobblers.storage.model_file.fields import Field, Fields, a, each, from_stored
from cobblers.storage.model_file.records import FITTED_FEATURES, RECORDS, TABLE, VECTOR
from cobblers.storage.predictors import (
    Coefficients,
    CombinedPredictor,
    FeaturesPredictor,
    LinearPredictor,
    ModelPredictor,
    RulePredictor,
    SavedPredictor,
    Scaling,
)
from cobblers.trees.fitted import FittedTree

_OF_ONE_MODEL = {name for name, record in ESTIMATORS.items() if "model" in record.family.fields}
_VOTING = {"VotingClassifier", "VotingRegressor"}
_PARTS = RECORDS.keys() - {"estimator_members", "neighbourhood", "gate"}
_KNOWN = {
    *_PARTS,
    *_OF_ONE_MODEL,
    *_VOTING,
    *SKLEARN_ESTIMATORS,
    "standardiser",
    "feature_builder",
    "tempered",
    "clipped",
    "decision",
    "intervals",
}

_PREDICTOR = a(SavedPredictor)
_MEMBER = {"member": Field(_PREDICTOR, "estimator_")}
_MEMBERS = {"members": Field(each(_PREDICTOR, list), "estimators_")}


class PredictorReader(DocumentReader):
    """It builds predictors in place of estimators, and raises an error where it cannot."""

    def __init__(self, archive: ArchiveReader, document: dict[str, Any], n_jobs: int) -> None:
        super().__init__(archive, document)
        self._n_jobs = n_jobs

    def predictor(self) -> SavedPredictor:
        # Looking at the types first saves reading large trees twice.
        require({described["type"] for described in self._described} <= _KNOWN, "unknown types")
        predictor: SavedPredictor = self._value(self._root, 0)
        require(_PREDICTOR.accepts(predictor), "it holds no predictor")
        return predictor

    def _build(self, name: str, stored: dict[str, Any], depth: int) -> Any:
        if name == "recipe":  # only fitting needs the template
            no_template: Any = None
            return TreeSpec(no_template, self._value(stored["settings"], depth))
        if name == "newton_steps":
            require(stored.get("init") is None, "it starts from another estimator")
        if name in _PARTS:
            return super()._build(name, stored, depth)
        if name in _OF_ONE_MODEL:
            return self._single(name, stored, depth)
        if name in _VOTING:
            return self._voting(name, stored, depth)
        if name == "tempered":
            return self._tempered(name, stored, depth)
        if name == "clipped":
            return self._clipped(name, stored, depth)
        if name in ("decision", "intervals"):
            return self._with_rule(name, stored, depth)
        if name == "standardiser":
            state = self._state(name, stored, depth, ["schema", "centre", "scale"])
            return Scaling(state.schema_, state.centre_, state.scale_)
        if name == "sklearn.Pipeline":
            (_, first), (_, last) = self._value(stored["steps"], depth)
            require(not isinstance(last, RulePredictor), "its rule is inside a pipeline")
            if _PREDICTOR.accepts(last) and a(FITTED_FEATURES).accepts(first):
                return FeaturesPredictor(first, last)
            return _linear(first, last)
        if name == "feature_builder":
            return self._state(name, stored, depth, ["features"]).features_
        return self._coefficients(name, stored, depth)

    def _single(self, name: str, stored: dict[str, Any], depth: int) -> SavedPredictor:
        state = self._state(name, stored, depth, ["model"])
        model = getattr(state, str(ESTIMATORS[name].family.fields["model"].attribute))
        require(model.task.n_outputs == 1, "it has several outputs")
        if isinstance(model, FittedLearner):
            schema = model.encoder.schema
        else:
            schema = model.schema if isinstance(model, FittedTree) else model.members.schema
        return ModelPredictor(model, schema, name, self._n_jobs)

    def _voting(self, name: str, stored: dict[str, Any], depth: int) -> SavedPredictor:
        keys = ["names", "methods", "header", "task", "weights", "rule", "rank_reference"]
        state = self._state(name, stored, depth, keys, _MEMBERS)
        classify = bool(state._task.classes)
        if classify:
            is_soft = _entries(stored["parameters"])["voting"] == "soft"
            require(is_soft and set(state._methods) == {"predict_proba"}, "it counts votes")

        def combine(tables: list[Floats]) -> Floats:
            return rules.combine(
                tables, state._rule, state.weights_, state._reference, classify=classify
            )

        return _combined(state._task, state._header, state.estimators_, combine)

    def _tempered(self, name: str, stored: dict[str, Any], depth: int) -> SavedPredictor:
        state = self._state(name, stored, depth, ["header", "task"], _MEMBER, ["temperature"])
        return _combined(
            state._task,
            state._header,
            [state.estimator_],
            lambda tables: rules.tempered(tables[0], state.temperature),
        )

    def _clipped(self, name: str, stored: dict[str, Any], depth: int) -> SavedPredictor:
        state = self._state(name, stored, depth, [], _MEMBER, ["minimum"])
        return _combined(
            NUMBER,
            state.estimator_.header,
            [state.estimator_],
            lambda tables: rules.clipped(tables[0], state.minimum),
        )

    def _with_rule(self, name: str, stored: dict[str, Any], depth: int) -> SavedPredictor:
        keys = ["header", "task", "quantiles"]
        rule: ClassRule | IntervalRule
        if name == "decision":
            state = self._state(name, stored, depth, keys, _MEMBER, ["positive", "threshold"])
            rule = ClassRule.of(state.classes_, state.positive, state.threshold, state._quantiles)
        else:
            members = _MEMBER | {"spread": Field(NONE | _PREDICTOR, "spread_")}
            state = self._state(name, stored, depth, [*keys, "knots", "scales", "floor"], members)
            rule = IntervalRule(state._knots, state._scales, state._quantiles, state._floor)
        require(state.estimator_.task.matches(state._task), "a member has other classes")
        return RulePredictor(state._header, state.estimator_, rule, vars(state).get("spread_"))

    def _coefficients(self, name: str, stored: dict[str, Any], depth: int) -> Coefficients:
        slopes, intercept = (self._value(stored[key], depth) for key in ("coef_", "intercept_"))
        if name != "sklearn.LogisticRegression":
            require(VECTOR.accepts(slopes) and isinstance(intercept, float), "unusual coefficients")
            return Coefficients(NUMBER, slopes, intercept)
        task = Task([self._value(stored["classes_"], depth)])
        consistency.check_task(task)
        [n_classes] = task.widths
        require(TABLE.accepts(slopes) and VECTOR.accepts(intercept), "unusual coefficients")
        n_scores = 1 if n_classes == 2 else n_classes
        require(len(slopes) == len(intercept) == n_scores and n_classes > 1, "unusual classes")
        return Coefficients(task, slopes, intercept)

    def _state(
        self,
        name: str,
        stored: dict[str, Any],
        depth: int,
        keys: list[str],
        members: Fields | None = None,
        parameters: Sequence[str] = (),
    ) -> SimpleNamespace:
        """Some of an estimator's attributes, which pass the same checks as in a full load."""
        record, state, fitted = ESTIMATORS[name], SimpleNamespace(), _entries(stored["fitted"])
        for parameter in parameters:
            vars(state)[parameter] = self._value(_entries(stored["parameters"])[parameter], depth)
        listed = {**{key: record.family.fields[key] for key in keys}, **(members or {})}
        values = self._values({key: fitted[key] for key in listed}, depth + 1)
        record.restore(state, from_stored(listed, values, name))
        return state


def _entries(stored: dict[str, Any]) -> dict[str, Any]:
    """The items of a stored dict whose keys are text, with the values left as they are stored."""
    return dict(zip(stored["dict"][::2], stored["dict"][1::2], strict=True))


def _linear(scaling: Any, coefficients: Any) -> SavedPredictor:
    require(type(scaling) is Scaling and type(coefficients) is Coefficients, "unusual steps")
    n_columns = np.maximum(scaling.schema.n_levels, 1).sum()
    require(coefficients.slopes.shape[-1] == n_columns, "columns and coefficients disagree")
    return LinearPredictor(scaling, coefficients)


def _combined(
    task: Task,
    header: Header,
    members: list[SavedPredictor],
    combine: Callable[[list[Floats]], Floats],
) -> SavedPredictor:
    require(all(member.task.matches(task) for member in members), "a member has other classes")
    return CombinedPredictor(task, header, members, combine)
