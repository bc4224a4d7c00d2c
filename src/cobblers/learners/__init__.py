"""Estimators that are not trees. Each is a function of the table encoded as numbers."""
