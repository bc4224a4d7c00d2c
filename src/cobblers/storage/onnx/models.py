"""The ONNX export's registry: how each kind of model builds its answer from those of its parts."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import Pipeline

from cobblers.bagging.model import BaggedModel
from cobblers.boosting.adaboost_r2 import AdaBoostR2
from cobblers.boosting.additive import Additive
from cobblers.boosting.exponential import Exponential
from cobblers.boosting.links import (
    LARGEST_SCORE,
    IdentityLink,
    Link,
    LogitLink,
    LogLink,
    OneVsRestLink,
)
from cobblers.boosting.model import BoostedModel
from cobblers.columns.task import Task
from cobblers.combining.calibration import TemperedClassifier
from cobblers.combining.clipping import ClippedRegressor
from cobblers.combining.rules import SMOOTHING
from cobblers.combining.stacking import StackingClassifier, StackingRegressor
from cobblers.combining.voting import VotingClassifier, VotingRegressor
from cobblers.decisions.estimators import DecisionClassifier
from cobblers.kernels.layout import TIE, Floats
from cobblers.learners.fitted import FittedLearner
from cobblers.members.foreign import ForeignMembers
from cobblers.members.native import NativeMembers
from cobblers.members.numbered import NumberedClassifier
from cobblers.members.protocol import Members
from cobblers.members.responses import VOTE
from cobblers.metrics.losses import LEAST_PROBABILITY
from cobblers.storage.onnx.answers import Answer, aligned, one_hot_argmax
from cobblers.storage.onnx.columns import GraphColumns, Numbers, UnexportableError
from cobblers.storage.onnx.encoded import encoded_answer
from cobblers.storage.onnx.learners import learner_answer, transformed
from cobblers.storage.onnx.trees import leaf_finder
from cobblers.storage.onnx.unsupervised import embedding_answer, outlier_answer
from cobblers.storage.onnx.wrappers import at_threshold, calibrated, in_target_units, thresholded
from cobblers.storage.parts import wrapped_estimator
from cobblers.storage.sklearn_parts import applied_steps
from cobblers.trees.fitted import as_tree_sum, contents
from cobblers.trees.tree_sum import TreeSum
from cobblers.unsupervised.embedding import RandomTreesEmbedding
from cobblers.unsupervised.isolation_trees import IsolationModel

if TYPE_CHECKING:
    from cobblers.storage.onnx.graph import Graph


def answer_of(graph: "Graph", model: Any, columns: GraphColumns) -> Answer:
    if (inner := wrapped_estimator(model)) is not None:
        return _rewrapped(graph, model, answer_of(graph, inner, columns))
    match model:
        case Pipeline():
            *steps, last = applied_steps(model)
            for step in steps:
                if isinstance(step, RandomTreesEmbedding):
                    columns = Numbers(answer_of(graph, step, columns).table)
                else:
                    columns = transformed(graph, step, columns)
            return answer_of(graph, last, columns)
        case CalibratedClassifierCV():
            task = Task([model.classes_])
            tables = [
                calibrated(graph, fold, answer_of(graph, fold.estimator, columns), task)
                for fold in model.calibrated_classifiers_
            ]
            return _mean(graph, tables, task)
        case VotingClassifier() | VotingRegressor():
            return _vote(graph, model, columns)
        case StackingClassifier() | StackingRegressor():
            return _stack(graph, model, columns)
        case RandomTreesEmbedding():
            return embedding_answer(graph, model._native_members(), columns)
    match contents(model).model:
        case IsolationModel() as forest:
            ratios = _sum_of_trees(graph, forest.tree_sum(), columns)
            return outlier_answer(graph, ratios, float(model.offset_))
        case FittedLearner() as learner:
            return encoded_answer(graph, learner, columns)
        case BoostedModel() as boosted:
            return _boosted(graph, boosted, columns)
        case BaggedModel(members=members) as bagged if not isinstance(members, NativeMembers):
            return _mean(graph, _member_tables(graph, members, columns, bagged.hard), bagged.task)
        case None if contents(model).schema:
            raise UnexportableError("gradient boosting that starts from an init estimator")
        case None:
            return learner_answer(graph, model, columns)
    summed = as_tree_sum(model, "to_onnx")
    return Answer(_sum_of_trees(graph, summed, columns), summed.task)


def _rewrapped(graph: "Graph", model: Any, inner: Answer) -> Answer:
    """A wrapper's answer from that of its estimator, which freezing and searching leave alone."""
    if isinstance(model, ClippedRegressor):
        return Answer(graph.apply("Max", inner.table, float(model.minimum)), inner.task)
    if isinstance(model, NumberedClassifier):
        ranking = inner.ranking and (inner.ranking[0], model.classes_[inner.ranking[1]])
        return inner._replace(task=Task([model.classes_]), ranking=ranking)
    if isinstance(model, TemperedClassifier):
        return _tempered(graph, model, inner)
    if isinstance(model, DecisionClassifier):
        answer = Answer(aligned(graph, inner, model._task), model._task)
        positive, threshold, _ = model.rule_
        if positive is None or threshold is None:
            return answer
        shares = graph.apply("Gather", answer.table, [positive], axis=1)
        return at_threshold(graph, answer, shares, positive, threshold)
    if isinstance(model, FixedThresholdClassifier | TunedThresholdClassifierCV):
        return thresholded(graph, model, inner)
    if isinstance(model, TransformedTargetRegressor):
        return Answer(in_target_units(graph, model.transformer_, inner.table), inner.task)
    return inner


