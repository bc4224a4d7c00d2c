"""The model file, whose format is described in docs/reference/model-format.md."""
