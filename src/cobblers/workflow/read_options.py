"""The type of the `reading` argument, offered here beside the functions that take it."""

from cobblers.tables import ReadOptions

__all__ = ["ReadOptions"]
