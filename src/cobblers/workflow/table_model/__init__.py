"""Use a fitted model on files."""
