"""Ensemble learning with scikit-learn's interface, on a fast tree engine."""

import lazy_loader

__version__ = "0.1.0"

# The names in __init__.pyi are imported on first use, so that the command starts without Numba or
# scikit-learn.
__getattr__, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)

# `from cobblers import *` must work without Dask.
__all__ = [name for name in _names if name not in ("diagnostics", "distributed")]
