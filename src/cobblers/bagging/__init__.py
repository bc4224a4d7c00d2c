"""Bagging: members fitted side by side, each to a random sample. Forests bag trees."""
