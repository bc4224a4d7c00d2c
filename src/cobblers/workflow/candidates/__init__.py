"""The models that the command compares: their table, and how each is built and sized."""
