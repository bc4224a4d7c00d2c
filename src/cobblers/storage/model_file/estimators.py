"""The model file's registry of our estimators: what each family learns in `fit`."""

from collections.abc import Callable
from typing import Any, NamedTuple, get_args

import numpy as np

from cobblers.bagging.model import BaggedModel
from cobblers.base.parameters import BOOLEAN, ESTIMATOR, NONE, Allowed, one_of
from cobblers.boosting.model import BoostedModel
from cobblers.boosting.protocol import StopReason
from cobblers.columns.header import Header
from cobblers.columns.schema import Schema
from cobblers.columns.task import Task
from cobblers.combining.rules import RULES
from cobblers.learners.fitted import FittedLearner
from cobblers.storage.model_file import consistency
from cobblers.storage.model_file.errors import require
from cobblers.storage.model_file.fields import (
    Field,
    Fields,
    a,
    array,
    attributes_of,
    count,
    each,
    fields,
    from_stored,
    resolve,
    to_stored,
)
from cobblers.storage.model_file.forms import BUNCH, REQUEST
from cobblers.storage.model_file.limits import Budget
from cobblers.storage.model_file.records import (
    FITTED_FEATURES,
    GATE,
    NEIGHBOURHOOD,
    NUMBER,
    STANDARDISER,
    TEXT,
    VECTOR,
)
from cobblers.trees.fitted import FittedTree
from cobblers.unsupervised.isolation_trees import IsolationModel

# `Task.set_fitted_attributes` sets these again, so they cannot disagree with the model.
_DERIVED = {"n_features_in_", "feature_names_in_", "n_outputs_", "classes_", "n_classes_"}

# What `set_output` and `set_fit_request` leave on an estimator, fitted or not.
_CONFIGURATION = fields(
    output=Field(a(dict), "_sklearn_output_config", is_optional=True),
    requests=Field(a(REQUEST), "_metadata_request", is_optional=True),
)


class Family(NamedTuple):
    """The fitted state that some estimator classes share, and how to check it on loading."""

    fields: Fields
    task_and_header: Callable[[Any], tuple[Task, Header]] | None
    check: Callable[[Any], None] = lambda _: None


class EstimatorRecord(NamedTuple):
    kind: str  # "module:name"
    family: Family

    def split(self, estimator: Any) -> dict[str, Any]:
        parameters, learned = estimator.get_params(deep=False), attributes_of(self.family.fields)
        known = parameters.keys() | learned | attributes_of(_CONFIGURATION) | _DERIVED
        if unknown := sorted(vars(estimator).keys() - known):
            raise ValueError(
                f"A model file has no place for the attributes {unknown} of "
                f"{type(estimator).__name__}. Put data of your own in `notes`."
            )
        is_fitted = not learned.isdisjoint(vars(estimator))
        return {
            "parameters": parameters,
            "configuration": to_stored(_CONFIGURATION, estimator),
            "fitted": to_stored(self.family.fields, estimator) if is_fitted else None,
        }

    def build(self, name: str, stored: dict[str, Any], budget: Budget) -> Any:
        # A parameter that is newer than the file takes its default.
        estimator = resolve(self.kind)(**stored["parameters"])
        vars(estimator).update(from_stored(_CONFIGURATION, stored["configuration"], name))
        if stored["fitted"] is not None:
            self.restore(estimator, from_stored(self.family.fields, stored["fitted"], name))
        return estimator

    def restore(self, estimator: Any, attributes: dict[str, Any]) -> None:
        """Set the fitted attributes and those that follow from them, and check that they agree."""
        vars(estimator).update(attributes)
        if self.family.task_and_header:
            task, header = self.family.task_and_header(estimator)
            consistency.check_estimator(estimator, task, self.kind.endswith("Classifier"))
            task.set_fitted_attributes(header, estimator)
        self.family.check(estimator)


