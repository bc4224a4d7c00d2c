"""Export fitted models as ONNX graphs."""
