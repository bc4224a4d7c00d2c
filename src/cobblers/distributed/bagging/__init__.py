"""Forests and bagging in parallel over members."""
