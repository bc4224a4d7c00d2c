"""Shapley values of any model: exact for sums of trees, and sampled for the rest."""
