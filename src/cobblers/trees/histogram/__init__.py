"""Gradient boosting's own grower: the binned table, and the trees grown on it."""
