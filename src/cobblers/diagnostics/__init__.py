"""See which members and features matter, and how many members are enough."""

from cobblers.diagnostics.curves import SizeCurve, size_curve
from cobblers.diagnostics.importances import Importances, oob_importances
from cobblers.diagnostics.majority import majority_accuracy
from cobblers.diagnostics.pairwise import Diversity, diversity
from cobblers.diagnostics.plots import (
    plot_diversity,
    plot_importances,
    plot_majority_accuracy,
    plot_margins,
    plot_selection,
    plot_shape_functions,
    plot_size_curve,
)
from cobblers.diagnostics.selection import SelectedMembers, select_members
from cobblers.diagnostics.shapes import ShapeFunction, ShapeFunctions, shape_functions
from cobblers.diagnostics.vote_margins import Margins, margins

__all__ = [
    "Diversity",
    "Importances",
    "Margins",
    "SelectedMembers",
    "ShapeFunction",
    "ShapeFunctions",
    "SizeCurve",
    "diversity",
    "majority_accuracy",
    "margins",
    "oob_importances",
    "plot_diversity",
    "plot_importances",
    "plot_majority_accuracy",
    "plot_margins",
    "plot_selection",
    "plot_shape_functions",
    "plot_size_curve",
    "select_members",
    "shape_functions",
    "size_curve",
]
