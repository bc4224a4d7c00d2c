"""Greedy ensemble selection (Caruana et al. 2004)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from cobblers.base.threads import slices
from cobblers.kernels.layout import Floats
from cobblers.metrics.losses import Loss

# From the members chosen so far to a mask of those that may not come next.
Veto: TypeAlias = Callable[[Sequence[int]], NDArray[np.bool_]]

_CELLS_PER_BLOCK = 2**18
_FEW_COLUMNS = 4


@dataclass(frozen=True, eq=False)
class Selection:
    order: list[int]  # the member added at each step, including those after the best prefix
    losses: Floats  # after each step
    n_members: int

    @property
    def chosen(self) -> list[int]:
        """The shortest prefix with the least loss."""
        return self.order[: int(np.argmax(_ties_for_least(self.losses))) + 1]

    @property
    def weights(self) -> Floats:
        return np.bincount(self.chosen, minlength=self.n_members) / len(self.chosen)


def greedy_selection(
    table: Floats,
    y: NDArray[Any],
    loss: Loss,
    sample_weight: Floats | None = None,
    *,
    n_steps: int = 50,
    replace: bool = True,
    veto: Veto | None = None,
) -> Selection:
    """Add, step by step, the member that leaves the mean of those chosen with the least loss."""
    n_rows, n_members, n_columns = table.shape
    if n_steps < 1 or table.size == 0 or not np.isfinite(table).all():
        raise ValueError("Selection needs at least one step, and a table of finite predictions.")
    shares = np.ones(n_rows) if sample_weight is None else sample_weight
    shares = shares / shares.sum()
    blocks = slices(n_rows, _CELLS_PER_BLOCK // (n_members * n_columns))
    if n_columns <= _FEW_COLUMNS:  # NumPy is slow where the axis that is contiguous is short
        table = np.asfortranarray(table)
    total = np.zeros_like(table[:, :1], np.float64)
    order: list[int] = []
    losses = []
    for size in range(1, n_steps + 1):
        barred = np.zeros(n_members, bool) if veto is None else np.array(veto(order), bool)
        if not replace:
            barred[order] = True
        if barred.all():
            break
        candidates = np.zeros(n_members)
        for rows in blocks:
            candidates += shares[rows] @ loss((total[rows] + table[rows]) / size, y[rows])
        allowed = np.flatnonzero(~barred)
        best = int(allowed[np.argmax(_ties_for_least(candidates[allowed]))])
        order.append(best)
        losses.append(candidates[best])
        total[:, 0] += table[:, best]
    if not order:
        raise ValueError("Every member was vetoed.")
    return Selection(order, np.array(losses), n_members)


def greedy_weights(
    table: Floats, y: NDArray[Any], loss: Loss, sample_weight: Floats | None = None, **options: Any
) -> Floats:
    """Each member's share of the best prefix of `greedy_selection`, whose options these are."""
    return greedy_selection(table, y, loss, sample_weight, **options).weights


def _ties_for_least(losses: Floats) -> NDArray[np.bool_]:
    """The losses within rounding of the least, so that rounding does not break a tie."""
    return np.asarray(losses <= losses.min() + 1e-12 * abs(losses.min()))
