"""The model file, whose format is described in docs/model-file.md."""
