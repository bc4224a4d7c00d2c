"""The estimators of `learners` as parts of a graph: the encoder, and each kind of function."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from cobblers.kernels.scaling import LARGEST
from cobblers.learners.distances import as_references
from cobblers.learners.encoder import Encoder
from cobblers.learners.fitted import FittedLearner
from cobblers.learners.kernel import function as kernel
from cobblers.learners.linear.function import LinearFunction
from cobblers.learners.neighbours import function as neighbours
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


def _linear(graph: "Graph", function: LinearFunction, inputs: str) -> str:
    return graph.apply("Add", graph.apply("MatMul", inputs, function.slopes.T), function.intercepts)


def _squared_distances(graph: "Graph", rows: str, points: Any) -> str:
    """[row, point]"""
    references = as_references(np.asarray(points, np.float64))
    norms = graph.apply("ReduceSum", graph.apply("Mul", rows, rows), [1])
    products = graph.apply("Add", graph.apply("MatMul", rows, references[:-2]), references[-1])
    return graph.apply("Max", graph.apply("Add", products, norms), 0.0)


def _kernel(graph: "Graph", function: kernel.KernelFunction, inputs: str) -> str:
    rows = graph.apply("Mul" if function.metric.ndim == 1 else "MatMul", inputs, function.metric)
    squares = _squared_distances(graph, rows, function.points)
    squares = graph.apply("Min", squares, kernel.LEAST_EXPONENT**2)
    exponents = graph.apply("Max", graph.apply("Mul", squares, -0.5), kernel.LEAST_EXPONENT)
    gaussian = graph.apply("Exp", exponents)
    distances = graph.apply("Sqrt", graph.apply("Add", squares, kernel.SMOOTHING))
    laplace = graph.apply("Exp", graph.apply("Neg", distances))
    similarities = graph.apply(
        "Add",
        graph.apply("Mul", gaussian, 1 - function.roughness),
        graph.apply("Mul", laplace, function.roughness),
    )
    if len(function.anchors) > 1:
        nearest = graph.apply("ArgMin", _squared_distances(graph, rows, function.anchors), axis=1)
        cells = np.arange(len(function.anchors)).repeat(np.diff(function.starts))
        similarities = graph.apply("Where", graph.apply("Equal", nearest, cells), similarities, 0.0)
    sums = graph.apply("MatMul", similarities, function.coefficients)
    values = graph.apply("Add", sums, function.baseline)
    if not len(function.calibration):
        return values
    # ONNX Runtime has no Asinh for float64.
    ratios = graph.apply("Div", values, kernel.SOFTNESS)
    roots = graph.apply("Sqrt", graph.apply("Add", graph.apply("Mul", ratios, ratios), 1.0))
    logarithms = graph.apply("Log", graph.apply("Add", ratios, roots))
    plain, soft = function.calibration
    return graph.apply(
        "Add", graph.apply("Mul", values, plain), graph.apply("Mul", logarithms, soft)
    )


def _neighbours(graph: "Graph", function: neighbours.NeighboursFunction, inputs: str) -> str:
    squares = _squared_distances(graph, inputs, function.points)
    squares, places = graph.apply_many("TopK", 2, squares, [function.n_neighbors + 1], largest=0)
    radii = graph.apply("Gather", squares, [-1], axis=1)
    shares = graph.apply("Div", squares, graph.apply("Max", radii, neighbours.LEAST_RADIUS))
    rests = graph.apply("Sub", 1.0, shares)
    factors = graph.apply(
        "Div", graph.apply("Mul", rests, rests), graph.apply("Add", shares, neighbours.NEAREST)
    )
    # The weights go along as a last column.
    held = graph.apply("Gather", np.column_stack([function.sums, function.weights]), places)
    weighed = graph.apply("Mul", held, graph.apply("Unsqueeze", factors, [2]))
    prior = function.smoothing * np.append(function.prior, 1)
    smoothed = graph.apply("Add", graph.apply("ReduceSum", weighed, [1], keepdims=0), prior)
    sums, totals = graph.apply_many("Split", 2, smoothed, [len(function.prior), 1], axis=1)
    values = graph.apply("Div", sums, totals)
    return graph.apply("Log", values) if function.is_logarithm else values


# Each takes the graph, the function and the inputs, and returns the scores.
FUNCTIONS: dict[type, Callable[["Graph", Any, str], str]] = {
    NetFunction: net_scores,
    LinearFunction: _linear,
    kernel.KernelFunction: _kernel,
    neighbours.NeighboursFunction: _neighbours,
}
