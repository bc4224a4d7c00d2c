"""A fitted net as part of a graph. It works in float32, as the kernels do."""

from typing import TYPE_CHECKING

import numpy as np

from cobblers.learners.net.function import NetFunction
from cobblers.learners.net.shape import NetShape

if TYPE_CHECKING:
    from cobblers.kernels.net.vectors import Floats32
    from cobblers.storage.onnx.graph import Graph

_ACTIVATIONS = {"relu": "Relu", "tanh": "Tanh", "logistic": "Sigmoid"}


def net_scores(graph: "Graph", function: NetFunction, inputs: str) -> str:
    table, scores = graph.cast(inputs, np.float32), graph.for_each_row(np.array([function.offset]))
    for net in function.nets:
        outputs = graph.cast(_outputs(graph, function.shape, net.parameters, table), np.float64)
        scores = graph.apply("Add", graph.apply("Mul", outputs, function.factor), scores)
    return graph.apply("Min", graph.apply("Max", scores, function.low), function.high)


def _outputs(graph: "Graph", shape: NetShape, parameters: "Floats32", table: str) -> str:
    [(scales, shifts), *layers], embeddings = shape.parts(parameters)
    numbers, categories = np.split(shape.sources, [len(shape.sources) - len(embeddings)])
    parts = [graph.apply("Gather", table, numbers, axis=1)] if len(numbers) else []
    if embeddings:
        levels = graph.cast(graph.apply("Gather", table, categories, axis=1), np.int64)
        places = graph.apply("Add", levels, np.cumsum(shape.n_levels) - shape.n_levels)
        parts.append(graph.apply("Gather", np.concatenate(embeddings), places))
    values = graph.apply("Concat", *parts, axis=1)
    values = graph.apply("Add", graph.apply("Mul", values, scales), shifts)
    if shape.n_periodic:
        is_periodic = np.arange(len(shifts)) < shape.n_periodic
        values = graph.apply("Where", is_periodic, graph.apply("Sin", values), values)
    for index, (weights, biases) in enumerate(layers):
        if index and shape.activation == "silu":
            values = graph.apply("Mul", values, graph.apply("Sigmoid", values))
        elif index:
            values = graph.apply(_ACTIVATIONS[shape.activation], values)
        values = graph.apply("Gemm", values, weights, biases)
    return values
