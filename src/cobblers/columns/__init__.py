"""Frames and arrays in; a schema, a matrix of numbers and coded targets out."""