def _tempered(graph: "Graph", model: TemperedClassifier, inner: Answer) -> Answer:
    shares = aligned(graph, inner, model._task)
    logs = graph.apply("Log", graph.apply("Add", shares, SMOOTHING))
    scores = graph.apply("Div", logs, float(model.temperature))
    return Answer(graph.apply("Softmax", scores, axis=1), model._task)


def _vote(graph: "Graph", model: Any, columns: GraphColumns) -> Answer:
    if model._methods[0] == VOTE or model._rule not in ("mean", "geometric"):
        setting = "voting='hard'" if model._methods[0] == VOTE else f"rule={model._rule!r}"
        raise UnexportableError(f"{type(model).__name__} with {setting}")
    task, places = model._task, np.flatnonzero(model.weights_).tolist()
    tables = [_named_member_table(graph, model, place, columns) for place in places]
    maps = [weight * np.eye(sum(task.widths)) for weight in model.weights_[places]]
    if model._rule == "mean":
        return Answer(_sum_of_products(graph, tables, maps), task)
    least = LEAST_PROBABILITY if task.classes else np.finfo(np.float64).tiny
    logs = [graph.apply("Log", graph.apply("Max", table, float(least))) for table in tables]
    mean = _sum_of_products(graph, logs, maps)
    return Answer(
        graph.apply("Softmax", mean, axis=1) if task.classes else graph.apply("Exp", mean), task
    )


def _stack(graph: "Graph", model: Any, columns: GraphColumns) -> Answer:
    task = model._member_task
    method = "predict_proba" if task.classes else "predict"
    if model._passthrough or task.n_outputs > 1 or set(model._methods) != {method}:
        raise UnexportableError(
            f"{type(model).__name__} with passthrough, several outputs or members without {method}"
        )
    tables = [_named_member_table(graph, model, j, columns) for j in range(len(model._methods))]
    if task.widths == [2]:  # the meta-learner gets only the second class's probability
        tables = [graph.apply("Gather", table, [1], axis=1) for table in tables]
    features = Numbers(graph.apply("Concat", *tables, axis=1))
    final = answer_of(graph, model.final_estimator_, features)
    return Answer(aligned(graph, final, model._task), model._task, final.ranking)


def _named_member_table(graph: "Graph", model: Any, place: int, columns: GraphColumns) -> str:
    try:
        answer = answer_of(graph, model.estimators_[place], columns)
    except UnexportableError as error:
        raise UnexportableError(f"{error} in the member {model._names[place]!r}") from error
    return aligned(graph, answer, model._member_task)


def _mean(graph: "Graph", tables: Sequence[str], task: Task) -> Answer:
    """Summed in order and then divided, as the models do, so that tied classes stay tied."""
    return Answer(graph.apply("Div", graph.apply("Sum", *tables), float(len(tables))), task)


def _sum_of_products(graph: "Graph", tables: Sequence[str], maps: Sequence[Floats]) -> str:
    return graph.apply("MatMul", graph.apply("Concat", *tables, axis=1), np.vstack(maps))


def _member_tables(
    graph: "Graph", members: Members, columns: GraphColumns, hard: bool
) -> list[str]:
    if not isinstance(members, ForeignMembers):
        raise UnexportableError(f"members of the kind {type(members).__name__}")
    tables, task = [], members.task
    for place, member in enumerate(members.estimators):
        given = columns
        if members.features and (features := members.features[place]) is not None:
            given = Numbers(graph.apply("Gather", columns.matrix(), features, axis=1))
        answer = answer_of(graph, member, given)
        if not task.classes or (members.soft and not hard):
            tables.append(aligned(graph, answer, task))
        elif answer.ranking and not members.soft:  # the member's own `predict` votes
            tables.append(one_hot_argmax(graph, *answer.ranking, task))
        else:
            tables.append(one_hot_argmax(graph, answer.table, answer.task.classes[0], task))
    return tables


def _boosted(graph: "Graph", model: BoostedModel, columns: GraphColumns) -> Answer:
    if (summed := model.tree_sum()) is not None:
        scores = _sum_of_trees(graph, summed, columns)
    elif isinstance(model.method, AdaBoostR2):
        predictions = _member_predictions(graph, model.members, columns)
        scores = _weighted_median(graph, predictions, model.rounds.alphas[:, 0])
    else:
        scores = _sum_of_votes(graph, model, columns)
    if model.task.classes:
        return _boosted_classes(graph, scores, model)
    return Answer(_inverse_link(graph, scores, model.method.link), model.task)


