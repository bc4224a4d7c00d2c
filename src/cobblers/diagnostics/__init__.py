"""See which members and features matter, and how many members are enough."""

from cobblers.diagnostics.importances import Importances, oob_importances

__all__ = ["Importances", "oob_importances"]
