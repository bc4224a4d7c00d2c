"""What must hold between the fields of each part of a model."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from cobblers.bagging.bags import MAX_DRAWS, Sampling
from cobblers.bagging.model import BaggedModel
from cobblers.base.parameters import N_JOBS
from cobblers.boosting.additive import Additive
from cobblers.boosting.exponential import Exponential
from cobblers.boosting.links import LogitLink
from cobblers.boosting.model import BoostedModel
from cobblers.boosting.newton import Newton
from cobblers.boosting.protocol import Rounds
from cobblers.columns.codings import Coding
from cobblers.columns.header import Header
from cobblers.columns.schema import Schema
from cobblers.columns.task import NUMBER, Task
from cobblers.combining.rules import MINIMUM, TEMPERATURE
from cobblers.decisions.rules import SHARES, ClassRule
from cobblers.kernels.boost.adaboost import GENTLE
from cobblers.learners.encoder import Encoder
from cobblers.learners.fitted import FittedLearner
from cobblers.learners.kernel.function import KernelFunction
from cobblers.learners.neighbours.function import NeighboursFunction
from cobblers.learners.net.function import NetFunction
from cobblers.learners.net.shape import NetShape, padded
from cobblers.members.native import NativeMembers
from cobblers.storage.model_file.errors import require
from cobblers.storage.model_file.tree_columns import are_ascending_indices
from cobblers.storage.stored_reading import StoredReading
from cobblers.trees.fitted import FittedTree
from cobblers.unsupervised.isolation_trees import IsolationModel
from cobblers.unsupervised.subsamples import Subsampling

if TYPE_CHECKING:
    from cobblers.combining.gating import Neighbourhood
    from cobblers.members.foreign import ForeignMembers


def check_header(header: Header) -> None:
    if header.labels is not None:
        require(len(header.labels) == header.n_features, "the columns and their labels disagree")
        hash(header.labels)


def check_coding(coding: Coding) -> None:
    hash(coding.levels)
    require(not coding.levels or coding.kind != "nothing", "an empty column has levels")
    if (ranked := coding.ranked) is not None:
        is_ordered = ranked.ndim == 1 and len(ranked) > 1 and (ranked[1:] > ranked[:-1]).all()
        require(is_ordered, "a column's ranked values are not ascending")


def check_schema(schema: Schema) -> None:
    n_features = schema.header.n_features or 0
    if isinstance(schema.reader, StoredReading):
        is_covered = set(schema.reader.layout.names).issuperset(schema.header.labels or ())
        require(is_covered, "its record of the table does not suit the model")
    require(n_features, "the table has no columns")
    for position, coding in schema.codings.items():
        is_inside = type(position) is int and 0 <= position < n_features
        require(is_inside and type(coding) is Coding, "a coding belongs to no column")


def check_task(task: Task) -> None:
    require(len(task.classes) in (0, task.n_outputs), "the classes and outputs disagree")
    require(
        all(labels.ndim == 1 and len(labels) for labels in task.classes), "an output has no classes"
    )


def check_tree(fitted: FittedTree) -> None:
    require(len(fitted.tree) == 1, "a single tree is not one tree")


def check_members(members: "NativeMembers | ForeignMembers") -> None:
    require(len(members.features) in (0, len(members)), "members and their features disagree")
    for columns in members.features:
        if columns is not None:
            is_inside = (
                len(columns)
                and columns.min() >= 0
                and columns.max() < (members.header.n_features or 0)
            )
            require(is_inside, "a member has a feature that the table lacks")


def check_native_members(members: NativeMembers) -> None:
    check_members(members)
    require(len(members.specs) == len(members), "trees and their recipes disagree")
    for template, _ in {id(recipe): recipe for recipe in members.specs}.values():
        require(not hasattr(template, "n_outputs_"), "a recipe's template is fitted")
    for index, columns in enumerate(members.features):
        if columns is not None:
            tree = members.trees.part(index, index + 1)
            used = tree.used_features(members.header.n_features or 0)
            is_covered = (columns[1:] >= columns[:-1]).all() and np.isin(used, columns).all()
            require(is_covered, "a tree splits on a feature that it was not given")


def check_sampling(sampling: Sampling) -> None:
    positions, groups = sampling.positions, sampling.groups
    # A bag that another library drew has neither.
    require(bool(sampling.n_given) == bool(sampling.n_draws), "a bag has no rows or no draws")
    if positions is not None:
        require(
            len(positions) and are_ascending_indices(positions, sampling.n_given),
            "a bag has stray rows",
        )
    if groups is not None:
        is_numbered = len(groups) == sampling.n_rows and groups.min() >= 0
        require(is_numbered and groups.max() < len(groups), "a bag has stray groups")
    require(sampling.replace or sampling.n_draws <= sampling.n_units, "a bag has too many draws")
    if (rates := sampling.rates) is not None:
        is_usable = len(rates) == sampling.n_units and ((rates > 0) & (rates <= MAX_DRAWS)).all()
        require(is_usable, "a bag has stray rates")
    if (labels := sampling.labels) is not None:
        is_usable = (
            len(labels) == sampling.n_rows > 0
            and 0 <= labels.min() <= labels.max() < sampling.n_given
        )
        require(is_usable, "a bag has stray labels")
    if (ends := sampling.y_range) is not None:
        require(len(ends) == 2 and ends[0] <= ends[1], "the targets' range is not one")


def check_bagged(model: BaggedModel) -> None:
    require(len(model.bags) == len(model.members) > 0, "members and their bags disagree")
    require(model.task.classes or not model.hard, "regressors cannot vote")
    if model.leaf_targets:
        members, sizes = model.members, []
        if isinstance(members, NativeMembers):
            sizes = np.diff(members.trees.starts["value"]).tolist()
        require(len(model.leaf_targets) == len(sizes), "trees and their targets disagree")
        for kept, size in zip(model.leaf_targets, sizes, strict=True):
            shape = (size, model.task.n_outputs)
            is_usable = kept is None or (kept.shape == shape and np.isfinite(kept).all())
            require(is_usable, "leaves and their targets disagree")
    _check_answers(model.members, model.task)


def check_subsampling(sampling: Subsampling) -> None:
    # A sample that scikit-learn drew has no count of rows.
    require(not 0 < sampling.n_rows < sampling.n_draws, "a sample has too many draws")
    if (positions := sampling.positions) is not None:
        require(len(positions) == sampling.n_rows, "a sample has stray rows")
    if (weights := sampling.weights) is not None:
        is_usable = len(weights) == sampling.n_rows and (np.isfinite(weights) & (weights > 0)).all()
        require(is_usable, "a sample has stray weights")


def check_isolation(model: IsolationModel) -> None:
    require(len(model.samplings) == len(model.members) > 0, "trees and their samples disagree")
    _check_answers(model.members, NUMBER)


def check_embedding(embedding: Any) -> None:
    require(isinstance(embedding._model.members, NativeMembers), "the members are not trees")


def check_rounds(rounds: Rounds) -> None:
    alphas, by_round = rounds.alphas, (rounds.training_errors, rounds.bounds)
    require(
        alphas.size == len(rounds.members)
        and alphas.shape == rounds.errors.shape
        and all(len(figures) == len(alphas) for figures in by_round),
        "members and their rounds disagree",
    )
    require(np.isfinite(alphas).all(), "a member's weight is not finite")


def check_boosted(model: BoostedModel, suits: Callable[[Any, BoostedModel], bool]) -> None:
    method, rounds, n_live = model.method, model.rounds, len(model.live)
    n_classes = sum(map(len, model.task.classes))
    require(
        model.task.n_outputs == 1
        and are_ascending_indices(model.live, n_classes)
        and bool(n_live) == bool(n_classes)
        and (n_live != 1 or rounds.n_rounds == 0),
        "the boosted classes are not among the model's",
    )
    require(suits(method, model), "the boosting method does not suit the classes")
    require(rounds.alphas.shape[1] == method.per_round, "a round has the wrong number of members")
    require(rounds.n_rounds <= model.most_rounds, "there are more rounds than were allowed")
    _check_answers(rounds.members, method.member_task)


def exponential_suits(method: Exponential, model: BoostedModel) -> bool:
    return (
        _has_baseline(method, model)
        and bool(method.task.classes)
        and method.task.widths == [len(model.live)]
        and (method.algorithm == GENTLE or not method.regresses)
    )


def newton_suits(method: Newton, model: BoostedModel) -> bool:
    is_for_classes = isinstance(method.link, LogitLink)
    return (
        _has_baseline(method, model)
        and method.n_classes == len(model.live)
        and is_for_classes == bool(model.task.classes)
    )


def check_gradient_boosting(estimator: Any) -> None:
    model = estimator._model
    require(
        isinstance(model.method, Newton) and isinstance(model.members, NativeMembers),
        "gradient boosting holds another kind of model",
    )


def adaboost_r2_suits(_: Any, model: BoostedModel) -> bool:
    return len(model.live) == 0 and model.rounds.n_rounds > 0


def check_neighbourhood(neighbourhood: "Neighbourhood") -> None:
    n_points, losses = neighbourhood.points.shape[0], neighbourhood.losses
    require(
        neighbourhood.n_neighbors <= n_points == len(losses) == len(neighbourhood.votes),
        "the neighbours and their losses disagree",
    )


def check_standardiser(standardiser: Any) -> None:
    shape = (standardiser.schema_.header.n_features,)
    require(
        standardiser.centre_.shape == standardiser.scale_.shape == shape,
        "the columns and their scales disagree",
    )


def check_encoder(encoder: Encoder) -> None:
    by_number = np.array([encoder.median, encoder.centre, encoder.spread, encoder.scale])
    require(
        by_number.shape[1] == len(encoder.numbers)
        and np.isfinite(by_number).all()
        and (by_number[2:] > 0).all()
        and encoder.reach > 0,
        "the columns and their scales disagree",
    )
    require(len(encoder.level_columns) == len(encoder.level_codes), "a level has no column")
    is_inside = (encoder.sources >= 0) & (encoder.sources < (encoder.schema.header.n_features or 0))
    require(is_inside.all(), "an input comes from a column that the table lacks")


def check_nets(function: NetFunction) -> None:
    shape = function.shape
    sizes = [len(shape.sources), *shape.sizes.tolist()]
    require(len(sizes) > 1 and min(sizes + shape.n_levels.tolist()) > 0, "a net has an empty layer")
    require(
        shape.n_periodic == padded(shape.n_periodic) <= sizes[0] - len(shape.n_levels),
        "a net's kinds of input do not add up",
    )
    n_weights = sum((before + 1) * size for before, size in zip([1, *sizes], sizes, strict=False))
    require(
        len(function.parameters)
        and function.parameters.shape[1] == n_weights + sum(shape.n_levels.tolist()),
        "a net's parameters do not fit its layers",
    )
    require(np.isfinite(function.parameters).all(), "a net's parameter is not finite")


def _check_net_inputs(shape: NetShape, encoder: Encoder) -> None:
    """The kernels trust each input's column, and each level's number."""
    require(
        ((shape.sources >= 0) & (shape.sources < encoder.n_inputs)).all(),
        "a net reads an input that its encoder lacks",
    )
    n_numbers = len(shape.sources) - len(shape.n_levels)
    places = shape.sources[n_numbers:] - (encoder.n_inputs - len(encoder.embedded))
    require(
        (places >= 0).all()
        and (shape.n_levels > 1).all()
        and (shape.n_levels == encoder.schema.n_levels[encoder.embedded[places]] + 1).all(),
        "a net's embeddings do not fit the levels",
    )


def check_learner(model: FittedLearner) -> None:
    if isinstance(model.function, NetFunction):
        _check_net_inputs(model.function.shape, model.encoder)
    table = model.predict_table(np.zeros((1, model.encoder.n_inputs)))
    require(
        model.task.n_outputs == 1 and table.shape == (1, *model.task.widths),
        "a learner answers another task",
    )
    require(np.isfinite(table).all(), "a learner's answer is not finite")


def check_text_model(model: Any) -> None:
    buckets, n_buckets = model.buckets, model.n_buckets
    require(((buckets >= 0) & (buckets < n_buckets)).all(), "an n-gram has no bucket")
    require(
        len(buckets) + 1 == len(model.idf) == model.slopes.shape[1],
        "the n-grams and their slopes disagree",
    )


def check_features(features: Any) -> None:
    schema, texts, n_scores = features.schema, features.texts, len(features.score_names)
    require(schema.header.names is not None, "the columns have no names")
    sources = {*features.dropped, *features.dates, *texts, *features.levels}
    require(sources <= {*range(schema.header.n_features or 0)}, "a feature comes from no column")
    require(all(len(m.slopes) == n_scores for m in texts.values()), "a text has other scores")
    for j, table in features.levels.items():
        n_levels = len(texts[j].keys if j in texts else schema.levels(j))
        require(table.shape == (n_scores + 1, n_levels + 1), "levels and their effects disagree")


def check_kernel_function(function: KernelFunction) -> None:
    starts, n_points = function.starts, len(function.points)
    require(
        len(starts) == len(function.anchors) + 1
        and starts[0] == 0
        and starts[-1] == n_points == len(function.coefficients)
        and (starts[1:] > starts[:-1]).all(),
        "cells and their points disagree",
    )


def check_neighbours_function(function: NeighboursFunction) -> None:
    require(
        function.n_neighbors < len(function.points) == len(function.sums) == len(function.weights),
        "the neighbours and their targets disagree",
    )


def check_tempered(model: Any) -> None:
    require(TEMPERATURE.accepts(model.temperature), "the temperature is not a positive number")


def check_decision(model: Any) -> None:
    [classes] = model._task.classes
    require(model._quantiles.shape == (len(classes), len(SHARES)), "classes lack their quantiles")
    ClassRule.of(classes, model.positive, model.threshold, None)  # it refuses what does not suit


def check_intervals(model: Any) -> None:
    knots, scales, quantiles = model._knots, model._scales, model._quantiles
    require(len(knots) == len(scales) > 0 and len(quantiles) == len(SHARES), "intervals lack parts")
    is_finite = np.isfinite([knots, scales]).all() and model._floor < np.inf
    is_ordered = (np.diff(knots) > 0).all() and not (np.diff(quantiles) < 0).any()
    require(is_finite and is_ordered and (scales >= 0).all(), "intervals are out of order")


def check_clipped(model: Any) -> None:
    require(MINIMUM.accepts(model.minimum), "the least prediction is not a finite number")


def check_estimator(estimator: Any, task: Task, is_classifier: bool) -> None:
    require(is_classifier == bool(task.classes), "the estimator has the wrong task")
    # Other parameters wait for `fit` to check them, but predicting reads this one.
    require(N_JOBS.accepts(getattr(estimator, "n_jobs", None)), "n_jobs is not a number of jobs")


def _has_baseline(method: Additive, model: BoostedModel) -> bool:
    n_scores = len(model.live) if len(model.live) > 2 else 1
    return method.baseline.shape == (n_scores,) and bool(np.isfinite(method.baseline).all())


def _check_answers(members: Any, task: Task) -> None:
    require(members.task.matches(task), "the members answer another task")
