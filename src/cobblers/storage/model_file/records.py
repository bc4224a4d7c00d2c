"""The parts of fitted models, under the names that files know them by."""

import dataclasses
from collections.abc import Callable
from numbers import Real
from typing import Any, NamedTuple, get_args

import numpy as np

from cobblers.bagging.bags import Sampling
from cobblers.bagging.model import BaggedModel
from cobblers.base.parameters import BOOLEAN, ESTIMATOR, NONE, Allowed, integer, one_of
from cobblers.boosting.adaboost_r2 import R2_LOSSES, AdaBoostR2
from cobblers.boosting.exponential import ALGORITHMS, Exponential
from cobblers.boosting.losses import LOSSES
from cobblers.boosting.losses.log_loss import LogLoss
from cobblers.boosting.losses.squared_error import SquaredError
from cobblers.boosting.model import BoostedModel
from cobblers.boosting.newton import Newton
from cobblers.boosting.protocol import Rounds
from cobblers.columns.codings import Coding
from cobblers.columns.header import Header
from cobblers.columns.schema import Schema
from cobblers.columns.task import Task
from cobblers.columns.values import Kind
from cobblers.combining.competence import LOCAL_METHODS
from cobblers.features.calendar import PARTS
from cobblers.kernels.net.layout import ACTIVATIONS
from cobblers.learners.encoder import Encoder
from cobblers.learners.fitted import FittedLearner
from cobblers.learners.kernel.function import KernelFunction
from cobblers.learners.linear.function import LinearFunction
from cobblers.learners.neighbours.function import NeighboursFunction
from cobblers.learners.net.function import NetFunction
from cobblers.learners.net.shape import NetShape
from cobblers.members.native import NativeMembers, TreeSpec
from cobblers.storage.model_file import consistency
from cobblers.storage.model_file.fields import (
    Field,
    Fields,
    TypeOrPath,
    a,
    array,
    count,
    each,
    fields,
    from_stored,
    resolve,
    to_stored,
)
from cobblers.storage.model_file.limits import MAX_FEATURES, Budget
from cobblers.storage.model_file.tree_columns import TreeReader, as_columns
from cobblers.storage.stored_reading import StoredReading
from cobblers.trees.constraints import Interactions
from cobblers.trees.fitted import FittedTree
from cobblers.trees.settings import HistogramOptions, TreeSettings
from cobblers.unsupervised.isolation_trees import IsolationModel
from cobblers.unsupervised.subsamples import Subsampling


class Record(NamedTuple):
    kind: TypeOrPath
    fields: Fields
    check: Callable[[Any], None] = lambda _: None

    def split(self, value: Any) -> dict[str, Any]:
        stored = to_stored(self.fields, value)
        return stored | {"trees": as_columns(stored["trees"])} if "trees" in stored else stored

    def build(self, name: str, stored: dict[str, Any], budget: Budget) -> Any:
        attributes = from_stored(self.fields, stored, name)
        # These two numbers size arrays that are not in the file.
        budget.spend(8 * ((stored.get("n_features") or 0) + stored.get("n_outputs", 0)))
        if "trees" in stored:
            n_levels, width = stored["schema"].n_levels, sum(stored["task"].widths)
            trees = TreeReader(stored["trees"], budget).trees(n_levels, width)
            attributes[self.fields["trees"].attribute or "trees"] = trees
        value = resolve(self.kind)(**attributes)
        self.check(value)
        return value


def _by_column(allowed: Allowed) -> Allowed:
    return Allowed(
        lambda value: (
            type(value) is dict
            and all(type(key) is int and allowed.accepts(item) for key, item in value.items())
        ),
        f"a dict by column whose items are each {allowed.wording}",
    )


VECTOR, TABLE, NUMBER, TEXT = array(np.float64, 1), array(np.float64, 2), a(Real), a(str)
GATE, NEIGHBOURHOOD = "cobblers.combining.gating:Gate", "cobblers.combining.gating:Neighbourhood"
STANDARDISER = "cobblers.combining.standardiser:Standardiser"
# These two bring Polars, which other models do not need.
FITTED_FEATURES = "cobblers.features.fitted:FittedFeatures"
_TEXT_MODEL = "cobblers.features.ngrams:TextModel"
_FOREIGN_MEMBERS = "cobblers.members.foreign:ForeignMembers"
_MEMBERS, _FEATURES = a(NativeMembers, _FOREIGN_MEMBERS), each(NONE | array(np.int32, 1))
_SEED = count(0, 2**64 - 1)
_BAG = Allowed(
    lambda bag: (
        type(bag) is tuple and len(bag) == 2 and type(bag[0]) is Sampling and _SEED.accepts(bag[1])
    ),
    "a sampling and a seed",
)
_OBSOLETE_FLAG = Field(BOOLEAN, is_optional=True, is_obsolete=True)
_LOSS = Field(
    a(*LOSSES.values()),
    is_optional=True,
    implied=lambda stored: LogLoss() if np.any(stored["n_classes"]) else SquaredError(),
)
# Each with the test of whether it suits a model's classes and rounds.
_BOOSTING_METHODS: dict[type, Callable[[Any, BoostedModel], bool]] = {
    Exponential: consistency.exponential_suits,
    Newton: consistency.newton_suits,
    AdaBoostR2: consistency.adaboost_r2_suits,
}

