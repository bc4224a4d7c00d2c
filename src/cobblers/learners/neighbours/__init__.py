"""Nearest neighbours, with weights by distance."""