class SklearnRecord(NamedTuple):
    """An estimator of scikit-learn whose attributes are all values that a file can hold."""

    kind: str  # "module:name"

    def split(self, estimator: Any) -> dict[str, Any]:
        return dict(estimator.__getstate__())

    def build(self, name: str, stored: dict[str, Any], budget: Budget) -> Any:
        from cobblers.storage.model_file.foreign import check_listed  # it imports scikit-learn

        estimator: Any = object.__new__(resolve(self.kind))
        estimator.__setstate__(stored)
        check_listed(estimator)
        return estimator


def _check_named(ensemble: Any) -> None:
    require(
        len(ensemble.estimators_) == len(ensemble._methods) == len(ensemble._names) > 0,
        "members and their names disagree",
    )


def _check_voting(voting: Any) -> None:
    _check_named(voting)
    n_members, reference = len(voting.estimators_), voting._reference
    require(len(voting.weights_) == n_members, "members and their weights disagree")
    if voting._rule == "rank":
        shape = (n_members, voting._task.widths[0])
        require(reference is not None and reference.shape[1:] == shape, "ranks have no reference")


def _check_dynamic_voting(voting: Any) -> None:
    _check_named(voting)
    gating, members = voting._gating, voting.estimators_
    n_weighted = gating.n_members if a(GATE).accepts(gating) else gating.losses.shape[1]
    n_members = getattr(members[0], "n_estimators_", 1) if voting._is_pool else len(members)
    require(n_weighted == n_members, "members and their gating disagree")


def _optional(allowed: Allowed, attribute: str) -> Field:
    return Field(allowed, attribute, is_optional=True)


def _named_ensemble(check: Callable[[Any], None], **specific: Field) -> Family:
    shared = fields(
        members=Field(each(ESTIMATOR, list), "estimators_"),
        named_members=Field(a(BUNCH), "named_estimators_"),
        names=Field(each(TEXT, list), "_names"),
        methods=Field(_METHODS, "_methods"),
        header=Field(a(Header), "_header"),
        task=Field(a(Task), "_task"),
        member_task=Field(a(Task), "_member_task"),
        out_of_fold=_optional(a(np.ndarray), "oof_predictions_"),
    )
    return Family(shared | specific, lambda model: (model._task, model._header), check)


_METHODS = each(one_of("predict", "predict_proba", "decision_function", "vote"), list)

