"""Scores: their names, scorers, and losses on tables of predictions."""
