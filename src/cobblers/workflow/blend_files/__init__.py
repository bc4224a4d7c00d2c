"""Blend files of out-of-fold and test predictions."""