def _member_predictions(graph: "Graph", members: Members, columns: GraphColumns) -> str:
    """[row, member], for regressors."""
    if isinstance(members, NativeMembers):
        summed = TreeSum.mean(members.schema, members.task, members.trees, members.trees.values)
        return graph.apply("Squeeze", _leaf_values(graph, summed, columns), [2])
    return graph.apply("Concat", *_member_tables(graph, members, columns, hard=False), axis=1)


def _sum_of_votes(graph: "Graph", model: BoostedModel, columns: GraphColumns) -> str:
    """For methods whose votes are linear in a member's value or one-hot class."""
    method, members, alphas = model.method, model.members, model.rounds.alphas
    assert isinstance(method, Additive)
    if isinstance(method, Exponential) and method.learner_options.soft:
        raise UnexportableError("SAMME.R or gentle boosting of members that are not trees")
    width, units = len(method.baseline), np.eye(method.member_task.widths[0])
    if not len(members):
        return graph.for_each_row(method.baseline)
    maps = []
    for (_, column), alpha in np.ndenumerate(alphas):
        votes = method.votes(units, np.full(len(units), alpha))
        maps.append(votes @ np.eye(votes.shape[1], width, column))
    tables = _member_tables(graph, members, columns, hard=True)
    return graph.apply("Add", _sum_of_products(graph, tables, maps), method.baseline)


def _leaf_values(graph: "Graph", summed: TreeSum, columns: GraphColumns) -> str:
    """[row, tree, column of the value table]"""
    matrix = columns.matrix(summed.schema)
    leaves = graph.apply("TreeEnsembleRegressor", matrix, **leaf_finder(summed.trees))
    rows = graph.apply("Add", graph.cast(leaves, np.int64), summed.trees.starts["value"][:-1])
    return graph.apply("Gather", summed.values, rows)


def _sum_of_trees(graph: "Graph", summed: TreeSum, columns: GraphColumns) -> str:
    leaf_values = _leaf_values(graph, summed, columns)
    # Where a round has a tree for each class, this puts them side by side.
    width = len(summed.baseline)
    n_rounds = len(summed.trees) * summed.values.shape[1] // width
    by_round = graph.apply("Reshape", leaf_values, [0, n_rounds, width])
    sums = graph.apply("ReduceSum", by_round, [1], keepdims=0)
    return graph.apply("Add", graph.apply("Div", sums, float(summed.divisor)), summed.baseline)


def _weighted_median(graph: "Graph", predictions: str, alphas: Floats) -> str:
    ascending, order = graph.apply_many("TopK", 2, predictions, [len(alphas)], largest=0)
    weight_so_far = graph.apply("CumSum", graph.apply("Gather", alphas, order), 1)
    is_short = graph.apply("Less", weight_so_far, alphas.sum() * (0.5 - TIE))
    middle = graph.apply("ReduceSum", graph.cast(is_short, np.int64), [1])
    return graph.apply("GatherElements", ascending, middle, axis=1)


def _boosted_classes(graph: "Graph", scores: str, model: BoostedModel) -> Answer:
    live = model.task.classes[0][model.live]
    decisions = scores if len(live) == model.task.widths[0] > 1 else None
    if len(live) == 2:  # the one column is the second class's score less the first's
        scores = graph.apply("Mul", scores, [-0.5, 0.5])
    shares = Answer(_inverse_link(graph, scores, model.method.link), Task([live]))
    return Answer(aligned(graph, shares, model.task), model.task, (scores, live), decisions)


def _inverse_link(graph: "Graph", scores: str, link: Link) -> str:
    if isinstance(link, IdentityLink):
        return scores
    if isinstance(link, LogLink):
        return graph.apply(
            "Exp", graph.apply("Min", graph.apply("Max", scores, -LARGEST_SCORE), LARGEST_SCORE)
        )
    if not isinstance(link, LogitLink | OneVsRestLink):
        raise UnexportableError(f"boosting with the link {type(link).__name__}")
    log_odds = graph.apply("Mul", scores, float(link.scale))
    if isinstance(link, OneVsRestLink):
        log_odds = _log_sigmoid(graph, log_odds)
    return graph.apply("Softmax", log_odds, axis=1)


def _log_sigmoid(graph: "Graph", x: str) -> str:
    """min(x, 0) - log(1 + exp(-|x|)), which cannot overflow."""
    small = graph.apply("Exp", graph.apply("Neg", graph.apply("Abs", x)))
    correction = graph.apply("Log", graph.apply("Add", small, 1.0))
    return graph.apply("Sub", graph.apply("Min", x, 0.0), correction)