_COLUMNS = array(np.int64, 1)
# What the estimators in `learners` fit. `check_learner` tries each on a row of inputs.
_FUNCTIONS: dict[str, Record] = {
    "nets": Record(
        NetFunction,
        fields(
            shape=a(NetShape),
            parameters=array(np.float32, 2),
            factor=a(float),
            offset=a(float),
            low=a(float),
            high=a(float),
            n_epochs=count(1),
        ),
        consistency.check_nets,
    ),
    "linear_function": Record(
        LinearFunction, fields(slopes=TABLE, intercepts=VECTOR, alpha=a(float))
    ),
    "kernel_function": Record(
        KernelFunction,
        fields(
            metric=VECTOR | TABLE,
            roughness=a(float),
            anchors=TABLE,
            starts=array(np.int64, 1),
            points=array(np.float32, 2),
            coefficients=TABLE,
            baseline=VECTOR,
            calibration=VECTOR,
        ),
        consistency.check_kernel_function,
    ),
    "neighbours_function": Record(
        NeighboursFunction,
        fields(
            points=TABLE,
            sums=TABLE,
            weights=VECTOR,
            prior=VECTOR,
            smoothing=a(float),
            n_neighbors=count(0),
            is_logarithm=BOOLEAN,
        ),
        consistency.check_neighbours_function,
    ),
}