_TREE = Family(
    fields(model=Field(a(FittedTree), "_fitted"), max_features=Field(count(0), "max_features_")),
    lambda tree: (tree._fitted.task, tree._fitted.schema.header),
)
_LEARNER = Family(
    fields(model=Field(a(FittedLearner), "_fitted")),
    lambda learner: (learner._fitted.task, learner._fitted.encoder.schema.header),
)
_BAGGING = Family(
    fields(
        model=Field(a(BaggedModel), "_model"),
        template=Field(ESTIMATOR, "estimator_"),
        n_members=Field(count(1), "n_estimators_"),
        stop_reason=_optional(TEXT, "stop_reason_"),
        bag_rows=_optional(count(1), "bag_rows_"),
        oob_score=_optional(NUMBER, "oob_score_"),
        oob_curve=_optional(VECTOR, "oob_curve_"),
        oob_probabilities=_optional(a(np.ndarray, list), "oob_decision_function_"),
        oob_predictions=_optional(a(np.ndarray), "oob_prediction_"),
    ),
    lambda bagging: (bagging._model.task, bagging._model.members.header),
)
_BOOSTING = Family(
    fields(
        model=Field(a(BoostedModel), "_model"),
        template=Field(ESTIMATOR, "estimator_"),
        stop_reason=_optional(one_of(*get_args(StopReason)), "stop_reason_"),
        row_weights=_optional(VECTOR, "sample_weight_"),
        history=_optional(a(BUNCH), "history_"),
    ),
    lambda boosting: (boosting._model.task, boosting._model.rounds.members.header),
)
# These two have no `model`, which is the key of those whose trees predict a label.
_ISOLATION = Family(
    fields(forest=Field(a(IsolationModel), "_model"), offset=Field(a(float), "offset_")),
    lambda forest: (forest._model.task, forest._model.members.header),
)
_EMBEDDING = Family(
    fields(forest=Field(a(BaggedModel), "_model")),
    _ISOLATION.task_and_header,
    consistency.check_embedding,
)
_GRADIENT_BOOSTING = fields(
    model=Field(a(BoostedModel), "_model"),
    template=Field(ESTIMATOR, "estimator_"),
    stop_reason=_optional(one_of(*get_args(StopReason)), "stop_reason_"),
    training_scores=Field(VECTOR, "train_score_"),
)
_CLASSIC_BOOSTING = _BOOSTING._replace(
    fields=fields(
        **_GRADIENT_BOOSTING,
        oob_score=_optional(NUMBER, "oob_score_"),
        oob_scores=_optional(VECTOR, "oob_scores_"),
        oob_improvement=_optional(VECTOR, "oob_improvement_"),
    ),
    check=consistency.check_gradient_boosting,
)
_HIST_BOOSTING = _CLASSIC_BOOSTING._replace(
    fields=fields(
        **_GRADIENT_BOOSTING,
        validation_scores=Field(VECTOR, "validation_score_"),
        stops_early=Field(BOOLEAN, "do_early_stopping_"),
    )
)
_VOTING = _named_ensemble(
    _check_voting,
    weights=Field(VECTOR, "weights_"),
    rule=Field(one_of(*RULES), "_rule"),
    is_flat=Field(BOOLEAN, "_is_flat"),
    rank_reference=Field(NONE | array(np.float64, 3), "_reference"),
)
_STACKING = _named_ensemble(
    _check_named,
    final=Field(ESTIMATOR, "final_estimator_"),
    stack_methods=Field(_METHODS, "stack_method_"),
    column_names=Field(each(TEXT, list), "_meta_names"),
    passthrough=Field(BOOLEAN, "_passthrough"),
    as_frame=Field(BOOLEAN, "_as_frame"),
)
_DYNAMIC_VOTING = _named_ensemble(
    _check_dynamic_voting,
    is_pool=Field(BOOLEAN, "_is_pool"),
    judge=Field(a(GATE, NEIGHBOURHOOD), "_gating"),
)
_STANDARDISER = Family(
    fields(
        schema=Field(a(Schema), "schema_"),
        centre=Field(VECTOR, "centre_"),
        scale=Field(VECTOR, "scale_"),
    ),
    None,
    consistency.check_standardiser,
)
_BUILDER = Family(fields(features=Field(a(FITTED_FEATURES), "features_")), None)
_PANDAS_FRAME = Family(fields(schema=Field(a(Schema), "schema_")), None)
_TEMPERED = Family(
    fields(
        member=Field(ESTIMATOR, "estimator_"),
        header=Field(a(Header), "_header"),
        task=Field(a(Task), "_task"),
    ),
    lambda model: (model._task, model._header),
    consistency.check_tempered,
)
_DECISION = _TEMPERED._replace(
    fields=fields(**_TEMPERED.fields, quantiles=Field(array(np.float64, 2), "_quantiles")),
    check=consistency.check_decision,
)
_INTERVALS = _TEMPERED._replace(
    fields=fields(
        **_TEMPERED.fields,
        spread=Field(NONE | ESTIMATOR, "spread_"),
        knots=Field(VECTOR, "_knots"),
        scales=Field(VECTOR, "_scales"),
        quantiles=Field(array(np.float64, 1), "_quantiles"),
        floor=Field(a(float), "_floor"),
    ),
    check=consistency.check_intervals,
)
_CLIPPED = Family(fields(member=Field(ESTIMATOR, "estimator_")), None, consistency.check_clipped)
_NUMBERED = Family(
    fields(member=Field(ESTIMATOR, "estimator_"), classes=Field(a(np.ndarray), "classes_")), None
)


