"""Voting and stacking: ensembles of different estimators."""
