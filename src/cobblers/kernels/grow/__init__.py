"""Grow decision trees."""