RECORDS = {
    "header": Record(
        Header,
        fields(n_features=NONE | count(0, MAX_FEATURES), labels=NONE | a(tuple)),
        consistency.check_header,
    ),
    "coding": Record(
        Coding,
        fields(
            kind=one_of(*get_args(Kind)),
            levels=a(tuple),
            ranked=NONE | a(np.ndarray),
            ticks_per_second=count(1, 10**18),
            time_zone=NONE | TEXT,
            ordered=Field(BOOLEAN, is_optional=True),
        ),
        consistency.check_coding,
    ),
    "reading": Record(
        StoredReading, fields(record=TEXT, background=Field(NONE | TEXT, is_optional=True))
    ),
    "schema": Record(
        Schema,
        fields(
            header=a(Header),
            codings=a(dict),
            reader=Field(NONE | a(StoredReading), is_optional=True),
        ),
        consistency.check_schema,
    ),
    "task": Record(
        Task,
        fields(classes=each(a(np.ndarray), list), n_outputs=count(1, 2**20)),
        consistency.check_task,
    ),
    "interactions": Record(
        Interactions, fields(groups=each(each(count(0))), most_features=count(1))
    ),
    "tree_settings": Record(
        TreeSettings,
        fields(
            criterion=TEXT,
            splitter=TEXT,
            max_depth=integer(0),
            min_samples_split=integer(0),
            min_samples_leaf=integer(0),
            min_weight_fraction_leaf=NUMBER,
            n_usable_features=Field(integer(0), "n_features"),
            max_features=integer(0),
            max_leaf_nodes=NONE | integer(0),
            min_impurity_decrease=NUMBER,
            ccp_alpha=NUMBER,
            monotonic_cst=NONE | each(count(-1, 1)),
            n_steps=NONE | integer(1),
            sizes_by_weight=_OBSOLETE_FLAG,
            has_subsets=BOOLEAN,
            interaction_cst=Field(NONE | a(Interactions), is_optional=True, implied=lambda _: None),
        ),
    ),
    "tree": Record(
        FittedTree,
        fields(
            trees=Field(a(dict), "tree"), schema=a(Schema), task=a(Task), settings=a(TreeSettings)
        ),
        consistency.check_tree,
    ),
    "recipe": Record(
        TreeSpec, fields(template=a("cobblers.trees.base:TreeEstimator"), settings=a(TreeSettings))
    ),
    "tree_members": Record(
        NativeMembers,
        fields(
            schema=a(Schema),
            task=a(Task),
            trees=a(dict),
            recipes=Field(each(a(TreeSpec)), "specs"),
            features=_FEATURES,
        ),
        consistency.check_native_members,
    ),
    "estimator_members": Record(
        _FOREIGN_MEMBERS,
        fields(
            header=a(Header),
            task=a(Task),
            soft=BOOLEAN,
            estimators=each(ESTIMATOR, list),
            features=_FEATURES,
        ),
        consistency.check_members,
    ),
    "sampling": Record(
        Sampling,
        fields(
            n_given=count(0),
            positions=NONE | array(np.int64, 1),
            groups=NONE | array(np.int32, 1),
            n_draws=count(0),
            replace=BOOLEAN,
            y_checksum=NONE | count(0, 2**32 - 1),
            rates=Field(NONE | VECTOR, is_optional=True),
            labels=Field(NONE | array(np.int32, 1), is_optional=True),
            y_range=Field(NONE | each(a(float)), is_optional=True, implied=lambda _: None),
        ),
        consistency.check_sampling,
    ),
    "bagged": Record(
        BaggedModel,
        fields(
            members=_MEMBERS,
            task=a(Task),
            hard=BOOLEAN,
            seed=integer(0),
            bags=each(_BAG),
            leaf_targets=Field(each(NONE | TABLE), is_optional=True, implied=lambda _: ()),
        ),
        consistency.check_bagged,
    ),
    "subsampling": Record(
        Subsampling,
        fields(
            n_rows=count(0),
            n_draws=count(1),
            replace=BOOLEAN,
            positions=NONE | array(np.int64, 1),
            weights=NONE | VECTOR,
        ),
        consistency.check_subsampling,
    ),
    "isolation": Record(
        IsolationModel,
        fields(members=a(NativeMembers), seed=integer(0), samplings=each(a(Subsampling))),
        consistency.check_isolation,
    ),
    "rounds": Record(
        Rounds,
        fields(members=_MEMBERS, errors=TABLE, alphas=TABLE, training_errors=VECTOR, bounds=VECTOR),
        consistency.check_rounds,
    ),
    "exponential_loss": Record(
        Exponential,
        fields(
            baseline=VECTOR,
            algorithm=Field(one_of(*ALGORITHMS), names=ALGORITHMS),
            learning_rate=a(float),
            task=a(Task),
            regresses=BOOLEAN,
            balanced_sampling=Field(BOOLEAN, is_optional=True, implied=lambda _: False),
        ),
    ),
    "newton_steps": Record(
        Newton,
        fields(
            baseline=VECTOR,
            n_classes=count(0),
            learning_rate=a(float),
            subsample=NUMBER,
            sizes_by_weight=_OBSOLETE_FLAG,
            loss=_LOSS,
            histograms=Field(NONE | a(HistogramOptions), is_optional=True),
            tracks_out_of_bag=Field(BOOLEAN, is_optional=True),
            init=Field(NONE | ESTIMATOR, is_optional=True),
        ),
    ),
    "histogram_options": Record(
        HistogramOptions,
        fields(
            max_bins=count(2), l2_regularization=NUMBER, min_hessian=NUMBER, first_order=BOOLEAN
        ),
    ),
    **{
        f"loss_{name}": Record(kind, {f.name: Field(a(float)) for f in dataclasses.fields(kind)})
        for name, kind in LOSSES.items()
    },
    "adaboost_r2": Record(AdaBoostR2, fields(loss=one_of(*R2_LOSSES), learning_rate=a(float))),
    "boosted": Record(
        BoostedModel,
        fields(
            method=a(*_BOOSTING_METHODS),
            rounds=a(Rounds),
            task=a(Task),
            live=array(np.int64, 1) | array(np.int32, 1),
            seed=integer(0),
            most_rounds=integer(1),
        ),
        lambda model: consistency.check_boosted(model, _BOOSTING_METHODS[type(model.method)]),
    ),
    "neighbourhood": Record(
        NEIGHBOURHOOD,
        fields(
            method=one_of(*LOCAL_METHODS),
            n_neighbors=count(1),
            standardiser=a(STANDARDISER),
            points=TABLE | a("scipy.sparse:csr_array"),
            losses=TABLE,
            votes=VECTOR,
        ),
        consistency.check_neighbourhood,
    ),
    "encoder": Record(
        Encoder,
        fields(
            schema=a(Schema),
            reach=a(float),
            numbers=_COLUMNS,
            median=VECTOR,
            spread=VECTOR,
            centre=VECTOR,
            scale=VECTOR,
            gaps=_COLUMNS,
            level_columns=_COLUMNS,
            level_codes=VECTOR,
            embedded=_COLUMNS,
        ),
        consistency.check_encoder,
    ),
    "net_shape": Record(
        NetShape,
        fields(
            sources=_COLUMNS,
            n_periodic=count(0),
            n_levels=_COLUMNS,
            sizes=_COLUMNS,
            activation=one_of(*ACTIVATIONS),
        ),
    ),
    **_FUNCTIONS,
    "learner": Record(
        FittedLearner,
        fields(
            encoder=a(Encoder),
            task=a(Task),
            function=a(*(record.kind for record in _FUNCTIONS.values())),
        ),
        consistency.check_learner,
    ),
    "text_model": Record(
        _TEXT_MODEL,
        fields(
            n_buckets=count(1, 2**20),
            buckets=array(np.int32, 1),
            idf=VECTOR,
            slopes=TABLE,
            keys=array(np.int64, 1),
            shortest=count(0),
            longest=count(0),
        ),
        consistency.check_text_model,
    ),
    "features": Record(
        FITTED_FEATURES,
        fields(
            schema=a(Schema),
            score_names=each(TEXT),
            dropped=each(count(0)),
            dates=_by_column(each(one_of(*PARTS))),
            texts=_by_column(a(_TEXT_MODEL)),
            levels=_by_column(TABLE),
        ),
        consistency.check_features,
    ),
    "gate": Record(GATE, fields(classifier=ESTIMATOR, n_members=count(1))),
}
