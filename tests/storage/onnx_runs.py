"""Export a model, and feed ONNX Runtime a table in the way that the manual describes."""

import numpy as np
import pandas as pd
import pytest

from cobblers import to_onnx

onnx = pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime")


def run(model, X):
    """The outputs by name."""
    graph = to_onnx(model)
    onnx.checker.check_model(graph, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(graph.SerializeToString(), options)
    inputs, frame = session.get_inputs(), pd.DataFrame(X)
    if len(inputs[0].shape) == 2:
        feed = {"X": np.column_stack([_numbers(column) for _, column in frame.items()])}
    else:
        feed = {
            declared.name: (_text if declared.type == "tensor(string)" else _numbers)(column)
            for declared, (_, column) in zip(inputs, frame.items(), strict=True)
        }
    return dict(zip([o.name for o in session.get_outputs()], session.run(None, feed), strict=True))


def _text(column):
    return column.astype(object).fillna("").to_numpy(object)


def _numbers(column):
    if column.dtype.kind == "M":
        column = column - pd.Timestamp(0, tz=column.dt.tz)
    if column.dtype.kind == "m":
        column = column.dt.total_seconds()
    return pd.to_numeric(column.astype(object), errors="coerce").to_numpy(float)
