"""Decide what is to be learned from a table, and from which of its columns."""
