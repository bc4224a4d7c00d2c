"""Forests that need no labels: one finds outliers, and the other makes features."""
