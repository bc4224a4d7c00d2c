"""The outputs for an interval, or for a set of plausible classes."""

from typing import TYPE_CHECKING, Any

import numpy as np

from cobblers.decisions.estimators import DecisionClassifier, IntervalRegressor
from cobblers.decisions.rules import no_intervals
from cobblers.storage.onnx.answers import Answer, one_hot_argmax
from cobblers.storage.onnx.columns import GraphColumns
from cobblers.storage.onnx.models import answer_of
from cobblers.storage.onnx.wrappers import interpolated

if TYPE_CHECKING:
    from cobblers.storage.onnx.graph import Graph


def output_interval(
    graph: "Graph", model: Any, answer: Answer, columns: GraphColumns, level: float
) -> None:
    if isinstance(model, DecisionClassifier):
        scores, classes = answer.ranking or (answer.table, model.classes_)
        is_predicted = graph.cast(one_hot_argmax(graph, scores, classes, answer.task), np.bool_)
        reaches = graph.apply("GreaterOrEqual", answer.table, model.rule_.cutoffs(level))
        plausible = graph.apply("Or", reaches, is_predicted)
        graph.output("plausible", plausible, np.bool_, len(model.classes_))
        return
    if not isinstance(model, IntervalRegressor):
        raise no_intervals()
    rule = model.rule_
    scale = interpolated(graph, answer.table, rule.knots, rule.scales)
    if model.spread_ is not None:
        spread = answer_of(graph, model.spread_, columns).table
        scale = graph.apply("Mul", scale, graph.apply("Mul", spread, spread))
    for name, end in zip(("lower", "upper"), rule.ends(level).tolist(), strict=True):
        bound = graph.apply("Add", answer.table, graph.apply("Mul", scale, end))
        graph.output(
            name, graph.apply("Squeeze", graph.apply("Max", bound, rule.floor), [1]), float
        )
