"""Boosting in parallel over rows."""
