"""The model file, whose format is described in docs/deploying/model-file.md."""
