"""What each level of some categories adds to the label, as crossed random effects."""

from collections.abc import Sequence

import numpy as np

from cobblers.combining.folds import Split
from cobblers.kernels.layout import Floats, Longs

N_FOLDS = 10
_SWEEPS = 8
_LEAST_SHARE = 4.0**-10
# A penalty is the weight of rows at which a level gets half its own mean. The upper limit keeps
# the effects of a useless column on one scale from fit to fit.
_FIRST_PENALTY, _LEAST_PENALTY, _MOST_PENALTY = 5.0, 0.1, 50.0


def fit_levels(
    codes: Sequence[Longs],
    sizes: Sequence[int],
    targets: Floats,
    weights: Floats,
    splits: list[Split],
) -> tuple[list[Floats], list[Floats]]:
    """For each column, its table from all rows and its out-of-fold entries for each row.

    A table is [score, code], and has a last row for the code's frequency.
    """
    answers = [np.zeros((len(targets) + 1, len(weights))) for _ in codes]
    for train, test in splits:
        tables = _tables([c[train] for c in codes], sizes, targets[:, train], weights[train])
        for answer, table, column in zip(answers, tables, codes, strict=True):
            answer[:, test] = table[:, column[test]]
    return _tables(codes, sizes, targets, weights), answers


def _tables(
    codes: Sequence[Longs], sizes: Sequence[int], targets: Floats, weights: Floats
) -> list[Floats]:
    totals = [
        np.bincount(c, weights, size).astype(float) for c, size in zip(codes, sizes, strict=True)
    ]
    effects = [_backfit(codes, totals, target, weights) for target in targets]
    return [
        np.vstack([*rows, _frequencies(total)])
        for total, *rows in zip(totals, *effects, strict=True)
    ]


def _frequencies(totals: Floats) -> Floats:
    """Shares as whole powers of 4. Exact ones would let a tree tell the inner folds apart."""
    return np.asarray(np.round(np.log2(totals / totals.sum() + _LEAST_SHARE) / 2))


def _backfit(
    codes: Sequence[Longs], totals: Sequence[Floats], target: Floats, weights: Floats
) -> list[Floats]:
    """Each column's shrunken means of what the others leave unexplained.

    Its penalty is the variance of the noise over that of its effects. Both are estimated along
    the way, as sums of squares over their degrees of freedom (MacKay 1992).
    """
    effects, residuals = [np.zeros(len(total)) for total in totals], target.copy()
    penalties, freedoms = np.full(len(codes), _FIRST_PENALTY), np.zeros(len(codes))
    for _ in range(_SWEEPS):
        residuals -= np.average(residuals, weights=weights)
        for j, (column, total) in enumerate(zip(codes, totals, strict=True)):
            sums = np.bincount(column, weights * residuals, len(total)) + total * effects[j]
            shrunken = sums / (total + penalties[j])
            residuals -= (shrunken - effects[j])[column]
            effects[j], freedoms[j] = shrunken, (total / (total + penalties[j])).sum()
        noise = (weights * residuals**2).sum() / max(np.count_nonzero(weights) - freedoms.sum(), 1)
        spreads = np.array([(effect**2).sum() for effect in effects]) / freedoms
        least_spread = max(noise / _MOST_PENALTY, np.finfo(float).tiny)
        penalties = np.maximum(noise / np.maximum(spreads, least_spread), _LEAST_PENALTY)
    return effects
