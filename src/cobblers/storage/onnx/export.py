"""Fitted models as ONNX graphs that work in float64."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from cobblers.columns.header import Header
from cobblers.storage.onnx.answers import Answer
from cobblers.storage.onnx.columns import UnexportableError, declare_inputs
from cobblers.storage.onnx.intervals import output_interval
from cobblers.storage.onnx.models import answer_of
from cobblers.storage.parts import input_schemas, outermost_fitted

if TYPE_CHECKING:
    from onnx import ModelProto

    from cobblers.storage.onnx.graph import Graph


def to_onnx(model: Any, *, interval: float | None = None) -> "ModelProto":
    """Export fitted trees, linear models or nets, or bagging, boosting or a mean of them.

    They may be calibrated, thresholded, frozen, found by a search or of a transformed target.

    A model of plain numbers has one input, the float64 matrix "X". With categories or times, each
    column is an input of its own under its name: strings for text, and float64 for the rest.
    The outputs are "label" and "probabilities", or "prediction". An isolation forest has "label"
    and "scores", its decision function; an embedding has "embedding".

    With a model from `fit_table`, `interval=0.9` adds "lower" and "upper", or "plausible".
    """
    if not hasattr(model, "fit") and hasattr(model, "estimator"):
        raise TypeError(
            f"to_onnx takes an estimator. Pass the {type(model).__name__}'s `estimator`."
        )
    graph = _new_graph()
    check_is_fitted(fitted := outermost_fitted(model))
    schemas = list(input_schemas(model, subsets=False))
    header = schemas[0].header if schemas else Header(getattr(fitted, "n_features_in_", None))
    try:
        columns = declare_inputs(graph, header, schemas)
        answer = answer_of(graph, model, columns)
    except UnexportableError as error:
        raise ValueError(
            f"to_onnx cannot export {error}.\nFit with another --method, such as forest or "
            "linear; or convert scikit-learn's trees with cobblers.from_sklearn."
        ) from error
    if answer.outputs:
        for name, value, dtype, shape in answer.outputs:
            graph.output(name, value, dtype, *shape)
    elif answer.task.classes:
        _output_classes(graph, answer)
    elif answer.task.n_outputs == 1:
        graph.output("prediction", graph.apply("Squeeze", answer.table, [1]), np.float64)
    else:
        graph.output("prediction", answer.table, np.float64, answer.task.n_outputs)
    if interval is not None:
        output_interval(graph, model, answer, columns, interval)
    return graph.finish()


def _new_graph() -> "Graph":
    try:
        from cobblers.storage.onnx.graph import Graph
    except ImportError as error:
        raise ImportError("to_onnx needs the onnx package: pip install onnx.") from error
    return Graph()


def _output_classes(graph: "Graph", answer: Answer) -> None:
    table, task, ranking, *_ = answer
    parts = graph.apply_many("Split", task.n_outputs, table, task.widths, axis=1)
    for output, (shares, classes) in enumerate(zip(parts, task.classes, strict=True)):
        suffix = f"_{output}" if task.n_outputs > 1 else ""
        _output_label(graph, f"label{suffix}", *(ranking or (shares, classes)))
        graph.output(f"probabilities{suffix}", shares, np.float64, len(classes))


def _output_label(graph: "Graph", name: str, scores: str, classes: NDArray[Any]) -> None:
    labels = np.array(classes.tolist()) if classes.dtype == object else classes
    if labels.dtype.kind not in "biufUT":
        raise ValueError(f"to_onnx needs classes that are numbers or text, not {classes.dtype}.")
    labels = labels.astype(object) if labels.dtype.kind in "UT" else labels
    leaders = graph.apply("ArgMax", scores, axis=1, keepdims=0)
    graph.output(name, graph.apply("Gather", labels, leaders), labels.dtype)
