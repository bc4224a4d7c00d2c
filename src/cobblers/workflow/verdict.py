"""A comparison's outcome in one sentence."""

import numpy as np

from cobblers.base.tables import format_number
from cobblers.workflow.comparison import Comparison

_SIGNIFICANT = 0.05
_STANDARD_ERRORS = 2.5  # the best of several rows is a little lucky, so two would be too few


def verdict(comparison: Comparison, chosen: str, baseline: float) -> str:
    entry, rivals = comparison[chosen], [own for own in comparison if own.name != chosen]
    stderr = float(np.nan_to_num(entry.stderr))
    result = f"{comparison.scoring} {format_number(entry.score)} ± {format_number(stderr)}"
    guessing = f"{format_number(baseline)} for guessing"
    if entry.score - _STANDARD_ERRORS * stderr <= baseline:
        return f"No clear signal was found: {chosen} has {result}, against {guessing}."
    if not rivals:
        standing = ""
    elif entry is not comparison.best:
        standing = f"; {rivals[0].name} scored {format_number(rivals[0].score)}"
    elif rivals[0].p_value < _SIGNIFICANT:
        standing = f", clearly ahead of {rivals[0].name}"
    else:
        standing = f", though {rivals[0].name} is within noise of it"
    return f"Chose {chosen}, with {result} on held-out rows ({guessing}){standing}."
