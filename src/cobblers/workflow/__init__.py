"""From a table as people save it to a scored model. The command is a thin layer over this."""

import lazy_loader

# The names in __init__.pyi are imported on first use, since `--help` imports this package.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