def _public(module: str, family: Family, *names: str) -> dict[str, EstimatorRecord]:
    return {name: EstimatorRecord(f"cobblers.{module}:{name}", family) for name in names}


ESTIMATORS = {
    **_public(
        "trees.estimators",
        _TREE,
        "DecisionTreeClassifier",
        "DecisionTreeRegressor",
        "ExtraTreeClassifier",
        "ExtraTreeRegressor",
        "StumpClassifier",
    ),
    **_public("bagging.estimators", _BAGGING, "BaggingClassifier", "BaggingRegressor"),
    **_public(
        "bagging.forests",
        _BAGGING,
        "RandomForestClassifier",
        "RandomForestRegressor",
        "ExtraTreesClassifier",
        "ExtraTreesRegressor",
    ),
    **_public("boosting.adaboost", _BOOSTING, "AdaBoostClassifier", "AdaBoostRegressor"),
    **_public("combining.voting", _VOTING, "VotingClassifier", "VotingRegressor"),
    **_public("combining.stacking", _STACKING, "StackingClassifier", "StackingRegressor"),
    **_public(
        "combining.dynamic", _DYNAMIC_VOTING, "DynamicVotingClassifier", "DynamicVotingRegressor"
    ),
    **_public("boosting.gradient", _BOOSTING, "LogitBoostClassifier", "L2BoostRegressor"),
    **_public("unsupervised.isolation", _ISOLATION, "IsolationForest"),
    **_public("unsupervised.embedding", _EMBEDDING, "RandomTreesEmbedding"),
    **_public(
        "boosting.gradient_boosting.classic",
        _CLASSIC_BOOSTING,
        "GradientBoostingClassifier",
        "GradientBoostingRegressor",
    ),
    **_public(
        "boosting.gradient_boosting.hist",
        _HIST_BOOSTING,
        "HistGradientBoostingClassifier",
        "HistGradientBoostingRegressor",
    ),
    **_public("learners.net.estimators", _LEARNER, "NetClassifier", "NetRegressor"),
    **_public("learners.kernel.estimators", _LEARNER, "KernelClassifier", "KernelRegressor"),
    **_public("learners.linear.estimators", _LEARNER, "LinearClassifier", "LinearRegressor"),
    **_public(
        "learners.neighbours.estimators", _LEARNER, "NeighborsClassifier", "NeighborsRegressor"
    ),
    "standardiser": EstimatorRecord(STANDARDISER, _STANDARDISER),
    "feature_builder": EstimatorRecord("cobblers.features.builder:FeatureBuilder", _BUILDER),
    "pandas_frame": EstimatorRecord("cobblers.features.pandas_frame:PandasFrame", _PANDAS_FRAME),
    "clipped": EstimatorRecord("cobblers.combining.clipping:ClippedRegressor", _CLIPPED),
    "tempered": EstimatorRecord("cobblers.combining.calibration:TemperedClassifier", _TEMPERED),
    "decision": EstimatorRecord("cobblers.decisions.estimators:DecisionClassifier", _DECISION),
    "intervals": EstimatorRecord("cobblers.decisions.estimators:IntervalRegressor", _INTERVALS),
    "numbered": EstimatorRecord("cobblers.members.numbered:NumberedClassifier", _NUMBERED),
}

# These are kept out of skops, which is slow to import, since the commonest models hold them.
SKLEARN_ESTIMATORS = {
    f"sklearn.{name}": SklearnRecord(f"sklearn.{module}:{name}")
    for module, names in {
        "pipeline": ["Pipeline"],
        "linear_model": ["LogisticRegression", "LinearRegression", "Ridge", "Lasso"],
        "tree": ["DecisionTreeClassifier", "DecisionTreeRegressor"],
    }.items()
    for name in names
}
