"""A comparison's outcome in one sentence."""

import numpy as np

from cobblers.report.wording import figure, figure_like, score_name, unsigned, with_error
from cobblers.selection.comparison import Comparison

_SIGNIFICANT = 0.05
_STANDARD_ERRORS = 2.5  # the best of several rows is a little lucky, so two would be too few


def verdict(comparison: Comparison, chosen: str, baseline: float) -> str:
    entry, rivals = comparison[chosen], [own for own in comparison if own.name != chosen]
    scoring, score = comparison.scoring, unsigned(entry.score, comparison.scoring)
    name = score_name(scoring, comparison.positive)
    result = f"{name} {figure(score)} {with_error(score, entry.stderr)}".strip()
    guessing = f"{figure_like(round(unsigned(baseline, scoring), 12), score)} for guessing"
    if entry.score - _STANDARD_ERRORS * np.nan_to_num(entry.stderr) <= baseline:
        return f"No clear signal was found: {chosen} has {result}, against {guessing}."
    if not rivals:
        standing = ""
    elif entry is not comparison.best:
        standing = f"; {rivals[0].name} has {figure(unsigned(rivals[0].score, scoring))}"
    elif rivals[0].p_value < _SIGNIFICANT:
        standing = f", clearly ahead of {rivals[0].name}"
    else:
        standing = f", though {rivals[0].name} is within noise of it"
    aside = f" ({guessing})" if np.isfinite(baseline) else ""
    return f"Chose {chosen}, with {result} on held-out rows{aside}{standing}."
