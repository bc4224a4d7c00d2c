"""Boosting: members fitted one after another, each to what the others got wrong."""
