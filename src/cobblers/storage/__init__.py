"""Fitted models in and out: the model file, scikit-learn, ONNX and SHAP."""
