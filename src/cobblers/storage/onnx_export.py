"""Native tree models as ONNX graphs that work in float64."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from cobblers.boosting.adaboost import AdaBoostRegressor
from cobblers.boosting.additive import Additive
from cobblers.boosting.classifier import StagewiseClassifier
from cobblers.boosting.exponential import Exponential
from cobblers.boosting.stagewise import BoostedModel
from cobblers.columns.codings import PLAIN, Coding
from cobblers.columns.task import Task
from cobblers.columns.values import kinds_in
from cobblers.diagnostics.tree_sums import TreeSum, as_tree_sum, own_trees
from cobblers.kernels.layout import TIE, Floats
from cobblers.storage.onnx_trees import leaf_finder

if TYPE_CHECKING:
    from onnx import ModelProto

    from cobblers.storage.onnx_graph import Graph


def to_onnx(model: Any) -> "ModelProto":
    """Export a fitted tree, forest, bagging or boosting model whose members are trees.

    A model of plain numbers has one input, the float64 matrix "X". With categories or times, each
    column is an input of its own under its name: strings for text, and float64 for the rest.
    The outputs are "label" and "probabilities", or "prediction".
    """
    graph, takes_median = _new_graph(), isinstance(model, AdaBoostRegressor)
    summed = (own_trees if takes_median else as_tree_sum)(model, "to_onnx")
    leaf_values = _leaf_values(graph, summed, _read_columns(graph, summed))
    if takes_median:
        scores = _weighted_median(graph, leaf_values, model._model.rounds.alphas[:, 0])
    else:
        scores = _add_up(graph, leaf_values, summed)
    if isinstance(model, StagewiseClassifier):
        _output_boosted_classes(graph, scores, model._model)
    elif summed.task.classes:
        _output_classes(graph, scores, summed.task)
    elif summed.task.n_outputs == 1:
        graph.output("prediction", graph.apply("Squeeze", scores, [1]), np.float64)
    else:
        graph.output("prediction", scores, np.float64, summed.task.n_outputs)
    return graph.finish()


def _new_graph() -> "Graph":
    try:
        from cobblers.storage.onnx_graph import Graph
    except ImportError as error:
        raise ImportError(
            "to_onnx needs the onnx package: pip install 'cobblers[onnx]'."
        ) from error
    return Graph()


def _read_columns(graph: "Graph", summed: TreeSum) -> str:
    """Declare the inputs, and return the matrix that the trees read."""
    schema, names = summed.schema, summed.names
    if all(coding.kind == "nothing" for coding in schema.codings.values()):
        return graph.input("X", np.float64, len(names))
    codings = [schema.codings.get(column, PLAIN) for column in range(len(names))]
    inputs = [
        graph.input(name, _input_type(coding, schema.header.describe(column)))
        for column, (name, coding) in enumerate(zip(names, codings, strict=True))
    ]
    columns = [
        graph.apply("Unsqueeze", _encode(graph, values, coding), [1])
        for values, coding in zip(inputs, codings, strict=True)
    ]
    return graph.apply("Concat", *columns, axis=1)


def _input_type(coding: Coding, column: str) -> type:
    kinds = kinds_in(coding.levels)
    if kinds == {"text"}:
        return object
    if kinds - {"numbers"}:
        raise ValueError(
            f"{column} has levels that are {' and '.join(sorted(kinds))}, but to_onnx needs all "
            "text or all numbers."
        )
    if coding.ranked is not None or len(set(map(float, coding.levels))) < len(coding.levels):
        raise ValueError(f"{column} has values that to_onnx cannot tell apart in float64.")
    return np.float64


def _encode(graph: "Graph", values: str, coding: Coding) -> str:
    """Levels become their codes, and anything else in a category becomes NaN."""
    if not coding.levels:
        return values
    codes = np.arange(len(coding.levels), dtype=np.float64)
    if coding.kind == "text":
        keys = np.array([level.encode() for level in coding.levels], object)
        table = {"keys_strings": keys, "values_floats": codes, "default_float": np.nan}
    else:
        keys, default = np.array(coding.levels, np.float64), np.array([np.nan])
        table = {"keys_tensor": keys, "values_tensor": codes, "default_tensor": default}
    return graph.cast(graph.apply("LabelEncoder", values, **table), np.float64)


def _leaf_values(graph: "Graph", summed: TreeSum, matrix: str) -> str:
    """[row, tree, column of the value table]"""
    leaves = graph.apply("TreeEnsembleRegressor", matrix, **leaf_finder(summed.trees))
    rows = graph.apply("Add", graph.cast(leaves, np.int64), summed.trees.starts["value"][:-1])
    return graph.apply("Gather", summed.values, rows)


def _add_up(graph: "Graph", leaf_values: str, summed: TreeSum) -> str:
    # Where a round has a tree for each class, this puts them side by side.
    width = len(summed.baseline)
    n_rounds = len(summed.trees) * summed.values.shape[1] // width
    by_round = graph.apply("Reshape", leaf_values, [0, n_rounds, width])
    sums = graph.apply("ReduceSum", by_round, [1], keepdims=0)
    return graph.apply("Add", graph.apply("Div", sums, float(summed.divisor)), summed.baseline)


def _weighted_median(graph: "Graph", leaf_values: str, alphas: Floats) -> str:
    predictions = graph.apply("Squeeze", leaf_values, [2])
    ascending, order = graph.apply_many("TopK", 2, predictions, [len(alphas)], largest=0)
    weight_so_far = graph.apply("CumSum", graph.apply("Gather", alphas, order), 1)
    is_short = graph.apply("Less", weight_so_far, alphas.sum() * (0.5 - TIE))
    middle = graph.apply("ReduceSum", graph.cast(is_short, np.int64), [1])
    return graph.apply("GatherElements", ascending, middle, axis=1)


def _output_classes(graph: "Graph", table: str, task: Task) -> None:
    parts = graph.apply_many("Split", task.n_outputs, table, task.widths, axis=1)
    for output, (shares, classes) in enumerate(zip(parts, task.classes, strict=True)):
        suffix = f"_{output}" if task.n_outputs > 1 else ""
        _output_label(graph, f"label{suffix}", shares, classes)
        graph.output(f"probabilities{suffix}", shares, np.float64, len(classes))


def _output_boosted_classes(graph: "Graph", scores: str, model: BoostedModel) -> None:
    method, live, classes = model.method, model.live, model.task.classes[0]
    assert isinstance(method, Additive)
    if len(live) == 2:  # the one column is the second class's lead
        scores = graph.apply("Mul", scores, [-0.5, 0.5])
    _output_label(graph, "label", scores, classes[live])
    log_odds = graph.apply("Mul", scores, float(method.scale))
    if isinstance(method, Exponential) and method.per_round > 1:
        log_odds = _log_sigmoid(graph, log_odds)
    shares = graph.apply("Softmax", log_odds, axis=1)
    if len(live) < len(classes):  # a class that had no weight gets a column of zeros
        shares = graph.apply("MatMul", shares, np.eye(len(classes))[live])
    graph.output("probabilities", shares, np.float64, len(classes))


def _log_sigmoid(graph: "Graph", x: str) -> str:
    """min(x, 0) - log(1 + exp(-|x|)), which cannot overflow."""
    small = graph.apply("Exp", graph.apply("Neg", graph.apply("Abs", x)))
    correction = graph.apply("Log", graph.apply("Add", small, 1.0))
    return graph.apply("Sub", graph.apply("Min", x, 0.0), correction)


def _output_label(graph: "Graph", name: str, scores: str, classes: NDArray[Any]) -> None:
    labels = np.array(classes.tolist()) if classes.dtype == object else classes
    if labels.dtype.kind not in "biufUT":
        raise ValueError(f"to_onnx needs classes that are numbers or text, not {classes.dtype}.")
    labels = labels.astype(object) if labels.dtype.kind in "UT" else labels
    leaders = graph.apply("ArgMax", scores, axis=1, keepdims=0)
    graph.output(name, graph.apply("Gather", labels, leaders), labels.dtype)
