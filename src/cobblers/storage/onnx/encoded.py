"""The estimators of `learners` as parts of a graph: the encoder, and each kind of function."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from cobblers.learners.encoder import LARGEST, Encoder
from cobblers.learners.fitted import FittedLearner
from cobblers.learners.net.function import NetFunction
from cobblers.storage.onnx.answers import Answer
from cobblers.storage.onnx.columns import GraphColumns, UnexportableError
from cobblers.storage.onnx.net import net_scores

if TYPE_CHECKING:
    from cobblers.storage.onnx.graph import Graph


def encoded_answer(graph: "Graph", model: FittedLearner, columns: GraphColumns) -> Answer:
    encoder, function, task = model.encoder, model.function, model.task
    if type(function) not in FUNCTIONS:
        raise UnexportableError(f"a function of the kind {type(function).__name__}")
    # The members of an ensemble share their encoder.
    if (key := (encoder, id(columns))) not in graph.shared:
        graph.shared[key] = columns, _inputs(graph, encoder, columns.matrix(encoder.schema))
    scores = FUNCTIONS[type(function)](graph, function, graph.shared[key][1])
    if not task.classes:
        return Answer(scores, task)
    if function.scores(np.zeros((1, encoder.n_inputs))).shape[1] < task.widths[0]:
        scores = graph.apply("Mul", scores, [0.0, 1.0])
    return Answer(graph.apply("Softmax", scores, axis=1), task)


def _inputs(graph: "Graph", encoder: Encoder, matrix: str) -> str:
    parts = []
    if len(encoder.numbers):
        values = graph.apply("Gather", matrix, encoder.numbers, axis=1)
        values = graph.apply("Div", graph.apply("Sub", values, encoder.median), encoder.spread)
        values = graph.apply("Where", graph.apply("Equal", values, values), values, 0.0)
        values = _clip(graph, values, LARGEST)
        inner = _clip(graph, values, encoder.reach)
        excess = graph.apply("Abs", graph.apply("Sub", values, inner))
        tails = graph.apply("Log", graph.apply("Add", excess, 1.0))
        values = graph.apply("Add", inner, graph.apply("Mul", graph.apply("Sign", values), tails))
        parts.append(graph.apply("Div", graph.apply("Sub", values, encoder.centre), encoder.scale))
    if len(encoder.gaps):
        values = graph.apply("Gather", matrix, encoder.gaps, axis=1)
        is_missing = graph.apply("Not", graph.apply("Equal", values, values))
        parts.append(graph.cast(is_missing, np.float64))
    if len(encoder.level_columns):
        codes = graph.apply("Gather", matrix, encoder.level_columns, axis=1)
        parts.append(graph.cast(graph.apply("Equal", codes, encoder.level_codes), np.float64))
    if len(encoder.embedded):
        codes = graph.apply("Add", graph.apply("Gather", matrix, encoder.embedded, axis=1), 1.0)
        parts.append(graph.apply("Where", graph.apply("Equal", codes, codes), codes, 0.0))
    return graph.apply("Concat", *parts, axis=1) if parts else graph.for_each_row(np.zeros(1))


def _clip(graph: "Graph", values: str, limit: float) -> str:
    return graph.apply("Min", graph.apply("Max", values, -limit), limit)


# Each takes the graph, the function and the inputs, and returns the scores.
FUNCTIONS: dict[type, Callable[["Graph", Any, str], str]] = {
    NetFunction: net_scores,
}
