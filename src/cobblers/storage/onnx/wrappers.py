"""What scikit-learn's wrappers do to the answer of the model inside them, as parts of a graph."""

from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from cobblers.columns.task import Task
from cobblers.kernels.layout import Floats
from cobblers.storage.onnx.answers import Answer, aligned
from cobblers.storage.onnx.columns import UnexportableError
from cobblers.storage.onnx.learners import centre_and_scale
from cobblers.storage.parts import wrapped_estimator

if TYPE_CHECKING:
    from cobblers.storage.onnx.graph import Graph

_LOG_SMOOTHING = 1e-12  # scikit-learn adds this to a probability before taking its logarithm


def calibrated(graph: "Graph", fold: Any, answer: Answer, task: Task) -> str:
    """The probabilities of one of the `calibrated_classifiers_` of a `CalibratedClassifierCV`."""
    has_decisions = hasattr(fold.estimator, "decision_function")
    scores = _decisions(answer, fold.estimator) if has_decisions else answer.table
    is_binary = answer.task.widths[0] == 2
    if answer.task.widths != task.widths and (is_binary or fold.method == "temperature"):
        raise UnexportableError("a calibration with a fold that lacks a class")
    if fold.method == "temperature":
        if not has_decisions:
            scores = graph.apply("Log", graph.apply("Add", scores, _LOG_SMOOTHING))
        elif is_binary:
            scores = graph.apply("Mul", scores, [-1.0, 1.0])
        logits = graph.apply("Mul", scores, float(fold.calibrators[0].beta_))
        return graph.apply("Softmax", logits, axis=1)

    curve = _sigmoid if fold.method == "sigmoid" else _isotonic
    columns = [-1] if is_binary else range(len(fold.calibrators))
    shares = [
        curve(graph, graph.apply("Gather", scores, [column], axis=1), calibrator)
        for column, calibrator in zip(columns, fold.calibrators, strict=True)
    ]
    if is_binary:
        return graph.apply("Concat", graph.apply("Sub", 1.0, *shares), *shares, axis=1)
    table = aligned(graph, Answer(graph.apply("Concat", *shares, axis=1), answer.task), task)
    totals = graph.apply("ReduceSum", table, [1])
    has_total = graph.apply("Greater", totals, 0.0)
    return graph.apply("Where", has_total, graph.apply("Div", table, totals), 1 / task.widths[0])


def thresholded(graph: "Graph", model: Any, answer: Answer) -> Answer:
    """The same probabilities, with the positive class wherever its score reaches the threshold."""
    inner, classes = wrapped_estimator(model), answer.task.classes[0]
    has_probabilities = hasattr(inner, "predict_proba")
    by_probability = has_probabilities and model.response_method != "decision_function"
    if isinstance(model, FixedThresholdClassifier):
        label, threshold = model.pos_label, model.threshold
        if threshold == "auto":
            threshold = 0.5 if by_probability else 0.0
    else:  # no public attribute says which class the scorer took as positive
        label, threshold = model._curve_scorer._get_pos_label(), model.best_threshold_
    positive = 1 if label is None else classes.tolist().index(label)
    if by_probability:
        scores = graph.apply("Gather", answer.table, [positive], axis=1)
    else:
        scores = graph.apply("Mul", _decisions(answer, inner), 1.0 if positive else -1.0)
    return at_threshold(graph, answer, scores, positive, threshold)


def at_threshold(
    graph: "Graph", answer: Answer, scores: str, positive: int, threshold: float
) -> Answer:
    reaches = graph.cast(graph.apply("GreaterOrEqual", scores, float(threshold)), np.float64)
    votes = graph.apply("Concat", graph.apply("Sub", 1.0, reaches), reaches, axis=1)
    return answer._replace(ranking=(votes, answer.task.classes[0][[1 - positive, positive]]))


def in_target_units(graph: "Graph", transformer: Any, values: str) -> str:
    """The `inverse_transform` of a `TransformedTargetRegressor`."""
    if type(transformer) is StandardScaler:
        centre, scale = centre_and_scale(transformer)
        return graph.apply("Add", graph.apply("Mul", values, scale), centre)
    if type(transformer) is not FunctionTransformer or transformer.inv_kw_args:
        raise UnexportableError(f"a target that is transformed by {type(transformer).__name__}")
    match transformer.inverse_func:
        case None:
            return values
        case np.exp:
            return graph.apply("Exp", values)
        case np.expm1:
            return graph.apply("Sub", graph.apply("Exp", values), 1.0)
        case np.exp2:
            return graph.apply("Pow", 2.0, values)
        case np.square:
            return graph.apply("Mul", values, values)
        case np.reciprocal:
            return graph.apply("Div", 1.0, values)
        case np.sinh:  # ONNX Runtime has Sinh only in float32
            rising, falling = (graph.apply("Exp", x) for x in (values, graph.apply("Neg", values)))
            return graph.apply("Div", graph.apply("Sub", rising, falling), 2.0)
        case function:
            raise UnexportableError(f"the inverse_func {getattr(function, '__name__', function)}")


def _decisions(answer: Answer, model: Any) -> str:
    if answer.decisions is None:
        raise UnexportableError(f"the decision function of {type(model).__name__}")
    return answer.decisions


def _sigmoid(graph: "Graph", scores: str, calibrator: Any) -> str:
    """Written out, since ONNX Runtime's Sigmoid rounds the smallest shares to 0."""
    line = graph.apply("Mul", scores, float(calibrator.a_))
    odds_against = graph.apply("Exp", graph.apply("Add", line, float(calibrator.b_)))
    return graph.apply("Div", 1.0, graph.apply("Add", odds_against, 1.0))


def _isotonic(graph: "Graph", scores: str, calibrator: Any) -> str:
    knots = np.asarray(calibrator.X_thresholds_, np.float64)
    heights = np.asarray(calibrator.y_thresholds_, np.float64)
    return interpolated(graph, scores, knots, heights)


def interpolated(graph: "Graph", scores: str, knots: Floats, heights: Floats) -> str:
    """Straight between the knots, and level beyond them."""
    slopes = np.append(np.diff(heights) / np.diff(knots), 0.0)
    scores = graph.apply("Max", scores, knots[0])
    is_past = graph.cast(graph.apply("GreaterOrEqual", scores, knots), np.int64)
    piece = graph.apply("Sub", graph.apply("ReduceSum", is_past, [1]), 1)
    knot, height, slope = (graph.apply("Gather", each, piece) for each in (knots, heights, slopes))
    return graph.apply("Add", graph.apply("Mul", slope, graph.apply("Sub", scores, knot)), height)
