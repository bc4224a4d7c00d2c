"""Notes on members that look like mistakes. Each table is [row, member, class or value]."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from cobblers.base.errors import listed, quoted
from cobblers.kernels.layout import Floats

_NEAR_DUPLICATE = 0.999  # the correlation of two members' predictions
_TOO_GOOD = 1 / 3  # of the next best squared error; hard labels alone cost up to a factor of 2
_PERFECT = 1e-6  # of the labels' variance
_STANDARD_ERRORS = 4
_SHIFT = 1  # in standard deviations


def near_duplicates(names: Sequence[str], table: Floats) -> list[str]:
    alike = _correlations(table)
    return [
        f"{quoted(names[i])} and {quoted(names[j])} are near-duplicates (correlation "
        f"{alike[i, j]:.4f}), so a plain mean counts them twice."
        for i, j in combinations(range(len(names)), 2)
        if alike[i, j] >= _NEAR_DUPLICATE
    ]


def too_good(names: Sequence[str], table: Floats, truth: Floats) -> list[str]:
    """Those that are perfect, or at most half of the members, far ahead of all the others."""
    errors = ((table - truth[:, None]) ** 2).mean(axis=(0, 2))
    ascending = np.sort(errors)[: len(names) // 2 + 1]
    before_gap = ascending[:-1][ascending[:-1] < _TOO_GOOD * ascending[1:]]
    limit = before_gap.max(initial=_PERFECT * truth.var(axis=0).mean())
    suspects = [name for name, error in zip(names, errors, strict=True) if error <= limit]
    note = (
        f"Suspiciously good: {listed(suspects)}. Predictions for rows that a model was trained on "
        "look like this, and would make the scores and the weights wrong."
    )
    return [note] if suspects else []


def backwards(names: Sequence[str], table: Floats, truth: Floats) -> list[str]:
    with_truth = _correlations(np.concatenate([table, truth[:, None]], axis=1))[-1, :-1]
    return [
        f"{quoted(name)} is worse than chance. Are its classes the other way round?"
        for name, correlation in zip(names, with_truth, strict=True)
        if correlation < -_STANDARD_ERRORS / np.sqrt(len(truth))
    ]


def shifted(names: Sequence[str], oof: Floats, test: Floats) -> list[str]:
    allowed = oof.std(axis=0) * (_SHIFT + _STANDARD_ERRORS / np.sqrt(len(test)))
    is_far = (np.abs(test.mean(axis=0) - oof.mean(axis=0)) > allowed) & (np.ptp(oof, axis=0) > 0)
    return [
        f"The test predictions of {quoted(name)} lie far from its out-of-fold ones. "
        "Are they on the same scale?"
        for name, far in zip(names, is_far.any(axis=1), strict=True)
        if far
    ]


def _correlations(table: Floats) -> Floats:
    """[member, member], over all columns together; 0 for a member that is constant."""
    centred = (table - table.mean(axis=0)) * (np.ptp(table, axis=0) > 0)
    products = np.tensordot(centred, centred, axes=([0, 2], [0, 2]))
    lengths = np.sqrt(products.diagonal())
    lengths[lengths == 0] = 1
    return np.asarray(products / np.outer(lengths, lengths))
