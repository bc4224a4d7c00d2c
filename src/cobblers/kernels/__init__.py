"""Compiled loops: arrays in, arrays out. They trust their indices."""
